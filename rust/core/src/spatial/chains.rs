//! The price of a partition whose groups may be chains of components.
//!
//! The message gives the components, the model and the points. From those the decoder finds the
//! links, and is told of each whether it is joined or cut. The groups are what the joined links
//! connect. So a ring or a skewed cloud can be one group, and two blobs cannot be two Gaussians
//! unless they are two groups.

use std::f64::consts::{LN_2, LOG2_E};

use libm::log2;

use super::cloud::{Cloud, members};
use super::fitting::Among;
use super::links::{Link, links};
use crate::error::require;
use crate::forest::Forest;
use crate::labels::renumbered;
use crate::{Result, Workers};

/// The probability that a link is cut.
const CUT: f64 = 1. / 256.;
/// With more components than this, none are linked.
const MAX_LINKED: usize = 512;
/// With more than this, they differ on no axis.
pub(super) const MAX_COMPONENTS: usize = 4096;

/// The length of a description, and the part of it that says which partition it is.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub bits: f64,
    pub partition_bits: f64,
}

/// Components with their links, before any is joined or cut.
struct Layout {
    labels: Vec<u32>,
    price: Price,
    links: Vec<Link>,
}

impl Layout {
    fn new(cloud: &Cloud, labels: Vec<u32>, workers: &Workers) -> Result<Self> {
        let count = labels.iter().max().map_or(0, |&last| last as usize + 1);
        let mut sizes = vec![0; count];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        let (partition_bits, mut linked) = (cloud.partition.bits(&sizes), Vec::new());
        let nats = if count > MAX_COMPONENTS {
            let whole = cloud.moments(&Vec::from_iter(0..labels.len() as u32));
            LN_2 * partition_bits + cloud.plain_nats(&whole, &[])
        } else {
            let fit = cloud.fit(cloud.components(&labels, workers)?, Among::All, workers)?;
            if (2..=MAX_LINKED).contains(&count) {
                linked = links(cloud, &labels, &fit, workers)?;
            }
            fit.nats
        };
        Ok(Self { labels, price: Price { bits: LOG2_E * nats, partition_bits }, links: linked })
    }

    /// The price of `groups`, each a union of components, and the groups that no chain connects.
    fn grouped(&self, groups: &[u32]) -> (Price, Vec<bool>) {
        let owners =
            Vec::from_iter(members(&self.labels).iter().map(|items| groups[items[0] as usize]));
        let (mut forest, mut bits) = (Forest::new(owners.len()), 0.);
        for &(a, b) in &self.links {
            bits -= log2(if owners[a] == owners[b] { 1. - CUT } else { CUT });
            if owners[a] == owners[b] {
                forest.join(a, b);
            }
        }
        let (mut first, mut broken) = (vec![None; owners.len()], vec![false; owners.len()]);
        for (&owner, chain) in owners.iter().zip(forest.labels()) {
            broken[owner as usize] |= *first[owner as usize].get_or_insert(chain) != chain;
        }
        let Price { bits: all, partition_bits } = self.price;
        (Price { bits: all + bits, partition_bits: partition_bits + bits }, broken)
    }
}

/// The groups that result when every link between the `components` is joined.
pub fn joined(cloud: &Cloud, components: &[u32], workers: &Workers) -> Result<Vec<u32>> {
    require(components.len() == cloud.items(), "There must be one label a point.")?;
    let layout = Layout::new(cloud, renumbered(components), workers)?;
    let mut forest = Forest::new(members(&layout.labels).len());
    layout.links.iter().for_each(|&(a, b)| forest.join(a, b));
    let chains = forest.labels();
    Ok(layout.labels.iter().map(|&label| chains[label as usize]).collect())
}

/// The shorter of two descriptions of `groups`, which are numbered in order of appearance: each as
/// one Gaussian, or each as the chain into which the known `components` divide it.
pub fn price(
    cloud: &Cloud,
    groups: &[u32],
    components: &[u32],
    workers: &Workers,
) -> Result<Price> {
    let whole = groups.len() == cloud.items() && components.len() == cloud.items();
    require(whole, "There must be one label a point.")?;
    let plain = Layout::new(cloud, groups.to_vec(), workers)?.grouped(groups).0;
    let mut undivided = vec![false; groups.len()];
    for _ in 0..2 {
        let pieces = groups.iter().zip(components).map(|(&group, &component)| {
            u64::from(group) << 32 | if undivided[group as usize] { 0 } else { component.into() }
        });
        let pieces = renumbered(&pieces.collect::<Vec<u64>>());
        if pieces == groups || pieces.iter().any(|&piece| piece as usize >= MAX_LINKED) {
            break;
        }
        let (chained, broken) = Layout::new(cloud, pieces, workers)?.grouped(groups);
        if !broken.contains(&true) {
            return Ok(if chained.bits < plain.bits { chained } else { plain });
        }
        undivided.iter_mut().zip(broken).for_each(|(whole, broken)| *whole |= broken);
    }
    Ok(plain)
}

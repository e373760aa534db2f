//! Which components belong together: those with no valley between them, and a tail with its body.
//!
//! This reads only the points, their components and the model, so a decoder can repeat it.

use libm::{log, log1p};

use super::cholesky::Cholesky;
use super::cloud::{Cloud, Moments, members, pick};
use super::fitting::Fit;
use super::rods::Rod;
use super::valleys::{Body, DOUBT, Terrain};
use crate::forest::Forest;
use crate::{Result, Workers};

/// In two dimensions, a component this many nats less dense than two others is a background to
/// them, and no bridge between them.
const SPARSE: f64 = 2.3;
/// A component or a chain is small beside one with this many times its points.
const SMALL: usize = 4;
/// The farthest points of a group, from which the weight of its tail is judged.
const TAIL: usize = 10;

pub(super) type Link = (usize, usize);

/// The pairs of components that are linked.
pub(super) fn links(
    cloud: &Cloud,
    labels: &[u32],
    fit: &Fit,
    workers: &Workers,
) -> Result<Vec<Link>> {
    let (axes, prior) = (&fit.model.axes, fit.model.prior(cloud.scales));
    let seen: Vec<Moments> = fit.components.iter().map(|each| each.on(axes)).collect();
    let expected = |some: &[Moments]| {
        let degrees = prior.near.degrees + some.iter().map(|each| each.count).sum::<f64>();
        Vec::from_iter(prior.posterior(some).iter().map(|cell| cell / degrees))
    };
    let shared = fit.model.shared.then(|| expected(&seen));
    let body = |(moments, items): (Moments, Vec<u32>)| {
        let expected = shared.clone().unwrap_or_else(|| expected(std::slice::from_ref(&moments)));
        Body::new(moments, &expected, items)
    };
    let bodies: Vec<Body> = seen.into_iter().zip(members(labels)).map(body).collect();
    let rods = Vec::from_iter(bodies.iter().map(|b| Rod::new(cloud, axes, &b.moments, &b.items)));
    let (terrain, mut links) = (Terrain::new(cloud, axes), Vec::new());
    for a in 0..bodies.len() {
        for b in 0..a {
            workers.check()?;
            let rods = rods[a].as_ref().zip(rods[b].as_ref());
            let in_line = rods.is_some_and(|(a, b)| a.meets(b, cloud.items()));
            links.extend((in_line || terrain.level(&bodies[a], &bodies[b])).then_some((a, b)));
        }
    }
    let mut links = without_bridges(&bodies, links);
    let rod_pair = |&(a, b): &Link| rods[a].is_some() && rods[b].is_some();
    let crumbs =
        Vec::from_iter(links.extract_if(.., |link| !rod_pair(link) && is_crumb(&bodies, *link)));
    links.extend(nearest_only(&bodies, crumbs));
    links.extend(tails(cloud, axes, &bodies, &links, workers)?);
    Ok(links)
}

/// The `links` that do not join two peaks by way of a far sparser component.
fn without_bridges(bodies: &[Body], mut links: Vec<Link>) -> Vec<Link> {
    let heights: Vec<f64> = bodies.iter().map(|body| body.ln_peak).collect();
    let sparse = SPARSE * (bodies[0].moments.mean.len() as f64 / 2.).sqrt();
    links.iter_mut().filter(|(a, b)| heights[*a] < heights[*b]).for_each(|l| *l = (l.1, l.0));
    links.sort_by(|a, b| {
        heights[b.1].total_cmp(&heights[a.1]).then(heights[b.0].total_cmp(&heights[a.0]))
    });
    let mut background = vec![false; bodies.len()];
    let mut kept = Vec::new();
    // The first pass finds the backgrounds, and the second gives them to neither peak.
    for _ in 0..2 {
        let (mut forest, mut peaks) = (Forest::new(bodies.len()), heights.clone());
        kept.clear();
        for &(high, low) in &links {
            let (a, b) = (forest.root(high) as usize, forest.root(low) as usize);
            let rival = if background[low] { peaks[a] } else { peaks[a].min(peaks[b]) };
            if a != b && rival > heights[low] + sparse {
                background[low] = true;
            } else {
                forest.join(a, b);
                peaks[a.min(b)] = peaks[a].max(peaks[b]);
                kept.push((high, low));
            }
        }
    }
    kept
}

fn is_crumb(bodies: &[Body], (a, b): Link) -> bool {
    let (a, b) = (bodies[a].moments.count, bodies[b].moments.count);
    SMALL as f64 * a.min(b) <= a.max(b)
}

/// For each small component, its link to the nearest large one: so few points are no bridge.
fn nearest_only(bodies: &[Body], mut links: Vec<Link>) -> Vec<Link> {
    let count = |at: usize| bodies[at].moments.count;
    links.iter_mut().filter(|(a, b)| count(*a) > count(*b)).for_each(|l| *l = (l.1, l.0));
    let distance = |&(small, large): &Link| bodies[large].distance(&bodies[small].moments.mean);
    links.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| distance(a).total_cmp(&distance(b))));
    links.dedup_by_key(|link| link.0);
    links
}

/// A chain's points by their distance from its centre.
struct Host {
    chain: usize,
    moments: Moments,
    factor: Cholesky,
    /// The logarithms of the largest radii, descending.
    tail: Vec<f64>,
}

impl Host {
    fn radius(&self, cloud: &Cloud, axes: &[usize], item: u32) -> f64 {
        let mut offset = pick(cloud.point(item), axes);
        offset.iter_mut().zip(&self.moments.mean).for_each(|(x, mean)| *x -= mean);
        log(self.factor.whiten(&mut offset).max(1e-300)) / 2.
    }

    fn admit(&mut self, radii: impl IntoIterator<Item = f64>) {
        self.tail.extend(radii);
        let kept = TAIL.min(self.moments.count as usize / 3);
        self.tail.select_nth_unstable_by(kept, |a, b| b.total_cmp(a));
        self.tail.truncate(kept + 1);
        self.tail.sort_by(|a, b| b.total_cmp(a));
    }

    /// The nats against these `radii` being more of the tail, if that falls as a power: Hill's
    /// estimator, with the power integrated out.
    fn surprise(&self, radii: &[f64]) -> f64 {
        let (top, base) = (self.tail[0], self.tail[self.tail.len() - 1]);
        if radii.iter().sum::<f64>() < base * radii.len() as f64 {
            return f64::INFINITY;
        }
        let weight = self.tail.iter().map(|radius| radius - base).sum::<f64>().max(1e-9);
        let beyond: f64 = radii.iter().map(|radius| (radius - top).max(0.1)).sum();
        (self.tail.len() - 1) as f64 * log1p(beyond / weight)
    }
}

/// Links that give each small chain to the large one, if any, in whose tail it lies.
fn tails(
    cloud: &Cloud,
    axes: &[usize],
    bodies: &[Body],
    links: &[Link],
    workers: &Workers,
) -> Result<Vec<Link>> {
    let mut forest = Forest::new(bodies.len());
    links.iter().for_each(|&(a, b)| forest.join(a, b));
    let chains = members(&forest.labels());
    let parts = |chain: usize| chains[chain].iter().map(|&body| &bodies[body as usize]);
    let items = |chain: usize| parts(chain).flat_map(|body| body.items.iter().copied());
    let sizes = Vec::from_iter((0..chains.len()).map(|chain| items(chain).count()));
    let largest = sizes.iter().copied().max().unwrap_or(0);
    let small = |chain: &usize| SMALL * sizes[*chain] <= largest && sizes[*chain] <= 3 * TAIL;
    let mut loose: Vec<usize> = (0..chains.len()).filter(small).collect();
    let Some(least) = loose.iter().map(|&chain| sizes[chain]).min() else { return Ok(vec![]) };
    let mut hosts = Vec::new();
    for chain in (0..chains.len()).filter(|&chain| sizes[chain] >= (SMALL * least).max(9)) {
        workers.check()?;
        let moments = parts(chain).map(Body::smoothed).reduce(|a, b| a.merged(&b));
        let moments = moments.expect("a chain has a component");
        let factor = Cholesky::new(axes.len(), moments.scatter.clone());
        let mut host = Host { chain, moments, factor, tail: vec![] };
        host.admit(Vec::from_iter(items(chain).map(|item| host.radius(cloud, axes, item))));
        hosts.push(host);
    }
    let mut offers = Vec::new();
    for chain in loose.drain(..) {
        workers.check()?;
        for (at, host) in
            hosts.iter().enumerate().filter(|(_, h)| sizes[h.chain] >= SMALL * sizes[chain])
        {
            let radii = Vec::from_iter(items(chain).map(|item| host.radius(cloud, axes, item)));
            offers.push((chain, at, radii));
        }
    }
    // The least surprising first, since each lengthens the tail for the next.
    let mut found = Vec::new();
    loop {
        workers.check()?;
        let surprises = offers.iter().map(|(_, at, radii)| hosts[*at].surprise(radii)).enumerate();
        let best = surprises.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 < DOUBT);
        let Some((best, _)) = best else { return Ok(found) };
        let (chain, at, radii) = offers.remove(best);
        hosts[at].admit(radii);
        found.push((chains[hosts[at].chain][0] as usize, chains[chain][0] as usize));
        offers.retain(|offer| offer.0 != chain);
    }
}

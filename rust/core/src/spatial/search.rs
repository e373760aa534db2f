//! The search for components: cuts of Ward's trees, improved by hard EM, merges and splits.
//!
//! It starts on a sample and carries its answer to larger ones, so the time is linear in the
//! points. Nothing in it is random.

use super::assignment::Mixture;
use super::cloud::{Cloud, members, thinned};
use super::crowds::or_crowd;
use super::cuts;
use super::fitting::{Among, MAX_COMPONENTS};
use super::moves::{FEWEST_OVERLAPPING, Mix, SAMPLES, SLACK, SPLIT_SAMPLE, Search, parted};
use crate::error::require;
use crate::labels::renumbered;
use crate::{Result, Workers};

/// A start that trails by this many nats a point is given up.
const HOPELESS: f64 = 0.2;

/// The components of the shortest description found, and whether there were signs of more than the
/// largest sample can show.
///
/// Each of the `views` is a square matrix that maps the points to a metric worth a tree.
pub fn components(cloud: &Cloud, views: &[f64], workers: &Workers) -> Result<(Vec<u32>, bool)> {
    let size = cloud.dims().pow(2);
    require(
        !views.is_empty() && views.len().is_multiple_of(size),
        "A view must have a row and a column an axis.",
    )?;
    let items = Vec::from_iter(0..cloud.items() as u32);
    let sample = cloud.take(&thinned(&items, SAMPLES[0]));
    let search = Search::new(&sample, workers);
    let mut best = search.priced(vec![0; sample.items()], Among::All)?;
    let trees = workers.map(views.chunks(size), |view| search.tree(view))?;
    let found = workers.map(&trees, |tree| search.starts(tree))?;
    let mut found: Vec<Mix> = found.into_iter().flatten().collect();
    found.sort_by(|a, b| a.fit.nats.total_cmp(&b.fit.nats));
    found.dedup_by(|a, b| a.labels == b.labels);
    found.truncate(2);
    found.push(best.clone());
    let leading = found.iter().map(|mix| mix.fit.nats).fold(f64::INFINITY, f64::min);
    found.retain(|mix| mix.fit.nats < leading + 8. * SLACK + HOPELESS * sample.items() as f64);
    for mix in workers.map(found, |mix| search.improved(mix, 12))? {
        best.adopt(mix);
    }
    let (mut best, crowded) = or_crowd(cloud, best, &trees, views, workers)?;
    if cloud.items() > SAMPLES[1] {
        let sample = cloud.take(&thinned(&items, SAMPLES[1]));
        let search = Search::new(&sample, workers);
        best = search.improved(search.extended(&best.fit)?, 3)?;
    }
    if cloud.items() > SAMPLES[0] {
        let search = Search::new(cloud, workers);
        best = search.extended(&best.fit)?;
        if cloud.items() <= SAMPLES[1] {
            best = search.improved(best, 3)?;
        } else {
            search.part_strays(&mut best)?;
        }
    }
    Ok((best.labels, crowded))
}

/// The components, with those that hide several parted under the mixture's own likelihood.
///
/// Charging each point for its label makes groups that overlap look like one.
pub fn overlapping(cloud: &Cloud, labels: &[u32], workers: &Workers) -> Result<Vec<u32>> {
    require(labels.len() == cloud.items(), "There must be one label a point.")?;
    let mut labels = renumbered(labels);
    let sets = members(&labels);
    let parts = workers.map(&sets, |items| {
        let share = 8 * SAMPLES[0] * items.len() / cloud.items();
        let sample = cloud.take(&thinned(items, share.max(SPLIT_SAMPLE)));
        if items.len() < FEWEST_OVERLAPPING || workers.out_of_time() || !cuts::is_flat(&sample) {
            return Ok(None);
        }
        let search = Search { soft: true, ..Search::new(&sample, workers) };
        let whole = search.priced(vec![0; sample.items()], Among::All)?;
        if search.splits(&whole, 0.)?.is_empty() {
            return Ok(None);
        }
        let best = search.improved(whole, 6)?;
        let mixture = Mixture::new(&best.fit.model, cloud.scales, &best.fit.components);
        (best.count() > 1).then(|| mixture.assign(&cloud.take(items), None, workers)).transpose()
    })?;
    let mut unused = sets.len() as u32;
    for (items, parts) in sets.iter().zip(parts) {
        let Some(parts) = parts else { continue };
        items.iter().zip(&parts).for_each(|(&item, part)| labels[item as usize] = unused + part);
        unused += parts.iter().max().map_or(0, |last| last + 1);
    }
    if unused as usize == sets.len() || cloud.items() > 12 * SAMPLES[0] {
        return Ok(labels);
    }
    // The new parts may have claims on their neighbours' points.
    let search = Search { soft: true, ..Search::new(cloud, workers) };
    Ok(search.improved(search.priced(labels, Among::All)?, 2)?.labels)
}

/// `labels` merged or split until there are `count` groups, or one for each point.
pub fn resized(cloud: &Cloud, labels: &[u32], count: usize, workers: &Workers) -> Result<Vec<u32>> {
    require(labels.len() == cloud.items(), "There must be one label a point.")?;
    let (search, count) = (Search::new(cloud, workers), count.clamp(1, cloud.items()));
    let mut mix = search.priced(labels.to_vec(), Among::Own(cloud.dims()))?;
    if mix.count() > count {
        let labels = search.merged(&mix, mix.count() - count, f64::INFINITY)?;
        mix = search.priced(labels, Among::All)?;
    }
    while mix.count() < count {
        let mut splits = search.splits(&mix, f64::INFINITY)?;
        splits.truncate((count - mix.count()).div_ceil(2));
        if splits.is_empty() || count > MAX_COMPONENTS {
            let mut spare =
                members(&mix.labels).into_iter().flat_map(|all| all.into_iter().skip(1));
            (mix.count()..count)
                .zip(&mut spare)
                .for_each(|(new, i)| mix.labels[i as usize] = new as u32);
            return Ok(mix.labels);
        }
        mix = search.priced(parted(&mix, &splits), Among::Shared)?;
    }
    let polished = search.polished(mix.clone(), Among::All, 10)?;
    Ok(if polished.count() == count { polished.labels } else { mix.labels })
}

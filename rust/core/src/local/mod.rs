//! Local search for any objective that is a price on two counts, plus a partition code.
//!
//! The partitions that score below a given level form a nearly convex set in the plane of the two
//! counts. So the optimum is at, or next to, a minimum of `second - lambda * first` for some
//! lambda. Runs explore a range of lambda in parallel, the range narrows around the best, and the
//! true price has the last word. It is asked only between rounds, for all runs at once, so a price
//! written in Python costs no more than a native one.

pub mod descent;
pub mod edges;
pub mod landscape;
pub mod partition;
mod polish;
mod streamed;

use descent::{Climber, Rules};
use landscape::{Counts, Landscape, Pairs, UNPLACED};
use partition::Partition;
use streamed::Streamed;

use crate::error::require;
use crate::labels::renumbered;
use crate::random::{Stream, stream};
use crate::scoring::{Measure, Ordering};
use crate::{Result, Workers};

/// The bits, the partition's aside, for each first count and number of errors.
pub type Price<'a> = &'a dyn Fn(Vec<f64>, Vec<f64>) -> Result<Vec<f64>>;

/// The range of lambda: the least, mean and greatest `second` of a single observation.
#[derive(Clone, Copy)]
pub struct Scale(pub f64, pub f64, pub f64);

impl Scale {
    /// Lambda at log odds `tilt` from the mean, which resolves both ends of the range finely.
    pub fn lambda(self, tilt: f64) -> f64 {
        let Self(least, mean, most) = self;
        let (below, above) = ((mean - least) * libm::exp(tilt), most - mean);
        if below + above > 0. { least + (most - least) * below / (below + above) } else { mean }
    }
}

/// A partition, in which some items may be [`UNPLACED`], and the tilt at which to work on it.
pub struct Start {
    pub labels: Vec<u32>,
    pub tilt: f64,
}

impl Start {
    /// The labels with their groups numbered from 0.
    fn numbered(&self) -> Vec<u32> {
        let numbers = renumbered(&[&[UNPLACED], self.labels.as_slice()].concat());
        numbers[1..].iter().map(|number| number.wrapping_sub(1)).collect()
    }

    /// A first local minimum, which ignores the partition's bits.
    pub fn climb<'a>(
        &self,
        landscape: &'a dyn Landscape,
        rules: &'a Rules,
        scale: Scale,
        rng: Stream,
        workers: &Workers,
    ) -> Result<Climber<'a>> {
        let (lambda, mut labels) = (scale.lambda(self.tilt), self.numbered());
        let mut at = Partition::of(landscape, &labels, workers)?;
        if at.is_bulk && labels.contains(&UNPLACED) {
            // All join their best groups at once. Any that are better alone wait for `fill`.
            for (item, label) in labels.iter_mut().enumerate().filter(|(_, z)| **z == UNPLACED) {
                let costs =
                    at.groups.iter().map(|&group| (at.link(item, group).tilted(lambda), group));
                *label = costs.fold((0., UNPLACED), |a, b| if b.0 < a.0 { b } else { a }).1;
            }
            at = Partition::of(landscape, &labels, workers)?;
        }
        let mut climber = Climber { at, rules, lambda, bit_worth: 0., rng };
        climber.fill(workers)?;
        climber.descend(workers)?;
        Ok(climber)
    }
}

/// The landscape of `ordering`, with its items in `order`, that best suits these `starts`.
pub fn landscape_for<'a>(
    ordering: Ordering<'a>,
    order: &'a [usize],
    starts: &[Start],
    workers: &Workers,
) -> Result<Box<dyn Landscape + 'a>> {
    let few_groups = |start: &Start| {
        let groups = start.numbered().into_iter().map(|label| label.wrapping_add(1)).max();
        matches!(groups, Some(1..=64))
    };
    if ordering.counts.is_none()
        && ordering.measure == Measure::Ranks
        && order.len() >= 1500
        && starts.len() == 1
        && few_groups(&starts[0])
    {
        return Ok(Box::new(Streamed::new(ordering.weights, order)?));
    }
    Ok(Box::new(Pairs::new(ordering, order, workers)?))
}

pub struct Effort {
    /// The most kicks for each run in each round. Polishing takes about twice as many steps.
    pub kicks: usize,
    /// The most work on those kicks, in about nanoseconds.
    pub work: usize,
    /// The changes of tilt to try around the best runs, a round each.
    pub zooms: Vec<f64>,
    /// How many of the best runs to zoom in on.
    pub leaders: usize,
    /// How many to polish and return.
    pub keep: usize,
}

/// Runs start this many at a time, from the loosest on.
const WAVE: usize = 4;

pub struct Search<'a> {
    pub landscape: &'a dyn Landscape,
    pub rules: &'a Rules<'a>,
    pub scale: Scale,
    pub effort: &'a Effort,
    pub seed: u64,
}

struct Run<'a> {
    climber: Climber<'a>,
    tilt: f64,
    bits: f64,
}

impl<'a> Search<'a> {
    /// The best different partitions reached from `starts`, best first. Loose starts go first.
    pub fn run(&self, starts: &[Start], price: Price, workers: &Workers) -> Result<Vec<Start>> {
        let n = self.landscape.items();
        self.rules.code.check(n)?;
        let valid = |labels: &[u32]| labels.iter().all(|&z| z == UNPLACED || (z as usize) < n);
        let fitting = starts.iter().all(|start| start.labels.len() == n && valid(&start.labels));
        require(fitting && *self.rules.groups.end() > 0, "A start must have one label an item.")?;

        let mut streams = starts.len() as u64..;
        let mut runs: Vec<Run> = Vec::new();
        for (wave, first) in starts.chunks(WAVE).zip((0..).step_by(WAVE)) {
            let begun = workers.map(wave.iter().zip(first..), |(start, i)| {
                start.climb(self.landscape, self.rules, self.scale, stream(self.seed, i), workers)
            })?;
            let tilts: Vec<f64> = wave.iter().map(|start| start.tilt).collect();
            runs.extend(self.round(begun, &tilts, price, workers)?);
            if workers.out_of_time() || too_tight(&runs, price)? {
                break;
            }
            runs = best_different(runs, self.effort.keep.max(self.effort.leaders));
        }
        for zoom in &self.effort.zooms {
            runs = best_different(runs, self.effort.keep.max(self.effort.leaders));
            if workers.out_of_time() {
                break;
            }
            let leaders = runs.iter().take(self.effort.leaders);
            let aims = leaders.flat_map(|run| [(run, run.tilt - zoom), (run, run.tilt + zoom)]);
            let (copies, tilts): (_, Vec<f64>) = aims
                .zip(&mut streams)
                .map(|((run, tilt), index)| {
                    let (lambda, rng) = (self.scale.lambda(tilt), stream(self.seed, index));
                    (Climber { lambda, rng, ..run.climber.clone() }, tilt)
                })
                .unzip();
            runs.extend(self.round(copies, &tilts, price, workers)?);
        }
        runs = best_different(runs, self.effort.keep);
        for run in &mut runs {
            let affordable = (self.effort.work / run.climber.at.cells()).max(3);
            let steps = affordable.min(2 * self.effort.kicks + 1);
            run.bits = polish::polish(&mut run.climber, run.bits, steps, price, workers)?;
        }
        let found = best_different(runs, self.effort.keep).into_iter();
        Ok(found.map(|run| Start { labels: run.climber.at.labels, tilt: run.tilt }).collect())
    }

    /// Lets each climber explore, weighing the partition's bits by the price's slope where it is.
    fn round(
        &self,
        mut climbers: Vec<Climber<'a>>,
        tilts: &[f64],
        price: Price,
        workers: &Workers,
    ) -> Result<Vec<Run<'a>>> {
        let step = |counts: Counts| 2 + self.landscape.errors(counts) as i64 / 64;
        let probes = climbers.iter().map(|climber| climber.at.counts);
        let probes = probes.flat_map(|c| [c, Counts { second: c.second + step(c), ..c }]);
        let (first, errors) = probes.map(|c| (c.first as f64, self.landscape.errors(c))).unzip();
        for (climber, prices) in climbers.iter_mut().zip(price(first, errors)?.chunks(2)) {
            let worth = step(climber.at.counts) as f64 / (prices[1] - prices[0]);
            climber.bit_worth = if worth > 0. && worth.is_finite() { worth } else { 0. };
        }
        let Effort { kicks, work, .. } = *self.effort;
        workers.map(&mut climbers, |climber| climber.explore(kicks, work, workers))?;
        let bits = total_bits(&climbers, price)?;
        let runs = climbers.into_iter().zip(tilts).zip(bits);
        Ok(runs.map(|((climber, &tilt), bits)| Run { climber, tilt, bits }).collect())
    }
}

/// Whether groups as tight as the last run's could not beat the best, even with no errors.
fn too_tight(runs: &[Run], price: Price) -> Result<bool> {
    let best = runs.iter().min_by(|a, b| a.bits.total_cmp(&b.bits));
    let (Some(best), Some(last)) = (best, runs.last()) else { return Ok(false) };
    let first = last.climber.at.counts.first;
    Ok(first < best.climber.at.counts.first && price(vec![first as f64], vec![0.])?[0] > best.bits)
}

fn total_bits(climbers: &[Climber], price: Price) -> Result<Vec<f64>> {
    let counts = climbers.iter().map(|c| (c.at.counts.first as f64, c.at.errors(c.at.counts)));
    let (first, errors) = counts.unzip();
    Ok(price(first, errors)?.iter().zip(climbers).map(|(p, c)| p + c.partition_bits()).collect())
}

/// The best `count` runs that stand at different places. Of those at one place, the middle tilt
/// stays, since it is the best guide to which moves are promising.
fn best_different(mut runs: Vec<Run>, count: usize) -> Vec<Run> {
    let place = |run: &Run| {
        let at = &run.climber.at;
        (at.groups.len(), at.counts.first, at.counts.second)
    };
    runs.sort_by(|a, b| {
        a.bits.total_cmp(&b.bits).then(place(a).cmp(&place(b))).then(a.tilt.total_cmp(&b.tilt))
    });
    let same = runs.chunk_by(|a, b| place(a) == place(b)).take(count);
    let mut wanted =
        same.flat_map(|s| (0..s.len()).map(|i| i == s.len() / 2)).collect::<Vec<_>>().into_iter();
    runs.retain(|_| wanted.next().unwrap_or(false));
    runs
}

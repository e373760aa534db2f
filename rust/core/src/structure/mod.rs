//! Statistics that tell structure from noise with no search, and their draws under each null.
//!
//! | Data | Statistic | Null |
//! | --- | --- | --- |
//! | an ordering | signed triangles | [`shuffling`] |
//! | triplets | signed triangles | [`choices`] |
//! | sorts or ratings by several people | their agreement | [`agreement`] |
//! | binary features | the columns' covariation | [`curveball`] |

pub mod agreement;
pub mod choices;
pub mod cliques;
pub mod curveball;
pub mod graph;
pub mod ordinal;
pub mod shuffling;

use std::ops::Range;

use crate::random::{Stream, stream};
use crate::{Result, Workers};

/// A statistic, and a way to rearrange the data that keeps all but its structure.
pub trait Randomization: Sync {
    /// The statistic of the data as it is, or as `rng` rearranges it.
    fn statistic(&self, rng: Option<&mut Stream>) -> f64;

    /// About the nanoseconds that one statistic takes.
    fn cost(&self) -> usize;

    /// The statistic of each of the numbered `draws`. Number 0 is the data as it is.
    fn statistics(&self, draws: Range<u64>, workers: &Workers) -> Result<Vec<f64>> {
        let draws = Vec::from_iter(draws);
        let one = |&draw: &u64| self.statistic((draw > 0).then(|| stream(0, draw)).as_mut());
        let pieces = draws.chunks(1 + 500_000 / self.cost().max(1));
        Ok(workers.map(pieces, |piece| Ok(Vec::from_iter(piece.iter().map(one))))?.concat())
    }
}

/// A dot product that vectorises, in an order that no SIMD level changes.
#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((runs_a, rest_a), (runs_b, rest_b)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let rest: f32 = rest_a.iter().zip(rest_b).map(|(x, y)| x * y).sum();
    if runs_a.is_empty() {
        return rest;
    }
    let mut lanes = [0.; 16];
    for (x, y) in runs_a.iter().zip(runs_b) {
        (0..16).for_each(|lane| lanes[lane] += x[lane] * y[lane]);
    }
    rest + lanes.iter().sum::<f32>()
}

fn sum_of_squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

//! Squared distances between chosen pairs of rows.

use fearless_simd::dispatch;
use ndarray::ArrayView2;

use crate::error::require;
use crate::{Result, Workers, simd};

const LANES: usize = 16;

/// For each pair, the sum over the columns of `(step * difference)^2`.
///
/// The cells of each row of `points` must lie together.
pub fn squared_distances(
    points: ArrayView2<f64>,
    steps: &[f64],
    [first, second]: [&[u32]; 2],
    workers: &Workers,
) -> Result<Vec<f64>> {
    let rows: Option<Vec<&[f64]>> = points.outer_iter().map(|row| row.to_slice()).collect();
    let rows = rows.unwrap_or_default();
    let named = first.iter().chain(second).all(|&end| (end as usize) < rows.len());
    let fits = named && first.len() == second.len() && steps.len() == points.ncols();
    require(fits, "There must be two rows for each pair, and a step for each column.")?;
    let piece = ((1 << 20) / steps.len().max(1)).max(1);
    let pieces =
        workers.map(first.chunks(piece).zip(second.chunks(piece)), |(first, second)| {
            let mut squares = vec![0.; first.len()];
            let pairs = squares.iter_mut().zip(first).zip(second);
            dispatch!(simd::level(), _ => for ((square, &a), &b) in pairs {
                *square = weighted_square(rows[a as usize], rows[b as usize], steps);
            });
            Ok(squares)
        })?;
    Ok(pieces.concat())
}

#[inline(always)]
fn weighted_square(a: &[f64], b: &[f64], steps: &[f64]) -> f64 {
    let square = |a: f64, b: f64, step: f64| (step * (a - b)) * (step * (a - b));
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let ((steps, rest), mut sums) = (steps.as_chunks::<LANES>(), [0.; LANES]);
    for ((a, b), steps) in a.iter().zip(b).zip(steps) {
        for lane in 0..LANES {
            sums[lane] += square(a[lane], b[lane], steps[lane]);
        }
    }
    let whole: f64 = if a.is_empty() { 0. } else { sums.iter().sum() };
    a_rest.iter().zip(b_rest).zip(rest).fold(whole, |sum, ((&a, &b), &s)| sum + square(a, b, s))
}

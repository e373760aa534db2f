//! The counts at every level of a tree, in one pass over the pairs.

use crate::error::require;
use crate::scoring::Ordering;
use crate::triangle::row_ranges;
use crate::{Result, Workers};

/// Within pairs and errors after 0, 1, ..., n - 1 merges.
///
/// Item `i` is leaf number `places[i]` from the left, and leaves `j` and `j + 1` first share a
/// group after `gaps[j]` merges. So any two leaves join at the highest gap between them.
pub fn tally_levels(
    ordering: Ordering,
    places: &[usize],
    gaps: &[usize],
    workers: &Workers,
) -> Result<(Vec<i64>, Vec<f64>)> {
    let n = ordering.weights.items();
    let fitting = places.len() == n && gaps.len() + 1 == n;
    require(fitting && places.iter().chain(gaps).all(|&x| x < n), "The tree must fit the items.")?;
    let parts = workers.map(row_ranges(n, (n * n / 256).max(1 << 18)), |rows| {
        let (mut joins, mut added) = (vec![0; n], vec![(0, 0); n]);
        for i in rows {
            joins[places[i]] = 0;
            (places[i] + 1..n).for_each(|j| joins[j] = joins[j - 1].max(gaps[j - 1]));
            (0..places[i]).rev().for_each(|j| joins[j] = joins[j + 1].max(gaps[j]));
            let counts = ordering.counts.map(|counts| counts.row(i));
            for (j, (&weight, &place)) in
                ordering.weights.row(i).iter().zip(&places[i + 1..]).enumerate()
            {
                added[joins[place]].0 += counts.map_or(1, |counts| i64::from(counts[j]));
                added[joins[place]].1 += i64::from(weight);
            }
        }
        Ok(added)
    })?;
    let (mut within, mut sum) = (0, 0);
    let level = |merges: usize| {
        within += parts.iter().map(|added| added[merges].0).sum::<i64>();
        sum += parts.iter().map(|added| added[merges].1).sum::<i64>();
        (within, ordering.measure.errors(within, sum))
    };
    Ok((0..n).map(level).unzip())
}

//! Descent on the true objective, for an optimum that lies just off the linear cost's.
//!
//! The linear cost only shortlists moves; the price decides, a batch at a time.

use super::descent::Climber;
use super::landscape::{Counts, UNPLACED};
use super::{Price, total_bits};
use crate::{Result, Workers};

#[derive(Clone, Copy)]
enum Step {
    Move(usize, u32),
    Merge(u32, u32),
}

struct Candidate {
    step: Step,
    change: Counts,
    partition_change: f64,
}

/// The most promising moves and merges.
fn shortlist(climber: &mut Climber) -> Vec<Candidate> {
    let (n, k, rules) = (climber.at.labels.len(), climber.at.groups.len(), climber.rules);
    let (lambda, bit_worth, wanted) = (climber.lambda, climber.bit_worth, 48 + n / 16);
    let cost = |o: &Candidate| o.change.tilted(lambda) + bit_worth * o.partition_change;
    let trim = |options: &mut Vec<Candidate>, above: usize| {
        if options.len() > above {
            options.select_nth_unstable_by(wanted, |a, b| cost(a).total_cmp(&cost(b)));
            options.truncate(wanted);
        }
    };
    let (mut moves, mut merges) = (Vec::new(), Vec::new());
    for item in 0..n {
        climber.moves(item, |group, change, partition_change| {
            moves.push(Candidate { step: Step::Move(item, group), change, partition_change });
        });
        trim(&mut moves, 8 * wanted);
    }
    if rules.may_drop(k) {
        let sizes = climber.at.sizes.clone();
        climber.at.merges(|a, b, change| {
            let (m, l) = (sizes[a as usize] as usize, sizes[b as usize] as usize);
            let partition_change = rules.code.change(k, [m, l], [m + l, 0]);
            merges.push(Candidate { step: Step::Merge(a, b), change, partition_change });
            trim(&mut merges, 8 * wanted);
        });
    }
    trim(&mut moves, wanted);
    trim(&mut merges, wanted);
    moves.extend(merges);
    moves
}

fn take(climber: &mut Climber, step: Step) -> Result<()> {
    match step {
        Step::Move(item, group) => climber.apply(item, group)?,
        Step::Merge(a, b) => climber.at.merge(a, b),
    }
    Ok(())
}

/// Takes up to `steps` steps that save bits. Returns the bits at the end, given those at the start.
pub fn polish(
    climber: &mut Climber,
    mut bits: f64,
    steps: usize,
    price: Price,
    workers: &Workers,
) -> Result<f64> {
    for _ in 0..steps {
        workers.check()?;
        let (options, base) = (shortlist(climber), climber.partition_bits());
        if options.is_empty() || workers.out_of_time() {
            break;
        }
        let after = |option: &Candidate| climber.at.counts.plus(1, option.change);
        let (first, errors) =
            options.iter().map(after).map(|c| (c.first as f64, climber.at.errors(c))).unzip();
        let totals = price(first, errors)?.into_iter().zip(&options);
        let totals =
            totals.map(|(price, option)| (price + base + option.partition_change, option.step));
        let mut gains: Vec<_> =
            totals.filter(|(total, _)| *total < bits - 1e-9 - 1e-14 * bits.abs()).collect();
        gains.sort_by(|a, b| a.0.total_cmp(&b.0));
        let Some(&(single, step)) = gains.first() else { break };
        take(climber, step)?;
        climber.at.commit();
        bits = single;

        // The other gaining moves barely interact in a large partition, so try them all at once.
        if gains.len() > 4 {
            for &(_, step) in &gains[1..] {
                if let Step::Move(item, group) = step
                    && group != UNPLACED
                    && climber.at.size(group) > 0
                    && climber.at.size(climber.at.labels[item]) > 1
                {
                    climber.at.put(item, group);
                }
            }
            match total_bits(std::slice::from_ref(climber), price)?[0] {
                together if together < bits => bits = together,
                _ => climber.at.roll_back(),
            }
        }
    }
    Ok(bits)
}

//! `bitscale._core.search`: local search, branch and bound, and the levels of a tree.

use bitscale_core::exact::{self, Proof};
use bitscale_core::labels::SizeForm;
use bitscale_core::local::descent::Rules;
use bitscale_core::local::landscape::{Judgements, Landscape, Pairs};
use bitscale_core::local::{self, Scale, Search, Start};
use bitscale_core::triplets::Triplets;
use bitscale_core::{Workers, tree};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::Vector;
use crate::call::{Callback, export, native, native_within};
use crate::ordering::OrderingArrays;

/// A search's terms as Python passes them: the size form, and the fewest and most groups.
#[derive(FromPyObject)]
struct RuleArrays<'py>(
    PyReadonlyArray1<'py, f64>,
    Option<PyReadonlyArray1<'py, f64>>,
    usize,
    usize,
);

impl RuleArrays<'_> {
    fn borrow(&self) -> PyResult<Rules<'_>> {
        let by_size = self.1.as_ref().map(|table| table.as_slice()).transpose()?;
        let code = SizeForm { by_count: self.0.as_slice()?, by_size };
        Ok(Rules { code, groups: self.2..=self.3 })
    }
}

#[derive(FromPyObject)]
pub enum Message<'py> {
    /// An ordering, and the order in which to take its items.
    Pairs(OrderingArrays<'py>, PyReadonlyArray1<'py, usize>),
    Triplets(usize, PyReadonlyArray2<'py, u32>),
}

/// Starts, their tilts, kicks, `(work a kick, zooms, leaders, keep)` and a seed.
type Plan<'py> =
    (PyReadonlyArray2<'py, u32>, Vec<f64>, usize, (usize, Vec<f64>, usize, usize), u64);

/// The best partitions that a local search reaches, flattened, and the tilt of each.
#[pyfunction]
fn explore<'py>(
    message: Message<'py>,
    scale: (f64, f64, f64),
    rules: RuleArrays<'py>,
    price: Bound<'py, PyAny>,
    plan: Plan<'py>,
    seconds: Option<f64>,
    threads: usize,
) -> PyResult<(Vector<'py, u32>, Vec<f64>)> {
    let (py, rules, scale) = (plan.0.py(), &rules.borrow()?, Scale(scale.0, scale.1, scale.2));
    let (starts, tilts, kicks, (work, zooms, leaders, keep), seed) = plan;
    let effort = &local::Effort { kicks, work: work.saturating_mul(kicks), zooms, leaders, keep };
    let rows = starts.as_array();
    let starts =
        rows.outer_iter().zip(tilts).map(|(row, tilt)| Start { labels: row.to_vec(), tilt });
    let starts: Vec<Start> = starts.collect();

    let callback = Callback::new(price);
    let price = |first, errors| callback.of_counts(first, errors);
    let run = |landscape: &dyn Landscape, workers: &Workers| {
        Search { landscape, rules, scale, effort, seed }.run(&starts, &price, workers)
    };
    let found = match &message {
        Message::Pairs(ordering, order) => {
            let (ordering, order) = (ordering.borrow()?, order.as_slice()?);
            native_within(py, threads, seconds, |w| {
                run(&*local::landscape_for(ordering, order, &starts, w)?, w)
            })
        }
        Message::Triplets(n, rows) => {
            let flat = rows.as_slice()?;
            native_within(py, threads, seconds, |w| {
                run(&Judgements::new(Triplets::new(*n, flat)?)?, w)
            })
        }
    };
    let found = callback.settle(found)?;
    let labels: Vec<u32> = found.iter().flat_map(|start| start.labels.iter().copied()).collect();
    Ok((labels.into_pyarray(py), found.iter().map(|start| start.tilt).collect()))
}

/// The partitions whose rank sums are within `limits`, flattened, and whether those are all.
#[pyfunction]
fn contenders<'py>(
    ordering: OrderingArrays<'py>,
    scale: (f64, f64, f64),
    rules: RuleArrays<'py>,
    limits: (PyReadonlyArray1<'py, i64>, usize),
    keep: Option<usize>,
    budget: (u64, Option<f64>),
    threads: usize,
) -> PyResult<(Vector<'py, u32>, bool)> {
    let (limits, step) = limits;
    let (py, ordering, rules) = (limits.py(), ordering.borrow()?, &rules.borrow()?);
    let (limits, scale, (nodes, seconds)) =
        (limits.as_slice()?, Scale(scale.0, scale.1, scale.2), budget);
    let (found, complete) = native_within(py, threads, seconds, |workers| {
        let pairs = &Pairs::new(ordering, &Vec::from_iter(0..ordering.weights.items()), workers)?;
        Proof { pairs, rules, scale, limits, step, keep, nodes }.run(workers)
    })?;
    Ok((found.concat().into_pyarray(py), complete))
}

/// Within pairs and errors after each number of merges of a tree.
#[pyfunction]
fn tally_levels<'py>(
    ordering: OrderingArrays<'py>,
    places: PyReadonlyArray1<'py, usize>,
    gaps: PyReadonlyArray1<'py, usize>,
    threads: usize,
) -> PyResult<(Vector<'py, i64>, Vector<'py, f64>)> {
    let (py, ordering) = (places.py(), ordering.borrow()?);
    let (places, gaps) = (places.as_slice()?, gaps.as_slice()?);
    let (within, errors) = native(py, threads, |w| tree::tally_levels(ordering, places, gaps, w))?;
    Ok((within.into_pyarray(py), errors.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_EXACT_ITEMS", exact::MAX_ITEMS)?;
    export!(module, explore, contenders, tally_levels)
}

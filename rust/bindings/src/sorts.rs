//! `bitscale._core.sorts`: from sorters' piles to counts for each pair.

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::Vector;
use crate::call::{export, native};

/// For each pair, the sorters who separated its items, and those who sorted both.
#[pyfunction]
fn separated<'py>(
    piles: PyReadonlyArray2<'py, i32>,
    threads: usize,
) -> PyResult<(Vector<'py, u32>, Vector<'py, u32>)> {
    let (py, view) = (piles.py(), piles.as_array());
    let (apart, both) = native(py, threads, |w| bitscale_core::sorts::separated(view, w))?;
    Ok((apart.into_pyarray(py), both.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    export!(module, separated)
}

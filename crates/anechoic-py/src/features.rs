//! Features of speech.

use anechoic::features::affine::AffineMap;
use anechoic::features::extract;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Reals, from_rows};
use crate::errors::Result;
use crate::options::settings;
use crate::sound::{Sound, Stored};
use crate::work::{Threads, run_apart};

pub fn open_map(map: Option<Stored>) -> Result<Option<AffineMap>> {
    map.map(|map| map.open(AffineMap::from_bytes)).transpose()
}

#[pyfunction]
pub fn features<'py>(
    sound: Sound,
    options: &Bound<'py, PyDict>,
    map: Option<Stored>,
    threads: Threads,
) -> Result<Reals<'py>> {
    let (py, settings) = (options.py(), settings(options)?);
    let values = run_apart(py, threads, move |watch| {
        Ok(extract(&sound.into_audio(watch)?, &settings, open_map(map)?.as_ref())?.values)
    })?;
    Ok(from_rows(py, values.rows(), values.columns(), values.into_values()))
}

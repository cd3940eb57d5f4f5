//! Restoring arrays and files.

use std::path::PathBuf;

use anechoic::Restorer;
use anechoic_files::Batch;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{ArraySink, Sample, Samples};
use crate::errors::{Result, usage};
use crate::options::{Keywords, Record};
use crate::work::{Threads, run};

/// Returns an array of the input's type.
#[pyfunction]
pub fn restore<'py>(audio: Samples<'py>, options: &Bound<'py, PyDict>, threads: Threads) -> Result<Bound<'py, PyAny>> {
    match audio {
        Samples::Single(..) => restore_as::<f32>(&audio, options, threads),
        Samples::Double(..) => restore_as::<f64>(&audio, options, threads),
    }
}

fn restore_as<'py, T: Sample>(
    audio: &Samples,
    options: &Bound<'py, PyDict>,
    threads: Threads,
) -> Result<Bound<'py, PyAny>> {
    let (py, options, mut source, frames) = (options.py(), Keywords::new(options)?, audio.source(), audio.frames());
    let restored = run(py, threads, |watch| {
        let plan = options.build(watch, Restorer::new)?.plan(&mut *source, &|_| watch.flow())?;
        let mut sink = ArraySink::<T>::new(plan.format().channels, frames);
        let report = plan.run(&mut *source, &mut sink, None, &|_| watch.flow())?;
        report.notes.iter().for_each(|note| watch.say(note));
        Ok(sink.samples)
    })?;
    Ok(restored.into_pyarray(py).into_any())
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    input: PathBuf,
    output: Option<PathBuf>,
    residual: Option<PathBuf>,
    start: Option<f64>,
    duration: Option<f64>,
    force: bool,
}

/// Returns the command's record, and the output's exact name.
#[pyfunction]
pub fn restore_file(
    request: Request,
    options: &Bound<PyDict>,
    threads: Threads,
) -> Result<(Record, std::ffi::OsString)> {
    let Request { input, output, residual, start, duration, force } = request;
    let (py, options) = (options.py(), Keywords::new(options)?);
    run(py, threads, |watch| {
        if input.is_dir() {
            return Err(usage(format!("{}: this is a folder; restore_file takes one recording", input.display())));
        }
        let restorer = options.build(watch, Restorer::new)?;
        let job = Batch { inputs: vec![input], output, residual, start, duration, force }.jobs()?.remove(0);
        let outcome = anechoic_files::restore_file(&restorer, &job, &|_| watch.flow())?;
        Ok((Record(outcome.record(&job)), outcome.output.into()))
    })
}

#[pyfunction]
pub fn check_options(options: &Bound<PyDict>) -> Result<()> {
    let (py, options) = (options.py(), Keywords::new(options)?);
    run(py, Some(1), |watch| options.build(watch, Restorer::new).map(drop))
}

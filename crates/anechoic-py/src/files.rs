//! Reading and writing recordings, and naming outputs.

use std::ffi::OsString;
use std::path::PathBuf;

use anechoic::Sink;
use anechoic_files::{Batch, Destination, Job, create, create_with_depth};
use pyo3::prelude::*;

use crate::arrays::{Reals, Samples, from_audio};
use crate::errors::Result;
use crate::sound::Sound;
use crate::work::{Threads, run};

#[pyfunction]
pub fn load(py: Python<'_>, path: PathBuf, threads: Threads) -> Result<(Reals<'_>, u32)> {
    let audio = run(py, threads, |watch| Sound::File(path).into_audio(watch))?;
    let rate = audio.rate();
    Ok((from_audio(py, audio), rate))
}

#[pyfunction]
pub fn save(py: Python, path: PathBuf, audio: Samples, bits: Option<u32>, force: bool, threads: Threads) -> Result<()> {
    let (mut source, frames) = (audio.source(), audio.frames() as u64);
    run(py, threads, |watch| {
        let mut output = match bits {
            Some(bits) => create_with_depth(&path, source.format(), frames, bits, force),
            None => create(&path, source.format(), frames, None, force),
        }?;
        let mut samples = Vec::new();
        while source.read(&mut samples)? > 0 {
            watch.check()?;
            output.write(&samples)?;
            samples.clear();
        }
        output.finish()?.notes.iter().for_each(|note| watch.say(&format!("{}: {note}", path.display())));
        Ok(())
    })
}

#[pyfunction]
pub fn is_input_name(relative: PathBuf) -> bool {
    anechoic_files::is_input_name(&relative)
}

#[pyfunction]
pub fn output_extension(py: Python, path: PathBuf) -> Result<String> {
    run(py, Some(1), |_| Ok(anechoic_files::default_extension(&anechoic_files::open(&path)?).into()))
}

/// `output` ends in a separator, which marks it as a folder.
#[pyfunction]
pub fn output_stems(py: Python, inputs: Vec<PathBuf>, output: Option<PathBuf>) -> Result<Vec<(OsString, OsString)>> {
    let names = |Job { input, output, .. }| match output {
        Destination::Stem(name) | Destination::File(name) => (input.into(), name.into()),
    };
    run(py, Some(1), |_| Ok(Batch { inputs, output, ..Batch::default() }.jobs()?.into_iter().map(names).collect()))
}

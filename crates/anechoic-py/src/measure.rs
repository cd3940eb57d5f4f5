//! Analysing and scoring.

use anechoic::measure::{Measure, Pick, Scoring};
use anechoic_files::{Analysed, Picked, Scored};
use pyo3::prelude::*;

use crate::errors::{Result, usage};
use crate::options::{Record, choose, within};
use crate::sound::Sound;
use crate::work::{Threads, run_apart};

/// Users count channels from 1.
fn channel_index(channel: Option<usize>) -> Result<Option<usize>> {
    channel.map(|channel| Ok(within("channel", channel, 1..=anechoic::Format::MAX_CHANNELS)? - 1)).transpose()
}

#[pyfunction]
pub fn analyze(py: Python, sound: Sound, channel: Option<usize>, threads: Threads) -> Result<Record> {
    let channel = channel_index(channel)?;
    run_apart(py, threads, move |watch| Ok(Record(Analysed::of(&mut sound.open(watch)?, channel)?.record())))
}

#[pyfunction]
pub fn score(
    py: Python,
    sound: Sound,
    reference: Option<Sound>,
    only: Vec<String>,
    channel: Option<usize>,
    align: bool,
    threads: Threads,
) -> Result<Record> {
    let choices = Measure::ALL.map(|measure| (measure.key(), measure));
    let only = only.iter().map(|key| choose("only", key, &choices)).collect::<Result<Vec<_>>>()?;
    if let Some(measure) = only.iter().find(|measure| measure.needs_reference() && reference.is_none()) {
        return Err(usage(format!("{} needs a clean reference; pass it as `ref`", measure.title())));
    }
    let scoring = Scoring { measures: if only.is_empty() { Measure::ALL.into() } else { only }, align };
    let pick = channel_index(channel)?.map_or(Pick::Main, Pick::Channel);
    run_apart(py, threads, move |watch| {
        let read = |reference: Sound| -> Result<_> { Ok(Picked::of(reference.open(watch)?, pick)?) };
        let reference = reference.map(read).transpose()?;
        Ok(Record(Scored::of(&scoring, sound.open(watch)?, reference.as_ref(), pick)?.record()))
    })
}

//! The speech model, and what `auto` does and leaves alone.

#[path = "../common/mod.rs"]
mod common;
mod network;
mod restoring;
mod wanted_sound;

use anechoic::restore::UNWATCHED;
use anechoic::{Audio, AudioSource, Options, Restorer};
use common::sample;

const RATE: u32 = 16_000;
const SECOND: usize = RATE as usize;

/// Some seconds of one real talker's clean speech.
fn talker(index: usize, seconds: usize) -> Option<Vec<f32>> {
    let sorted = |folder| {
        let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    };
    let utterances = sorted(sorted(common::data("speech")?).remove(index)).into_iter();
    let speech: Vec<_> =
        utterances.flat_map(|path| common::read_flac(path).into_channels().remove(0)).take(seconds * SECOND).collect();
    Some(common::scaled(&speech, 0.03 / (common::dot(&speech, &speech) / speech.len() as f64).sqrt() as f32))
}

/// The output of the default options, and the notes.
fn auto(heard: &[f32]) -> (Vec<f32>, String) {
    let audio = Audio::mono(RATE, heard.to_vec());
    let (mut source, mut restored) = (AudioSource::new(&audio), Audio::mono(RATE, Vec::new()));
    let plan = Restorer::new(&Options::default()).unwrap().plan(&mut source, UNWATCHED).unwrap();
    let notes = plan.run(&mut source, &mut restored, None, UNWATCHED).unwrap().notes.join("; ");
    (restored.into_channels().remove(0), notes)
}

//! Learning models. Each function returns the contents of the model's file.

use std::path::PathBuf;

use anechoic::denoise::hmm::{self, Corpus, Subject};
use anechoic::dereverb::nmf::{self, Analysis, Learner, Shape};
use anechoic::features::{Named, affine};
use anechoic_files::{Origin, Recording};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{Result, usage};
use crate::options::{choose, named, settings, within};
use crate::sound::Sound;
use crate::work::{Threads, run_apart};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct HmmRequest {
    kind: String,
    states: Option<usize>,
    mixtures: usize,
    iterations: usize,
    seed: u64,
}

#[pyfunction]
pub fn train_hmm(py: Python, sounds: Vec<Sound>, request: HmmRequest, threads: Threads) -> Result<Vec<u8>> {
    let HmmRequest { kind, states, mixtures, iterations, seed } = request;
    let subject = choose("kind", &kind, &[("speech", Subject::Speech), ("noise", Subject::Noise)])?;
    subject.check_size(states.unwrap_or(1).saturating_mul(mixtures)).map_err(usage)?;
    let rounds = within("iterations", iterations, 1..=1000)?;
    run_apart(py, threads, move |watch| {
        let mut corpus = Corpus::new(subject);
        for sound in Sound::expand(sounds)? {
            sound.blame(corpus.add(sound.load(watch)?.as_ref()))?;
        }
        let training = hmm::Training { rounds, seed, ..corpus.training_of_size(states, mixtures) };
        Ok(corpus.train(&training, &mut |_| watch.flow())?.to_bytes())
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct BasesRequest {
    rank: Option<usize>,
    base_length: usize,
    stack: usize,
    iterations: Option<usize>,
    minutes: Option<f64>,
    window: Option<f64>,
    overlap: Option<usize>,
    power: Option<f64>,
    filter_length: Option<f64>,
}

impl BasesRequest {
    fn training(&self) -> Result<nmf::Training> {
        if self.base_length > 1 && self.stack > 1 {
            return Err(usage("`base_length` and `stack` cannot both be given"));
        }
        let usual = nmf::Training::default();
        Ok(nmf::Training {
            analysis: Analysis {
                window: self.window.unwrap_or(usual.analysis.window),
                overlap: self.overlap.unwrap_or(usual.analysis.overlap),
                power: self.power.unwrap_or(usual.analysis.power),
            },
            shape: Shape { rank: self.rank.unwrap_or(usual.shape.rank), length: self.base_length, stack: self.stack },
            iterations: self.iterations.unwrap_or(usual.iterations),
            filter: self.filter_length,
            minutes: self.minutes.unwrap_or(usual.minutes),
            ..usual
        })
    }
}

#[pyfunction]
pub fn train_bases(py: Python, sounds: Vec<Sound>, request: BasesRequest, threads: Threads) -> Result<Vec<u8>> {
    let training = request.training()?;
    run_apart(py, threads, move |watch| {
        let sounds = Sound::expand(sounds)?;
        let mut learner = Learner::new(training, sounds.len())?;
        for index in learner.wanted() {
            let mut reader = sounds[index].open(watch)?;
            sounds[index].blame(learner.add(&mut reader))?;
            reader.report_damage(&|line| watch.say(line));
        }
        Ok(learner.learn()?.0.to_bytes())
    })
}

/// Two lone paths are paired by name, as the command does, and anything else in order.
fn pairs(clean: Vec<Sound>, degraded: Vec<Sound>) -> Result<Vec<(Sound, Sound)>> {
    if let ([Sound::File(clean)], [Sound::File(degraded)]) = (&clean[..], &degraded[..]) {
        let list = |path: &PathBuf| Recording::list(std::slice::from_ref(path));
        let (clean, degraded) = (list(clean)?, list(degraded)?);
        let pairs = Recording::pairs(&clean, &degraded)?.into_iter();
        return Ok(pairs.map(|(clean, degraded)| (Sound::File(clean.into()), Sound::File(degraded.into()))).collect());
    }
    if clean.len() != degraded.len() {
        let (clean, degraded) = (clean.len(), degraded.len());
        return Err(usage(format!(
            "there are {clean} clean and {degraded} degraded recordings; is unpaired=True meant?"
        )));
    }
    Ok(clean.into_iter().zip(degraded).collect())
}

#[pyfunction]
pub fn train_affine(
    clean: Vec<Sound>,
    degraded: Vec<Sound>,
    unpaired: bool,
    form: Option<&str>,
    options: &Bound<PyDict>,
    threads: Threads,
) -> Result<Vec<u8>> {
    let form: Option<affine::Form> = form.map(|form| named("form", form)).transpose()?;
    let settings = settings(options)?;
    run_apart(options.py(), threads, move |watch| {
        let mut training = affine::Training::new(&settings)?;
        if unpaired {
            for sound in Sound::expand(clean)? {
                sound.blame(training.add_clean(sound.load(watch)?.as_ref()))?;
            }
            for sound in Sound::expand(degraded)? {
                sound.blame(training.add_degraded(sound.load(watch)?.as_ref()))?;
            }
        } else {
            for (clean, degraded) in pairs(clean, degraded)? {
                degraded.blame(training.add_pair(clean.load(watch)?.as_ref(), degraded.load(watch)?.as_ref()))?;
            }
        }
        let trained = training.fit(form)?;
        if let Some(wanted) = form.filter(|&wanted| wanted != trained.form) {
            let (wanted, fitted) = (wanted.name(), trained.form.name());
            watch.say(&format!("the {wanted} form lost over half of the variance, so the map is {fitted}"));
        }
        Ok(trained.map.to_bytes())
    })
}

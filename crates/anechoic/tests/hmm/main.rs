//! Model-based enhancement, pitch, and the pitch-synchronous analysis.

#[path = "../common/mod.rs"]
mod common;
mod frames;
mod pitch;
mod restore;
mod synchronous;
mod training;

use std::ops::ControlFlow;

use anechoic::Audio;
use anechoic::denoise::hmm::{Corpus, Model, Subject, Training};
use common::switching;

const RATE: u32 = 16_000;

fn train(subject: Subject, rate: u32, samples: Vec<f32>, states: usize) -> Model {
    let mut corpus = Corpus::new(subject);
    corpus.add(&Audio::mono(rate, samples)).unwrap();
    corpus.train(&Training::new(states), &mut |_| ControlFlow::Continue(())).unwrap()
}

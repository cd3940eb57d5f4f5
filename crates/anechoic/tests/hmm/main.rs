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

const RATE: u32 = 16_000;

fn train(subject: Subject, rate: u32, samples: Vec<f32>, states: usize) -> Model {
    let mut corpus = Corpus::new(subject);
    corpus.add(&Audio::mono(rate, samples)).unwrap();
    corpus.train(&Training::new(states), &mut |_| ControlFlow::Continue(())).unwrap()
}

/// White noise and a rumble of the same power, in turns of 250 ms.
fn switching(seed: u64, rate: u32, length: usize, rms: f32) -> Vec<f32> {
    let (pole, mut rumble) = (0.9f32.powf(16_000.0 / rate as f32), 0.0);
    let sample = |(n, white): (usize, f32)| {
        rumble = pole * rumble + (1.0 - pole * pole).sqrt() * white;
        if (4 * n / rate as usize).is_multiple_of(2) { white } else { rumble }
    };
    common::noise(seed, length, rms).into_iter().enumerate().map(sample).collect()
}

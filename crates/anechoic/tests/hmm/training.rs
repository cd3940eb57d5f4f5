use std::f64::consts::{PI, TAU};
use std::ops::ControlFlow;

use anechoic::denoise::hmm::{Corpus, Hmm, Model, Subject, Training};
use anechoic::statistics::{Matrix, Mixture};
use anechoic::{Audio, Error};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use crate::common::{noise, scaled, voice};
use crate::{RATE, train};

/// Three states in two dimensions, which overlap enough that the transitions matter.
fn planted() -> Hmm {
    Hmm {
        initial: vec![0.5, 0.3, 0.2],
        transitions: Matrix::new(3, vec![0.9, 0.08, 0.02, 0.05, 0.8, 0.15, 0.25, 0.05, 0.7]).unwrap(),
        gaussians: Mixture {
            weights: vec![1.0; 3],
            means: Matrix::new(2, vec![-2.0, 0.0, 0.0, 2.0, 2.0, -0.5]).unwrap(),
            variances: Matrix::new(2, vec![1.0, 0.5, 0.7, 1.0, 0.4, 1.2]).unwrap(),
        },
    }
}

fn draw(hmm: &Hmm, seed: u64, frames: usize) -> Matrix {
    let (mut random, mut chances) = (Pcg64::seed_from_u64(seed), hmm.initial.as_slice());
    let frame = |_| {
        let chance: f32 = random.random();
        let state = (0..2).find(|&state| chance < chances[..=state].iter().sum()).unwrap_or(2);
        chances = hmm.transitions.row(state);
        let (means, variances) = (hmm.gaussians.means.row(state), hmm.gaussians.variances.row(state));
        [0, 1].map(|at| means[at] + variances[at].sqrt() * random.sample::<f32, _>(StandardNormal))
    };
    Matrix::from_rows(2, (0..frames).map(frame))
}

#[test]
fn the_forward_likelihood_is_the_sum_over_all_paths() {
    let sequence = draw(&planted(), 1, 5);
    let gaussians = Mixture {
        weights: vec![0.3, 0.7, 0.5, 0.5, 0.9, 0.1],
        means: Matrix::from_fn(6, 2, |row, column| (row * (column + 1) % 5) as f32 - 2.0),
        variances: Matrix::from_fn(6, 2, |row, column| 0.5 + 0.2 * (row + column) as f32),
    };
    let hmm = Hmm { gaussians: gaussians.clone(), ..planted() };
    let density = |gaussian: usize, frame: usize| {
        let term = |at: usize| {
            let variance = f64::from(gaussians.variances.row(gaussian)[at]);
            let offset = f64::from(sequence.row(frame)[at] - gaussians.means.row(gaussian)[at]);
            (-offset * offset / (2.0 * variance)).exp() / (TAU * variance).sqrt()
        };
        f64::from(gaussians.weights[gaussian]) * term(0) * term(1)
    };
    let path = |code: usize| {
        let state = |frame: usize| code / 3usize.pow(frame as u32) % 3;
        let chances = |frame: usize| if frame == 0 { &hmm.initial[..] } else { hmm.transitions.row(state(frame - 1)) };
        let emission = |frame: usize| density(2 * state(frame), frame) + density(2 * state(frame) + 1, frame);
        (0..5).map(|frame| f64::from(chances(frame)[state(frame)]) * emission(frame)).product::<f64>()
    };
    assert!((hmm.log_likelihood(&sequence) - (0..243).map(path).sum::<f64>().ln()).abs() < 1e-4);
}

#[test]
fn a_planted_model_is_recovered() {
    let (truth, training) = (planted(), Training { rounds: 50, tolerance: 1e-6, ..Training::new(3) });
    let sequences: Vec<_> = (0..40).map(|seed| draw(&truth, seed, 500)).collect();
    let fit = || training.fit(&sequences, &mut |_| ControlFlow::Continue(())).unwrap();
    let found = fit();
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| found.gaussians.means.row(a)[0].total_cmp(&found.gaussians.means.row(b)[0]));
    for (state, &own) in order.iter().enumerate() {
        for at in 0..2 {
            assert!((found.gaussians.means.row(own)[at] - truth.gaussians.means.row(state)[at]).abs() < 0.06);
            assert!(
                (found.gaussians.variances.row(own)[at] / truth.gaussians.variances.row(state)[at] - 1.0).abs() < 0.1
            );
        }
        for (to, &own_to) in order.iter().enumerate() {
            assert!((found.transitions.row(own)[own_to] - truth.transitions.row(state)[to]).abs() < 0.025);
        }
    }
    assert_eq!(rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(fit), found);
}

#[test]
fn the_likelihood_never_falls_and_the_watcher_can_stop() {
    let sequences = [draw(&planted(), 1, 1500), draw(&planted(), 2, 1500)];
    let plain = Training { mixtures: 2, tolerance: 0.0, pseudo_count: 0.0, least_frames: 0.0, ..Training::new(4) };
    let mut likelihoods = Vec::new();
    let watcher = &mut |likelihood| {
        likelihoods.push(likelihood);
        ControlFlow::Continue(())
    };
    plain.fit(&sequences, watcher).unwrap();
    assert!(likelihoods.windows(2).all(|pair| pair[1] > pair[0] - 1e-5), "{likelihoods:?}");
    assert!(likelihoods[19] > likelihoods[0] + 0.05);
    assert!(matches!(plain.fit(&sequences, &mut |_| ControlFlow::Break(())), Err(Error::Interrupted)));
}

#[test]
fn a_starved_state_takes_half_of_the_largest() {
    let mut sequence = draw(&planted(), 1, 400);
    sequence.push(&[90.0, 90.0]);
    let furthest = |least_frames: f64| {
        let training = Training { least_frames, ..Training::new(4) };
        let hmm = training.fit(std::slice::from_ref(&sequence), &mut |_| ControlFlow::Continue(())).unwrap();
        hmm.gaussians.means.values().iter().copied().fold(0.0, f32::max)
    };
    assert!(furthest(0.0) > 89.0 && furthest(10.0) < 20.0);
}

/// The log-magnitude of Gaussian noise has the mean `ln(power) / 2 - 0.2886` and the variance `pi^2 / 24`.
#[test]
fn the_parallel_spectrum_of_white_noise_is_as_theory_says() {
    let white = noise(1, 160_000, 1e-4);
    let model = train(Subject::Noise, RATE, [&white[..80_000], &[0.0; 20_000], &white[80_000..]].concat(), 1);
    let mean = model.spectra().row(0)[2..255].iter().sum::<f32>() / 253.0;
    let theory = 256.0 * 0.05f64.powi(2) * (PI * PI / 24.0 - 2.0 * 0.2886).exp();
    assert!((f64::from(mean) / theory - 1.0).abs() < 0.02, "{mean} {theory}");

    let model = train(Subject::Noise, RATE, white, 1);
    let (measured, computed) =
        (&model.hmm().gaussians.variances, Model::around_floor().hmm().gaussians.variances.clone());
    // The computed variances have the same allowance in every band.
    let excess: Vec<_> =
        computed.row(0).iter().zip(measured.row(0)).map(|(computed, measured)| computed - measured).collect();
    assert!(excess.iter().all(|own| (own - excess[39]).abs() < 0.04), "{excess:?}");
}

#[test]
fn the_narrowest_recording_sets_the_band() {
    let mut corpus = Corpus::new(Subject::Speech);
    for (rate, level) in [(44_100, 1e-20), (8000, 1e20), (16_000, 1.0)] {
        corpus.add(&Audio::mono(rate, scaled(&voice(1, rate, 1.0), level))).unwrap();
    }
    let model = corpus.train(&corpus.training(), &mut |_| ControlFlow::Continue(())).unwrap();
    assert_eq!(model.bandwidth(), 4000.0);
    assert_eq!(Model::from_bytes(&model.to_bytes(), Subject::Speech).unwrap(), model);
}

#[test]
fn a_damaged_or_mismatched_model_is_refused() {
    let bytes = train(Subject::Noise, RATE, noise(1, 16_000, 0.1), 2).to_bytes();
    let refusal = |bytes: &[u8], subject| Model::from_bytes(bytes, subject).unwrap_err().to_string();
    assert!(refusal(&bytes, Subject::Speech).contains("a model of noise was given where one of speech is needed"));
    assert!(refusal(&bytes[..bytes.len() / 2], Subject::Noise).contains("damaged"));
    assert!(refusal(b"", Subject::Noise).contains("damaged"));

    let replaced = |bytes: &[u8], old: &str, new: &str| {
        let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
    };
    assert!(refusal(&replaced(&bytes, "32.0", "64.0"), Subject::Noise).contains("checksum"));
    let unchecked = replaced(&bytes, "checksum", "comments");
    assert!(refusal(&replaced(&unchecked, "32.0", "64.0"), Subject::Noise).contains("made with the analysis"));
    assert!(refusal(&replaced(&unchecked, "states\\\":2", "states\\\":0"), Subject::Noise).contains("1 to 32"));
    let negative = [&unchecked[..unchecked.len() - 4], &(-1f32).to_le_bytes()].concat();
    assert!(refusal(&negative, Subject::Noise).contains("holds -1"));
}

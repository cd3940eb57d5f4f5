//! The combination of the models, and the enhancer that takes a frame at a time.

use std::f64::consts::TAU;

use anechoic::Audio;
use anechoic::denoise::hmm::{BINS, Enhancer, Gaussian, Model, Settings, Subject, combine, stft};
use anechoic::signal::Grid;

use crate::common::{noise, sum, voice};
use crate::{RATE, switching, train};

const FIXED: Settings = Settings { exponent: 1.0, adapts: false };

fn power(samples: Vec<f32>) -> Grid {
    stft(RATE).analyse(&Audio::mono(RATE, samples)).power()
}

#[test]
fn the_combination_matches_its_reference_and_invariants() {
    let gaussian = |mean, variance| Gaussian { mean, variance };
    let close = |a: f32, b: f32| (a - b).abs() < 3e-6;
    let pair = combine(gaussian(1.0, 0.2), gaussian(0.5, 0.1), 0.0);
    assert!(close(pair.mean, 1.156_631) && close(pair.speech_share, 0.731_059) && close(pair.variance, 0.114_122));
    for level in [-3.0, -0.4, 0.0, 0.7, 2.5] {
        let at = |speech, noise| combine(gaussian(speech, 0.2), gaussian(noise, 0.1), 0.05);
        let (pair, swapped) = (at(level, 0.0), combine(gaussian(0.0, 0.1), gaussian(level, 0.2), 0.05));
        assert!(((at(level + 0.01, 0.0).mean - at(level - 0.01, 0.0).mean) / 0.02 - pair.speech_share).abs() < 1e-4);
        assert!(close(pair.mean, swapped.mean) && close(pair.variance, swapped.variance));
        assert!(close(pair.speech_share, 1.0 - swapped.speech_share));
        assert!(close(at(level + 2.0, 2.0).mean, pair.mean + 2.0));
        assert!(close(at(level, -100.0).mean, level) && close(at(level, -100.0).variance, 0.2));
    }
}

#[test]
fn single_gaussians_give_the_plain_wiener_filter() {
    let speech = train(Subject::Speech, RATE, voice(1, RATE, 1.0), 1);
    let white = train(Subject::Noise, RATE, noise(1, 16_000, 0.1), 1);
    let mut enhancer = Enhancer::new(&speech, &white, BINS, FIXED);
    let filter = enhancer.next(&[1.0; BINS], None);
    for (gain, (speech, noise)) in filter.gains.iter().zip(speech.spectra().row(0).iter().zip(white.spectra().row(0))) {
        assert!((gain - speech / (speech + noise)).abs() < 1e-5);
    }
}

#[test]
fn weights_and_gains_match_a_plain_forward_recursion() {
    use anechoic::features::mel::{MelBank, MelDesign, Unit};
    let bank = MelBank::new(&MelDesign { unit: Unit::Sum, ..MelDesign::htk(40, 0.0, 8000.0) }, RATE, 512).unwrap();
    let chance = |weights: &[f32]| {
        let pairs = weights.windows(2).map(|pair| 0.466 * pair[0] * pair[1]);
        let relative = 0.273_239_5 * pairs.chain(weights.iter().map(|weight| weight * weight)).sum::<f32>();
        f64::from(relative * (1.0 + relative))
    };
    let chances: Vec<_> = bank.rows().map(|(_, weights)| chance(weights)).collect();
    let speech = train(Subject::Speech, RATE, voice(1, RATE, 5.0), 19);
    let noise = train(Subject::Noise, RATE, switching(1, RATE, 32_000, 0.1), 3);
    let (talker, other) = (speech.hmm(), noise.hmm());
    let mut enhancer = Enhancer::new(&speech, &noise, BINS, FIXED);
    let mut predicted: Vec<_> =
        (0..57).map(|pair| f64::from(talker.initial[pair % 19] * other.initial[pair / 19])).collect();

    for frame in power(sum(&voice(2, RATE, 0.7), &switching(2, RATE, 11_200, 0.05))).rows().skip(1).take(40) {
        let mut bands = [0.0; 40];
        bank.apply(&frame.iter().map(|power| power.sqrt()).collect::<Vec<_>>(), &mut bands);
        let log_density = |pair: usize, band: usize| {
            let (s, d) = (&talker.gaussians, &other.gaussians);
            let [ps, pd] = [s.means.row(pair % 19), d.means.row(pair / 19)].map(|row| f64::from(2.0 * row[band]).exp());
            let [vs, vd] = [s.variances.row(pair % 19), d.variances.row(pair / 19)].map(|row| f64::from(row[band]));
            let variance = (ps * ps * vs + pd * pd * vd + 2.0 * ps * pd * chances[band]) / (ps + pd).powi(2);
            -0.5 * ((TAU * variance).ln() + (f64::from(bands[band]).ln() - 0.5 * (ps + pd).ln()).powi(2) / variance)
        };
        let joint = |pair: usize| predicted[pair] * (0..40).map(|band| log_density(pair, band)).sum::<f64>().exp();
        let joints: Vec<_> = (0..57).map(joint).collect();
        let weights: Vec<_> = joints.iter().map(|joint| joint / joints.iter().sum::<f64>()).collect();

        let gains = enhancer.next(frame, None).gains.to_vec();
        assert!(enhancer.weights().iter().zip(&weights).all(|(&fast, plain)| (f64::from(fast) - plain).abs() < 2e-3));
        for (bin, &gain) in gains.iter().enumerate() {
            let wiener =
                |pair: usize| 1.0 / (1.0 + noise.spectra().row(pair / 19)[bin] / speech.spectra().row(pair % 19)[bin]);
            let plain: f64 = (0..57).map(|pair| weights[pair] * f64::from(wiener(pair))).sum();
            assert!((f64::from(gain) - plain).abs() < 0.01);
        }
        let transition = |from: usize, to: usize| {
            f64::from(talker.transitions.row(from % 19)[to % 19] * other.transitions.row(from / 19)[to / 19])
        };
        predicted = (0..57).map(|to| (0..57).map(|from| weights[from] * transition(from, to)).sum()).collect();
    }
}

#[test]
fn adaptation_finds_the_noise_and_silence_freezes_it() {
    let white = train(Subject::Noise, RATE, noise(1, 48_000, 0.1), 1);
    let white_noise = noise(2, 64_001, 0.015);
    // Tilted by 10 dB from one end to the other, and 10 dB under the model's level.
    let tilted: Vec<_> = white_noise.windows(2).map(|pair| pair[1] + 0.5 * pair[0]).collect();
    let heard = power(sum(&voice(3, RATE, 4.0), &tilted));
    let mut enhancer = Enhancer::new(Model::speech(), &white, BINS, Settings::default());
    for frame in heard.rows().take(240) {
        assert!(enhancer.next(frame, None).gains.iter().all(|gain| (0.0..=1.0).contains(gain)));
        assert!((enhancer.weights().iter().sum::<f32>() - 1.0).abs() < 1e-4);
    }
    let mut paused = enhancer.clone();
    assert!(paused.next(&[0.0; BINS], None).gains.iter().all(|&gain| gain == 1.0));
    let filter = enhancer.next(heard.row(240), None);
    assert_eq!(paused.next(heard.row(240), None).gains, filter.gains);
    for bin in [40, 128, 220] {
        let truth = 256.0 * 0.015f32.powi(2) * (1.25 + (std::f32::consts::PI * bin as f32 / 256.0).cos());
        let error = 10.0 * (filter.noise[bin - 5..=bin + 5].iter().sum::<f32>() / 11.0 / truth).log10();
        assert!(error.abs() < 2.5, "{error} dB in bin {bin}");
    }
}

use std::f32::consts::TAU;

use anechoic::dereverb::kemd::{Filter, Fit, Kemd, Variance, first_arrivals};
use anechoic::signal::{Complex32, Grid, Spectrogram, Stft, Window};
use anechoic::{Audio, Error};

use crate::matrix::Matrix;
use crate::smoother::Model;
use crate::{BINS, Scene, assert_close, bin_of, column_of, random_grid, random_spectra};

fn run(kemd: Kemd, heard: &Spectrogram) -> (Spectrogram, Fit) {
    let mut speech = heard.clone();
    let fit = kemd.apply(&mut speech).unwrap();
    (speech, fit)
}

/// The log-likelihood is kept in `f64` and depends on every sum of the M-step, so it is the sharpest comparison.
fn compare_with_smoother(microphones: usize, taps: usize, frames: usize, iterations: usize, fixed: bool, cure: bool) {
    let (heard, start) = (Scene::new(1, microphones, taps, frames, 0.2).heard, random_spectra(9, microphones, taps));
    let given = random_grid(7, frames);
    let variance = if fixed { Variance::Fixed(&given) } else { Variance::Initial(&given) };
    let kemd = Kemd {
        taps,
        short_from: BINS,
        iterations,
        noise_start: 0.3,
        filter: Filter::Known(&start),
        variance,
        gain_cure: cure,
    };
    let (speech, fit) = run(kemd, &heard);

    let mut history = vec![0.0; iterations + 1];
    for bin in 0..BINS {
        let heard = bin_of(&heard, bin);
        let energy = |microphone| heard.row(microphone).norm().powi(2);
        let noise = (0..microphones).map(|microphone| 0.3 * energy(microphone) / frames as f64).collect();
        let mut model = Model { filters: bin_of(&start, bin), noise, variance: column_of(&given, bin) };
        let mut smoothed = model.smooth(&heard);
        history[0] += smoothed.log_likelihood;
        for sum in &mut history[1..] {
            model = Model::maximise(&heard, &smoothed);
            if fixed {
                model.variance = column_of(&given, bin);
            }
            if cure {
                model.cure_gain((!fixed).then(|| energy(0)));
            }
            smoothed = model.smooth(&heard);
            *sum += smoothed.log_likelihood;
        }
        assert_close(&bin_of(&speech, bin), &smoothed.speech(), 1e-6);
        assert_close(&bin_of(&fit.filters, bin), &model.filters, 1e-6);
        assert_close(&Matrix::diagonal(&column_of(&fit.noise, bin)), &Matrix::diagonal(&model.noise), 1e-6);
    }
    assert_eq!(fit.log_likelihood.len(), history.len());
    for (found, expected) in fit.log_likelihood.iter().zip(history) {
        assert!((found - expected).abs() < 1e-9 * expected.abs(), "{found} against {expected}");
    }
}

#[test]
fn the_banded_solve_equals_the_kalman_smoother() {
    for (microphones, taps, frames) in [(1, 1, 1), (1, 1, 9), (1, 5, 1), (3, 6, 4), (2, 6, 6), (1, 4, 30), (4, 12, 41)]
    {
        compare_with_smoother(microphones, taps, frames, 0, false, true);
    }
}

#[test]
fn whole_iterations_equal_the_textbook_ones() {
    for (fixed, cure) in [(false, false), (false, true), (true, true)] {
        for (microphones, taps, frames) in [(1, 1, 20), (1, 4, 30), (2, 5, 8), (3, 7, 110)] {
            compare_with_smoother(microphones, taps, frames, 3, fixed, cure);
        }
    }
}

#[test]
fn the_likelihood_rises_and_the_gain_cure_leaves_it_alone() {
    for (microphones, filter) in [(1, Filter::Equal), (3, Filter::Equal), (3, Filter::Aligned)] {
        let heard = Scene::new(2, microphones, 6, 200, 0.05).heard;
        let history = |gain_cure| run(Kemd { taps: 6, filter, gain_cure, ..Kemd::default() }, &heard).1.log_likelihood;
        let (cured, free) = (history(true), history(false));
        assert!(cured.is_sorted_by(|earlier, later| earlier < later), "{cured:?}");
        assert!(cured.iter().zip(&free).all(|(cured, free)| (cured - free).abs() < 1e-9 * free.abs()));
    }
}

#[test]
fn the_source_is_recovered_at_the_input_s_power_and_scales_with_it() {
    let Scene { source, heard, .. } = Scene::new(3, 4, 6, 600, 0.01);
    let kemd = Kemd { taps: 6, iterations: 40, ..Kemd::default() };
    let (speech, fit) = run(kemd, &heard);
    let mut quiet = heard.clone();
    quiet.cells_mut().iter_mut().for_each(|cell| *cell *= 1e-6);
    let (quiet, remade) = (run(kemd, &quiet).0, fit.reverberate(&speech));
    for bin in 0..BINS {
        let (source, first, speech) = (bin_of(&source, bin), bin_of(&heard, bin).row(0), bin_of(&speech, bin));
        let miss = |x: &Matrix| 1.0 - ((x * &source.adjoint()).norm() / (x.norm() * source.norm())).powi(2);
        assert!(miss(&speech) < 0.1 * miss(&first), "{} against {}", miss(&speech), miss(&first));
        assert!((speech.norm() / first.norm() - 1.0).abs() < 0.02);
        assert_close(&bin_of(&quiet, bin).scaled(1e6), &speech, 1e-4);
        assert_close(&bin_of(&remade, bin), &first, 0.08);
    }
}

#[test]
fn high_bins_get_shorter_filters() {
    let heard = Scene::new(2, 2, 6, 80, 0.05).heard;
    let speech = |taps, short_from| run(Kemd { taps, short_from, ..Kemd::default() }, &heard).0;
    let (mixed, long, short) = (speech(6, 5), speech(6, BINS), speech(2, BINS));
    for bin in 0..BINS {
        assert_close(&bin_of(&mixed, bin), &bin_of(if bin < 8 { &long } else { &short }, bin), 0.0);
    }
}

#[test]
fn silence_copies_and_short_input_give_finite_results() {
    for frames in [0, 1, 3, 50] {
        let mut heard = random_spectra(4, 3, frames);
        for frame in 0..frames {
            let first = heard.row(0, frame).to_vec();
            heard.row_mut(1, frame).copy_from_slice(&first);
            heard.row_mut(2, frame).fill(0.0.into());
            (0..2).for_each(|channel| heard.row_mut(channel, frame)[5] = 0.0.into());
        }
        let (speech, fit) = run(Kemd::default(), &heard);
        assert!(speech.cells().iter().chain(fit.filters.cells()).all(|cell| cell.is_finite()));
        assert!(fit.log_likelihood.iter().all(|value| value.is_finite()));
        assert_eq!((speech.channels(), bin_of(&speech, 5).norm()), (1, 0.0));
    }
}

#[test]
fn settings_that_do_not_fit_are_refused() {
    let (variance, filter) = (Grid::filled(9, BINS, 1.0), random_spectra(1, 3, 1));
    let apply = |kemd: Kemd| kemd.apply(&mut random_spectra(1, 2, 10));
    assert!(matches!(apply(Kemd { taps: 0, ..Kemd::default() }), Err(Error::Usage(_))));
    assert!(matches!(apply(Kemd { variance: Variance::Fixed(&variance), ..Kemd::default() }), Err(Error::Input(_))));
    assert!(matches!(apply(Kemd { filter: Filter::Known(&filter), ..Kemd::default() }), Err(Error::Input(_))));
}

#[test]
fn first_arrivals_keep_relative_delay_and_gain_and_drop_the_echoes() {
    let mut responses = vec![vec![0.0; 4000]; 2];
    (responses[0][900], responses[0][1500], responses[1][894], responses[1][1400]) = (-0.5, 0.3, -0.25, 0.2);
    let stft = Stft::new(64, 32, Window::SqrtHann).unwrap();
    let filter = first_arrivals(&Audio::new(48_000, responses).unwrap(), 0.0025, &stft, 16_000).unwrap();
    for bin in 0..stft.bins() {
        assert!((filter.row(0, 0)[bin] - 1.0).norm() < 1e-6);
        assert!((filter.row(1, 0)[bin] - Complex32::from_polar(0.5, TAU * 2.0 * bin as f32 / 64.0)).norm() < 1e-6);
    }
    for bad in [vec![], vec![0.0; 9], vec![1.0, f32::NAN]] {
        assert!(matches!(first_arrivals(&Audio::mono(16_000, bad), 0.0025, &stft, 16_000), Err(Error::Input(_))));
    }
}

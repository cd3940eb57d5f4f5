use anechoic::dereverb::wpe::{Memory, Recursion, RecursiveFilter, RecursiveWpe};
use anechoic::signal::{Complex32, Complex64, Spectrogram, Stft, Window};

use crate::common::{data, read_flac};
use crate::frames::{by_frames, edited, histories, joined, level_over, picked_bins};
use crate::matrix::Matrix;
use crate::{BINS, Scene, assert_close, bin_of, column_of, random_grid, random_spectra};

fn run(heard: &Spectrogram, settings: Recursion) -> Spectrogram {
    let mut wpe = RecursiveWpe::new(heard.bins(), heard.channels(), heard.channels(), settings).unwrap();
    by_frames(heard, |frame| wpe.process(frame))
}

fn short(forgetting: f64) -> Recursion {
    Recursion { taps: 6, delay: 1, short_from: usize::MAX, memory: Memory { forgetting, loading: 1.0 } }
}

/// The textbook recursion on one bin, with the whole inverse in `f64`.
fn oracle(heard: &Matrix, Recursion { taps, delay, memory, .. }: Recursion) -> Matrix {
    let (microphones, unknowns) = (heard.rows, heard.rows * taps);
    let past = |m: usize, t: usize, age: usize| t.checked_sub(age).map_or(Complex64::ZERO, |t| heard[(m, t)]);
    let mut inverse = Matrix::diagonal(&vec![1.0 / memory.loading; unknowns]);
    let (mut filter, mut dry) = (Matrix::zeros(unknowns, microphones), Vec::new());
    for t in 0..heard.columns {
        let stacked = Matrix::from_fn(unknowns, 1, |row, _| past(row % microphones, t, delay + row / microphones));
        let error = &heard.column(t) - &(&filter.adjoint() * &stacked);
        if stacked.norm() > 0.0 {
            let recent = Matrix::from_fn(microphones, 2, |m, age| past(m, t, age));
            let floor = stacked.norm().powi(2) / unknowns as f64 + error.norm().powi(2) / microphones as f64;
            let variance =
                ((0.1 * recent.norm().powi(2) + 0.8 * error.norm().powi(2)) / microphones as f64).max(1e-3 * floor);
            let product = &inverse * &stacked;
            let gain =
                product.scaled(1.0 / (memory.forgetting * variance + (&stacked.adjoint() * &product)[(0, 0)].re));
            inverse = &inverse - &(&gain * &product.adjoint());
            inverse = (&inverse + &inverse.adjoint()).scaled(0.5 / memory.forgetting);
            filter = &filter + &(&gain * &error.adjoint());
        }
        dry.push(error);
    }
    Matrix::from_fn(microphones, heard.columns, |m, t| dry[t][(m, 0)])
}

/// Holds every bin to the oracle, whose prediction is limited to twice the energy that a channel has in the frame.
fn assert_agrees(heard: &Spectrogram, dry: &Spectrogram, settings: Recursion, tolerance: f64) {
    let bins: Vec<_> = (0..heard.bins()).map(|bin| bin_of(heard, bin)).collect();
    let predictions: Vec<_> = bins.iter().map(|bin| bin - &oracle(bin, settings)).collect();
    let energy = |bins: &[Matrix], cell| bins.iter().map(|bin| bin[cell].norm_sqr()).sum::<f64>();
    for (bin, (heard, prediction)) in bins.iter().zip(&predictions).enumerate() {
        let share = |cell| (2.0 * energy(&bins, cell) / energy(&predictions, cell)).sqrt().min(1.0);
        let cell = |m, t| heard[(m, t)] - prediction[(m, t)] * share((m, t));
        assert_close(&bin_of(dry, bin), &Matrix::from_fn(heard.rows, heard.columns, cell), tolerance);
    }
}

#[test]
fn agrees_with_the_oracle() {
    for (microphones, taps, delay) in [(1, 1, 1), (1, 13, 3), (3, 5, 2)] {
        let heard = Scene::new(1, microphones, 4, 300, 0.2).heard;
        let heard = edited(&heard, |_, t, cell| if t < 200 { cell } else { cell * 0.01 });
        let settings = Recursion { taps, delay, ..short(0.99) };
        assert_agrees(&heard, &run(&heard, settings), settings, 1e-4);
    }
}

#[test]
fn agrees_with_the_oracle_on_a_real_array() {
    let Some(path) = data("real/meeting-room-8ch.flac") else { return };
    let all = Stft::new(512, 128, Window::Blackman).unwrap().analyse(&read_flac(path));
    let (heard, settings) = (picked_bins(&all, [0, 2, 9, 40, 256]), Recursion::for_channels(8));
    assert_agrees(&heard, &run(&heard, settings), settings, 1e-4);
}

#[test]
fn the_filter_is_the_batch_solution() {
    let (frames, memory) = (60, Memory { forgetting: 0.97, loading: 2.0 });
    let (regressors, targets) = (random_spectra(1, 7, frames + 1), random_spectra(2, 2, frames));
    let (variance, mut prediction) = (random_grid(3, frames), [Complex32::ZERO; 2 * BINS]);
    let mut filter = RecursiveFilter::new(BINS, 7, 2, memory).unwrap();
    for t in 0..=frames {
        filter.predict((0..7).map(|index| regressors.row(index, t)), &mut prediction);
        if t < frames {
            let errors: Vec<_> = (0..2 * BINS).map(|n| targets.row(n / BINS, t)[n % BINS] - prediction[n]).collect();
            filter.adapt(&errors, variance.row(t));
        }
    }
    for bin in 0..BINS {
        let (all, targets, variance) = (bin_of(&regressors, bin), bin_of(&targets, bin), column_of(&variance, bin));
        let weights: Vec<_> = (0..frames).map(|t| 0.97f64.powi((frames - 1 - t) as i32) / variance[t]).collect();
        let past = all.resized(7, frames);
        let correlation = &past.covariance(&weights) + &Matrix::diagonal(&[2.0 * 0.97f64.powi(frames as i32); 7]);
        let batch = &correlation.inverse() * &(&(&past * &Matrix::diagonal(&weights)) * &targets.adjoint());
        let cell = |output: usize| prediction[output * BINS + bin];
        let found = Matrix::from_fn(2, 1, |row, _| Complex64::new(cell(row).re.into(), cell(row).im.into()));
        assert_close(&found, &(&batch.adjoint() * &all.column(frames)), 1e-4);
    }
}

#[test]
fn the_treble_has_a_third_of_the_taps() {
    let heard = picked_bins(&Scene::new(1, 2, 4, 200, 0.2).heard, (0..40).map(|bin| bin % BINS));
    let dry = run(&heard, Recursion { short_from: 3, ..short(0.99) });
    for (bins, taps) in [(0..16, 6), (16..40, 2)] {
        let [heard, dry] = [&heard, &dry].map(|spectra| picked_bins(spectra, bins.clone()));
        assert_agrees(&heard, &dry, Recursion { taps, ..short(0.99) }, 1e-4);
    }
}

#[test]
fn the_level_does_not_matter_and_a_reset_forgets() {
    let heard = Scene::new(1, 2, 5, 300, 0.01).heard;
    let mut wpe = RecursiveWpe::new(BINS, 2, 2, short(0.99)).unwrap();
    let plain = by_frames(&heard, |frame| wpe.process(frame));
    for gain in [1e-8, 1e8] {
        wpe.reset();
        let scaled = by_frames(&edited(&heard, |_, _, cell| cell * gain), |frame| wpe.process(frame));
        assert_close(&bin_of(&scaled, 3), &bin_of(&plain, 3).scaled(f64::from(gain)), 1e-4);
    }
}

#[test]
fn it_recovers_from_whatever_came_before() {
    let (scene, before) = (Scene::new(1, 2, 5, 1500, 0.01), Scene::new(20, 2, 5, 12_000, 0.01).heard);
    let residue = |dry: &Spectrogram| level_over(dry, &scene.heard, 500);
    let fresh = residue(&run(&scene.heard, short(0.99)));
    // The scene's echoes add about 1.7 dB.
    assert!(fresh < -1.3, "{fresh}");
    for (name, history) in histories(&before) {
        let dry = run(&joined(&history, &scene.heard), short(0.99));
        assert!((residue(&dry) - fresh).abs() < 0.1, "{name}: {} against {fresh}", residue(&dry));
        assert!(level_over(&dry, &scene.heard, 1500) < 0.0, "{name}: a burst");
        assert!(!dry.cells().iter().any(|cell| cell.re.is_subnormal()) || name == "not finite", "{name}");
    }
}

#[test]
fn silence_and_dead_channels_stay_silent() {
    let is_silent = |m: usize, t: usize| m == 1 || (200..230).contains(&t);
    let heard = Scene::new(1, 3, 5, 300, 0.01).heard;
    let dry = run(&edited(&heard, |m, t, cell| if is_silent(m, t) { Complex32::ZERO } else { cell }), short(0.99));
    for (m, t) in (0..3).flat_map(|m| (0..300).map(move |t| (m, t))) {
        assert_eq!(dry.row(m, t).iter().all(|&cell| cell == Complex32::ZERO), is_silent(m, t));
    }
}

/// The same real frames, again and again, must give the same result in the eighth hour as in the fifth minute.
#[test]
#[ignore = "takes a minute"]
fn eight_hours_cause_no_drift() {
    let Some(path) = data("real/meeting-room-8ch.flac") else { return };
    let all = Stft::new(512, 128, Window::Blackman).unwrap().analyse(&read_flac(path));
    let heard = picked_bins(&all, [0, 1, 2, 3, 5, 8, 12, 20, 30, 45, 70, 100, 140, 190, 250, 256]);
    let mut wpe = RecursiveWpe::new(16, 8, 8, Recursion::for_channels(8)).unwrap();
    let mut after = |seconds: usize| {
        (0..seconds * 125 / heard.frames()).map(|_| by_frames(&heard, |frame| wpe.process(frame))).last().unwrap()
    };
    let (early, late) = (after(300), after(8 * 3600));
    (0..16).for_each(|bin| assert_close(&bin_of(&late, bin), &bin_of(&early, bin), 1e-2));
}

#[test]
fn senseless_settings_are_refused() {
    let memory = |forgetting, loading| Recursion { memory: Memory { forgetting, loading }, ..short(1.0) };
    let (no_taps, no_delay) = (Recursion { taps: 0, ..short(1.0) }, Recursion { delay: 0, ..short(1.0) });
    for settings in [no_taps, no_delay, memory(1.1, 1.0), memory(f64::NAN, 1.0), memory(0.99, 0.0)] {
        assert!(RecursiveWpe::new(BINS, 2, 2, settings).is_err(), "{settings:?}");
    }
    for (bins, microphones, outputs) in [(0, 1, 1), (1, 0, 0), (1, 1, 0), (1, 1, 2)] {
        assert!(RecursiveWpe::new(bins, microphones, outputs, short(1.0)).is_err());
    }
}

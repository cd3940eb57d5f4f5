use anechoic::dereverb::kemd::{Recursion, RecursiveKemd};
use anechoic::signal::{Complex32, Complex64, Grid, Spectrogram, Stft, Window};

use crate::common::{data, read_flac};
use crate::frames::{by_frames, edited, ending, histories, joined, level_over, picked_bins};
use crate::matrix::Matrix;
use crate::{BINS, Scene, assert_close, bin_of, column_of};

fn run_with(kemd: &mut RecursiveKemd, heard: &Spectrogram) -> Spectrogram {
    let speech = |frame: &mut [Complex32]| {
        let speech = kemd.process(frame).speech;
        frame[..BINS].copy_from_slice(speech);
    };
    by_frames(heard, speech).channel(0)
}

fn run(heard: &Spectrogram, taps: usize) -> Spectrogram {
    run_with(
        &mut RecursiveKemd::new(BINS, heard.channels(), Recursion { taps, ..Recursion::default() }).unwrap(),
        heard,
    )
}

/// For each frame, the share of the sums that it keeps and its own weight: both 1 but for jumps in level and forgetting.
fn shares(power: &Grid) -> Vec<[f64; 2]> {
    let (mut peak, mut frames, mut energy) = (0f64, 0.0, 0.0);
    let share = |row: &[f32]| {
        let power = f64::from(row.iter().sum::<f32>());
        let weight = if frames * power > 10.0 * energy { 10.0 * energy / (frames * power) } else { 1.0 };
        let power = weight * power;
        peak = power.max(peak * 10f64.powf(-1.5 * 0.016));
        let kept = if energy > peak * frames { 0.99 * peak * frames / energy } else { 0.99 };
        (frames, energy) = (0.99 * frames + 1.0, kept * energy + power);
        [kept, weight]
    };
    power.rows().map(share).collect()
}

/// One bin with whole matrices, hearing all microphones at once.
fn oracle(heard: &Matrix, variance: &[f64], shares: &[[f64; 2]], taps: usize) -> Matrix {
    let microphones = heard.rows;
    let shift = Matrix::from_fn(taps, taps, |row, column| f64::from(row == column + 1));
    let blind = Matrix::from_fn(microphones, taps, |m, tap| f64::from(m == 0 && tap == 0));
    let (mut mean, mut covariance, mut filters) = (Matrix::zeros(taps, 1), Matrix::zeros(taps, taps), blind.clone());
    let (mut correlation, mut cross) = (Matrix::zeros(taps, taps), Matrix::zeros(taps, microphones));
    let (mut energy, mut noise, mut frames) = (vec![0.0; microphones], vec![0.0; microphones], 0.0);
    let mut speech = Vec::new();
    for (t, (&variance, &[forgetting, weight])) in variance.iter().zip(shares).enumerate() {
        let z = heard.column(t);
        frames = 0.99 * frames + 1.0;
        for m in 0..microphones {
            energy[m] = forgetting * energy[m] + weight * z[(m, 0)].norm_sqr();
            noise[m] = if t < 2 * taps { 0.1 * energy[m] / frames } else { noise[m] };
        }
        mean = &shift * &mean;
        covariance = &(&(&shift * &covariance) * &shift.adjoint()) + &Matrix::diagonal(&[variance]).resized(taps, taps);
        let expected = &(&(&filters * &covariance) * &filters.adjoint()) + &Matrix::diagonal(&noise);
        let gain = &(&covariance * &filters.adjoint()) * &expected.inverse();
        mean = &mean + &(&gain * &(&z - &(&filters * &mean)));
        covariance = &covariance - &(&(&gain * &filters) * &covariance);
        speech.push(mean[(0, 0)] * filters[(0, 0)]);

        correlation = &correlation.scaled(forgetting) + &(&covariance + &(&mean * &mean.adjoint())).scaled(weight);
        cross = &cross.scaled(forgetting) + &(&mean * &z.adjoint()).scaled(weight);
        if t + 1 >= 2 * taps {
            let loading = 0.01 * correlation[(0, 0)].re;
            let inverse = (&correlation + &Matrix::diagonal(&vec![loading; taps])).inverse();
            filters = (&inverse * &(&cross + &blind.adjoint().scaled(0.1 * loading))).adjoint();
            let explained = &(&filters * &cross).scaled(2.0) - &(&(&filters * &correlation) * &filters.adjoint());
            (0..microphones).for_each(|m| noise[m] = (energy[m] - explained[(m, m)].re).max(0.01 * energy[m]) / frames);
        }
    }
    Matrix::from_fn(1, speech.len(), |_, t| -> Complex64 { speech[t] })
}

#[test]
fn agrees_with_the_oracle() {
    for (microphones, taps) in [(1, 1), (1, 12), (3, 5)] {
        let heard = Scene::new(1, microphones, 4, 150, 0.1).heard;
        let heard = edited(&heard, |_, t, cell| if (60..70).contains(&t) { cell * 6.0 } else { cell });
        let (speech, variance) = (run(&heard, taps), Recursion::default().room.enhance(&heard.power(), None).unwrap());
        for bin in 0..BINS {
            let expected = oracle(&bin_of(&heard, bin), &column_of(&variance, bin), &shares(&heard.power()), taps);
            assert_close(&bin_of(&speech, bin), &expected, 1e-4);
        }
    }
}

#[test]
fn the_level_does_not_matter_and_a_reset_forgets() {
    let heard = Scene::new(1, 2, 5, 300, 0.01).heard;
    let mut kemd = RecursiveKemd::new(BINS, 2, Recursion::default()).unwrap();
    let plain = run_with(&mut kemd, &heard);
    for gain in [1e-8, 1e8] {
        kemd.reset();
        let scaled = run_with(&mut kemd, &edited(&heard, |_, _, cell| cell * gain));
        assert_close(&bin_of(&scaled, 3), &bin_of(&plain, 3).scaled(f64::from(gain)), 1e-4);
    }
}

#[test]
fn within_a_minute_nothing_that_came_before_matters() {
    let (scene, before) = (Scene::new(1, 3, 5, 4000, 0.01), Scene::new(20, 3, 5, 12_000, 0.01).heard);
    // The direct sound at the first microphone is the source, turned by a phase of each bin's own.
    let likeness = |found: &Spectrogram| {
        let mut sums = [(Complex32::ZERO, 0.0, 0.0); BINS];
        for (n, (a, b)) in ending(found, 400).zip(ending(&scene.source, 400)).enumerate() {
            let sum = &mut sums[n % BINS];
            *sum = (sum.0 + a * b.conj(), sum.1 + a.norm_sqr(), sum.2 + b.norm_sqr());
        }
        sums.iter().map(|(cross, a, b)| cross.norm_sqr() / (a * b)).sum::<f32>() / BINS as f32
    };
    let (input, fresh) = (likeness(&scene.heard), likeness(&run(&scene.heard, 6)));
    assert!(fresh > input + 0.1, "{input} {fresh}");
    for (name, history) in histories(&before) {
        let speech = run(&joined(&history, &scene.heard), 6);
        assert!(likeness(&speech) > fresh - 0.02, "{name}: {} against {fresh}", likeness(&speech));
        assert!(speech.cells().iter().all(|cell| cell.is_finite()), "{name}");
    }
}

#[test]
fn a_bang_does_not_mute_what_follows() {
    let heard = Scene::new(1, 2, 5, 360, 0.01).heard;
    let with_bang = edited(&heard, |_, t, cell| if t == 250 { cell * 100.0 } else { cell });
    let level = level_over(&run(&with_bang, 6), &run(&heard, 6), 40);
    assert!(level.abs() < 2.0, "{level}");
}

/// The same real frames, again and again, must give much the same result in the eighth hour as in the tenth minute.
#[test]
#[ignore = "takes half a minute"]
fn eight_hours_cause_no_drift() {
    let Some(path) = data("real/meeting-room-8ch.flac") else { return };
    let all = Stft::new(512, 256, Window::SqrtHann).unwrap().analyse(&read_flac(path));
    let heard = picked_bins(&all, [0, 3, 5, 8, 12, 20, 30, 45, 100, 190, 256]);
    let mut kemd = RecursiveKemd::new(BINS, 8, Recursion::default()).unwrap();
    let mut after =
        |seconds: usize| (0..seconds * 125 / 2 / heard.frames()).map(|_| run_with(&mut kemd, &heard)).last().unwrap();
    let (early, late) = (after(600), after(8 * 3600));
    (0..BINS).for_each(|bin| assert_close(&bin_of(&late, bin), &bin_of(&early, bin), 0.1));
}

#[test]
fn senseless_settings_are_refused() {
    let usual = Recursion::default();
    let no_room = Recursion { room: anechoic::dereverb::late::LateReverb { t60: 0.0, ..usual.room }, ..usual };
    for settings in [Recursion { taps: 0, ..usual }, Recursion { forgetting: 1.5, ..usual }, no_room] {
        assert!(RecursiveKemd::new(BINS, 2, settings).is_err(), "{settings:?}");
    }
    assert!(RecursiveKemd::new(0, 1, usual).is_err() && RecursiveKemd::new(1, 0, usual).is_err());
}

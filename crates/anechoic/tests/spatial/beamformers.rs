use anechoic::Error;
use anechoic::beamform::{Masks, Minimise, Mvdr, Steering, Wpd};
use anechoic::dereverb::wpe::Wpe;
use anechoic::signal::{Grid, Spectrogram};

use crate::matrix::Matrix;
use crate::{BINS, Scene, assert_close, bin_of, column_of, random_grid, random_spectra};

const FRAMES: usize = 300;

fn run(mvdr: Mvdr, heard: &Spectrogram, masks: &Masks) -> Spectrogram {
    let mut outputs = heard.clone();
    mvdr.apply(&mut outputs, masks).unwrap();
    outputs
}

/// Masks from the source's own level.
fn ideal_masks(source: &Spectrogram) -> Masks {
    let mut gains = source.power();
    gains.values_mut().iter_mut().for_each(|power| *power /= *power + 0.05);
    Masks::from_gains(gains)
}

/// The steering vector, relative to the first microphone, by a power method run to convergence.
fn steering_vector(heard: &Matrix, masks: &Masks, bin: usize) -> Matrix {
    let [speech, noise] = [&masks.speech, &masks.noise].map(|mask| heard.covariance(&column_of(mask, bin)));
    let step = &speech * &noise.inverse();
    (0..200).fold(speech.column(0), |vector, _| {
        let next = &step * &vector;
        next.scaled(next[(0, 0)].inv())
    })
}

/// The output of the weights that pass `steering` with gain 1 and minimise the power under `weights`.
fn distortionless(heard: &Matrix, weights: &[f64], steering: &Matrix) -> Matrix {
    let direction = &heard.covariance(weights).inverse() * steering;
    (&direction.adjoint() * heard).scaled((&direction.adjoint() * steering).trace().inv())
}

fn inverse(power: Vec<f64>) -> Vec<f64> {
    let floor = 1e-3 * power.iter().sum::<f64>() / power.len() as f64;
    power.iter().map(|power| power.max(floor).recip()).collect()
}

#[test]
fn every_form_equals_its_formula() {
    let Scene { source, heard, .. } = Scene::new(1, 5, 1, FRAMES, 0.1);
    let (masks, variance) = (ideal_masks(&source), random_grid(5, FRAMES));
    let weighted = |rounds| Minimise::Weighted { variance: Some(&variance), rounds };
    let exact = Mvdr { loading: 0.0, ..Mvdr::default() };
    let outputs = [Minimise::Noise, Minimise::Power, weighted(1), weighted(2)]
        .map(|minimise| run(Mvdr { minimise, ..exact }, &heard, &masks));
    let souden = run(Mvdr { steering: Steering::Covariance, outputs: 5, ..exact }, &heard, &masks);
    for bin in 0..BINS {
        let heard = bin_of(&heard, bin);
        let (steering, noise_mask) = (steering_vector(&heard, &masks, bin), column_of(&masks.noise, bin));
        let first_round = inverse(column_of(&variance, bin));
        let first_output = distortionless(&heard, &first_round, &steering);
        let second_round = inverse((0..FRAMES).map(|frame| first_output[(0, frame)].norm_sqr()).collect());
        for (output, weights) in outputs.iter().zip([&noise_mask, &vec![1.0; FRAMES], &first_round, &second_round]) {
            assert_close(&bin_of(output, bin), &distortionless(&heard, weights, &steering), 1e-4);
        }
        let ratio = &heard.covariance(&noise_mask).inverse() * &heard.covariance(&column_of(&masks.speech, bin));
        assert_close(&bin_of(&souden, bin), &(&ratio.adjoint() * &heard).scaled(ratio.trace().inv()), 1e-6);
    }
}

#[test]
fn a_lone_source_reaches_every_output_undistorted_in_both_forms() {
    // The first half is the source alone, and the second half noise alone.
    let (mut heard, noise) = (Scene::new(2, 4, 1, FRAMES, 0.0).heard, random_spectra(3, 4, FRAMES));
    for (channel, frame) in (0..4).flat_map(|channel| (FRAMES / 2..FRAMES).map(move |frame| (channel, frame))) {
        heard.row_mut(channel, frame).copy_from_slice(noise.row(channel, frame));
    }
    let gains = (0..FRAMES * BINS).map(|cell| f32::from(cell < FRAMES / 2 * BINS)).collect();
    let masks = Masks::from_gains(Grid::new(BINS, gains).unwrap());
    let [vector, covariance] = [Steering::Eigenvector, Steering::Covariance]
        .map(|steering| run(Mvdr { steering, outputs: 4, ..Mvdr::default() }, &heard, &masks));
    for bin in 0..BINS {
        let (heard, output) = (bin_of(&heard, bin), bin_of(&vector, bin));
        assert_close(&output, &bin_of(&covariance, bin), 1e-5);
        assert_close(&output.resized(4, FRAMES / 2), &heard.resized(4, FRAMES / 2), 1e-5);
        assert!(output.norm() < 0.7 * heard.norm());
    }
}

#[test]
fn microphones_pass_through_where_nothing_can_be_learned() {
    let mvdr = Mvdr { outputs: 3, ..Mvdr::default() };
    let even = |frames, gain| Masks::from_gains(Grid::filled(frames, BINS, gain));
    for (heard, gain) in [
        (random_spectra(1, 3, 50), 0.0),
        (random_spectra(1, 3, 50), 1.0),
        (random_spectra(1, 3, 5), 0.5),
        (random_spectra(1, 1, 50), 0.5),
        (Spectrogram::zeros(3, 50, BINS), 0.5),
    ] {
        assert_eq!(run(mvdr, &heard, &even(heard.frames(), gain)), heard);
    }
    assert!(matches!(mvdr.apply(&mut random_spectra(1, 3, 50), &even(49, 0.5)), Err(Error::Input(_))));
}

#[test]
fn copied_and_dead_microphones_change_nothing() {
    let Scene { source, heard, .. } = Scene::new(4, 2, 1, FRAMES, 0.1);
    let mut padded = Spectrogram::zeros(4, FRAMES, BINS);
    for (frame, (to, from)) in (0..FRAMES).flat_map(|frame| [(0, 0), (1, 1), (2, 0)].map(|pair| (frame, pair))) {
        padded.row_mut(to, frame).copy_from_slice(heard.row(from, frame));
    }
    for loading in [0.0, 1e-4] {
        let [plain, padded] =
            [&heard, &padded].map(|heard| run(Mvdr { loading, ..Mvdr::default() }, heard, &ideal_masks(&source)));
        (0..BINS).for_each(|bin| assert_close(&bin_of(&padded, bin), &bin_of(&plain, bin), 1e-3));
    }
}

#[test]
fn factored_wpd_equals_the_joint_filter() {
    let (microphones, taps, delay) = (3, 4, 2);
    let Scene { source, heard, .. } = Scene::new(5, microphones, 6, FRAMES, 0.05);
    let (masks, variance) = (ideal_masks(&source), random_grid(6, FRAMES));
    let wpd = Wpd {
        wpe: Wpe { taps, delay, iterations: 1, psd_context: 0 },
        refinements: 0,
        outputs: microphones,
        loading: 0.0,
        variance: Some(&variance),
        masks: Some(&masks),
        ..Wpd::for_channels(microphones, 0.008)
    };
    let stages = wpd.apply(&heard).unwrap();
    for bin in 0..BINS {
        let heard = bin_of(&heard, bin);
        let stacked = Matrix::from_fn(microphones * (taps + 1), FRAMES, |row, frame| {
            let lag = if row < microphones { 0 } else { delay + row / microphones - 1 };
            frame.checked_sub(lag).map_or(0.0.into(), |frame| heard[(row % microphones, frame)])
        });
        let steering = steering_vector(&bin_of(&stages.dereverberated, bin), &masks, bin).resized(stacked.rows, 1);
        let joint = distortionless(&stacked, &inverse(column_of(&variance, bin)), &steering);
        assert_close(&bin_of(&stages.speech, bin).row(0), &joint, 1e-3);
    }
}

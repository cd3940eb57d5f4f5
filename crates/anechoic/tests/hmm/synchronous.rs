use std::f64::consts::TAU;

use anechoic::denoise::phase::reconstruct;
use anechoic::denoise::synchronous::PitchStft;
use anechoic::signal::{Complex32, Grid};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::RATE;
use crate::common::{agreement, noise};
use crate::pitch::tone;

#[test]
fn any_track_reconstructs_exactly() {
    let mut random = Pcg64::seed_from_u64(1);
    let mut pitch: Vec<_> =
        (0..50).map(|_| random.random_bool(0.7).then(|| random.random_range(20.0..900.0))).collect();
    pitch[3..8].copy_from_slice(&[f32::NAN, 0.0, -100.0, f32::INFINITY, 1e30].map(Some));
    for rate in [4000, 16_000, 44_100] {
        let stft = PitchStft::new(rate).unwrap();
        for length in [1, 2, stft.hop() - 1, stft.hop(), rate as usize / 2 + 7] {
            let channels = [noise(1, length, 0.1), noise(2, length, 0.1)];
            let back = stft.synthesise(&stft.analyse(&channels, &pitch), &pitch, length);
            assert!(agreement(&channels.concat(), &back.channels().concat()) > 110.0, "{length} at {rate}");
        }
    }
}

#[test]
fn four_periods_leave_nothing_between_harmonics() {
    let stft = PitchStft::new(RATE).unwrap();
    assert_eq!([Some(125.0), Some(80.0), None].map(|pitch| stft.window_length(pitch)), [512.0, 600.0, 512.0]);
    // A period of 120 samples makes a window of 480, and a harmonic every 8.53 bins; 64 is midway at 7.5 harmonics.
    let spectra = stft.analyse(&[tone(RATE, 0.2, |_| 400.0 / 3.0)], &[Some(400.0 / 3.0); 30]);
    assert!(spectra.row(0, 12)[64].norm() < 1e-4 * spectra.row(0, 12)[60].norm());
}

#[test]
fn the_power_of_noise_does_not_depend_on_the_pitch() {
    for pitch in [None, Some(60.0), Some(107.0)] {
        let power = PitchStft::new(RATE).unwrap().analyse(&[noise(1, 32_000, 1.0)], &[pitch; 251]).power();
        assert!((power.values().iter().sum::<f32>() / power.values().len() as f32 - 1.0).abs() < 0.03);
    }
}

#[test]
fn the_phases_of_a_steady_tone_are_rebuilt_from_its_first_frame() {
    let (stft, mut pitch) = (PitchStft::new(RATE).unwrap(), vec![Some(173.0); 40]);
    let windows = pitch.clone();
    pitch[..5].fill(None);
    let clean = stft.analyse(&[tone(RATE, 0.4, |_| 173.0)], &windows);
    let mut spoiled = clean.clone();
    let mut random = Pcg64::seed_from_u64(1);
    for cell in &mut spoiled.cells_mut()[6 * clean.bins()..] {
        *cell *= Complex32::cis(random.random_range(0.0..TAU as f32));
    }
    reconstruct(&mut spoiled, &stft, &pitch, &windows, &Grid::filled(clean.frames(), clean.bins(), 0.0));
    assert_eq!(spoiled.row(0, 4), clean.row(0, 4));
    for frame in 5..40 {
        for peak in (1..=10).map(|harmonic| (f64::from(harmonic) * 173.0 / stft.bin_hertz()).round() as usize) {
            for bin in peak - 1..=peak + 1 {
                let ratio = spoiled.row(0, frame)[bin] / clean.row(0, frame)[bin];
                assert!(ratio.arg().abs() < 0.02 && (ratio.norm() - 1.0).abs() < 1e-5, "{ratio} at {frame}, {bin}");
            }
        }
    }
}

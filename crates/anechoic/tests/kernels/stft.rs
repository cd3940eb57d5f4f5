use std::f64::consts::TAU;

use anechoic::Audio;
use anechoic::signal::{Complex64, Stft, Window, resample};

use crate::common::{agreement, noise};

#[test]
fn the_inverse_is_exact_at_any_size_hop_and_length() {
    for window in [Window::Hann, Window::SqrtHann, Window::Blackman] {
        for (size, hop) in [(4, 2), (15, 4), (64, 1), (400, 160), (512, 128), (1408, 704)] {
            for length in [1, hop, size + 1, 130 * hop + 3] {
                let audio = Audio::new(16_000, vec![noise(1, length, 1.0), noise(2, length, 1.0)]).unwrap();
                let stft = Stft::new(size, hop, window).unwrap();
                let back = stft.synthesise_like(&stft.analyse(&audio), &audio);
                for (before, after) in audio.channels().iter().zip(back.channels()) {
                    assert!(agreement(before, after) > 100.0, "{window:?} {size} {hop} {length}");
                }
            }
        }
    }
}

#[test]
fn frames_are_the_plain_fourier_sums() {
    let (size, hop, samples) = (24, 6, noise(3, 50, 1.0));
    let spectra = Stft::new(size, hop, Window::Hann).unwrap().analyse(&Audio::mono(8000, samples.clone()));
    for frame in 0..spectra.frames() {
        for (bin, cell) in spectra.row(0, frame).iter().enumerate() {
            let term = |n: usize| {
                let sample = ((frame + 1) * hop + n).checked_sub(size).and_then(|at| samples.get(at)).unwrap_or(&0.0);
                let angle = TAU * n as f64 / size as f64;
                Complex64::cis(-angle * bin as f64) * f64::from(*sample) * (angle / 2.0).sin().powi(2)
            };
            let plain: Complex64 = (0..size).map(term).sum();
            assert!((plain - Complex64::new(cell.re.into(), cell.im.into())).norm() < 1e-5);
        }
    }
}

#[test]
fn sizes_follow_the_rate() {
    for (rate, size) in [(4000, 128), (8000, 256), (16_000, 512), (44_100, 1408), (48_000, 1536), (384_000, 12_288)] {
        assert_eq!(Stft::for_rate(rate, 32.0, 4, Window::Hann).size(), size);
    }
}

#[test]
fn resampling_adds_no_delay() {
    let tone =
        |rate: u32| (0..rate).map(|n| (TAU * 1000.0 * f64::from(n) / f64::from(rate)).sin() as f32).collect::<Vec<_>>();
    for (from, to) in [(44_100, 16_000), (16_000, 48_000), (16_000, 10_000), (22_050, 48_000)] {
        let converted = resample(&tone(from), from, to).unwrap();
        assert_eq!(converted.len(), to as usize);
        assert!(agreement(&tone(to)[1000..9000], &converted[1000..9000]) > 70.0, "{from} to {to}");
    }
}

use std::f64::consts::TAU;

use anechoic::features::pitch::{Tracker, track};

use crate::common::{noise, scaled, sum};

/// Ten harmonics, or as many as fit, of a fundamental frequency that is a function of the time in seconds.
pub fn tone(rate: u32, seconds: f64, hertz: impl Fn(f64) -> f64) -> Vec<f32> {
    let (rate, mut phase) = (f64::from(rate), 0.0);
    let sample = |n: usize| {
        let hertz = hertz(n as f64 / rate);
        let harmonics = (1..=10).map(f64::from).filter(|harmonic| harmonic * hertz < rate / 2.0);
        let value = harmonics.map(|harmonic| (harmonic * phase + harmonic * harmonic).cos() / harmonic).sum::<f64>();
        phase += TAU * hertz / rate;
        0.1 * value as f32
    };
    (0..(seconds * rate) as usize).map(sample).collect()
}

#[test]
fn steady_tones_are_within_a_thousandth() {
    for rate in [8000, 11_025, 16_000, 44_100] {
        for hertz in [62.0, 87.3, 131.0, 173.0, 260.5, 391.0, 480.0] {
            let found = track(&tone(rate, 0.25, |_| hertz), rate, rate as usize / 100);
            for found in &found[4..21] {
                assert!((f64::from(found.unwrap()) / hertz - 1.0).abs() < 1e-3, "{found:?} for {hertz} at {rate}");
            }
        }
    }
}

#[test]
fn a_glide_in_noise_is_followed_without_delay_at_any_level() {
    let hertz = |time: f64| 90.0 * 3f64.powf(time);
    let heard = sum(&tone(16_000, 1.0, hertz), &noise(1, 16_000, 0.05));
    for level in [1.0, 1e-4] {
        let found = track(&scaled(&heard, level), 16_000, 160);
        let errors: Vec<_> = (3..97).map(|t| f64::from(found[t].unwrap()) / hertz(t as f64 / 100.0) - 1.0).collect();
        assert!(errors.iter().all(|error| error.abs() < 0.02), "{errors:?}");
        assert!((errors.iter().sum::<f64>() / 94.0).abs() < 2e-3);
    }
}

#[test]
fn noise_silence_and_odd_input_are_unvoiced() {
    for samples in [noise(1, 32_000, 0.1), vec![0.0; 4000], vec![0.5; 4000], vec![f32::NAN; 999], vec![1.0], vec![]] {
        assert_eq!(track(&samples, 16_000, 160), vec![None; samples.len() / 160 + 1]);
    }
    assert_eq!(track(&[0.0; 3], 0, 0), [None; 4]);
}

#[test]
fn the_range_can_be_set_within_limits() {
    let high = Tracker { highest: 1200.0, ..Tracker::default() };
    let found = high.analyse(&tone(16_000, 0.2, |_| 880.0), 16_000, 160).unwrap()[10];
    assert!((found.hertz.unwrap() - 880.0).abs() < 2.0 && found.periodicity > 0.95);
    assert!(high.analyse(&[], 4000, 40).unwrap_err().to_string().contains("20 to 1000 Hz"));
}

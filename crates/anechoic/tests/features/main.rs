//! Features, their compensation, and the statistics under them.

#[path = "../common/mod.rs"]
mod common;

mod affine;
mod compensation;
mod prediction;
mod spectra;
mod statistics;

use anechoic::Audio;
use anechoic::features::Settings;
use anechoic::statistics::Matrix;

/// Settings from the fields of a JSON object.
fn settings(fields: &str) -> Settings {
    serde_json::from_str(&format!("{{{fields}}}")).unwrap()
}

fn extract(samples: &[f32], fields: &str) -> Matrix {
    anechoic::features::extract(&Audio::mono(16_000, samples.to_vec()), &settings(fields), None).unwrap().values
}

/// A voice with breath in every band. In an empty band a window's leakage stands in, which no channel scales.
fn breathy_voice(seed: u64, seconds: f64) -> Vec<f32> {
    let voice = common::voice(seed, 16_000, seconds);
    common::sum(&voice, &common::noise(seed, voice.len(), 5e-3))
}

fn random_rows(seed: u64, rows: usize, columns: usize) -> Matrix {
    Matrix::new(columns, common::noise(seed, rows * columns, 1.0)).unwrap()
}

#[track_caller]
fn assert_close<A: Copy + Into<f64>, B: Copy + Into<f64>>(found: &[A], expected: &[B], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for index in 0..found.len() {
        let (found, expected): (f64, f64) = (found[index].into(), expected[index].into());
        assert!((found - expected).abs() <= tolerance, "value {index} is {found}, not {expected}");
    }
}

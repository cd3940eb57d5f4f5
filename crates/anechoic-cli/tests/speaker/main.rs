//! `anechoic features`, `anechoic train affine` and `anechoic speaker`, run as a user runs them.

mod features;
mod recognition;

use std::f64::consts::{PI, TAU};
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const RATE: f64 = 16_000.0;

/// Runs `anechoic` in `folder`, checks the exit status, and returns standard output and standard error.
fn run(folder: &Path, arguments: &str, status: i32) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_anechoic"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [printed, said] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{arguments}: {said}");
    (printed, said)
}

fn records(folder: &Path, arguments: &str) -> Vec<Value> {
    run(folder, &format!("{arguments} --json"), 0).0.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn write_wav(folder: &Path, name: &str, samples: &[f64]) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: RATE as u32,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };
    let mut writer = hound::WavWriter::create(path, spec).unwrap();
    samples.iter().for_each(|&sample| writer.write_sample(sample as f32).unwrap());
    writer.finalize().unwrap();
}

/// Seeded numbers between -1 and 1.
fn random(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }
}

/// Vowels with pauses between, from one of three talkers who differ in pitch and in the length of the vocal tract.
fn talk(talker: usize, seed: u64, syllables: usize) -> Vec<f64> {
    const VOWELS: [[f64; 3]; 4] =
        [[700.0, 1150.0, 2450.0], [300.0, 2200.0, 2900.0], [350.0, 850.0, 2250.0], [520.0, 1800.0, 2500.0]];
    let ((pitch, scale), mut random) = ([(105.0, 0.92), (160.0, 1.05), (230.0, 1.2)][talker], random(seed));
    let mut samples = Vec::new();
    for syllable in 0..syllables {
        let (period, length) =
            ((RATE / pitch * (1.0 + 0.06 * random())) as usize, (4000.0 + 800.0 * random()) as usize);
        let pulse =
            |n: usize| if n.is_multiple_of(period) && n < length { (PI * n as f64 / length as f64).sin() } else { 0.0 };
        let mut wave: Vec<_> = (0..length + 1500).map(pulse).collect();
        for formant in VOWELS[syllable % 4] {
            let (pull, mut last, mut before) = (1.96 * (TAU * formant * scale / RATE).cos(), 0.0, 0.0);
            for sample in &mut wave {
                *sample = (1.9604 - pull) * *sample + pull * last - 0.9604 * before;
                (before, last) = (last, *sample);
            }
        }
        samples.extend(wave.iter().map(|sample| sample + 1e-4 * random()));
    }
    samples
}

/// `samples` with little bass or treble, and in white noise at 15 dB.
fn over_bad_line(samples: &[f64]) -> Vec<f64> {
    let band: Vec<_> = samples.windows(6).map(|s| s[0] + 2.0 * s[1] + s[2] - s[3] - 2.0 * s[4] - s[5]).collect();
    let (power, mut random) = (band.iter().map(|sample| sample * sample).sum::<f64>() / band.len() as f64, random(99));
    band.iter().map(|sample| 0.2 * (sample + (3.0 * power / 31.6).sqrt() * random())).collect()
}

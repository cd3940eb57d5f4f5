//! Signals and measures for the tests.

#![allow(dead_code, reason = "each test binary uses its own share")]

use std::f64::consts::TAU;
use std::path::PathBuf;

use anechoic::{Audio, Options};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// A path in the folder of real audio, or `None`, said aloud, if there is no such folder.
pub fn data(path: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("ANECHOIC_DATA");
    if folder.is_none() {
        // Written past the test harness, which hides what passing tests print.
        let _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("SKIPPED: set ANECHOIC_DATA for {path}\n").as_bytes(),
        );
    }
    Some(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder?).join(path))
}

/// Reads a FLAC file with a decoder that the product does not use.
pub fn read_flac(path: PathBuf) -> Audio {
    let mut reader = claxon::FlacReader::open(path).unwrap();
    let info = reader.streaminfo();
    let mut channels = vec![Vec::new(); info.channels as usize];
    for (index, sample) in reader.samples().enumerate() {
        channels[index % info.channels as usize]
            .push(sample.unwrap() as f32 / (1u32 << (info.bits_per_sample - 1)) as f32);
    }
    Audio::new(info.sample_rate, channels).unwrap()
}

/// The project's sample: a voice in a room, with a fan.
pub fn sample() -> Vec<f32> {
    read_flac(concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/room.flac").into()).into_channels().remove(0)
}

/// Seeded Gaussian noise.
pub fn noise(seed: u64, length: usize, rms: f32) -> Vec<f32> {
    Pcg64::seed_from_u64(seed).sample_iter(StandardNormal).take(length).map(|sample: f32| sample * rms).collect()
}

/// Something like a voice: syllables of gliding harmonics under changing formants, with pauses. It never is exactly 0.
pub fn voice(seed: u64, rate: u32, seconds: f64) -> Vec<f32> {
    let mut random = Pcg64::seed_from_u64(seed);
    let rate = f64::from(rate);
    let mut samples = noise(seed + 1000, (seconds * rate) as usize, 2e-5);
    let mut start = 0;
    while start < samples.len() {
        let length = (random.random_range(0.1..0.3) * rate) as usize;
        let (pitch, glide) = (random.random_range(100.0..220.0), random.random_range(-0.25..0.25));
        let formants = [random.random_range(300.0..800.0), random.random_range(900.0..2300.0), 2800.0];
        let weight = |harmonic: f64| {
            formants.iter().map(|f| 1.0 / (1.0 + ((harmonic * pitch - f) / 120.0).powi(2))).sum::<f64>()
        };
        let weights: Vec<_> =
            (1..(rate.min(10_000.0) / 2.6 / pitch) as usize).map(|harmonic| weight(harmonic as f64)).collect();
        for (n, sample) in samples[start..].iter_mut().take(length).enumerate() {
            let through = n as f64 / length as f64;
            let turn = num_complex::Complex64::cis(TAU * pitch * n as f64 / rate * (1.0 + glide * through / 2.0));
            let wave = weights.iter().rev().fold(turn * 0.0, |sum, weight| (sum + weight) * turn).im;
            *sample += (0.04 * wave * (TAU * through / 2.0).sin().sqrt()) as f32;
        }
        start += length + (random.random_range(0.02..0.25) * rate) as usize;
    }
    samples
}

/// `dry` in a room: the direct sound, and scattered echoes that fall by 60 dB in `t60` seconds.
pub fn in_room(dry: &[f32], seed: u64, rate: u32, t60: f64) -> Vec<f32> {
    const ECHOES: usize = 400;
    let mut random = Pcg64::seed_from_u64(seed);
    let mut heard = dry.to_vec();
    for _ in 0..ECHOES {
        let delay = random.random_range(0.005..t60);
        let gain = (random.sample::<f64, _>(StandardNormal) * 0.2 * 1e-3f64.powf(delay / t60)) as f32;
        heard
            .iter_mut()
            .skip((delay * f64::from(rate)) as usize)
            .zip(dry)
            .for_each(|(heard, dry)| *heard += gain * dry);
    }
    heard
}

pub fn sum(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

pub fn scaled(samples: &[f32], gain: f32) -> Vec<f32> {
    samples.iter().map(|sample| sample * gain).collect()
}

pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

/// The energy of `a` over that of `b`, in dB.
pub fn level_over(a: &[f32], b: &[f32]) -> f64 {
    10.0 * (dot(a, a) / dot(b, b)).log10()
}

/// How far the difference lies below `reference`, in dB.
pub fn agreement(reference: &[f32], other: &[f32]) -> f64 {
    assert_eq!(reference.len(), other.len());
    level_over(reference, &sum(other, &scaled(reference, -1.0)))
}

/// The scale-invariant signal-to-distortion ratio, in dB.
pub fn si_sdr(reference: &[f32], other: &[f32]) -> f64 {
    agreement(&scaled(reference, (dot(reference, other) / dot(reference, reference)) as f32), other)
}

pub fn method(name: &str) -> Options {
    Options::default().with("method", name).unwrap()
}

pub fn restore(rate: u32, channels: Vec<Vec<f32>>, options: &Options) -> Vec<Vec<f32>> {
    anechoic::restore(&Audio::new(rate, channels).unwrap(), options).unwrap().into_channels()
}

pub fn restore_mono(rate: u32, samples: &[f32], options: &Options) -> Vec<f32> {
    restore(rate, vec![samples.to_vec()], options).remove(0)
}

/// White noise and a rumble of the same power, in turns of 250 ms.
pub fn switching(seed: u64, rate: u32, length: usize, rms: f32) -> Vec<f32> {
    let (pole, mut rumble) = (0.9f32.powf(16_000.0 / rate as f32), 0.0);
    let sample = |(n, white): (usize, f32)| {
        rumble = pole * rumble + (1.0 - pole * pole).sqrt() * white;
        if (4 * n / rate as usize).is_multiple_of(2) { white } else { rumble }
    };
    noise(seed, length, rms).into_iter().enumerate().map(sample).collect()
}

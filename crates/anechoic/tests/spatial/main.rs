//! KEMD, the late-reverberation enhancer and the beamformers, against plain oracles and as methods.

#[path = "../common/mod.rs"]
mod common;

mod beamformers;
mod frames;
mod kemd;
mod late;
mod matrix;
mod methods;
mod recursive_kemd;
mod recursive_wpe;
mod smoother;

use anechoic::signal::{Complex32, Complex64, Grid, Spectrogram};
use matrix::Matrix;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// More than one pack of bins, and not a whole number of them.
const BINS: usize = 11;

fn gaussian(random: &mut Pcg64) -> Complex32 {
    Complex32::new(random.sample(StandardNormal), random.sample(StandardNormal))
}

fn random_spectra(seed: u64, channels: usize, frames: usize) -> Spectrogram {
    let (mut random, mut spectra) = (Pcg64::seed_from_u64(seed), Spectrogram::zeros(channels, frames, BINS));
    spectra.cells_mut().fill_with(|| gaussian(&mut random));
    spectra
}

/// Values from 0.03 to 1, evenly spread in dB.
fn random_grid(seed: u64, frames: usize) -> Grid {
    let mut random = Pcg64::seed_from_u64(seed);
    Grid::new(BINS, (0..frames * BINS).map(|_| 0.03f32.powf(random.random())).collect()).unwrap()
}

/// A source whose power comes and goes, heard through random decaying filters with some noise.
struct Scene {
    source: Spectrogram,
    heard: Spectrogram,
}

impl Scene {
    fn new(seed: u64, microphones: usize, taps: usize, frames: usize, noise: f32) -> Self {
        let mut source = random_spectra(seed, 1, frames);
        let levels = random_grid(seed + 1, frames);
        source.apply(&levels);
        let mut filters = random_spectra(seed + 2, microphones, taps);
        let mut heard = random_spectra(seed + 3, microphones, frames);
        heard.cells_mut().iter_mut().for_each(|cell| *cell *= noise);
        for (microphone, tap) in (0..microphones).flat_map(|m| (0..taps).map(move |tap| (m, tap))) {
            for (bin, value) in filters.row_mut(microphone, tap).iter_mut().enumerate() {
                *value = if tap == 0 { *value / value.norm() } else { *value * 0.4 * 0.8f32.powi(tap as i32) };
                for frame in tap..frames {
                    heard.row_mut(microphone, frame)[bin] += *value * source.row(0, frame - tap)[bin];
                }
            }
        }
        Self { source, heard }
    }
}

/// One bin, as channels by frames.
fn bin_of(spectra: &Spectrogram, bin: usize) -> Matrix {
    Matrix::from_fn(spectra.channels(), spectra.frames(), |channel, frame| {
        let cell = spectra.row(channel, frame)[bin];
        Complex64::new(cell.re.into(), cell.im.into())
    })
}

fn column_of(grid: &Grid, bin: usize) -> Vec<f64> {
    grid.rows().map(|row| row[bin].into()).collect()
}

/// Spectra are stored in `f32`, so `tolerance` cannot go far below 1e-6.
#[track_caller]
fn assert_close(found: &Matrix, expected: &Matrix, tolerance: f64) {
    let (error, size) = ((found - expected).norm(), expected.norm());
    assert!(error <= tolerance * size, "off by {error} in {size}");
}

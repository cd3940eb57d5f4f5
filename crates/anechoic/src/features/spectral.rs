//! Log-mel spectra and their cosine transform.

use std::f32::consts::LN_10;
use std::f64::consts::PI;
use std::sync::Arc;

use realfft::{RealFftPlanner, RealToComplex};

use super::framing::Framing;
use super::mel::{MelBank, MelDesign};
use crate::Result;
use crate::signal::math;
use crate::signal::simd::autovectorise;
use crate::statistics::{Matrix, largest};

/// What is filtered, and how its logarithm is taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Logarithm {
    OfPower {
        floor: f32,
    },
    /// Floored at 1.
    OfMagnitude,
    /// Of power, floored at -100 dB and at 80 dB under the recording's largest.
    Decibels,
}

pub(super) struct Spectral {
    bank: MelBank,
    transform: Arc<dyn RealToComplex<f32>>,
    logarithm: Logarithm,
}

impl Spectral {
    pub fn new(design: &MelDesign, rate: u32, size: usize, logarithm: Logarithm) -> Result<Self> {
        let bank = MelBank::new(design, rate, size)?;
        Ok(Self { bank, transform: RealFftPlanner::new().plan_fft_forward(size), logarithm })
    }

    /// Frames by bands, and the frames' energies.
    pub fn log_mel(&self, framing: &Framing, samples: &[f32]) -> (Matrix, Vec<f32>) {
        let (floor, factor) = match self.logarithm {
            Logarithm::OfPower { floor } => (floor, 1.0),
            Logarithm::OfMagnitude => (1.0, 1.0),
            Logarithm::Decibels => (1e-10, 10.0 / LN_10),
        };
        let (mut logs, energies) = framing.map(samples, self.transform.len(), self.bank.bands(), || {
            let (mut spectrum, mut scratch) = (self.transform.make_output_vec(), self.transform.make_scratch_vec());
            let mut powers = vec![0.0; self.bank.bins()];
            move |frame: &mut [f32], row: &mut [f32]| {
                let done = self.transform.process_with_scratch(frame, &mut spectrum, &mut scratch);
                done.expect("the buffers have the plan's sizes");
                let (powers, spectrum) = (powers.as_mut_slice(), &spectrum[..self.bank.bins()]);
                autovectorise(
                    #[inline(always)]
                    || {
                        for bin in 0..powers.len().min(spectrum.len()) {
                            powers[bin] = spectrum[bin].re * spectrum[bin].re + spectrum[bin].im * spectrum[bin].im;
                        }
                    },
                );
                if self.logarithm == Logarithm::OfMagnitude {
                    powers.iter_mut().for_each(|power| *power = power.sqrt());
                }
                self.bank.apply(powers, row);
            }
        });
        autovectorise(
            #[inline(always)]
            || {
                for value in logs.values_mut() {
                    *value = factor * math::ln(value.max(floor));
                }
                if self.logarithm == Logarithm::Decibels {
                    let floor = largest(logs.values()) - 80.0;
                    for value in logs.values_mut() {
                        *value = value.max(floor);
                    }
                }
            },
        );
        (logs, energies)
    }
}

/// The orthonormal DCT-II: `bands` rows, and a column for each of `indices`.
pub(crate) fn cosines(bands: usize, indices: &[usize]) -> Matrix {
    Matrix::from_fn(bands, indices.len(), |band, column| {
        let (n, bands) = (indices[column] as f64, bands as f64);
        let scale = if n == 0.0 { 1.0 / bands } else { 2.0 / bands };
        (scale.sqrt() * (PI * n * (band as f64 + 0.5) / bands).cos()) as f32
    })
}

//! The front end: from samples to the magnitudes that are factorised.

use serde::{Deserialize, Serialize};

use crate::signal::math::{exp, ln};
use crate::signal::simd::autovectorise;
use crate::signal::{Grid, Spectrogram, Stft, Window};
use crate::{Error, Result};

/// An STFT with a square-root Hann window, and the power to which its magnitudes are raised.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    /// The length of a frame, in ms.
    pub window: f64,
    /// Frames that cover each sample.
    pub overlap: usize,
    /// 1 models magnitudes, and 2 models powers.
    pub power: f64,
}

impl Default for Analysis {
    /// The published front end: magnitudes of 64 ms frames, 16 ms apart.
    fn default() -> Self {
        Self { window: 64.0, overlap: 4, power: 1.0 }
    }
}

impl Analysis {
    /// The transform at `rate`.
    pub fn stft(&self, rate: u32) -> Stft {
        Stft::for_rate(rate, self.window, self.overlap, Window::SqrtHann)
    }

    /// The whole number of frames, at least 1, that is nearest to `milliseconds`.
    pub fn frames_in(&self, milliseconds: f64) -> usize {
        ((milliseconds * self.overlap as f64 / self.window).round() as usize).max(1)
    }

    /// The lowest `bins` bins of the first channel of `spectra`, as magnitudes raised to the power.
    pub fn magnitudes(&self, spectra: &Spectrogram, bins: usize) -> Grid {
        let mut magnitudes = Grid::filled(spectra.frames(), bins.min(spectra.bins()), 0.0);
        for (frame, row) in magnitudes.rows_mut().enumerate() {
            row.iter_mut().zip(spectra.row(0, frame)).for_each(|(value, cell)| *value = cell.norm_sqr());
        }
        Self::raise(&mut magnitudes, self.power / 2.0);
        magnitudes
    }

    /// Raises each value to the power `exponent`, which is positive.
    pub(crate) fn raise(grid: &mut Grid, exponent: f64) {
        let exponent = exponent as f32;
        autovectorise(
            #[inline(always)]
            || {
                for value in grid.values_mut() {
                    *value = if *value > 0.0 { exp(exponent * ln(*value)) } else { 0.0 };
                }
            },
        );
    }

    pub(super) fn check(&self) -> Result<()> {
        if (8.0..=256.0).contains(&self.window) && (2..=8).contains(&self.overlap) && (0.5..=2.0).contains(&self.power)
        {
            return Ok(());
        }
        let Self { window, overlap, power } = self;
        Err(Error::Usage(format!(
            "the window is {window} ms, the overlap {overlap} and the power {power}; \
             they must be from 8 to 256, 2 to 8 and 0.5 to 2"
        )))
    }
}

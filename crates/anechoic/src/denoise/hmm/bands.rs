//! The grid that all models share: bins 31.25 Hz apart up to 8 kHz, and mel bands over them.

use std::f32::consts::PI;
use std::sync::LazyLock;

use crate::features::mel::{MelBank, MelDesign, Unit};
use crate::signal::math::{exp, ln};
use crate::signal::simd::autovectorise;
use crate::signal::{Stft, Window};

/// Mel bands up to 8 kHz.
pub const BANDS: usize = 40;
/// Bins up to 8 kHz.
pub const BINS: usize = 257;
/// Bins at the lowest rate, 4 kHz.
pub(super) const FEWEST_BINS: usize = 65;
pub(super) const WINDOW_MILLISECONDS: f64 = 32.0;
pub(super) const HOP_SECONDS: f64 = WINDOW_MILLISECONDS / 2000.0;
pub(super) const BIN_HERTZ: f64 = 1000.0 / WINDOW_MILLISECONDS;
/// The RMS of the recordings that models are trained on.
pub(super) const LEVEL: f64 = 0.05;
/// Magnitudes are held above this before their logarithm is taken.
pub(super) const LEAST_MAGNITUDE: f32 = 1e-7;

/// One value a mel band.
pub(super) type Bands = [f32; BANDS];

/// The transform for audio at `rate`. Its lowest [`BINS`] bins lie on the models' grid, within 0.3 % at the usual rates.
pub fn stft(rate: u32) -> Stft {
    Stft::for_rate(rate, WINDOW_MILLISECONDS, 2, Window::SqrtHann)
}

pub(super) struct Mel {
    pub design: MelDesign,
    bank: MelBank,
    /// The variance of each band's log-magnitude in Gaussian noise.
    pub chance: Bands,
    /// Where each band ends, in Hz.
    ends: Vec<f64>,
    /// For each bin, the band that peaks below it and how far it lies toward the next.
    between: Vec<(usize, f32)>,
}

pub(super) static MEL: LazyLock<Mel> = LazyLock::new(|| {
    let design = MelDesign { unit: Unit::Sum, ..MelDesign::htk(BANDS, 0.0, 8000.0) };
    let bank = MelBank::new(&design, 16_000, 2 * (BINS - 1)).expect("the design is valid");
    let mut chance = [0.0; BANDS];
    chance.iter_mut().zip(bank.rows()).for_each(|(chance, (_, weights))| *chance = chance_variance(weights));
    let step = design.scale.mel(design.high) / (BANDS + 1) as f64;
    let between = (0..BINS).map(|bin| {
        let place = (design.scale.mel(bin as f64 * BIN_HERTZ) / step - 1.0).clamp(0.0, (BANDS - 1) as f64);
        let below = (place as usize).min(BANDS - 2);
        (below, (place - below as f64) as f32)
    });
    Mel { design, bank, chance, ends: design.edges()[2..].to_vec(), between: between.collect() }
});

/// The variance of the logarithm of a weighted mean of Rayleigh magnitudes.
fn chance_variance(weights: &[f32]) -> f32 {
    /// The correlation of neighbouring magnitudes under the window.
    const NEIGHBOURS: f32 = 0.233;
    let own: f32 = weights.iter().map(|weight| weight * weight).sum();
    let shared: f32 = weights.windows(2).map(|pair| 2.0 * NEIGHBOURS * pair[0] * pair[1]).sum();
    let relative = (4.0 / PI - 1.0) * (own + shared);
    relative * (1.0 + relative)
}

/// How many bands lie wholly within the lowest `bins` bins.
pub(super) fn bands_within(bins: usize) -> usize {
    MEL.ends.iter().filter(|&&end| end < (bins as f64 - 0.5) * BIN_HERTZ).count()
}

/// The bins below the point where a `spectrum` ends, as it does in audio that once had a lower rate.
pub(super) fn sounding_bins(spectrum: &[f32]) -> usize {
    const DEPTH: f32 = 1e-6;
    // Hum and rumble must not set the scale.
    let peak = spectrum.iter().skip(10).copied().fold(0.0, f32::max);
    spectrum.iter().rposition(|&power| power > DEPTH * peak).map_or(0, |last| last + 1).max(FEWEST_BINS)
}

impl Mel {
    /// The logarithm of each band's mean magnitude. Bins that `power` lacks count as zero.
    pub fn features(&self, power: &[f32]) -> Bands {
        let (mut magnitudes, mut bands) = ([0.0; BINS], [0.0; BANDS]);
        autovectorise(
            #[inline(always)]
            || {
                magnitudes.iter_mut().zip(power).for_each(|(magnitude, power)| *magnitude = power.sqrt());
                self.bank.apply(&magnitudes, &mut bands);
                for band in &mut bands {
                    *band = ln(band.max(LEAST_MAGNITUDE));
                }
            },
        );
        bands
    }

    /// Turns offsets of the bands' log-magnitudes into `factors` of the bins' powers, linearly in mel.
    #[inline(always)]
    pub fn power_factors(&self, offsets: &Bands, factors: &mut [f32]) {
        for (factor, &(below, share)) in factors.iter_mut().zip(&self.between) {
            *factor = offsets[below] + share * (offsets[below + 1] - offsets[below]);
        }
        for factor in factors {
            *factor = exp(2.0 * *factor);
        }
    }
}

/// A row of up to [`BANDS`] values, with the last repeated.
pub(super) fn padded(row: &[f32]) -> Bands {
    std::array::from_fn(|band| row[band.min(row.len() - 1)])
}

/// The means of the quietest and of the loudest fifth of `frames`, judged by their lowest `bands` bands.
pub(super) fn extremes<'a>(frames: impl Iterator<Item = &'a [f32]>, bands: usize) -> [Vec<f32>; 2] {
    let mut frames: Vec<_> = frames.map(|frame| (frame[..bands].iter().sum::<f32>(), frame)).collect();
    frames.sort_by(|a, b| a.0.total_cmp(&b.0));
    let fifth = frames.len().div_ceil(5);
    [&frames[..fifth], &frames[frames.len() - fifth..]].map(|frames| {
        let total = |band: usize| frames.iter().map(|(_, frame)| f64::from(frame[band])).sum::<f64>();
        (0..bands).map(|band| (total(band) / fifth.max(1) as f64) as f32).collect()
    })
}

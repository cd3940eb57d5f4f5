//! The log-densities of many Gaussians at one frame, laid out for SIMD.

use std::f64::consts::TAU;

use super::{LANES, Matrix, fold, largest};
use crate::signal::math;
use crate::signal::simd::{Pack, Simd, WithSimd, autovectorise, dispatch};

/// One dimension of neighbouring components: `(x scale - centre)^2` is its term of the exponent.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
struct Terms {
    scales: [f32; LANES],
    centres: [f32; LANES],
}

/// Gaussians with diagonal covariances, ready to be evaluated.
#[derive(Clone, Debug)]
pub struct Densities {
    dimensions: usize,
    /// Groups of `LANES` components by dimensions.
    terms: Vec<Terms>,
    /// Each component's value at its mean.
    peaks: Vec<f32>,
}

impl Densities {
    /// Evaluates `ln N(x; mean, variance)`, with one row of `means` and of positive `variances` a component.
    pub fn new(means: &Matrix, variances: &Matrix) -> Self {
        let peak = |row: &[f32]| -0.5 * row.iter().map(|&variance| (TAU * f64::from(variance)).ln()).sum::<f64>();
        let peaks = variances.iter().map(|row| peak(row) as f32).collect();
        Self::with_scales(means, peaks, |component, dimension| (0.5 / variances.row(component)[dimension]).sqrt())
    }

    /// Evaluates minus the squared distance to each of `centres`.
    pub(super) fn nearness(centres: &Matrix) -> Self {
        Self::with_scales(centres, vec![0.0; centres.rows()], |_, _| 1.0)
    }

    fn with_scales(means: &Matrix, peaks: Vec<f32>, scale: impl Fn(usize, usize) -> f32) -> Self {
        let dimensions = means.columns();
        let mut terms = vec![Terms::default(); means.rows().div_ceil(LANES) * dimensions];
        for (component, row) in means.iter().enumerate() {
            for (dimension, mean) in row.iter().enumerate() {
                let terms = &mut terms[component / LANES * dimensions + dimension];
                let (lane, scale) = (component % LANES, scale(component, dimension));
                (terms.scales[lane], terms.centres[lane]) = (scale, mean * scale);
            }
        }
        Self { dimensions, terms, peaks }
    }

    /// Multiplies each density by its weight.
    pub fn weighted(mut self, weights: &[f32]) -> Self {
        self.peaks.iter_mut().zip(weights).for_each(|(peak, weight)| *peak += weight.max(f32::MIN_POSITIVE).ln());
        self
    }

    /// The number of Gaussians.
    pub fn components(&self) -> usize {
        self.peaks.len()
    }

    /// Fills `logs`, one a component, with the log-densities at `frame`.
    pub fn evaluate(&self, frame: &[f32], logs: &mut [f32]) {
        dispatch(Kernel { densities: self, frame: &frame[..self.dimensions], logs: &mut logs[..self.peaks.len()] });
    }
}

struct Kernel<'a> {
    densities: &'a Densities,
    frame: &'a [f32],
    logs: &'a mut [f32],
}

impl WithSimd for Kernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { densities, frame, logs } = self;
        let zero = Pack::<S, f32>::zero(simd);
        let (mut value, mut scales, mut centres) = (zero, zero, zero);
        for (group, logs) in logs.chunks_mut(LANES).enumerate() {
            let terms = &densities.terms[group * frame.len()..][..frame.len()];
            let mut sums = [zero; 2];
            for dimension in 0..frame.len() {
                value.lanes_mut().copy_from_slice(&[frame[dimension]; LANES]);
                scales.lanes_mut().copy_from_slice(&terms[dimension].scales);
                centres.lanes_mut().copy_from_slice(&terms[dimension].centres);
                let offset = centres.minus_product(value, scales);
                sums = [sums[1], sums[0].plus_product(offset, offset)];
            }
            let (exponents, peaks) = (sums[0] + sums[1], &densities.peaks[group * LANES..][..logs.len()]);
            for lane in 0..logs.len().min(LANES) {
                logs[lane] = peaks[lane] - exponents.lanes()[lane];
            }
        }
    }
}

/// Turns finite `logs` into probabilities that sum to 1, and returns `ln sum exp(logs)`.
pub fn normalise(logs: &mut [f32]) -> f32 {
    /// Nothing falls further under the largest, since subnormal numbers are slow.
    const DEPTH: f32 = -60.0;
    autovectorise(
        #[inline(always)]
        || {
            let largest = largest(logs);
            for value in logs.iter_mut() {
                *value = math::exp((*value - largest).max(DEPTH));
            }
            let total = fold(logs, 0.0, |x| x, |a, b| a + b);
            let scale = total.recip();
            for value in logs.iter_mut() {
                *value *= scale;
            }
            largest + total.ln()
        },
    )
}

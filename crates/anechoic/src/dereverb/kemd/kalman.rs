//! One frame of recursive EM in one band of bins: a Kalman filter, and an M-step on sums that forget.

use super::model::SILENT;
use crate::signal::hermitian::{Factors, Hermitian};
use crate::signal::simd::{ComplexPack, Pack, Simd, conj_dot};

/// The noise's first estimate, over each microphone's power.
const NOISE_START: f64 = 0.1;
/// The noise stays above this share of its microphone's power.
const NOISE_FLOOR: f64 = 0.01;
/// Added to the diagonal of the states' correlation, over its first entry.
const LOADING: f64 = 0.01;
/// The first microphone's first tap is drawn to this instead of 0, or a filter that had shrunk to nothing in a silent bin
/// would stay there.
const REST: f64 = 0.1;
/// Added to every sum, so that none decays to a subnormal number.
const TRACE: f64 = 1e-100;

type Cell<S> = ComplexPack<S, f64>;

/// What all bands share in one frame.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// The share of the sums that is kept.
    pub kept: f64,
    /// The weight of this frame in them.
    pub weight: f64,
    /// How many frames the sums hold, this one included.
    pub frames: f64,
    /// Whether the sums hold enough for an M-step.
    pub learns: bool,
}

struct Microphone<S: Simd> {
    /// The conjugate of `h`.
    filter: Vec<Cell<S>>,
    noise: Pack<S, f64>,
    /// The sum of the state times the conjugate of what was heard.
    cross: Vec<Cell<S>>,
    energy: Pack<S, f64>,
}

pub(super) struct Kalman<S: Simd> {
    simd: S,
    /// The posterior of the last frames of the speech, the newest first.
    mean: Vec<Cell<S>>,
    covariance: Hermitian<S>,
    /// The sum of the state's second moments.
    correlation: Hermitian<S>,
    microphones: Vec<Microphone<S>>,
    /// Whether any filter but the first microphone's is known yet.
    fitted: bool,
    factors: Factors<S>,
    product: Vec<Cell<S>>,
}

impl<S: Simd> Kalman<S> {
    pub fn new(simd: S, microphones: usize, taps: usize) -> Self {
        let (zeros, zero) = (|| vec![Cell::zero(simd); taps], Pack::zero(simd));
        let microphone = |_| Microphone { filter: zeros(), noise: zero, cross: zeros(), energy: zero };
        let mut kalman = Self {
            simd,
            mean: zeros(),
            covariance: Hermitian::zeros(simd, taps),
            correlation: Hermitian::zeros(simd, taps),
            microphones: (0..microphones).map(microphone).collect(),
            fitted: false,
            factors: Hermitian::zeros(simd, taps).factorise(),
            product: zeros(),
        };
        kalman.reset();
        kalman
    }

    pub fn reset(&mut self) {
        let zero = Cell::zero(self.simd);
        for cells in [&mut self.mean[..], self.covariance.entries_mut(), self.correlation.entries_mut()] {
            cells.fill(zero);
        }
        for Microphone { filter, cross, energy, .. } in &mut self.microphones {
            filter.fill(zero);
            cross.fill(zero);
            *energy = zero.re;
        }
        self.microphones[0].filter[0].re = Pack::splat(self.simd, 1.0);
        self.fitted = false;
    }

    /// Takes what each microphone `heard` and the speech's `variance`. Returns the direct sound at the first microphone,
    /// and all of the speech there. Neither depends on the gain and the phase that the model leaves open.
    #[inline(always)]
    pub fn advance(&mut self, heard: &[Cell<S>], variance: Pack<S, f64>, step: Step) -> [Cell<S>; 2] {
        let simd = self.simd;
        let (kept, weight, silent) =
            (Pack::splat(simd, step.kept), Pack::splat(simd, step.weight), Pack::splat(simd, SILENT));
        for (microphone, heard) in self.microphones.iter_mut().zip(heard) {
            microphone.energy = (heard.norm_sqr() * weight).plus_product(microphone.energy, kept).max(silent);
            if !self.fitted {
                microphone.noise = microphone.energy * Pack::splat(simd, NOISE_START / step.frames);
            }
        }
        self.observe(heard, variance.max(silent));
        let reference = &self.microphones[0].filter;
        let results = [self.mean[0] * reference[0].conj(), conj_dot(simd, reference, &self.mean)];
        self.accumulate(heard, kept, weight);
        if step.learns {
            self.fit(step.frames);
        }
        results
    }

    /// The E-step. The noises are independent, so the microphones can be heard one after another.
    #[inline(always)]
    fn observe(&mut self, heard: &[Cell<S>], variance: Pack<S, f64>) {
        let (simd, taps) = (self.simd, self.mean.len());
        self.mean.copy_within(..taps - 1, 1);
        self.mean[0] = Cell::zero(simd);
        self.covariance.shift();
        self.covariance.at(0, 0).re = variance;
        for (Microphone { filter, noise, .. }, &heard) in self.microphones.iter().zip(heard) {
            self.covariance.multiply(filter, &mut self.product);
            let expected = conj_dot(simd, filter, &self.product).re.max(Pack::zero(simd)) + *noise;
            let precision = Pack::splat(simd, 1.0) / expected;
            let predicted = conj_dot(simd, filter, &self.mean);
            let surprise = Cell { re: heard.re - predicted.re, im: heard.im - predicted.im }.scale(precision);
            for (mean, &product) in self.mean.iter_mut().zip(&self.product) {
                *mean = mean.plus_product(product, surprise);
            }
            self.covariance.add_outer(&self.product, -precision);
        }
    }

    #[inline(always)]
    fn accumulate(&mut self, heard: &[Cell<S>], kept: Pack<S, f64>, weight: Pack<S, f64>) {
        let trace = Pack::splat(self.simd, TRACE);
        let trace = Cell { re: trace, im: trace };
        for (sum, &covariance) in self.correlation.entries_mut().iter_mut().zip(self.covariance.entries()) {
            *sum = sum.scale(kept) + (covariance.scale(weight) + trace);
        }
        self.correlation.add_outer(&self.mean, weight);
        for (microphone, &heard) in self.microphones.iter_mut().zip(heard) {
            for (sum, &mean) in microphone.cross.iter_mut().zip(&self.mean) {
                *sum = (sum.scale(kept) + trace).plus_conj_product(heard.scale(weight), mean);
            }
        }
    }

    /// The M-step.
    #[inline(always)]
    fn fit(&mut self, frames: f64) {
        let simd = self.simd;
        let loading = self.correlation.at(0, 0).re * Pack::splat(simd, LOADING);
        self.factors.replace(&self.correlation, loading);
        for (index, Microphone { filter, noise, cross, energy }) in self.microphones.iter_mut().enumerate() {
            let pull = loading * Pack::splat(simd, if index == 0 { REST } else { 0.0 });
            filter.copy_from_slice(cross);
            filter[0].re += pull;
            self.factors.solve(filter);
            // This is `2 Re(h^T r) - h^T R conj(h)`, by the equations just solved.
            let explained = conj_dot(simd, filter, cross).re.minus_product(pull, filter[0].re);
            let explained = explained.plus_product(loading, conj_dot(simd, filter, filter).re);
            *noise = (*energy - explained).max(*energy * Pack::splat(simd, NOISE_FLOOR)) / Pack::splat(simd, frames);
        }
        self.fitted = true;
    }
}

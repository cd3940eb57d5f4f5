//! WPE's normal equations, and the prediction filter that solves them.
//!
//! Unknown `tap * microphones + m` multiplies microphone `m`, `delay + tap` frames ago.

use std::ops::Range;

use super::correlation::Observation;
use crate::signal::hermitian::Hermitian;
use crate::signal::simd::{ComplexPack, Pack, Real, Simd, vectorise};

/// With a pivot below this share of its diagonal entry, sums taken in `f32` no longer give the `f64` result.
const WEAKEST_F32_PIVOT: f64 = 3e-5;

/// The equations of 16 bins, in two halves of 8. Sums in `f64` fill only the first half.
#[derive(Clone)]
pub(super) struct Equations<S: Simd> {
    simd: S,
    unknowns: usize,
    covariance: [Hermitian<S>; 2],
    /// `[microphone][unknown]`
    targets: [Vec<ComplexPack<S, f64>>; 2],
}

#[inline(always)]
fn add_half<S: Simd, T: Real>(total: &mut ComplexPack<S, f64>, sum: &ComplexPack<S, T>, half: usize) {
    let mut wide = *total;
    for lane in 0..f64::LANES {
        wide.set_lane(lane, sum.lane(half * f64::LANES + lane));
    }
    *total = *total + wide;
}

impl<S: Simd> Equations<S> {
    pub fn zeros(simd: S, microphones: usize, taps: usize) -> Self {
        let unknowns = microphones * taps;
        Self {
            simd,
            unknowns,
            covariance: [(); 2].map(|()| Hermitian::zeros(simd, unknowns)),
            targets: [(); 2].map(|()| vec![ComplexPack::zero(simd); microphones * unknowns]),
        }
    }

    #[inline(always)]
    pub fn add_covariance<T: Real>(&mut self, row: usize, column: usize, sum: &ComplexPack<S, T>) {
        for half in 0..T::LANES / f64::LANES {
            add_half(self.covariance[half].at(row, column), sum, half);
        }
    }

    #[inline(always)]
    pub fn add_target<T: Real>(&mut self, microphone: usize, unknown: usize, sum: &ComplexPack<S, T>) {
        for half in 0..T::LANES / f64::LANES {
            add_half(&mut self.targets[half][microphone * self.unknowns + unknown], sum, half);
        }
    }

    /// `self + weight other`
    pub fn plus(self, other: &Self, weight: f64) -> Self {
        self.combined(1.0, other, weight)
    }

    pub fn scaled(self, weight: f64) -> Self {
        let copy = self.clone();
        self.combined(weight, &copy, 0.0)
    }

    fn combined(mut self, own_weight: f64, other: &Self, weight: f64) -> Self {
        let simd = self.simd;
        let covariances =
            self.covariance.iter_mut().zip(&other.covariance).map(|(a, b)| (a.entries_mut(), b.entries()));
        let targets = self.targets.iter_mut().zip(&other.targets).map(|(a, b)| (&mut a[..], &b[..]));
        for (own, other) in covariances.chain(targets) {
            vectorise(
                simd,
                #[inline(always)]
                || {
                    let (own_weight, weight) = (Pack::splat(simd, own_weight), Pack::splat(simd, weight));
                    for (own, other) in own.iter_mut().zip(other) {
                        *own = own.scale(own_weight) + other.scale(weight);
                    }
                },
            );
        }
        self
    }

    /// Returns `None` if the sums were taken in `f32` and the equations are too nearly singular for that.
    pub fn solve<T: Real>(self) -> Option<Predictor<S, T>> {
        let mut coefficients = vec![ComplexPack::zero(self.simd); self.targets[0].len()];
        let halves = T::LANES / f64::LANES;
        for (half, (covariance, mut targets)) in self.covariance.into_iter().zip(self.targets).take(halves).enumerate()
        {
            let factors = covariance.factorise();
            if halves > 1 && factors.weakest_pivot < WEAKEST_F32_PIVOT {
                return None;
            }
            targets.chunks_exact_mut(self.unknowns).for_each(|target| factors.solve(target));
            for (coefficient, solved) in coefficients.iter_mut().zip(&targets) {
                (0..f64::LANES).for_each(|lane| coefficient.set_lane(half * f64::LANES + lane, solved.lane(lane)));
            }
        }
        Some(Predictor { coefficients })
    }
}

/// The filter that predicts each microphone's late reverberation: `[microphone][unknown]`, to be conjugated.
pub(super) struct Predictor<S: Simd, T: Real> {
    coefficients: Vec<ComplexPack<S, T>>,
}

impl<S: Simd, T: Real> Predictor<S, T> {
    /// Sets `frames` of each channel of `dry` to what was heard, less the prediction.
    pub fn subtract(&self, heard: &Observation<S, T>, frames: Range<usize>, dry: &mut [Vec<ComplexPack<S, T>>]) {
        vectorise(
            heard.simd,
            #[inline(always)]
            || {
                let mut frame = frames.start;
                while frame < frames.end {
                    frame += match (frames.end - frame, S::REGISTER_COUNT) {
                        (8.., 32..) if size_of::<T::Register<S>>() == 64 => self.subtract_run::<8>(heard, frame, dry),
                        (2.., _) => self.subtract_run::<2>(heard, frame, dry),
                        _ => self.subtract_run::<1>(heard, frame, dry),
                    };
                }
            },
        );
    }

    /// Does `RUN` frames in registers, and returns `RUN`.
    #[inline(always)]
    fn subtract_run<const RUN: usize>(
        &self,
        heard: &Observation<S, T>,
        frame: usize,
        dry: &mut [Vec<ComplexPack<S, T>>],
    ) -> usize {
        let microphones = dry.len();
        for (channel, filter) in self.coefficients.chunks_exact(microphones * heard.taps).enumerate() {
            let mut rest = [ComplexPack::zero(heard.simd); RUN];
            rest.copy_from_slice(&heard.delayed(channel, 0)[frame..][..RUN]);
            for (tap, filter) in filter.chunks_exact(microphones).enumerate() {
                for (source, &coefficient) in filter.iter().enumerate() {
                    let past = &heard.delayed(source, heard.delay + tap)[frame..][..RUN];
                    for k in 0..RUN {
                        rest[k] = rest[k].minus_conj_product(coefficient, past[k]);
                    }
                }
            }
            dry[channel][frame..][..RUN].copy_from_slice(&rest);
        }
        RUN
    }
}

//! Filters that follow a talker who moves.
//!
//! The frames are cut into segments. Each segment gets either the filter of all the frames, which is best while nothing
//! moves, or that of its own neighbourhood. The choice is by cross-validation: both are fitted without the segment and
//! tried on it.

use std::ops::Range;

use super::correlation::Observation;
use super::predictor::Equations;
use crate::signal::simd::{ComplexPack, Pack, Real, Simd};

/// In a neighbourhood, the weights of the next segment on each side and of all the frames. The segment itself has 1.
const NEIGHBOUR: f64 = 0.5;
const BACKGROUND: f64 = 0.02;

/// Fills `dry` for `segments` equal segments of the frames that have `weights`. Returns `None` if `T` is too coarse.
#[inline(always)]
pub(super) fn follow<S: Simd, T: Real>(
    heard: &Observation<S, T>,
    weights: &[Pack<S, T>],
    segments: usize,
    dry: &mut [Vec<ComplexPack<S, T>>],
) -> Option<()> {
    let frames = |segment: usize| segment * weights.len() / segments..(segment + 1) * weights.len() / segments;
    let parts: Vec<_> = (0..segments).map(|segment| heard.correlate(weights, frames(segment))).collect();
    let all = parts[1..].iter().fold(parts[0].clone(), |sum, part| sum.plus(part, 1.0));
    let steady = all.clone().solve::<T>()?;
    for (segment, own) in parts.iter().enumerate() {
        let others = all.clone().plus(own, -1.0);
        let neighbours = [segment.wrapping_sub(1), segment + 1].into_iter().filter_map(|index| parts.get(index));
        let nearby = neighbours.fold(others.clone().scaled(BACKGROUND), |sum, part| sum.plus(part, NEIGHBOUR));
        let steady_error = error(others, heard, weights, frames(segment), dry)?;
        if error(nearby.clone(), heard, weights, frames(segment), dry)? < steady_error {
            nearby.plus(own, 1.0).solve::<T>()?.subtract(heard, frames(segment), dry);
        } else {
            steady.subtract(heard, frames(segment), dry);
        }
    }
    Some(())
}

/// How badly the solution of `equations` predicts `frames`: the log of the weighted error, summed over the bins.
#[inline(always)]
fn error<S: Simd, T: Real>(
    equations: Equations<S>,
    heard: &Observation<S, T>,
    weights: &[Pack<S, T>],
    frames: Range<usize>,
    dry: &mut [Vec<ComplexPack<S, T>>],
) -> Option<f64> {
    equations.solve::<T>()?.subtract(heard, frames.clone(), dry);
    let mut sum = Pack::zero(heard.simd);
    for channel in dry {
        for frame in frames.clone() {
            sum = sum.plus_product(weights[frame], channel[frame].norm_sqr());
        }
    }
    Some(sum.lanes().iter().map(|&error| (error.into() + f64::MIN_POSITIVE).ln()).sum())
}

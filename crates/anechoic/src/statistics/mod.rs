//! Clustering and Gaussian mixtures, on the rows of a [`Matrix`].
//!
//! Results depend on the seed, and never on the number of threads.

mod densities;
mod kmeans;
pub(crate) mod linear;
mod matrix;
mod mixture;
mod moments;
mod product;

pub use densities::{Densities, normalise};
pub use kmeans::{Clusters, Codebook, kmeans};
pub use matrix::Matrix;
pub use mixture::Mixture;
pub use moments::Moments;

/// Rows that one thread takes at a time.
const ROWS_A_TASK: usize = 4096;
/// The `f32` values that are handled at once.
const LANES: usize = 16;

/// Joins `term` of each value, lane by lane, which vectorises.
#[inline(always)]
pub(crate) fn fold(values: &[f32], start: f32, term: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let ((groups, rest), mut lanes) = (values.as_chunks::<LANES>(), [start; LANES]);
    for group in groups {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(group[lane]));
        }
    }
    let mut total = start;
    for lane in lanes {
        total = join(total, lane);
    }
    for &value in rest {
        total = join(total, term(value));
    }
    total
}

#[inline(always)]
pub(crate) fn largest(values: &[f32]) -> f32 {
    fold(values, f32::MIN, |x| x, |a, b| if b > a { b } else { a })
}

//! Clustering and Gaussian mixtures, on the rows of a [`Matrix`].
//!
//! Results depend on the seed, and never on the number of threads.

mod densities;
mod kmeans;
mod matrix;
mod mixture;
mod moments;

pub use densities::{Densities, normalise};
pub use kmeans::{Clusters, Codebook, kmeans};
pub use matrix::Matrix;
pub use mixture::Mixture;
pub use moments::Moments;

/// Rows that one thread takes at a time.
const ROWS_A_TASK: usize = 4096;

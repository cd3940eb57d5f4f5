//! Clustering and Gaussian mixtures.

//! Noise suppression on spectra.

pub mod gain;
pub mod hmm;
pub mod phase;
pub mod suppressor;
pub mod synchronous;
pub mod tracker;

/// The hop, in seconds, for which the smoothing constants in this module are stated.
const STATED_HOP: f64 = 0.016;
/// Keeps ratios of powers finite. Methods work far above it.
const TINY_POWER: f32 = 1e-20;

/// The constant that smooths over the same time at `hop_seconds` as `stated` does at a hop of 16 ms.
pub(crate) fn smoothing(stated: f64, hop_seconds: f64) -> f32 {
    stated.powf(hop_seconds / STATED_HOP) as f32
}

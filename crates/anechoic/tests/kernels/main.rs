//! The STFT, WPE and the statistical denoisers, each beside a plain oracle or published values.

#[path = "../common/mod.rs"]
mod common;
mod denoise;
mod stft;
mod wpe;

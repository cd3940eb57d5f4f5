//! Beamformers on spectra. They need no array geometry: masks tell them which cells hold the speech.

mod masks;
mod mvdr;
mod wpd;

pub use masks::Masks;
pub use mvdr::{Minimise, Mvdr, Steering};
pub use wpd::{Stages, Wpd};

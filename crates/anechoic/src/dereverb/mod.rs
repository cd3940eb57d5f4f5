//! Dereverberation on spectra.

pub mod wpe;

//! Dereverberation on spectra.

pub mod kemd;
pub mod late;
pub mod wpe;

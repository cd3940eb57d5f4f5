//! Dereverberation on spectra.

pub mod kemd;
pub mod late;
pub mod nmf;
pub mod wpe;

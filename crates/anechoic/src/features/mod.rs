//! Features of speech, frame by frame.

pub mod lpc;
pub mod mel;
pub mod pitch;

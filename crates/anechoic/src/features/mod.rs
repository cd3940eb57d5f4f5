//! Features of speech, frame by frame.

pub mod pitch;

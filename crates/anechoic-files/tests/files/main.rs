//! Reading, writing and restoring files, checked against ffmpeg and other tools where they are installed.

mod batches;
mod damage;
mod formats;
mod metadata;
#[cfg(unix)]
mod processes;
mod safety;
mod support;
mod video;

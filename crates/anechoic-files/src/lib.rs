//! Audio files in and out for [`anechoic`]: decoding, encoding, tags, atomic writes, and file-to-file restoration.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//!
//! use anechoic::{Options, Restorer};
//! use anechoic_files::{Job, restore_file};
//!
//! let restorer = Restorer::new(&Options::default())?;
//! let outcome = restore_file(&restorer, &Job::new("talk.flac"), &|_| ControlFlow::Continue(()))?;
//! println!("wrote {} ({})", outcome.output.display(), outcome.description);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod container;
mod error;
mod excerpt;
mod feature_file;
mod ffmpeg;
mod flac_blocks;
mod given_options;
mod job;
mod measure;
mod metadata;
mod mp4;
mod origin;
mod place;
mod raw;
mod read;
mod sample;
mod speakers;
mod unfinished;
mod write;

pub use batch::{Batch, audio_files, is_input_name};
pub use error::{Error, Result};
pub use feature_file::{FeatureFormat, Recording, save_archive, save_features};
pub use given_options::{GivenOptions, open_model};
pub use job::{Destination, Job, Outcome, default_extension, restore_file, restore_files};
pub use measure::{Analysed, Picked, Scored};
pub use origin::{Origin, Say};
pub use place::write_atomically;
pub use raw::{RawFormat, stream_raw};
pub use read::{Input, load, open};
pub use sample::Encoding;
pub use speakers::{identification, report_no_speech, speakers_in, verification};
pub use unfinished::remove_unfinished;
pub use write::{Output, Written, create, create_with_depth, save};

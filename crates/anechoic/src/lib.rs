//! Takes the room, the noise and the channel out of recorded speech.
//!
//! This crate holds the signal processing and knows no file format; `anechoic-files` reads and writes files.
//!
//! ```
//! use anechoic::{Audio, Options};
//!
//! let samples = (0..16_000).map(|n| (n as f32 * 0.05).sin() * 0.1).collect();
//! let heard = Audio::mono(16_000, samples);
//! let options = Options::default().with("method", "wpe")?.with("taps", 20)?;
//! let restored = anechoic::restore(&heard, &options)?;
//! assert_eq!(restored.frames(), heard.frames());
//! # Ok::<(), anechoic::Error>(())
//! ```

mod audio;
pub mod beamform;
pub mod denoise;
pub mod dereverb;
mod error;
pub mod features;
pub mod measure;
pub mod network;
pub mod restore;
pub mod signal;
pub mod simulate;
mod source;
pub mod speaker;
pub mod statistics;
mod store;

pub use audio::Audio;
pub use error::{Error, Result};
pub use restore::{Options, Restorer, Stream, restore};
pub use source::{AudioSource, Format, Sink, Source, Surround};

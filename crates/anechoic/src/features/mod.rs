//! Features of speech, frame by frame, and the compensation of a channel in them.
//!
//! ```
//! use anechoic::Audio;
//! use anechoic::features::{Compensation, Kind, Settings, extract};
//!
//! let audio = Audio::mono(16_000, (0..16_000).map(|n| (n as f32 * 0.05).sin() * 0.1).collect());
//! let settings = Settings { kind: Some(Kind::Lpcc), compensation: Some(Compensation::Cms), ..Settings::default() };
//! let features = extract(&audio, &settings, None)?;
//! assert_eq!((features.values.rows(), features.values.columns()), (98, 18));
//! # Ok::<(), anechoic::Error>(())
//! ```

pub(crate) mod activity;
pub mod affine;
mod compensation;
mod deltas;
pub mod distortion;
mod extract;
mod framing;
mod lifter;
pub mod lpc;
pub mod mel;
mod mono;
pub mod pitch;
mod plan;
pub mod poles;
mod predictive;
mod settings;
mod spectral;

pub(crate) use deltas::{Slopes, with_deltas};
pub(crate) use extract::Analysis;
pub use extract::{Features, extract};
pub(crate) use lifter::scale_columns;
pub(crate) use mono::mono;
pub(crate) use settings::named;
pub use settings::{Compensation, Kind, Lifter, LpcMethod, Named, Preset, Settings};
pub(crate) use spectral::cosines;

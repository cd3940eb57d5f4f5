//! Enhancement with hidden Markov models of the speech and of the noise.
//!
//! Every pair of a speech and a noise component predicts a noisy mel spectrum and owns a Wiener filter. Each frame is
//! filtered by the average of those filters, weighted by how probable each pair is. The method is that of Ephraim (1990)
//! in the mel domain of Gao, Bao, Bao and Jia (2014).
//!
//! A [`Corpus`] and a [`Training`] make a [`Model`]. An [`Enhancer`] takes one frame at a time at known levels, a
//! [`Follower`] finds the levels and the noise as it goes, and [`estimate`] takes a whole recording. All work on the
//! power spectra of [`stft`].

mod adaptation;
mod bands;
mod baum_welch;
mod chain;
mod corpus;
mod enhancer;
mod filter;
mod floor;
mod follower;
mod hybrid;
mod levels;
mod model;
mod pairs;
mod recording;

pub use bands::{BANDS, BINS, stft};
pub use baum_welch::{Hmm, Training, Watcher};
pub use corpus::Corpus;
pub use enhancer::{Enhancer, Settings};
pub use filter::Filter;
pub use follower::Follower;
pub use hybrid::Hybrid;
pub use model::{Model, Subject};
pub use pairs::{Combined, Gaussian, combine};
pub use recording::{Estimate, estimate};

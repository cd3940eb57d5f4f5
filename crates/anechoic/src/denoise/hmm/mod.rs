//! Enhancement with hidden Markov models of the speech and of the noise.
//!
//! Every pair of a speech and a noise component predicts a noisy mel spectrum and owns a Wiener filter. Each frame is
//! filtered by the average of those filters, weighted by how probable each pair is. The method is that of Ephraim (1990)
//! in the mel domain of Gao, Bao, Bao and Jia (2014).
//!
//! A [`Corpus`] and a [`Training`] make a [`Model`]. An [`Enhancer`] takes one frame at a time, and [`estimate`] a whole
//! recording. Both work on the power spectra of [`stft`].

mod adaptation;
mod bands;
mod baum_welch;
mod chain;
mod corpus;
mod enhancer;
mod filter;
mod floor;
mod model;
mod pairs;
mod recording;

pub use bands::{BANDS, BINS, stft};
pub use baum_welch::{Hmm, Training, Watcher};
pub use corpus::Corpus;
pub use enhancer::{Enhancer, Settings};
pub use filter::Filter;
pub use model::{Model, Subject};
pub use pairs::{Combined, Gaussian, combine};
pub use recording::{Estimate, estimate};

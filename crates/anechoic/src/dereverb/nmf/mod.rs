//! Dereverberation of one channel by non-negative factorisation.
//!
//! The magnitudes `Y` of a spectrogram are modelled as clean speech `S` under a short non-negative filter `H` along time
//! in each bin: `M[k,t] = sum_l H[k,l] S[k,t-l]`. The models differ in what they assume of `S`:
//!
//! | Model | Speech |
//! |---|---|
//! | [`Nmfd`] | anything non-negative |
//! | [`Nmf`] | bases times activations. The bases may be stacked or convolutive; with one tap this is plain KL-NMF |
//! | [`ActivationNmfd`] | the same, with the filter on the activations instead of the bins |
//!
//! ```
//! use anechoic::Audio;
//! use anechoic::dereverb::nmf::{Analysis, Nmf, Start, Synthesis};
//!
//! let heard = Audio::mono(16_000, (0..16_000).map(|n| (n as f32 * 0.1).sin() * (n % 4000) as f32 * 1e-4).collect());
//! let analysis = Analysis::default();
//! let stft = analysis.stft(heard.rate());
//! let mut spectra = stft.analyse(&heard);
//! let magnitudes = analysis.magnitudes(&spectra, spectra.bins());
//!
//! let factors = Nmf { history: true, ..Nmf::reverberant(10, 11) }.fit(&magnitudes, Start::default())?;
//! assert_eq!((factors.filter().frames(), factors.bases().rank()), (11, 10));
//! assert!(factors.costs().last() < factors.costs().first());
//! let first_component = stft.synthesise_like(&factors.component(0, &spectra)?, &heard);
//!
//! spectra.apply(&factors.parts().gains(Synthesis::FirstTap, &magnitudes));
//! let restored = stft.synthesise_like(&spectra, &heard);
//! # assert_eq!(restored.frames(), first_component.frames());
//! # Ok::<(), anechoic::Error>(())
//! ```
//!
//! After Lee and Seung (2001), Smaragdis (2007), Kameoka, Nakatani and Yoshioka (2009), Mohammadiha, Smaragdis and Doclo
//! (2015) and Nigam (2016).

mod activation;
mod analysis;
mod bases;
mod deconvolve;
mod factorise;
mod filter;
mod kernels;
mod learned;
mod rows;
mod solver;
mod synthesis;

pub use activation::{ActivationFit, ActivationNmfd};
pub use analysis::Analysis;
pub use bases::{Bases, Shape};
pub use deconvolve::{Deconvolution, Divergence, Nmfd};
pub use factorise::{Factors, Free, Init, Nmf, Start};
pub use filter::linear_decay;
pub use learned::{Learner, SpeechBases, Training};
pub use synthesis::{Parts, Synthesis};

use crate::signal::Grid;
use crate::{Error, Result};

/// Added to every denominator. Like [`FLOOR`], it is relative to magnitudes whose mean is 1.
const EPSILON: f32 = 1e-12;
/// No updated value falls below this, so that it can grow again and no product of three factors is denormal.
const FLOOR: f32 = 1e-10;

/// The multiplicative update: `falls` and `rises` are the negative and positive parts of the cost's gradient.
#[inline(always)]
fn updated(value: f32, falls: f32, rises: f32) -> f32 {
    (value * (falls / (rises + EPSILON))).max(FLOOR)
}

/// Refuses a `grid` with a value that is negative or not finite, or without `size` frames and bins.
fn check_grid(name: &str, grid: &Grid, size: (usize, usize)) -> Result<()> {
    let own = (grid.frames(), grid.bins());
    if own != size {
        return Err(Error::Input(format!("the size of the {name} is {own:?}, but {size:?} is needed")));
    }
    if !grid.values().iter().fold(true, |valid, value| valid & (0.0..=f32::MAX).contains(value)) {
        return Err(Error::Input(format!("a value of the {name} is negative or not finite")));
    }
    Ok(())
}

/// The mean of valid `magnitudes`, by which they are divided for fitting; 1 if they are silent.
fn level_of(magnitudes: &Grid) -> Result<f32> {
    check_grid("magnitudes", magnitudes, (magnitudes.frames(), magnitudes.bins()))?;
    let sum: f64 = magnitudes.values().iter().map(|&value| f64::from(value)).sum();
    let mean = (sum / magnitudes.values().len() as f64) as f32;
    Ok(if mean.is_normal() { mean } else { 1.0 })
}

fn check_count(name: &str, count: usize, most: usize) -> Result<()> {
    if (1..=most).contains(&count) {
        return Ok(());
    }
    Err(Error::Usage(format!("the {name} is {count}; it must be from 1 to {most}")))
}

fn check_sparsity(sparsity: f32) -> Result<()> {
    if (0.0..=1e6).contains(&sparsity) {
        return Ok(());
    }
    Err(Error::Usage(format!("the sparsity is {sparsity}; it must be from 0 to 1000000")))
}

//! Deconvolution of the activations: reverberation is temporal, so it should leave the bases alone.

use super::{Deconvolution, Factors, Nmf, Nmfd, Parts, Start};
use crate::Result;
use crate::signal::Grid;

/// Factorises the reverberant magnitudes, and then deconvolves the activations as if each were a bin.
///
/// The stages have separate costs, and no joint cost is sure to fall.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ActivationNmfd {
    /// The first stage, without a filter.
    pub factorise: Nmf,
    /// The second stage.
    pub deconvolve: Nmfd,
}

impl ActivationNmfd {
    /// The published form: `rank` bases whose activations share one filter of `taps` frames.
    pub fn new(rank: usize, taps: usize) -> Self {
        Self {
            factorise: Nmf { iterations: 40, ..Nmf::plain(rank) },
            deconvolve: Nmfd { shared: true, ..Nmfd::new(taps) },
        }
    }

    /// Fits both stages to `magnitudes`. The filter of `start` is `[tap][basis]`.
    ///
    /// # Errors
    /// As for [`Nmf::fit`] and [`Nmfd::fit`].
    pub fn fit(&self, magnitudes: &Grid, start: Start) -> Result<ActivationFit> {
        let factors = self.factorise.fit(magnitudes, Start { filter: None, ..start })?;
        Ok(ActivationFit { deconvolution: self.deconvolve.fit(factors.activations(), start.filter)?, factors })
    }
}

/// What [`ActivationNmfd`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct ActivationFit {
    factors: Factors,
    deconvolution: Deconvolution,
}

impl ActivationFit {
    /// The first stage: the bases and the reverberant activations.
    pub fn factors(&self) -> &Factors {
        &self.factors
    }

    /// The second stage: the clean activations, and the filter as `[tap][basis]`.
    pub fn deconvolution(&self) -> &Deconvolution {
        &self.deconvolution
    }

    /// The activations without the room, `[frame][basis]`.
    pub fn activations(&self) -> &Grid {
        self.deconvolution.speech()
    }

    /// The modelled magnitudes.
    pub fn parts(&self) -> Parts {
        let (Parts { speech, direct, model }, bases) = (self.deconvolution.parts(), self.factors.bases());
        Parts { speech: bases.mix(&speech), direct: bases.mix(&direct), model: bases.mix(&model) }
    }
}

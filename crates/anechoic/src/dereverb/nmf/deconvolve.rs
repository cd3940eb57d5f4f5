//! Non-negative matrix factor deconvolution.

use rayon::prelude::*;

use super::filter::{self, Gradient};
use super::kernels::{Output, combine_one, correlate, divergence};
use super::rows::{Rows, scale, sum};
use super::{Parts, check_sparsity, level_of, updated};
use crate::Result;
use crate::signal::Grid;

/// How the distance of a model `M` from the magnitudes `Y` is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    /// `sum (Y - M)^2`; the penalty is `2 sparsity mean(Y) sum(S)`.
    Euclidean,
    /// `sum Y ln(Y / M) - Y + M`; the penalty is `sparsity sum(S)`.
    KullbackLeibler,
}

/// Splits magnitudes into free non-negative speech `S` and a filter that sums to 1 in each bin.
///
/// Without a penalty, `S = Y` under a unit impulse fits exactly, and the updates drift towards it. The starting filter
/// and the number of iterations are what regularise the estimate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nmfd {
    /// Frames in the filter.
    pub taps: usize,
    /// Rounds of updates.
    pub iterations: usize,
    /// The weight of the penalty on the speech.
    pub sparsity: f32,
    /// The cost.
    pub divergence: Divergence,
    /// Whether all bins have one filter. They must then start from one.
    pub shared: bool,
    /// Whether to record the cost.
    pub history: bool,
}

impl Nmfd {
    /// The published form, with a filter of `taps` frames.
    pub fn new(taps: usize) -> Self {
        Self { taps, iterations: 20, sparsity: 0.0, divergence: Divergence::Euclidean, shared: false, history: false }
    }

    /// Fits the model to `magnitudes`, from the filter `start` (`[tap][bin]`) or else a linear decay.
    ///
    /// # Errors
    /// If a setting is out of range, a value is negative or not finite, or the `start` has another size.
    pub fn fit(&self, magnitudes: &Grid, start: Option<&Grid>) -> Result<Deconvolution> {
        let level = level_of(magnitudes)?;
        check_sparsity(self.sparsity)?;
        let mut filter = filter::starting(start, self.taps, magnitudes.bins())?;
        let [heard, mut speech] = [(); 2].map(|()| Rows::from_grid(magnitudes, level.recip(), self.taps));
        let unit = f64::from(level).powi(if self.divergence == Divergence::Euclidean { 2 } else { 1 });
        let cost = |speech: &Rows, filter: &Rows| self.history.then(|| unit * self.cost(&heard, speech, filter));
        let mut costs = Vec::from_iter(cost(&speech, &filter));
        for _ in 0..self.iterations {
            self.iterate(&heard, &mut speech, &mut filter);
            costs.extend(cost(&speech, &filter));
        }
        Ok(Deconvolution { speech: speech.to_grid(level), filter: filter.to_grid(1.0), costs })
    }

    fn iterate(&self, heard: &Rows, speech: &mut Rows, filter: &mut Rows) {
        let stride = speech.stride;
        let bins = speech.onward_mut(0).par_chunks_mut(stride).enumerate().with_min_len(16);
        let update = |bin: &mut Bin, (index, speech): (usize, &mut [f32])| {
            bin.update(heard, index, &mut speech[..heard.length], filter.row(index))
        };
        let gradients: Vec<_> = bins.map_init(|| Bin::new(self, heard.length), update).collect();
        let shared = self.shared.then(|| gradients.iter().fold(Gradient::zeros(self.taps), Gradient::plus));
        for (bin, own) in gradients.iter().enumerate() {
            shared.as_ref().unwrap_or(own).update(filter.row_mut(bin));
            scale(speech.row_mut(bin), filter::normalise(filter.row_mut(bin)));
        }
    }

    fn cost(&self, heard: &Rows, speech: &Rows, filter: &Rows) -> f64 {
        let mut model = Rows::zeros(1, heard.length, 0);
        let bin_cost = |bin: usize| {
            combine_one(
                filter.row(bin),
                &speech.delays(bin, self.taps),
                Output::row(model.onward_mut(0), heard.length),
            );
            let penalty = f64::from(self.sparsity * sum(speech.row(bin)));
            let squares =
                heard.row(bin).iter().zip(model.row(0)).map(|(heard, model)| f64::from(heard - model).powi(2));
            match self.divergence {
                Divergence::Euclidean => squares.sum::<f64>() + 2.0 * penalty,
                Divergence::KullbackLeibler => divergence(heard.row(bin), model.row(0)) + penalty,
            }
        };
        (0..heard.count).map(bin_cost).sum()
    }
}

/// The working memory for one bin at a time.
struct Bin<'a> {
    settings: &'a Nmfd,
    speech: Rows,
    /// The negative and the positive part of the gradient by the model: `Y` and `M`, or `Y / M` and 1.
    by_model: Rows,
    /// The same by the speech.
    by_speech: Rows,
}

impl<'a> Bin<'a> {
    fn new(settings: &'a Nmfd, frames: usize) -> Self {
        let [speech, mut by_model, by_speech] = [1, 2, 2].map(|count| Rows::zeros(count, frames, settings.taps));
        by_model.row_mut(1).fill(1.0);
        Self { settings, speech, by_model, by_speech }
    }

    /// Updates the `speech`, and returns the gradient by the `taps` that follows.
    fn update(&mut self, heard: &Rows, bin: usize, speech: &mut [f32], taps: &[f32]) -> Gradient {
        let frames = speech.len();
        self.refresh(heard, bin, speech, taps);
        for part in 0..2 {
            let output = Output::row(self.by_speech.onward_mut(part), frames);
            combine_one(taps, &self.by_model.advances(part, taps.len()), output);
        }
        for ((value, &falls), &rises) in speech.iter_mut().zip(self.by_speech.row(0)).zip(self.by_speech.row(1)) {
            *value = updated(*value, falls, rises + self.settings.sparsity);
        }
        self.refresh(heard, bin, speech, taps);
        let mut falls = vec![0.0; 2 * taps.len()];
        correlate(&self.by_model.all_delayed(1), &self.speech.delays(0, taps.len()), frames, &mut falls);
        Gradient { rises: falls.split_off(taps.len()), falls }
    }

    fn refresh(&mut self, heard: &Rows, bin: usize, speech: &[f32], taps: &[f32]) {
        let frames = speech.len();
        self.speech.row_mut(0).copy_from_slice(speech);
        let delayed = self.speech.delays(0, taps.len());
        match self.settings.divergence {
            Divergence::Euclidean => {
                self.by_model.row_mut(0).copy_from_slice(heard.row(bin));
                let model = self.by_model.onward_mut(1);
                combine_one(taps, &delayed, Output::row(model, frames));
                model[frames..].fill(0.0);
            }
            Divergence::KullbackLeibler => {
                let heard = heard.delays(bin, 1);
                combine_one(taps, &delayed, Output::row(self.by_model.onward_mut(0), frames).dividing(&heard));
            }
        }
    }
}

/// What [`Nmfd`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct Deconvolution {
    speech: Grid,
    filter: Grid,
    costs: Vec<f64>,
}

impl Deconvolution {
    /// The magnitudes without the room.
    pub fn speech(&self) -> &Grid {
        &self.speech
    }

    /// The room filter, `[tap][bin]`.
    pub fn filter(&self) -> &Grid {
        &self.filter
    }

    /// The cost before the first iteration and after each, if [`Nmfd::history`] was set.
    pub fn costs(&self) -> &[f64] {
        &self.costs
    }

    /// The modelled magnitudes.
    pub fn parts(&self) -> Parts {
        Parts::filtered(self.speech.clone(), &self.filter)
    }
}

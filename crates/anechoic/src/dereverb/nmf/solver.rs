//! The multiplicative updates of the filter `H`, the bases `W` and the activations `A` under the KL divergence.
//!
//! Given the activations, bins are independent. So one visit to a band of bins, which then stays in the cache, updates
//! its filters and its bases and leaves behind what the update of the activations needs.

use std::ops::Range;

use rayon::prelude::*;

use super::filter::{self, Gradient};
use super::kernels::{Output, Series, Weights, combine, combine_one, correlate, divergence};
use super::rows::{Rows, add_shortened_sums, scale, sum};
use super::{Free, Shape, updated};

/// Bins that a thread takes at a time.
const BAND: usize = 32;
/// Frames of the activations that a thread takes at a time.
const STRETCH: usize = 256;

/// A factorisation in progress. A "stacked row" is `bin * stack + place`, and models its bin `place` frames ahead.
pub(super) struct Solver {
    pub shape: Shape,
    pub sparsity: f32,
    /// `[bin][frame]`
    pub heard: Rows,
    /// `[bin][tap]`
    pub filter: Rows,
    /// `[stacked row][delay * rank + basis]`
    pub bases: Rows,
    /// `[basis][frame]`
    pub activations: Rows,
    /// The ratio of what was heard to the model, passed backwards through the filter: `[stacked row][frame]`.
    pub pull: Rows,
}

impl Solver {
    /// Updates the filter, the bases and the activations in turn, as far as they are `free`, and normalises them.
    pub fn iterate(&mut self, free: Free) {
        self.update_bands(free);
        if free.activations {
            self.update_activations();
            if free.bases {
                self.normalise_bases();
            } else if free.filter {
                self.normalise_mean_filter();
            }
        }
    }

    pub fn cost(&self) -> f64 {
        let Self { shape, heard, filter, bases, activations, .. } = self;
        let delayed = activations.all_delayed(shape.length);
        let band_cost = |first: usize| {
            let rows = first * shape.stack..heard.count.min(first + BAND) * shape.stack;
            let mut speech = Rows::zeros(rows.len(), heard.length, filter.length);
            let (stride, mut model) = (speech.stride, Rows::zeros(1, heard.length, 0));
            let weights = Weights::new(rows.len(), shape.terms(), |row, term| bases.row(rows.start + row)[term]);
            combine(&weights, &delayed, Output::rows(speech.onward_mut(0), stride, heard.length));
            let row_cost = |(index, row): (usize, usize)| {
                let (bin, place) = (row / shape.stack, row % shape.stack);
                let output = Output::row(model.onward_mut(0), heard.length);
                combine_one(filter.row(bin), &speech.delays(index, filter.length), output);
                divergence(&heard.row(bin)[place.min(heard.length)..], model.row(0))
            };
            rows.enumerate().map(row_cost).sum::<f64>()
        };
        let costs: Vec<_> = (0..heard.count).into_par_iter().step_by(BAND).map(band_cost).collect();
        let activity: f64 = (0..shape.rank).map(|basis| f64::from(sum(activations.row(basis)))).sum();
        costs.iter().sum::<f64>() + f64::from(self.sparsity) * activity
    }

    /// How many frames one activation reaches in the model.
    fn reach(&self) -> usize {
        self.shape.span() + self.filter.length - 1
    }

    fn update_bands(&mut self, free: Free) {
        let (shape, taps, frames) = (self.shape, self.filter.length, self.heard.length);
        let mut activity = Rows::zeros(1, self.reach() * shape.rank, super::kernels::TILE);
        for basis in 0..shape.rank {
            let mut sums = vec![0.0; self.reach()];
            add_shortened_sums(self.activations.row(basis), &mut sums);
            activity.row_mut(0)[basis..].iter_mut().step_by(shape.rank).zip(sums).for_each(|(own, sum)| *own = sum);
        }
        let unfiltered = !free.filter && (0..self.filter.count).all(|bin| self.filter.row(bin) == [1.0]);
        let shared = Shared {
            shape,
            taps,
            heard: &self.heard,
            delayed: self.activations.all_delayed(shape.length),
            activity,
            strides: Strides { filter: self.filter.stride, bases: self.bases.stride, pull: self.pull.stride },
        };
        let (strides, rows) = (shared.strides, BAND * shape.stack);
        let filters = self.filter.onward_mut(0).par_chunks_mut(BAND * strides.filter);
        let bases = self.bases.onward_mut(0).par_chunks_mut(rows * strides.bases);
        let pulls = self.pull.onward_mut(0).par_chunks_mut(rows * strides.pull);
        let scratch = || {
            (!unfiltered)
                .then(|| Scratch { speech: Rows::zeros(rows, frames, taps), ratio: Rows::zeros(1, frames, taps) })
        };
        filters.zip(bases).zip(pulls).enumerate().for_each_init(
            scratch,
            |scratch, (index, ((filter, bases), pull))| {
                let bins = index * BAND..index * BAND + filter.len() / strides.filter;
                Band { shared: &shared, bins, filter, bases, pull }.update(free, scratch.as_mut());
            },
        );
    }

    fn update_activations(&mut self) {
        let (Shape { rank, length, .. }, frames) = (self.shape, self.heard.length);
        let rises = self.activation_rises();
        let (bases, pull) = (&self.bases, &self.pull);
        // The terms run over the delays, and within each over the stacked rows.
        let columns: Vec<_> =
            (0..length).flat_map(|delay| (0..bases.count).map(move |row| &bases.row(row)[delay * rank..])).collect();
        let weights = Weights::new(rank, columns.len(), |basis, term| columns[term][basis]);
        let stretch = |first: usize| {
            let mut falls = Rows::zeros(rank, STRETCH.min(frames - first), 0);
            let leads = (first..first + length).flat_map(|lead| (0..pull.count).map(move |row| (row, lead as isize)));
            let (stride, count) = (falls.stride, falls.length);
            combine(&weights, &pull.shifted(leads), Output::rows(falls.onward_mut(0), stride, count));
            falls
        };
        let stretches: Vec<_> = (0..frames).into_par_iter().step_by(STRETCH).map(stretch).collect();
        let mut rises_by_frame = vec![0.0; frames];
        for basis in 0..rank {
            // Near the end, less and less of what an activation causes is heard.
            rises_by_frame.fill(rises.row(basis)[rises.length - 1]);
            rises_by_frame.iter_mut().rev().zip(rises.row(basis)).for_each(|(own, &rises)| *own = rises);
            let parts = self.activations.row_mut(basis).chunks_mut(STRETCH).zip(rises_by_frame.chunks(STRETCH));
            for ((values, rises), falls) in parts.zip(&stretches) {
                for ((value, &falls), &rises) in values.iter_mut().zip(falls.row(basis)).zip(rises) {
                    *value = updated(*value, falls, rises);
                }
            }
        }
    }

    /// The penalty plus all that a unit activation adds to the model within `d + 1` frames, `[basis][d]`.
    fn activation_rises(&self) -> Rows {
        let (Shape { rank, stack, .. }, taps, bins) = (self.shape, self.filter.length, self.filter.count);
        let weights = Weights::new(taps, bins, |tap, bin| self.filter.row(bin)[tap]);
        let mut rises = Rows::zeros(rank, self.reach(), 0);
        let mut products = Rows::zeros(taps, self.shape.terms(), 0);
        for place in 0..stack {
            let (stride, terms) = (products.stride, products.length);
            let bases = self.bases.shifted((0..bins).map(|bin| (bin * stack + place, 0)));
            combine(&weights, &bases, Output::rows(products.onward_mut(0), stride, terms));
            for tap in 0..taps {
                for (term, product) in products.row(tap).iter().enumerate() {
                    rises.row_mut(term % rank)[place + tap + term / rank] += product;
                }
            }
        }
        for basis in 0..rank {
            rises.row_mut(basis).iter_mut().fold(self.sparsity, |before, own| {
                *own += before;
                *own
            });
        }
        rises
    }

    /// Makes each basis sum to 1, and leaves the model as it is.
    fn normalise_bases(&mut self) {
        let mut totals = vec![0.0; self.shape.rank];
        for frame in (0..self.bases.count).flat_map(|row| self.bases.row(row).chunks_exact(self.shape.rank)) {
            totals.iter_mut().zip(frame).for_each(|(total, value)| *total += value);
        }
        let inverses = totals.iter().map(|total: &f32| total.recip()).collect::<Vec<_>>().repeat(self.shape.length);
        for row in 0..self.bases.count {
            self.bases.row_mut(row).iter_mut().zip(&inverses).for_each(|(value, inverse)| *value *= inverse);
        }
        totals.iter().enumerate().for_each(|(basis, &total)| scale(self.activations.row_mut(basis), total));
    }

    /// Fixed bases cannot take up each filter's sum, so only the mean of those sums is made 1.
    fn normalise_mean_filter(&mut self) {
        let mean = sum(self.filter.onward(0)) / self.filter.count as f32;
        scale(self.filter.onward_mut(0), mean.recip());
        scale(self.activations.onward_mut(0), mean);
    }
}

#[derive(Clone, Copy)]
struct Strides {
    filter: usize,
    bases: usize,
    pull: usize,
}

/// What all bands read.
struct Shared<'a> {
    shape: Shape,
    taps: usize,
    heard: &'a Rows,
    /// The activations, in the order of a row of the bases.
    delayed: Series<'a>,
    /// Each activation summed over all but the last `d` frames, at `d * rank + basis` of the one row.
    activity: Rows,
    strides: Strides,
}

/// A thread's working memory. It needs none if the filter is a unit impulse.
struct Scratch {
    /// The band's stacked rows.
    speech: Rows,
    /// One of them.
    ratio: Rows,
}

/// Some bins' share of the solver's matrices. Rows count from the band's first.
struct Band<'a> {
    shared: &'a Shared<'a>,
    bins: Range<usize>,
    filter: &'a mut [f32],
    bases: &'a mut [f32],
    pull: &'a mut [f32],
}

impl<'a> Band<'a> {
    fn update(&mut self, free: Free, mut scratch: Option<&mut Scratch>) {
        if let Some(scratch) = &mut scratch {
            self.mix(scratch);
            if free.filter {
                self.update_filters(scratch);
            }
        }
        if free.bases {
            self.refresh_pull(scratch.as_deref_mut());
            self.update_bases();
            if free.filter {
                self.normalise_filters();
            }
        }
        if free.activations {
            if let Some(scratch) = scratch.as_mut().filter(|_| free.bases) {
                self.mix(scratch);
            }
            self.refresh_pull(scratch);
        }
    }

    fn rows(&self) -> usize {
        self.bins.len() * self.shared.shape.stack
    }

    fn taps(&self, row: usize) -> &[f32] {
        &self.filter[row / self.shared.shape.stack * self.shared.strides.filter..][..self.shared.taps]
    }

    /// What the stacked `rows` model.
    fn heard(&self, rows: Range<usize>) -> Series<'a> {
        let stack = self.shared.shape.stack;
        self.shared.heard.shifted(rows.map(|row| (self.bins.start + row / stack, (row % stack) as isize)))
    }

    fn weights(&self) -> Weights {
        let stride = self.shared.strides.bases;
        Weights::new(self.rows(), self.shared.shape.terms(), |row, term| self.bases[row * stride + term])
    }

    fn mix(&self, Scratch { speech, .. }: &mut Scratch) {
        let (stride, frames) = (speech.stride, speech.length);
        combine(&self.weights(), &self.shared.delayed, Output::rows(speech.onward_mut(0), stride, frames));
    }

    fn refresh_ratio(&self, row: usize, Scratch { speech, ratio }: &mut Scratch) {
        let heard = self.heard(row..row + 1);
        let output = Output::row(ratio.onward_mut(0), speech.length).dividing(&heard);
        combine_one(self.taps(row), &speech.delays(row, self.shared.taps), output);
    }

    fn refresh_pull(&mut self, scratch: Option<&mut Scratch>) {
        let Shared { taps, strides, ref delayed, heard: &Rows { length: frames, .. }, .. } = *self.shared;
        let Some(scratch) = scratch else {
            let (weights, heard) = (self.weights(), self.heard(0..self.rows()));
            return combine(&weights, delayed, Output::rows(self.pull, strides.pull, frames).dividing(&heard));
        };
        let pull = std::mem::take(&mut self.pull);
        for (row, pull) in pull.chunks_exact_mut(strides.pull).enumerate() {
            self.refresh_ratio(row, scratch);
            combine_one(self.taps(row), &scratch.ratio.advances(0, taps), Output::row(pull, frames));
        }
        self.pull = pull;
    }

    fn update_filters(&mut self, scratch: &mut Scratch) {
        let (stack, taps, frames) = (self.shared.shape.stack, self.shared.taps, self.shared.heard.length);
        for bin in 0..self.bins.len() {
            let mut gradient = Gradient::zeros(taps);
            for (place, row) in (bin * stack..).take(stack).enumerate() {
                self.refresh_ratio(row, scratch);
                correlate(&scratch.ratio.delays(0, 1), &scratch.speech.delays(row, taps), frames, &mut gradient.falls);
                add_shortened_sums(&scratch.speech.row(row)[..frames.saturating_sub(place)], &mut gradient.rises);
            }
            gradient.update(&mut self.filter[bin * self.shared.strides.filter..][..taps]);
        }
    }

    fn update_bases(&mut self) {
        let Shared { shape, taps, strides, heard, ref delayed, ref activity } = *self.shared;
        let (rows, terms) = (self.rows(), shape.terms());
        let mut falls = vec![0.0; rows * terms];
        correlate(&Series::spaced(self.pull, rows, strides.pull), delayed, heard.length, &mut falls);
        // The activations' sums, filtered: as the pull would be correlated if the ratio were 1 wherever it is heard.
        let weights = Weights::new(self.bins.len(), taps, |bin, tap| self.filter[bin * strides.filter + tap]);
        let mut rises = Rows::zeros(self.bins.len(), terms, 0);
        for place in 0..shape.stack {
            let sums = activity.shifted((place..place + taps).map(|lost| (0, (lost * shape.rank) as isize)));
            let stride = rises.stride;
            combine(&weights, &sums, Output::rows(rises.onward_mut(0), stride, terms));
            for (bin, row) in (place..rows).step_by(shape.stack).enumerate() {
                let gradient = falls[row * terms..].iter().zip(rises.row(bin));
                for (value, (&falls, &rises)) in self.bases[row * strides.bases..].iter_mut().zip(gradient) {
                    *value = updated(*value, falls, rises);
                }
            }
        }
    }

    /// Makes each filter sum to 1, and leaves the model as it is.
    fn normalise_filters(&mut self) {
        let Shared { shape, taps, strides, .. } = *self.shared;
        let bases = self.bases.chunks_exact_mut(shape.stack * strides.bases);
        for (filter, bases) in self.filter.chunks_exact_mut(strides.filter).zip(bases) {
            scale(bases, filter::normalise(&mut filter[..taps]));
        }
    }
}

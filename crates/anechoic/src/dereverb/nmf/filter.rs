//! The room filter.

use rayon::prelude::*;

use super::kernels::{Output, combine_one};
use super::rows::{Rows, scale, sum};
use super::{check_count, check_grid, updated};
use crate::Result;
use crate::signal::Grid;

const MOST_TAPS: usize = 4096;

/// The filter that estimation starts from, `[tap][bin]`: it falls in a straight line and sums to 1.
pub fn linear_decay(taps: usize, bins: usize) -> Grid {
    let mut filter = Grid::filled(taps, bins, 0.0);
    for (tap, row) in filter.rows_mut().enumerate() {
        row.fill(2.0 * (taps - tap) as f32 / (taps * (taps + 1)) as f32);
    }
    filter
}

/// The `given` filter or else the linear decay, with a row for each bin.
pub(super) fn starting(given: Option<&Grid>, taps: usize, bins: usize) -> Result<Rows> {
    check_count("number of taps", taps, MOST_TAPS)?;
    given.map(|filter| check_grid("filter", filter, (taps, bins))).transpose()?;
    Ok(Rows::from_grid(given.unwrap_or(&linear_decay(taps, bins)), 1.0, 0))
}

/// The two parts of the gradient by one bin's taps.
pub(super) struct Gradient {
    pub falls: Vec<f32>,
    pub rises: Vec<f32>,
}

impl Gradient {
    pub fn zeros(taps: usize) -> Self {
        Self { falls: vec![0.0; taps], rises: vec![0.0; taps] }
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.falls.iter_mut().zip(&other.falls).for_each(|(own, other)| *own += other);
        self.rises.iter_mut().zip(&other.rises).for_each(|(own, other)| *own += other);
        self
    }

    pub fn update(&self, taps: &mut [f32]) {
        for ((tap, &falls), &rises) in taps.iter_mut().zip(&self.falls).zip(&self.rises) {
            *tap = updated(*tap, falls, rises);
        }
    }
}

/// Makes updated `taps` sum to 1, and returns what they summed to.
pub(super) fn normalise(taps: &mut [f32]) -> f32 {
    let total = sum(taps);
    scale(taps, total.recip());
    total
}

/// Each bin of `speech` under its own `filter`.
pub(super) fn convolve(filter: &Grid, speech: &Grid) -> Grid {
    let taps = filter.frames();
    let (filter, speech) = (Rows::from_grid(filter, 1.0, 0), Rows::from_grid(speech, 1.0, taps));
    let mut heard = Rows::zeros(speech.count, speech.length, 0);
    let stride = heard.stride;
    heard.onward_mut(0).par_chunks_mut(stride).enumerate().with_min_len(16).for_each(|(bin, heard)| {
        combine_one(filter.row(bin), &speech.delays(bin, taps), Output::row(heard, speech.length));
    });
    heard.to_grid(1.0)
}

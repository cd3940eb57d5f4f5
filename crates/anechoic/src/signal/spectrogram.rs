//! Values on a grid of frames and bins.

use std::ops::Range;

use num_complex::Complex32;
use rayon::prelude::*;

use super::simd::{ComplexPack, Pack, Real, Simd};
use crate::{Error, Result};

/// One real number a cell, such as a power or a gain, laid out `[frame][bin]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    bins: usize,
    values: Vec<f32>,
}

impl Grid {
    /// A grid that holds `value` everywhere. It has at least one bin.
    pub fn filled(frames: usize, bins: usize, value: f32) -> Self {
        Self { bins: bins.max(1), values: vec![value; frames * bins.max(1)] }
    }

    /// Takes whole rows of `bins` values.
    pub fn new(bins: usize, values: Vec<f32>) -> Result<Self> {
        if bins == 0 || !values.len().is_multiple_of(bins) {
            return Err(Error::Input(format!("{} values do not make rows of {bins}", values.len())));
        }
        Ok(Self { bins, values })
    }

    /// The number of rows.
    pub fn frames(&self) -> usize {
        self.values.len() / self.bins
    }

    /// The length of a row.
    pub fn bins(&self) -> usize {
        self.bins
    }

    /// All rows, end to end.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// All rows, end to end.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// One frame.
    pub fn row(&self, frame: usize) -> &[f32] {
        &self.values[frame * self.bins..][..self.bins]
    }

    /// Each frame in turn.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.bins)
    }

    /// Each frame in turn.
    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.bins)
    }

    /// One pack a frame, with `bins` in its lanes and zeros in those left over.
    #[inline(always)]
    pub(crate) fn load<S: Simd, T: Real>(&self, simd: S, bins: Range<usize>) -> Vec<Pack<S, T>> {
        let mut packs = vec![Pack::<S, T>::zero(simd); self.frames()];
        for (pack, row) in packs.iter_mut().zip(self.rows()) {
            for (lane, &value) in pack.lanes_mut().iter_mut().zip(&row[bins.clone()]) {
                *lane = T::from_f64(value.into());
            }
        }
        packs
    }
}

/// Complex spectra, laid out `[channel][frame][bin]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectrogram {
    channels: usize,
    frames: usize,
    bins: usize,
    cells: Vec<Complex32>,
}

impl Spectrogram {
    /// Silence, of at least one channel and one bin.
    pub fn zeros(channels: usize, frames: usize, bins: usize) -> Self {
        let (channels, bins) = (channels.max(1), bins.max(1));
        Self { channels, frames, bins, cells: bytemuck::zeroed_vec(channels * frames * bins) }
    }

    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.frames
    }

    /// The number of bins.
    pub fn bins(&self) -> usize {
        self.bins
    }

    /// Every cell.
    pub fn cells(&self) -> &[Complex32] {
        &self.cells
    }

    /// Every cell.
    pub fn cells_mut(&mut self) -> &mut [Complex32] {
        &mut self.cells
    }

    /// The bins of one frame of one channel.
    pub fn row(&self, channel: usize, frame: usize) -> &[Complex32] {
        &self.cells[(channel * self.frames + frame) * self.bins..][..self.bins]
    }

    /// The bins of one frame of one channel.
    pub fn row_mut(&mut self, channel: usize, frame: usize) -> &mut [Complex32] {
        &mut self.cells[(channel * self.frames + frame) * self.bins..][..self.bins]
    }

    /// A copy of one channel.
    pub fn channel(&self, channel: usize) -> Self {
        let size = self.frames * self.bins;
        Self { channels: 1, cells: self.cells[channel * size..][..size].to_vec(), ..*self }
    }

    /// These channels and then those of `more`, which has the same frames and bins.
    pub(crate) fn stacked(mut self, more: &Self) -> Self {
        self.cells.extend_from_slice(&more.cells);
        Self { channels: self.channels + more.channels, ..self }
    }

    /// Drops all but the first `count` channels.
    pub fn keep_channels(&mut self, count: usize) {
        self.channels = count.clamp(1, self.channels);
        self.cells.truncate(self.channels * self.frames * self.bins);
    }

    /// Each cell's squared magnitude, averaged over the channels.
    pub fn power(&self) -> Grid {
        let mut power = Grid::filled(self.frames, self.bins, 0.0);
        let rows = power.values.par_chunks_exact_mut(self.bins).enumerate().with_min_len(64);
        rows.for_each(|(frame, row)| self.frame_power(frame, row));
        power
    }

    /// Sets `power` to the squared magnitudes of the lowest bins of one frame, averaged over the channels.
    pub(crate) fn frame_power(&self, frame: usize, power: &mut [f32]) {
        let share = 1.0 / self.channels as f32;
        power.fill(0.0);
        for channel in 0..self.channels {
            power.iter_mut().zip(self.row(channel, frame)).for_each(|(sum, cell)| *sum += share * cell.norm_sqr());
        }
    }

    /// Multiplies the lowest bins of one frame by the same `gains` in every channel.
    pub(crate) fn apply_to_frame(&mut self, frame: usize, gains: &[f32]) {
        for channel in 0..self.channels {
            self.row_mut(channel, frame).iter_mut().zip(gains).for_each(|(cell, gain)| *cell *= gain);
        }
    }

    /// Multiplies every channel by the same `gains`, which have this spectrogram's frames. Bins that `gains` lacks stay as they are.
    pub fn apply(&mut self, gains: &Grid) {
        let frames = self.frames;
        self.cells.par_chunks_exact_mut(self.bins).enumerate().with_min_len(64).for_each(|(index, row)| {
            row.iter_mut().zip(gains.row(index % frames)).for_each(|(cell, gain)| *cell *= gain);
        });
    }

    /// Refuses a `grid` whose frames and bins are not this spectrogram's.
    pub(crate) fn check_fits(&self, grid: &Grid, name: &str) -> Result<()> {
        let (own, other) = ((self.frames, self.bins), (grid.frames(), grid.bins()));
        if own != other {
            return Err(Error::Input(format!("the {name} has {other:?} frames and bins, but the spectra {own:?}")));
        }
        Ok(())
    }

    /// Cuts the bins into bands of `width`, which threads can change side by side.
    pub(crate) fn bands(&mut self, width: usize) -> Vec<Band<'_>> {
        let Self { channels, frames, bins, .. } = *self;
        let band = |start: usize| Band {
            channels,
            frames,
            bins: start..bins.min(start + width),
            rows: Vec::with_capacity(channels * frames),
        };
        let mut bands: Vec<_> = (0..bins).step_by(width).map(band).collect();
        for row in self.cells.chunks_exact_mut(bins) {
            bands.iter_mut().zip(row.chunks_mut(width)).for_each(|(band, cells)| band.rows.push(cells));
        }
        bands
    }
}

/// A few neighbouring bins of a [`Spectrogram`], in all its channels and frames.
pub(crate) struct Band<'a> {
    pub channels: usize,
    pub frames: usize,
    pub bins: Range<usize>,
    rows: Vec<&'a mut [Complex32]>,
}

impl Band<'_> {
    /// Cuts the band into narrower ones.
    pub fn split(&mut self, width: usize) -> Vec<Band<'_>> {
        let (channels, frames, end) = (self.channels, self.frames, self.bins.end);
        let band = |start: usize| Band { channels, frames, bins: start..end.min(start + width), rows: Vec::new() };
        let mut bands: Vec<_> = self.bins.clone().step_by(width).map(band).collect();
        for row in &mut self.rows {
            bands.iter_mut().zip(row.chunks_mut(width)).for_each(|(band, cells)| band.rows.push(cells));
        }
        bands
    }

    /// One channel as `lead` packs of zeros and then one pack a frame. Lanes past the band's width are zero.
    #[inline(always)]
    pub fn load<S: Simd, T: Real>(&self, simd: S, channel: usize, lead: usize) -> Vec<ComplexPack<S, T>> {
        let mut packs = vec![ComplexPack::zero(simd); lead + self.frames];
        for (pack, row) in packs[lead..].iter_mut().zip(&self.rows[channel * self.frames..]) {
            *pack = ComplexPack::load(simd, row);
        }
        packs
    }

    /// Overwrites one channel with one pack a frame.
    #[inline(always)]
    pub fn store<S: Simd, T: Real>(&mut self, channel: usize, packs: &[ComplexPack<S, T>]) {
        for (row, pack) in self.rows[channel * self.frames..][..self.frames].iter_mut().zip(packs) {
            pack.store(row);
        }
    }
}

//! Matrices laid out for the kernels.

use super::kernels::{Series, TILE};
use crate::signal::Grid;

/// Values in a cache line.
const LINE: usize = 16;

/// Rows of values, usually along time, with zeros between them. Shifting a row is thus only reading it from an offset.
pub(super) struct Rows {
    pub count: usize,
    /// Values in a row. It is followed by zeros up to a whole [`TILE`], which kernels read and write.
    pub length: usize,
    /// From the start of one row to the start of the next.
    pub stride: usize,
    /// Where the first row starts.
    first: usize,
    values: Vec<f32>,
}

impl Rows {
    /// Zeros, in rows that may be read shifted by up to `reach` either way.
    pub fn zeros(count: usize, length: usize, reach: usize) -> Self {
        let margin = reach.next_multiple_of(LINE);
        // An odd number of lines spreads the rows over the cache's sets.
        let stride = (length.next_multiple_of(TILE) + margin) | LINE;
        let values = vec![0f32; LINE + margin + count * stride];
        let first = values.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE) + margin;
        Self { count, length, stride, first, values }
    }

    /// A row for each of the `grid`'s bins, times `scale`.
    pub fn from_grid(grid: &Grid, scale: f32, reach: usize) -> Self {
        let mut rows = Self::zeros(grid.bins(), grid.frames(), reach);
        for (block, frames) in grid.values().chunks(LINE * grid.bins()).enumerate() {
            for bin in 0..grid.bins() {
                let values = rows.row_mut(bin)[block * LINE..].iter_mut();
                values.zip(frames.chunks_exact(grid.bins())).for_each(|(value, frame)| *value = scale * frame[bin]);
            }
        }
        rows
    }

    /// A bin for each row, times `scale`.
    pub fn to_grid(&self, scale: f32) -> Grid {
        let mut grid = Grid::filled(self.length, self.count, 0.0);
        for (block, frames) in grid.values_mut().chunks_mut(LINE * self.count).enumerate() {
            for bin in 0..self.count {
                let values = &self.row(bin)[block * LINE..];
                frames.chunks_exact_mut(self.count).zip(values).for_each(|(frame, value)| frame[bin] = scale * value);
            }
        }
        grid
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.onward(row)[..self.length]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let length = self.length;
        &mut self.onward_mut(row)[..length]
    }

    /// The rows from `row` on, [`stride`](Self::stride) apart.
    pub fn onward(&self, row: usize) -> &[f32] {
        &self.values[self.first..][row * self.stride..self.count * self.stride]
    }

    /// The rows from `row` on, [`stride`](Self::stride) apart.
    pub fn onward_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[self.first..][row * self.stride..self.count * self.stride]
    }

    /// Rows, each given with a lead: its series has at `t` the row's value at `t + lead`.
    pub fn shifted(&self, rows: impl IntoIterator<Item = (usize, isize)>) -> Series<'_> {
        let start = |(row, lead): (usize, isize)| (self.first + row * self.stride).wrapping_add_signed(lead);
        Series { values: &self.values, starts: rows.into_iter().map(start).collect() }
    }

    /// One row, delayed by each of `0..count` frames.
    pub fn delays(&self, row: usize, count: usize) -> Series<'_> {
        self.shifted((0..count as isize).map(|delay| (row, -delay)))
    }

    /// One row, advanced by each of `0..count` frames.
    pub fn advances(&self, row: usize, count: usize) -> Series<'_> {
        self.shifted((0..count as isize).map(|lead| (row, lead)))
    }

    /// All rows, then all rows delayed by a frame, and so on up to a delay of `count - 1`.
    pub fn all_delayed(&self, count: usize) -> Series<'_> {
        self.shifted((0..count as isize).flat_map(|delay| (0..self.count).map(move |row| (row, -delay))))
    }
}

pub(super) fn sum(values: &[f32]) -> f32 {
    let (lines, rest) = values.as_chunks::<LINE>();
    let mut sums = [0.0; LINE];
    for line in lines {
        for lane in 0..LINE {
            sums[lane] += line[lane];
        }
    }
    sums.iter().chain(rest).sum()
}

/// Adds to each of `sums[d]` the sum of all but the last `d` of `values`.
pub(super) fn add_shortened_sums(values: &[f32], sums: &mut [f32]) {
    let count = sums.len().min(values.len());
    let (head, tail) = values.split_at(values.len() - count);
    let mut running = sum(head);
    for (sum, value) in sums[..count].iter_mut().rev().zip(tail) {
        running += value;
        *sum += running;
    }
}

pub(super) fn scale(values: &mut [f32], factor: f32) {
    values.iter_mut().for_each(|value| *value *= factor);
}

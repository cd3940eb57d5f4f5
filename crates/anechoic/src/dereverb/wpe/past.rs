//! The frames that a recursive filter predicts from.

use crate::signal::Complex32;

/// The last few frames, the newest first.
pub(crate) struct Past {
    bins: usize,
    rows: usize,
    cells: Vec<Complex32>,
    newest: usize,
}

impl Past {
    pub fn new(frames: usize, rows: usize, bins: usize) -> Self {
        Self { bins, rows, cells: vec![Complex32::ZERO; frames * rows * bins], newest: 0 }
    }

    pub fn clear(&mut self) {
        self.cells.fill(Complex32::ZERO);
    }

    /// The rows of a new frame, to be filled.
    pub fn turn(&mut self) -> impl Iterator<Item = &mut [Complex32]> {
        let size = self.rows * self.bins;
        self.newest = self.newest.checked_sub(size).unwrap_or(self.cells.len() - size);
        self.cells[self.newest..][..size].chunks_exact_mut(self.bins)
    }

    /// The rows of all but the `delay` newest frames.
    pub fn rows(&self, delay: usize) -> impl Iterator<Item = &[Complex32]> {
        let (older, newer) = self.cells.split_at(self.newest);
        newer.chunks_exact(self.bins).chain(older.chunks_exact(self.bins)).skip(delay * self.rows)
    }
}

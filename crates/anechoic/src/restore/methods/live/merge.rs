//! Several channels as the one that the network hears.

use crate::network::BINS;
use crate::signal::{Complex32, Spectrogram};

/// The weight of the last frame in a channel's level.
const SMOOTHING: f32 = 0.9;
/// Another channel takes the lead once it has this many times the leader's level.
const OVERTAKING: f32 = 2.0;

/// Gives each cell the channels' mean power and the leading channel's phase. Unlike in a sum, nothing cancels.
pub(super) struct Merger {
    levels: Vec<f32>,
    leader: usize,
}

impl Merger {
    /// For the first `channels` channels.
    pub fn new(channels: usize) -> Self {
        Self { levels: vec![0.0; channels], leader: 0 }
    }

    pub fn reset(&mut self) {
        self.levels.fill(0.0);
        self.leader = 0;
    }

    /// Merges one frame of what was `heard`, and the same after the linear stage.
    pub fn merge(&mut self, heard: &Spectrogram, filtered: &Spectrogram) -> [[Complex32; BINS]; 2] {
        let (channels, bins) = (self.levels.len(), filtered.bins());
        for channel in 0..channels {
            let energy = heard.row(channel, 0)[..bins].iter().map(Complex32::norm_sqr).sum::<f32>();
            self.levels[channel] = (SMOOTHING * self.levels[channel] + energy).max(f32::EPSILON.powi(4));
        }
        for channel in 0..channels {
            if self.levels[channel] > OVERTAKING * self.levels[self.leader] {
                self.leader = channel;
            }
        }
        [heard, filtered].map(|spectra| {
            let mut cells = [Complex32::ZERO; BINS];
            cells[..bins].copy_from_slice(&spectra.row(self.leader, 0)[..bins]);
            for (bin, cell) in cells[..bins].iter_mut().enumerate().filter(|_| channels > 1) {
                let power = (0..channels).map(|channel| spectra.row(channel, 0)[bin].norm_sqr()).sum::<f32>();
                *cell = *cell / (cell.norm_sqr() + 1e-30).sqrt() * (power / channels as f32).sqrt();
            }
            cells
        })
    }
}

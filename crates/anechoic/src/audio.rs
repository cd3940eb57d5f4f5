//! Audio held in memory.

use crate::{Error, Result};

/// Equally long channels of samples, with full scale at ±1.
#[derive(Clone, Debug, PartialEq)]
pub struct Audio {
    rate: u32,
    channels: Vec<Vec<f32>>,
}

impl Audio {
    /// Takes one vector a channel.
    ///
    /// # Errors
    /// If there is no channel, or the channels differ in length.
    pub fn new(rate: u32, channels: Vec<Vec<f32>>) -> Result<Self> {
        let first = channels.first().ok_or_else(|| Error::Input("audio needs at least one channel".into()))?;
        match channels.iter().find(|channel| channel.len() != first.len()) {
            Some(odd) => Err(Error::Input(format!("channels differ in length: {} and {}", first.len(), odd.len()))),
            None => Ok(Self { rate, channels }),
        }
    }

    /// One channel.
    pub fn mono(rate: u32, samples: Vec<f32>) -> Self {
        Self { rate, channels: vec![samples] }
    }

    /// Digital silence of at least one channel.
    pub fn silence(rate: u32, channels: usize, frames: usize) -> Self {
        Self { rate, channels: (0..channels.max(1)).map(|_| vec![0.0; frames]).collect() }
    }

    /// Samples a second.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// Samples in each channel.
    pub fn frames(&self) -> usize {
        self.channels[0].len()
    }

    /// The duration.
    pub fn seconds(&self) -> f64 {
        self.frames() as f64 / f64::from(self.rate)
    }

    /// The samples, one vector a channel.
    pub fn channels(&self) -> &[Vec<f32>] {
        &self.channels
    }

    /// The samples, one slice a channel.
    pub fn channels_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.channels.iter_mut().map(Vec::as_mut_slice)
    }

    /// Gives up the samples.
    pub fn into_channels(self) -> Vec<Vec<f32>> {
        self.channels
    }

    /// A copy of the first `count` channels, or of all if there are fewer.
    pub fn first_channels(&self, count: usize) -> Self {
        Self { rate: self.rate, channels: self.channels.iter().take(count.max(1)).cloned().collect() }
    }

    /// Adds `gain` times `other`, over the channels and frames that both have.
    pub fn add_scaled(&mut self, other: &Self, gain: f32) {
        for (own, other) in self.channels.iter_mut().zip(&other.channels) {
            own.iter_mut().zip(other).for_each(|(own, other)| *own += gain * other);
        }
    }

    /// `self - part`, for as many channels as `part` has.
    pub fn minus(&self, part: &Self) -> Self {
        let mut rest = self.first_channels(part.channels.len());
        rest.add_scaled(part, -1.0);
        rest
    }

    pub(crate) fn extend_interleaved(&mut self, samples: &[f64]) {
        let count = self.channels.len();
        for (index, channel) in self.channels.iter_mut().enumerate() {
            channel.extend(samples.chunks_exact(count).map(|frame| frame[index] as f32));
        }
    }
}

//! Where long audio comes from and goes to.
//!
//! Samples cross these traits as interleaved `f64`, so that 32-bit and 64-bit audio passes through exactly.

use std::ops::RangeInclusive;

use crate::{Audio, Error, Result};

/// The shape of a stream of samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Samples a second.
    pub rate: u32,
    /// Samples a frame.
    pub channels: usize,
    /// Set if the container assigns the channels to surround loudspeakers, a centre among them.
    pub surround: Option<Surround>,
}

/// The channels of a surround layout that matter to restoration, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surround {
    /// The dialogue channel.
    pub centre: usize,
    /// The low-frequency effects channel.
    pub effects: Option<usize>,
    /// True for a channel mask stored in the file; false for a layout implied by the number of channels, as in FLAC.
    pub declared: bool,
}

impl Format {
    /// The sample rates that are accepted.
    pub const RATES: RangeInclusive<u32> = 4_000..=384_000;
    /// The most channels that are accepted.
    pub const MAX_CHANNELS: usize = 64;

    /// A format with no loudspeaker layout.
    pub fn new(rate: u32, channels: usize) -> Self {
        Self { rate, channels, surround: None }
    }

    /// Refuses a rate or a number of channels past the limits.
    pub fn check(&self) -> Result<()> {
        if !Self::RATES.contains(&self.rate) {
            let (low, high) = Self::RATES.into_inner();
            return Err(Error::Limit(format!("the rate is {} Hz; the limits are {low} to {high} Hz", self.rate)));
        }
        if !(1..=Self::MAX_CHANNELS).contains(&self.channels) {
            let most = Self::MAX_CHANNELS;
            return Err(Error::Limit(format!("there are {} channels; the limits are 1 to {most}", self.channels)));
        }
        Ok(())
    }

    /// The nearest whole number of frames to `seconds`.
    pub fn frames_in(&self, seconds: f64) -> usize {
        (seconds * f64::from(self.rate)).round() as usize
    }
}

/// Audio that can be read more than once, giving the same samples each time.
pub trait Source: Send {
    /// The stream's shape, which never changes.
    fn format(&self) -> Format;

    /// Appends the next few whole frames to `samples`, and returns how many frames that was: 0 only at the end.
    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize>;

    /// Goes back to the first frame.
    fn rewind(&mut self) -> Result<()>;

    /// Reads all that is left into memory.
    fn read_to_end(&mut self) -> Result<Audio> {
        let format = self.format();
        format.check()?;
        let mut audio = Audio::silence(format.rate, format.channels, 0);
        let mut samples = Vec::new();
        while self.read(&mut samples)? > 0 {
            audio.extend_interleaved(&samples);
            samples.clear();
        }
        Ok(audio)
    }
}

/// A receiver of audio.
pub trait Sink: Send {
    /// Takes the next whole frames.
    fn write(&mut self, samples: &[f64]) -> Result<()>;
}

impl Sink for Audio {
    fn write(&mut self, samples: &[f64]) -> Result<()> {
        self.extend_interleaved(samples);
        Ok(())
    }
}

/// A [`Source`] that reads from memory.
pub struct AudioSource<'a> {
    audio: &'a Audio,
    position: usize,
}

impl<'a> AudioSource<'a> {
    /// Starts at the first frame.
    pub fn new(audio: &'a Audio) -> Self {
        Self { audio, position: 0 }
    }
}

impl Source for AudioSource<'_> {
    fn format(&self) -> Format {
        Format::new(self.audio.rate(), self.audio.channels().len())
    }

    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize> {
        let frames = (self.audio.frames() - self.position).min(4096);
        let (start, count) = (samples.len(), self.audio.channels().len());
        samples.resize(start + frames * count, 0.0);
        for (index, channel) in self.audio.channels().iter().enumerate() {
            for (frame, &sample) in samples[start..].chunks_exact_mut(count).zip(&channel[self.position..]) {
                frame[index] = f64::from(sample);
            }
        }
        self.position += frames;
        Ok(frames)
    }

    fn rewind(&mut self) -> Result<()> {
        self.position = 0;
        Ok(())
    }
}

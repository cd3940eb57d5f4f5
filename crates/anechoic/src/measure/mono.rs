//! The one channel of a recording that is measured.

use std::borrow::Cow;

use crate::restore::{Role, Survey, UNWATCHED};
use crate::signal::resample;
use crate::{Error, Format, Result, Source};

/// Beyond this a sample is damage, not sound.
const LARGEST_SAMPLE: f32 = 1e15;
/// A channel with less than this share of the strongest one's energy (-20 dB) is not the main one.
const FAINT: f64 = 0.01;

/// How several channels become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pick {
    /// The centre of declared surround, or else the first channel that is not much fainter than the others.
    #[default]
    Main,
    /// This channel, counted from 0. A mono recording has every number.
    Channel(usize),
    /// The mean of the channels that are neither dead nor copies.
    Mix,
}

impl Pick {
    /// The channels that are averaged; at least one.
    pub(super) fn among(self, survey: &Survey) -> Vec<usize> {
        let roles = Role::of_channels(survey);
        let mut live = (0..roles.len()).filter(|&channel| roles[channel] == Role::Restored);
        let energy = |channel: usize| survey.channels[channel].energy;
        let picked: Vec<_> = match self {
            Self::Channel(channel) => vec![channel],
            Self::Mix => live.collect(),
            Self::Main => {
                let strongest = live.clone().map(energy).fold(0.0, f64::max);
                let centre =
                    survey.format.surround.filter(|surround| surround.declared).map(|surround| surround.centre);
                let centre = centre.filter(|&centre| roles.get(centre).is_some_and(|&role| role != Role::Dead));
                centre.or_else(|| live.find(|&channel| energy(channel) >= FAINT * strongest)).into_iter().collect()
            }
        };
        if picked.is_empty() { vec![0] } else { picked }
    }
}

/// One channel of finite samples, at a rate within the limits.
#[derive(Clone, Debug)]
pub struct Mono {
    rate: u32,
    samples: Vec<f32>,
    damaged_samples: usize,
    picked: Vec<usize>,
    channels: usize,
}

impl Mono {
    /// Takes `samples`. Those that are NaN, infinite or absurdly large become zero.
    pub fn new(rate: u32, mut samples: Vec<f32>) -> Result<Self> {
        Format::new(rate, 1).check()?;
        let damaged_samples = repair(&mut samples);
        Ok(Self { rate, samples, damaged_samples, picked: vec![0], channels: 1 })
    }

    /// Reads `source` from its start, holding only the one channel in memory.
    pub fn read(source: &mut dyn Source, pick: Pick) -> Result<Self> {
        let (Format { rate, channels, .. }, mut samples) = (source.format(), Vec::new());
        let mut mixer = Mixer::new(source, pick)?;
        while mixer.append_to(&mut samples)? {}
        samples.shrink_to_fit();
        Ok(Self { picked: mixer.picked, channels, ..Self::new(rate, samples)? })
    }

    /// Samples a second.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// The samples.
    pub fn samples(&self) -> &[f32] {
        &self.samples
    }

    /// Gives up the samples.
    pub fn into_samples(self) -> Vec<f32> {
        self.samples
    }

    /// The duration.
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate)
    }

    /// The channels that this is the mean of, counted from 0.
    pub fn picked(&self) -> &[usize] {
        &self.picked
    }

    /// How many channels the recording has.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// What the user should be told about the reading, each a lower-case clause.
    pub fn notes(&self) -> Vec<String> {
        notes(&self.picked, self.channels, self.damaged_samples)
    }

    /// The samples at `rate`.
    pub fn at(&self, rate: u32) -> Result<Cow<'_, [f32]>> {
        at_rate(&self.samples, self.rate, rate)
    }
}

/// Reads the mean of some channels of a source.
pub(super) struct Mixer<'a> {
    source: &'a mut dyn Source,
    picked: Vec<usize>,
    frames: Vec<f64>,
}

impl<'a> Mixer<'a> {
    /// Chooses the channels, for which `source` may be read through and rewound.
    pub fn new(source: &'a mut dyn Source, pick: Pick) -> Result<Self> {
        let channels = source.format().channels;
        source.format().check()?;
        let picked = match pick {
            _ if channels == 1 => vec![0],
            Pick::Channel(channel) if channel < channels => vec![channel],
            Pick::Channel(channel) => {
                return Err(Error::Input(format!("there is no channel {} among {channels}", channel + 1)));
            }
            Pick::Main | Pick::Mix => {
                let survey = Survey::of(source, UNWATCHED)?;
                source.rewind()?;
                pick.among(&survey)
            }
        };
        Ok(Self { source, picked, frames: Vec::new() })
    }

    /// Appends the next few samples, and returns whether there were any.
    pub fn append_to(&mut self, samples: &mut Vec<f32>) -> Result<bool> {
        let Self { source, picked, frames } = self;
        frames.clear();
        let (channels, read, share) = (source.format().channels, source.read(frames)?, 1.0 / picked.len() as f64);
        if channels == 1 {
            samples.extend(frames.iter().map(|&sample| sample as f32));
        } else {
            let mix = |frame: &[f64]| (picked.iter().map(|&channel| frame[channel]).sum::<f64>() * share) as f32;
            samples.extend(frames.chunks_exact(channels).map(mix));
        }
        Ok(read > 0)
    }

    pub fn rewind(&mut self) -> Result<()> {
        self.source.rewind()
    }

    /// As [`Mono::notes`].
    pub fn notes(&self, damaged_samples: usize) -> Vec<String> {
        notes(&self.picked, self.source.format().channels, damaged_samples)
    }
}

fn notes(picked: &[usize], channels: usize, damaged_samples: usize) -> Vec<String> {
    let choice = match picked {
        _ if channels == 1 => None,
        [channel] => Some(format!("channel {} of {channels} was taken", channel + 1)),
        _ => Some(format!("{} channels were mixed to one", picked.len())),
    };
    let damage = format!("{damaged_samples} samples are not usable numbers, and count as zero");
    choice.into_iter().chain((damaged_samples > 0).then_some(damage)).collect()
}

/// Sets the samples that are NaN, infinite or absurdly large to zero, and counts them.
pub(super) fn repair(samples: &mut [f32]) -> usize {
    let mut damaged = 0;
    for sample in samples {
        let usable = sample.abs() <= LARGEST_SAMPLE;
        damaged += usize::from(!usable);
        *sample = if usable { *sample } else { 0.0 };
    }
    damaged
}

/// `samples` at another rate, with no copy if it is the same.
pub(super) fn at_rate(samples: &[f32], from: u32, to: u32) -> Result<Cow<'_, [f32]>> {
    Ok(if from == to { samples.into() } else { resample(samples, from, to)?.into() })
}

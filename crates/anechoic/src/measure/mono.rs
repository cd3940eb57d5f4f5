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
        let mut damaged_samples = 0;
        for sample in &mut samples {
            let usable = sample.abs() <= LARGEST_SAMPLE;
            damaged_samples += usize::from(!usable);
            *sample = if usable { *sample } else { 0.0 };
        }
        Ok(Self { rate, samples, damaged_samples, picked: vec![0], channels: 1 })
    }

    /// Reads `source` from its start, holding only the one channel in memory.
    pub fn read(source: &mut dyn Source, pick: Pick) -> Result<Self> {
        let Format { rate, channels, .. } = source.format();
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
        let (mut frames, mut samples, share) = (Vec::new(), Vec::new(), 1.0 / picked.len() as f64);
        while source.read(&mut frames)? > 0 {
            if channels == 1 {
                samples.extend(frames.iter().map(|&sample| sample as f32));
            } else {
                let mix = |frame: &[f64]| (picked.iter().map(|&channel| frame[channel]).sum::<f64>() * share) as f32;
                samples.extend(frames.chunks_exact(channels).map(mix));
            }
            frames.clear();
        }
        samples.shrink_to_fit();
        Ok(Self { picked, channels, ..Self::new(rate, samples)? })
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
        let choice = match self.picked[..] {
            _ if self.channels == 1 => None,
            [channel] => Some(format!("channel {} of {} was taken", channel + 1, self.channels)),
            _ => Some(format!("{} channels were mixed to one", self.picked.len())),
        };
        let damage = format!("{} samples are not usable numbers, and count as zero", self.damaged_samples);
        choice.into_iter().chain((self.damaged_samples > 0).then_some(damage)).collect()
    }

    /// The samples at `rate`.
    pub fn at(&self, rate: u32) -> Result<Cow<'_, [f32]>> {
        at_rate(&self.samples, self.rate, rate)
    }
}

/// `samples` at another rate, with no copy if it is the same.
pub(super) fn at_rate(samples: &[f32], from: u32, to: u32) -> Result<Cow<'_, [f32]>> {
    Ok(if from == to { samples.into() } else { resample(samples, from, to)?.into() })
}

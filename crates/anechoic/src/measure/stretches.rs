//! One channel of any length, measured block by block in bounded memory.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::mono::{Mixer, repair};
use super::{Mono, Pick, dot, gain_for_energy, unit_gain};
use crate::{Error, Result, Source};

/// A channel of more samples than this (17 minutes at 16 kHz) is read again instead of being held.
const MOST_HELD: usize = 1 << 24;

/// A block, and the samples around it.
pub(super) struct Stretch<'a> {
    /// The block's place in the channel.
    pub block: Range<usize>,
    /// The samples from `start` on.
    pub samples: &'a [f32],
    pub start: usize,
}

/// A channel of finite samples.
pub(super) struct Stretches<'a> {
    pub rate: u32,
    pub frames: usize,
    /// Its [`unit_gain`].
    pub gain: f32,
    /// All the samples, unless there is a `mixer` to read them from.
    held: Cow<'a, [f32]>,
    mixer: Option<Mixer<'a>>,
}

impl<'a> Stretches<'a> {
    pub fn of(mono: &'a Mono) -> Self {
        Self::holding(mono.rate(), mono.samples().into())
    }

    fn holding(rate: u32, held: Cow<'a, [f32]>) -> Self {
        Self { rate, frames: held.len(), gain: unit_gain(&held), held, mixer: None }
    }

    /// Reads `source` through from its start. Also returns the notes that a [`Mono`] would have.
    pub fn read(source: &'a mut dyn Source, pick: Pick) -> Result<(Self, Vec<String>)> {
        let (rate, mut mixer) = (source.format().rate, Mixer::new(source, pick)?);
        let (mut held, mut frames, mut energy, mut damaged) = (Vec::new(), 0, 0.0, 0);
        loop {
            let known = held.len();
            if !mixer.append_to(&mut held)? {
                break;
            }
            let new = &mut held[known..];
            damaged += repair(new);
            (frames, energy) = (frames + new.len(), energy + dot(new, new));
            if frames > MOST_HELD {
                held.clear();
            }
        }
        let notes = mixer.notes(damaged);
        if frames <= MOST_HELD {
            return Ok((Self::holding(rate, held.into()), notes));
        }
        Ok((Self { rate, frames, gain: gain_for_energy(energy, frames), held: held.into(), mixer: Some(mixer) }, notes))
    }

    pub fn seconds(&self) -> f64 {
        self.frames as f64 / f64::from(self.rate)
    }

    /// Does `work` on each block of `length` samples, side by side. It sees at least `reach` samples further each way.
    pub fn map<T: Send>(self, length: usize, reach: usize, work: impl Fn(Stretch) -> T + Sync) -> Result<Vec<T>> {
        let Self { frames, mut held, mut mixer, .. } = self;
        let wave = if let Some(mixer) = &mut mixer {
            mixer.rewind()?;
            length * (MOST_HELD / length).max(rayon::current_num_threads())
        } else {
            frames.max(1)
        };
        let (mut results, mut start) = (Vec::new(), 0);
        for first in (0..frames).step_by(wave) {
            let end = frames.min(first + wave);
            if let Some(mixer) = &mut mixer {
                let held = held.to_mut();
                held.drain(..first.saturating_sub(reach) - start);
                start = first.saturating_sub(reach);
                let known = held.len();
                while start + held.len() < frames.min(end + reach) {
                    if !mixer.append_to(held)? {
                        return Err(Error::Input("the audio became shorter while it was being measured".into()));
                    }
                }
                repair(&mut held[known..]);
            }
            let stretch = |first: usize| Stretch { block: first..frames.min(first + length), samples: &held, start };
            results.par_extend((first..end).into_par_iter().step_by(length).map(|first| work(stretch(first))));
        }
        Ok(results)
    }
}

impl Stretch<'_> {
    /// The samples at this place in the channel.
    pub fn at(&self, place: &Range<usize>) -> &[f32] {
        &self.samples[place.start - self.start..place.end - self.start]
    }
}

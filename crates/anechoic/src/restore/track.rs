//! One block of one group of channels, from raw samples to the change that restoring makes to them.

use std::ops::Range;

use super::limiter::{self, Limiter};
use super::method::{Block, Channels, Estimate, Kept, Processor, Setup};
use super::survey::SHORTEST_SILENCE;
use super::{Layout, Method, Options, Role, Survey};
use crate::signal::{Stft, Window};
use crate::{Audio, Format, Result};

/// The RMS at which methods see a track.
const WORKING_LEVEL: f64 = 0.05;

/// Channels that are restored together.
pub(super) struct Track {
    pub channels: Vec<usize>,
    /// How many of them, from the first, are restored. The rest only help.
    pub outputs: usize,
    format: Format,
    /// From the recording's level to the working level.
    scale: f64,
    /// At the working level.
    ceiling: f32,
    /// The mix that a one-channel method hears of linked channels.
    downmix: Option<Vec<f32>>,
    kept: Kept,
}

/// What restoring adds to each output channel of a block, at the recording's level.
pub(super) struct Change {
    pub channels: Vec<Vec<f32>>,
    pub note: Option<&'static str>,
}

impl Track {
    pub fn new(channels: &[usize], layout: &Layout, survey: &Survey, method: &Method, options: &Options) -> Self {
        let one = method.channels == Channels::One;
        let channels = if one && layout.merged { &channels[..1] } else { channels };
        let levels = || channels.iter().map(|&channel| &survey.channels[channel]);
        let scale = WORKING_LEVEL / levels().map(|channel| channel.rms()).fold(f64::MIN_POSITIVE, f64::max);
        let peak = levels().map(|channel| channel.peak).fold(0.0, f64::max);
        let loudest_copy = layout.roles.iter().fold(1f64, |loudest, role| match role {
            Role::Copy { of, gain } if channels.contains(of) && !layout.merged => loudest.max(gain.abs()),
            _ => loudest,
        });
        let sign = |&channel: &usize| survey.product(channels[0], channel).signum() as f32 / channels.len() as f32;
        Self {
            channels: channels.to_vec(),
            outputs: if layout.merged { 1 } else { channels.len() },
            format: survey.format,
            scale,
            ceiling: (limiter::ceiling(peak, loudest_copy) * scale) as f32,
            downmix: (one && channels.len() > 1).then(|| channels.iter().map(sign).collect()),
            kept: Kept::new(method, options),
        }
    }

    /// Whether the caps let the method remove anything.
    pub fn changes(&self) -> bool {
        self.kept.lets_remove()
    }

    pub fn processor(&self, method: &Method, options: &Options) -> Result<Box<dyn Processor>> {
        let (inputs, outputs) = if self.downmix.is_some() { (1, 1) } else { (self.channels.len(), self.outputs) };
        (method.build)(&Setup { options, rate: self.format.rate, inputs, outputs, kept: self.kept })
    }

    /// Restores the interleaved `samples` of a block, of which the frames `core` are not context.
    pub fn restore(&self, processor: &mut dyn Processor, samples: &[f64], core: Range<usize>) -> Result<Change> {
        let frames = samples.len() / self.format.channels;
        let mut change = Change { channels: vec![vec![0.0; frames]; self.outputs], note: None };
        let (block, runs) = self.sounding_part(samples, core);
        if block.core.is_empty() {
            return Ok(change);
        }
        let (restored, note) = match &self.downmix {
            None => self.capped(processor.process(&block)?),
            Some(weights) => {
                let mixed = Block { audio: mix_down(&block.audio, weights), core: block.core.clone(), ..block };
                let (restored, note) = self.capped(processor.process(&mixed)?);
                (share_gains(&block.audio, &mixed.audio, &restored), note)
            }
        };
        change.note = note;
        let mut limiter = Limiter::new(restored.frames(), self.format.rate, limiter::RELEASE);
        let mut restored = restored.into_channels();
        limiter.limit(&mut restored, block.audio.channels(), self.ceiling);
        let unscale = self.scale.recip() as f32;
        for ((change, restored), heard) in change.channels.iter_mut().zip(&restored).zip(block.audio.channels()) {
            let mut done = 0;
            for run in &runs {
                for ((change, restored), heard) in
                    change[run.clone()].iter_mut().zip(&restored[done..]).zip(&heard[done..])
                {
                    let difference = (restored - heard) * unscale;
                    *change = if difference.is_finite() { difference } else { 0.0 };
                }
                done += run.len();
            }
        }
        Ok(change)
    }

    /// Whether anyone speaks in the interleaved `samples`.
    pub fn finds_speech(&self, processor: &dyn Processor, samples: &[f64]) -> Result<bool> {
        let (block, _) = self.sounding_part(samples, 0..samples.len() / self.format.channels);
        Ok(!block.core.is_empty() && processor.finds_speech(&block)?)
    }

    /// The block as a method sees it, and the runs of frames that it was joined from.
    fn sounding_part(&self, samples: &[f64], core: Range<usize>) -> (Block, Vec<Range<usize>>) {
        let frames = samples.chunks_exact(self.format.channels);
        let scaled = |&channel: &usize| frames.clone().map(|frame| (frame[channel] * self.scale) as f32).collect();
        let mut channels: Vec<Vec<f32>> = self.channels.iter().map(scaled).collect();
        let runs = sounding_runs(&channels, self.format.frames_in(SHORTEST_SILENCE));
        let before = |frame: usize| runs.iter().map(|run| run.end.min(frame).saturating_sub(run.start)).sum::<usize>();
        if before(frames.len()) < frames.len() {
            for channel in &mut channels {
                *channel = runs.iter().flat_map(|run| &channel[run.clone()]).copied().collect();
            }
        }
        let audio = Audio::new(self.format.rate, channels).expect("a track has channels, all cut alike");
        (Block { audio, core: before(core.start)..before(core.end), is_whole: core.len() == frames.len() }, runs)
    }

    /// Mixes back as much of each removed part as the caps ask for.
    fn capped(&self, estimate: Estimate) -> (Audio, Option<&'static str>) {
        let Estimate { mut speech, reverb, noise, note } = estimate;
        if speech.channels().len() > self.outputs {
            speech = speech.first_channels(self.outputs);
        }
        for (part, kept) in [(reverb, self.kept.reverb), (noise, self.kept.noise)] {
            if let Some(part) = part {
                speech.add_scaled(&part, kept);
            }
        }
        (speech, note)
    }
}

/// What is left when every run of at least `shortest` frames that are zero in all channels is taken out.
fn sounding_runs(channels: &[Vec<f32>], shortest: usize) -> Vec<Range<usize>> {
    let frames = channels[0].len();
    let sounds = |frame: &usize| channels.iter().any(|channel| channel[*frame] != 0.0);
    let (mut runs, mut start, mut probe) = (Vec::new(), 0, 0);
    // Any long enough silence holds a probe, so only those frames need a look.
    while probe < frames {
        if !sounds(&probe) {
            let first = (start..probe).rfind(sounds).map_or(start, |frame| frame + 1);
            probe = (probe..frames).find(sounds).unwrap_or(frames);
            if probe - first >= shortest {
                runs.push(start..first);
                start = probe;
            }
        }
        probe += shortest;
    }
    runs.push(start..frames);
    runs
}

fn mix_down(audio: &Audio, weights: &[f32]) -> Audio {
    let mut mix = vec![0.0; audio.frames()];
    for (channel, weight) in audio.channels().iter().zip(weights) {
        mix.iter_mut().zip(channel).for_each(|(sum, sample)| *sum += weight * sample);
    }
    Audio::mono(audio.rate(), mix)
}

/// Applies to every channel of `heard` the gain, cell by cell, that took `mixed` to `restored`.
fn share_gains(heard: &Audio, mixed: &Audio, restored: &Audio) -> Audio {
    /// Where the channels cancel in the mix, the ratio says little about any one of them.
    const LARGEST_GAIN: f32 = 2.0;
    let stft = Stft::for_rate(heard.rate(), 32.0, 2, Window::SqrtHann);
    let mut gains = stft.analyse(restored).power();
    for (gain, &before) in gains.values_mut().iter_mut().zip(stft.analyse(mixed).power().values()) {
        *gain = if before > 0.0 { (*gain / before).sqrt().min(LARGEST_GAIN) } else { 1.0 };
    }
    let mut spectra = stft.analyse(heard);
    spectra.apply(&gains);
    stft.synthesise_like(&spectra, heard)
}

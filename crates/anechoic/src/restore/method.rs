//! What a method must provide.

use std::ops::Range;

use super::options::{NOISE, REVERB};
use super::{METHODS, Options, Parameter};
use crate::signal::{Spectrogram, Stft, amplitude};
use crate::{Audio, Result};

/// A row of the method table.
pub struct Method {
    /// The value of the `method` option.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// Its own options.
    pub parameters: &'static [Parameter],
    /// The default cap on reverberation removed, in dB; `None` if it removes none.
    pub reverb: Option<f64>,
    /// The default cap on noise removed, in dB; `None` if it removes none.
    pub noise: Option<f64>,
    pub(crate) channels: Channels,
    /// Refuses, before any audio is read, options that cannot work together and damaged models.
    pub(crate) check: fn(&Options) -> Result<()>,
    pub(crate) build: fn(&Setup) -> Result<Box<dyn Processor>>,
    pub(crate) stream: Option<BuildStream>,
}

type BuildStream = fn(&Setup) -> Result<Box<dyn FrameProcessor>>;

impl Method {
    /// The row called `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        METHODS.iter().find(|method| method.name == name)
    }

    /// Whether a [`Stream`](super::Stream) can run it.
    pub fn streams(&self) -> bool {
        self.stream.is_some()
    }
}

/// What a method makes of several channels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channels {
    /// It is given one channel. Linked channels are mixed down for it, and its gains applied to each.
    One,
    /// It is given all the channels of a track.
    Several,
    /// As `Several`, but it is of little use on one channel, so channels are linked unless the user says otherwise.
    Spatial,
}

/// The shares of the amplitude that the user's caps keep, each above 0 and at most 1.
#[derive(Clone, Copy)]
pub(crate) struct Kept {
    pub reverb: f32,
    pub noise: f32,
}

impl Kept {
    pub fn new(method: &Method, options: &Options) -> Self {
        Self {
            reverb: Self::share(method.reverb, options.optional_number(&REVERB)),
            noise: Self::share(method.noise, options.optional_number(&NOISE)),
        }
    }

    /// From a cap in dB. A method with no `default` for it removes nothing of that kind.
    pub fn share(default: Option<f64>, given: Option<f64>) -> f32 {
        default.map_or(1.0, |default| amplitude(-given.unwrap_or(default)) as f32)
    }

    pub fn lets_remove(self) -> bool {
        self.reverb < 1.0 || self.noise < 1.0
    }
}

/// What a [`Processor`] or a [`FrameProcessor`] is built for.
pub(crate) struct Setup<'a> {
    pub options: &'a Options,
    pub rate: u32,
    /// Channels in each block or frame. Except in a stream, none is dead or a copy of another.
    pub inputs: usize,
    /// Channels wanted back: `inputs`, or 1 for the first channel alone when merging an array.
    pub outputs: usize,
    pub kept: Kept,
}

/// How a method wants a recording cut up. Lengths are in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Blocking {
    /// The longest block, without its context. A recording is cut into equal blocks, shorter if memory demands.
    pub length: f64,
    /// Context on each side. Results for the context are used only in a short cross-fade.
    pub before: f64,
    pub after: f64,
    /// Whether one processor must see all blocks in order. Otherwise several take blocks side by side.
    pub carries_state: bool,
}

/// A piece of one track: finite, with digital silence cut out, and scaled so that the whole track's RMS is near 0.05.
pub(crate) struct Block {
    /// At least one frame, and perhaps no more.
    pub audio: Audio,
    /// The frames that are not context.
    pub core: Range<usize>,
    /// Whether this is all of the track.
    pub is_whole: bool,
}

/// The note for a recording that a method leaves alone, since nobody speaks in it.
pub(crate) const NO_SPEECH: &str = "no speech was found, so the audio is unchanged";

/// A block taken apart. The user's caps decide how much of each removed part is mixed back.
///
/// A method whose published form has a gain floor takes it from [`Setup`], and gives no such part.
pub(crate) struct Estimate {
    /// As long as the block, with at least [`Setup::outputs`] channels; more are ignored.
    pub speech: Audio,
    pub reverb: Option<Audio>,
    pub noise: Option<Audio>,
    /// Something the user should be told, as a lower-case clause.
    pub note: Option<&'static str>,
}

impl Estimate {
    /// `speech` is the finished result.
    pub fn finished(speech: Audio) -> Self {
        Self { speech, reverb: None, noise: None, note: None }
    }

    /// All that `heard` has beyond `speech` is reverberation.
    pub fn dereverberated(heard: &Audio, speech: Audio) -> Self {
        Self { reverb: Some(heard.minus(&speech)), ..Self::finished(speech) }
    }

    /// All that `heard` has beyond `speech` is noise.
    pub fn denoised(heard: &Audio, speech: Audio) -> Self {
        Self { noise: Some(heard.minus(&speech)), ..Self::finished(speech) }
    }
}

/// A method at work on one track.
pub(crate) trait Processor: Send + Sync {
    fn blocking(&self) -> Blocking;

    /// Whether a track without speech must come back unchanged. If it takes several blocks, it is first searched with
    /// [`finds_speech`](Self::finds_speech); if only one, `process` sees to it.
    fn needs_speech(&self) -> bool {
        false
    }

    fn finds_speech(&self, _block: &Block) -> Result<bool> {
        Ok(true)
    }

    fn process(&mut self, block: &Block) -> Result<Estimate>;
}

/// A method at work on a stream. After construction it allocates nothing and uses no other thread.
pub(crate) trait FrameProcessor: Send + Sync {
    /// The transform of its frames, whose length is the latency.
    fn stft(&self) -> &Stft;

    /// Restores the first [`Setup::outputs`] channels of one `frame` in place, leaving in what is `kept`. The frame is
    /// finite and not silent, but may have any level. If the result is not finite, the processor is reset.
    fn process(&mut self, frame: &mut Spectrogram, kept: Kept);

    /// Forgets all that it has heard. It is also called before the first frame.
    fn reset(&mut self);
}

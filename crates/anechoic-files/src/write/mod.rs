//! Writing a recording, in the format that its name asks for.

mod ffmpeg;
mod flac;
mod opus;
mod resample;
mod video;
mod wav;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anechoic::{Audio, AudioSource, Error, Format, Result, Sink, Source};
pub(crate) use wav::without_audio as wav_without_audio;

use crate::container::{Container, FLAC, OPUS, WAV};
use crate::error::{Blame, bad, guarded};
use crate::excerpt::Span;
use crate::metadata::Metadata;
use crate::place::{self, Place};
use crate::read::Input;
use crate::sample::Encoding;

/// Encodes one kind of file.
trait Encoder: Send {
    /// As [`Sink::write`].
    fn write(&mut self, samples: &[f64]) -> Result<()>;

    /// Completes the file, and returns how many samples were clipped.
    fn finish(self: Box<Self>) -> Result<u64>;
}

/// An encoder with the name of what it writes, such as "16-bit FLAC".
type Started = (Box<dyn Encoder>, String);

/// What an encoder needs to know.
struct Recipe<'a> {
    container: &'static Container,
    format: Format,
    frames: u64,
    like: Option<&'a Input>,
    /// The depth that was asked for, or else the input's.
    encoding: Option<Encoding>,
    /// The input, if its other tracks are to be copied.
    video: Option<&'a Input>,
    excerpt: Option<Span>,
    metadata: Metadata,
}

impl Recipe<'_> {
    /// How the input stored its samples.
    fn source(&self) -> Encoding {
        self.encoding.unwrap_or(Encoding::Float(32))
    }

    /// The input, if the output has the same channels.
    fn same_channels(&self) -> Option<&Input> {
        self.like.filter(|input| input.info.format.channels == self.format.channels)
    }

    /// The loudspeakers that the input assigned, as a WAV channel mask.
    fn mask(&self) -> Option<u32> {
        self.same_channels()?.info.mask
    }

    /// The depth for a codec of integers that takes at `most` so many bits.
    fn bits(&self, most: u32, notes: &mut Vec<String>) -> u32 {
        match self.source() {
            Encoding::Integer(..=8) | Encoding::Companded => 16,
            Encoding::Integer(bits) if bits <= most => bits,
            source => {
                if self.encoding.is_some() && source != Encoding::Lossy {
                    notes.push(format!("{source} samples were reduced to 24 bits for {}", self.container.name));
                }
                24
            }
        }
    }
}

/// An output that is known to be possible, before its shape is.
pub(crate) struct Claim {
    path: PathBuf,
    container: &'static Container,
    place: Place,
    depth: Option<Encoding>,
}

impl Claim {
    pub fn new(path: &Path, force: bool) -> crate::Result<Self> {
        let container = Self::container(path).blame(path)?;
        if ![WAV, FLAC, OPUS].contains(&container) {
            crate::ffmpeg::require(&format!("writing {}", container.name)).blame(path)?;
        }
        Ok(Self { path: path.into(), container, place: Place::claim(path, force).blame(path)?, depth: None })
    }

    fn container(path: &Path) -> Result<&'static Container> {
        if place::is_standard_output(path) && io::stdout().is_terminal() {
            return Err(Error::Usage("standard output is a terminal; redirect it, or name an output file".into()));
        }
        match Container::of(path) {
            Ok(other) if other != WAV && place::is_stream(path) => Err(Error::Usage("a pipe can take only WAV".into())),
            Err(_) if place::is_stream(path) => Ok(WAV),
            container => container,
        }
    }

    /// Starts the file, with the metadata of `like` and, if `with_video`, its other tracks.
    pub fn start(
        self,
        format: Format,
        frames: u64,
        like: Option<&Input>,
        excerpt: Option<Span>,
        with_video: bool,
    ) -> crate::Result<Output> {
        let Self { path, container, place, depth } = self;
        format.check().blame(&path)?;
        let merged = like.is_some_and(|input| input.info.format.channels != format.channels);
        let mut metadata = like.map(|input| Metadata::of(input, excerpt, merged)).unwrap_or_default();
        let mut notes = std::mem::take(&mut metadata.notes);
        let video = like.filter(|input| with_video && container.holds_video && input.has_video());
        let encoding = depth.or(like.map(Input::encoding));
        let recipe = Recipe { container, format, frames, like, encoding, video, excerpt, metadata };
        let started = guarded(|| match &place {
            Place::File(staged) if container == FLAC => flac::start(staged, &recipe, &mut notes),
            Place::File(staged) if container == OPUS && format.channels <= 2 => opus::start(staged, &recipe),
            Place::File(staged) if container != WAV => ffmpeg::start(staged, &recipe, &mut notes),
            _ => wav::start(place.writer()?, &recipe),
        });
        let (encoder, description) = started.blame(&path)?;
        let written = Written { description, notes };
        Ok(Output { path, encoder, place, channels: format.channels as u64, frames, samples: 0, written })
    }
}

/// A recording that is being written. Unless [`finish`](Self::finish) succeeds, it leaves nothing behind.
pub struct Output {
    path: PathBuf,
    encoder: Box<dyn Encoder>,
    place: Place,
    channels: u64,
    frames: u64,
    samples: u64,
    written: Written,
}

/// What became of an [`Output`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The format, such as "16-bit FLAC".
    pub description: String,
    /// Things that the user should be told, each a lower-case clause.
    pub notes: Vec<String>,
}

/// A complete file that has yet to appear.
pub(crate) struct Complete {
    path: PathBuf,
    place: Place,
    written: Written,
}

impl Complete {
    pub fn commit(self) -> crate::Result<Written> {
        self.place.commit().blame(&self.path).map(|()| self.written)
    }
}

impl Output {
    /// Completes the file and makes it appear.
    pub fn finish(self) -> crate::Result<Written> {
        self.complete()?.commit()
    }

    pub(crate) fn complete(self) -> crate::Result<Complete> {
        let Self { path, encoder, place, channels, frames, samples, mut written } = self;
        if Some(samples) != frames.checked_mul(channels) {
            return Err(bad(format!("{frames} frames were announced, but {} came", samples / channels))).blame(&path);
        }
        let clipped = guarded(|| encoder.finish()).blame(&path)?;
        if clipped > 0 {
            written.notes.push(format!("{clipped} samples were beyond full scale, which only float WAV can hold"));
        }
        Ok(Complete { path, place, written })
    }
}

impl Sink for Output {
    fn write(&mut self, samples: &[f64]) -> Result<()> {
        self.samples += samples.len() as u64;
        Ok(guarded(|| self.encoder.write(samples)).blame(&self.path)?)
    }
}

/// Starts a recording of exactly `frames` frames, in the format that the extension of `path` names; `-` is WAV on
/// standard output.
///
/// It takes the depth, tags and any video of `like`. Without that, WAV is 32-bit float and other lossless formats are
/// 24-bit. An existing file is replaced only with `force`.
pub fn create(path: &Path, format: Format, frames: u64, like: Option<&Input>, force: bool) -> crate::Result<Output> {
    Claim::new(path, force)?.start(format, frames, like, None, true)
}

/// As [`create`], with no input to be like, and with integers of 16, 24 or 32 `bits` if the format is lossless.
pub fn create_with_depth(path: &Path, format: Format, frames: u64, bits: u32, force: bool) -> crate::Result<Output> {
    if ![16, 24, 32].contains(&bits) {
        return Err(crate::Error::usage(format!("the depth is {bits} bits; it must be 16, 24 or 32")));
    }
    Claim { depth: Some(Encoding::Integer(bits)), ..Claim::new(path, force)? }.start(format, frames, None, None, true)
}

/// Writes audio held in memory, as [`create`] does.
pub fn save(path: &Path, audio: &Audio, force: bool) -> crate::Result<()> {
    let mut source = AudioSource::new(audio);
    let mut output = create(path, source.format(), audio.frames() as u64, None, force)?;
    let mut samples = Vec::new();
    while source.read(&mut samples).blame(path)? > 0 {
        output.write(&samples).blame(path)?;
        samples.clear();
    }
    output.finish().map(drop)
}

//! Opening a recording, whatever its format. The content decides, never the name.

mod ffmpeg;
mod flac;
mod opus;
mod packets;
mod wav;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anechoic::{Audio, Error, Format, Result, Source, Surround};

use crate::error::{Blame, bad, guarded};
use crate::ffmpeg::Probe;
use crate::place::is_dash;
use crate::sample::{Encoding, Pcm};
use crate::unfinished::Temporary;

const TRUNCATED: &str = "the input is truncated, and was read as far as it goes";

/// What a file's header says.
pub(crate) struct Info {
    pub format: Format,
    pub codec: String,
    pub encoding: Encoding,
    pub frames: Option<u64>,
    /// The usual extension of the container, if it is one that lossless audio should stay in.
    pub extension: Option<&'static str>,
    /// The loudspeakers that the file assigns, as a WAV channel mask.
    pub mask: Option<u32>,
    /// The header of a WAV file.
    pub riff: Option<waveadapter::WavParams>,
    /// How an uncompressed WAV file lays out its samples.
    pub pcm: Option<Pcm>,
    /// Set if ffmpeg decodes the file.
    pub probe: Option<Probe>,
}

impl Info {
    fn new(format: Format, codec: &str, encoding: Encoding) -> Self {
        let codec = codec.into();
        Self { format, codec, encoding, frames: None, extension: None, mask: None, riff: None, pcm: None, probe: None }
    }

    /// Takes the loudspeakers from a WAV channel mask, which the file either `declared` or implied.
    fn set_speakers(&mut self, mask: u32, declared: bool) {
        let channels = self.format.channels;
        let position = |bit: u32| Some((mask & (bit - 1)).count_ones() as usize).filter(|_| mask & bit != 0);
        let [centre, effects] = [4, 8].map(|bit| position(bit).filter(|&index| index < channels));
        self.format.surround = centre.filter(|_| channels > 2).map(|centre| Surround { centre, effects, declared });
        self.mask = declared.then_some(mask);
    }

    pub fn has_video(&self) -> bool {
        self.probe.iter().flat_map(|probe| &probe.streams).any(|stream| stream.is_video())
    }
}

/// Decodes one kind of file.
trait Decoder: Send {
    /// As [`Source::read`].
    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize>;

    /// Moves to `frame`, or as near before it as is quick, and returns where that is.
    fn seek(&mut self, frame: u64) -> Result<u64>;

    /// What has been found wrong with the file so far.
    fn damage(&self) -> Option<String>;
}

type Opened = (Info, Box<dyn Decoder>);

/// An open recording.
pub struct Input {
    name: PathBuf,
    /// The absolute path of the file, or of the copy of a pipe.
    pub(crate) location: PathBuf,
    pub(crate) info: Info,
    decoder: Box<dyn Decoder>,
    /// Frames to discard, between where the decoder stands and where it was asked to go.
    early: u64,
    damage: Option<String>,
    _spool: Option<Temporary>,
}

/// Opens a recording. `-` is standard input; it and other pipes are first copied to a temporary file.
pub fn open(path: &Path) -> crate::Result<Input> {
    let name = if is_dash(path) { Path::new("standard input") } else { path };
    let (location, spool) = locate(path).blame(name)?;
    let (info, decoder) = guarded(|| identify(&location)).blame(name)?;
    info.format.check().blame(name)?;
    Ok(Input { name: name.into(), location, info, damage: decoder.damage(), decoder, early: 0, _spool: spool })
}

/// Reads a whole recording into memory.
pub fn load(path: &Path) -> crate::Result<Audio> {
    open(path)?.read_to_end().blame(path)
}

fn locate(path: &Path) -> Result<(PathBuf, Option<Temporary>)> {
    let mut pipe: Box<dyn Read> = if is_dash(path) {
        if io::stdin().is_terminal() {
            return Err(Error::Usage("it is a terminal; pipe a recording in, or name a file".into()));
        }
        Box::new(io::stdin())
    } else {
        let kind = path.metadata()?.file_type();
        if kind.is_dir() {
            return Err(bad("this is a folder, not a recording"));
        }
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_char_device(&kind) {
            return Err(bad("this is a device, not a recording"));
        }
        if let Some(file) = path.canonicalize().ok().filter(|file| file.is_file()) {
            return Ok((file, None));
        }
        Box::new(File::open(path)?)
    };
    let (spool, mut file) = Temporary::scratch()?;
    io::copy(&mut pipe, &mut file)?;
    Ok((spool.path().into(), Some(spool)))
}

/// Picks a native decoder by the first bytes, and otherwise ffmpeg.
fn identify(path: &Path) -> Result<Opened> {
    let mut head = Vec::with_capacity(512);
    File::open(path)?.take(512).read_to_end(&mut head)?;
    let has = |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    let native = match head[..] {
        [] => return Err(bad("the file is empty")),
        _ if has(8, b"WAVE") && (has(0, b"RIFF") || has(0, b"RF64") || has(0, b"BW64")) => match wav::open(path)? {
            wav::Found::Plain(opened) => return Ok(opened),
            wav::Found::Compressed(riff) => {
                let (info, decoder) = native_or_ffmpeg(path, &head, guarded(|| packets::open(path)))?;
                return Ok((Info { riff: Some(riff), ..info }, decoder));
            }
        },
        _ if has(0, b"fLaC") => flac::open(path),
        _ if has(0, b"OggS") && has(28, b"OpusHead") => opus::open(path),
        _ if has(0, b"OggS") && (has(28, b"\x01vorbis") || has(28, b"\x7fFLAC")) => guarded(|| packets::open(path)),
        _ if has(0, b"ID3") || has(0, b"FORM") || has(0, b"caff") || has(4, b"ftyp") => guarded(|| packets::open(path)),
        [0xff, 0xe0..=0xff, ..] => guarded(|| packets::open(path)),
        _ => Ok(None),
    };
    native_or_ffmpeg(path, &head, native)
}

/// `native` is `Ok(None)` for a format that no native decoder takes.
fn native_or_ffmpeg(path: &Path, head: &[u8], native: Result<Option<Opened>>) -> Result<Opened> {
    match native {
        Ok(Some(opened)) => Ok(opened),
        Ok(None) => {
            crate::ffmpeg::require("this is video, a rarer format or not audio; reading it")?;
            ffmpeg::open(path, head)
        }
        Err(Error::Input(cause)) => {
            let second_try = crate::ffmpeg::is_installed().then(|| ffmpeg::open(path, head).ok());
            second_try.flatten().ok_or_else(|| bad(format!("the file is damaged or is not audio ({cause})")))
        }
        Err(refused) => Err(refused),
    }
}

impl Input {
    /// The path that was opened, or "standard input".
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The codec's short name, such as `pcm`, `flac` or `mp3`.
    pub fn codec(&self) -> &str {
        &self.info.codec
    }

    /// How the samples are stored.
    pub fn encoding(&self) -> Encoding {
        self.info.encoding
    }

    /// The length that the header gives or suggests. Only reading tells the true one.
    pub fn declared_frames(&self) -> Option<u64> {
        self.info.frames
    }

    /// Whether the file has a moving picture.
    pub fn has_video(&self) -> bool {
        self.info.has_video()
    }

    /// A clause that says what is wrong with the file, such as a truncation. Most damage shows only once it is read.
    pub fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    /// Makes `frame` the next one to be read.
    pub fn seek(&mut self, frame: u64) -> crate::Result<()> {
        self.early = frame - guarded(|| self.decoder.seek(frame)).blame(&self.name)?;
        Ok(())
    }
}

impl Source for Input {
    fn format(&self) -> Format {
        self.info.format
    }

    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize> {
        loop {
            let start = samples.len();
            let frames = guarded(|| self.decoder.read(samples)).blame(&self.name)?;
            if self.damage.is_none() {
                self.damage = self.decoder.damage();
            }
            let early = self.early.min(frames as u64) as usize;
            samples.drain(start..start + early * self.info.format.channels);
            self.early -= early as u64;
            if frames == 0 || frames > early {
                return Ok(frames - early);
            }
        }
    }

    fn rewind(&mut self) -> Result<()> {
        Ok(self.seek(0)?)
    }
}

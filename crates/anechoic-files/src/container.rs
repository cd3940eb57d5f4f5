//! The formats that can be written, and which one an input gets by default.

use std::path::Path;

use anechoic::{Error, Result};

use crate::read::Info;
use crate::sample::Encoding;

/// How the audio in a container is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Wav,
    Flac,
    Opus,
    PcmLittle,
    PcmBig,
    /// ALAC for lossless sources, and AAC for the rest.
    AlacOrAac,
    Aac,
    Mp3,
    Vorbis,
    Ac3,
    Wma,
    WavPack,
}

/// A kind of output file.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Container {
    /// The usual one first.
    pub extensions: &'static [&'static str],
    pub name: &'static str,
    /// ffmpeg's name for it.
    pub muxer: &'static str,
    pub codec: Codec,
    pub holds_video: bool,
}

const fn audio(extensions: &'static [&str], name: &'static str, muxer: &'static str, codec: Codec) -> Container {
    Container { extensions, name, muxer, codec, holds_video: false }
}

const fn video(extensions: &'static [&str], name: &'static str, muxer: &'static str, codec: Codec) -> Container {
    Container { extensions, name, muxer, codec, holds_video: true }
}

pub(crate) const WAV: &Container = &audio(&["wav", "wave", "bwf", "rf64"], "WAV", "wav", Codec::Wav);
pub(crate) const FLAC: &Container = &audio(&["flac"], "FLAC", "flac", Codec::Flac);
pub(crate) const OPUS: &Container = &audio(&["opus"], "Opus", "opus", Codec::Opus);
const MATROSKA: &Container = &video(&["mkv"], "Matroska", "matroska", Codec::Flac);

const CONTAINERS: &[&Container] = &[
    WAV,
    FLAC,
    OPUS,
    &audio(&["aiff", "aif", "aifc"], "AIFF", "aiff", Codec::PcmBig),
    &audio(&["caf"], "CAF", "caf", Codec::PcmLittle),
    &audio(&["au", "snd"], "AU", "au", Codec::PcmBig),
    &audio(&["wv"], "WavPack", "wv", Codec::WavPack),
    &audio(&["m4a", "m4b"], "M4A", "ipod", Codec::AlacOrAac),
    &audio(&["aac"], "AAC", "adts", Codec::Aac),
    &audio(&["mp3"], "MP3", "mp3", Codec::Mp3),
    &audio(&["ogg", "oga"], "Ogg", "ogg", Codec::Vorbis),
    &audio(&["mka"], "Matroska", "matroska", Codec::Flac),
    MATROSKA,
    &video(&["mp4", "m4v"], "MP4", "mp4", Codec::AlacOrAac),
    &video(&["mov"], "QuickTime", "mov", Codec::PcmLittle),
    &video(&["webm"], "WebM", "webm", Codec::Opus),
    &video(&["avi"], "AVI", "avi", Codec::PcmLittle),
    &video(&["mxf"], "MXF", "mxf", Codec::PcmLittle),
    &video(&["ts"], "MPEG-TS", "mpegts", Codec::Aac),
    &video(&["mts", "m2ts"], "AVCHD", "mpegts", Codec::Ac3),
    &video(&["mpg", "mpeg", "vob"], "MPEG", "vob", Codec::Ac3),
    &video(&["flv"], "FLV", "flv", Codec::Aac),
    &video(&["3gp"], "3GP", "3gp", Codec::Aac),
    &video(&["ogv"], "Ogg", "ogg", Codec::Vorbis),
    &video(&["wmv", "asf"], "ASF", "asf", Codec::Wma),
];

/// Extensions of formats that are read but not written.
const READ_ONLY: &[&str] = &[
    "w64", "mp1", "mp2", "wma", "amr", "awb", "sph", "nist", "ape", "tta", "ac3", "eac3", "dts", "spx", "weba", "gsm",
];

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Whether the name is that of a recording.
pub(crate) fn has_audio_extension(path: &Path) -> bool {
    Container::named(&extension(path)).is_some() || READ_ONLY.contains(&extension(path).as_str())
}

impl Container {
    pub fn named(extension: &str) -> Option<&'static Self> {
        CONTAINERS.iter().copied().find(|container| container.extensions.contains(&extension))
    }

    /// The format that the extension of `path` asks for.
    pub fn of(path: &Path) -> Result<&'static Self> {
        Self::named(&extension(path)).ok_or_else(|| {
            let known: Vec<_> = CONTAINERS.iter().map(|container| container.extensions[0]).collect();
            Error::Usage(format!("the extension picks the format, and must be one of {}", known.join(", ")))
        })
    }

    /// The format for the output of the input at `path`, when the user names none.
    pub fn default_for(path: &Path, info: &Info) -> &'static Self {
        if info.has_video() {
            return Self::of(path).ok().filter(|own| own.holds_video).unwrap_or(MATROSKA);
        }
        let own = info.extension.and_then(Self::named).filter(|_| !info.encoding.is_coarse());
        match own {
            Some(own) if own == WAV => WAV,
            Some(own) if own != FLAC && crate::ffmpeg::is_installed() => own,
            _ if info.format.channels > 8 || matches!(info.encoding, Encoding::Float(_) | Encoding::Integer(25..)) => {
                WAV
            }
            _ => FLAC,
        }
    }

    /// The extension of `path` as it is spelt, if that means this format; otherwise the usual one.
    pub fn extension_after<'a>(&self, path: &'a Path) -> &'a str {
        let own = path.extension().filter(|_| self.extensions.contains(&extension(path).as_str()));
        own.and_then(|own| own.to_str()).unwrap_or(self.extensions[0])
    }
}

//! Everything that an installed ffmpeg can decode.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Stdio};

use anechoic::{Format, Result};

use super::{Decoder, Info, Opened};
use crate::error::bad;
use crate::ffmpeg::{self, Probe, Running, Stream};
use crate::sample::{Encoding, Pcm};

/// Formats that hold no audio but point at other files.
const PLAYLISTS: &[&str] = &["concat", "hls", "dash", "imf", "sdp"];
const LOSSLESS: &[&str] = &["flac", "alac", "wavpack", "ape", "tta", "tak", "shorten", "wmalossless", "truehd", "mlp"];
/// ffmpeg's names for surround layouts, with their WAV channel masks.
const LAYOUTS: &[(&str, u32)] = &[
    ("2.1", 0xb),
    ("3.0", 0x7),
    ("3.1", 0xf),
    ("4.0", 0x107),
    ("quad", 0x33),
    ("5.0", 0x37),
    ("5.0(side)", 0x607),
    ("5.1", 0x3f),
    ("5.1(side)", 0x60f),
    ("6.1", 0x70f),
    ("7.1", 0x63f),
    ("7.1(wide)", 0xff),
];

struct Reader {
    path: PathBuf,
    stream: usize,
    format: Format,
    pcm: Pcm,
    forced_decoder: Option<String>,
    follows_timestamps: bool,
    /// The frame at which the next run starts; `None` once the run has ended.
    start: Option<u64>,
    run: Option<(Running, ChildStdout)>,
    complaint: Option<String>,
}

pub(super) fn open(path: &Path, head: &[u8]) -> Result<Opened> {
    let probe = Probe::of(path).map_err(|cause| bad(format!("the file is damaged or is not audio ({cause})")))?;
    if PLAYLISTS.contains(&probe.format.format_name.as_str()) {
        return Err(bad("this is a playlist, not a recording"));
    }
    let stream = probe.audio().ok_or_else(|| bad("the file has no audio"))?.clone();
    let format = Format::new(stream.sample_rate.parse().unwrap_or(0), stream.channels);
    let mut info = Info::new(format, &stream.codec_name, encoding(&stream));
    if let Some(&(_, mask)) = LAYOUTS.iter().find(|(name, _)| *name == stream.channel_layout) {
        info.set_speakers(mask, !["flac", "alac", "vorbis", "opus"].contains(&stream.codec_name.as_str()));
    }
    info.frames = probe.format.duration.parse().ok().map(|seconds| format.frames_in(seconds) as u64);
    info.extension = ["wav", "aiff", "caf", "au"].into_iter().find(|&name| name == probe.format.format_name);
    info.extension = info.extension.or((stream.codec_name == "alac").then_some("m4a"));
    info.probe = Some(probe);
    // ffmpeg 5 takes the samples of a big-endian WAV for little-endian.
    let swapped = stream.codec_name.strip_suffix("le").filter(|_| head.starts_with(b"RIFX"));
    let reader = Reader {
        path: path.into(),
        stream: stream.index,
        format,
        pcm: if info.encoding.fits_f32() { Pcm::F32 } else { Pcm::F64 },
        forced_decoder: swapped.map(|codec| format!("{codec}be")),
        follows_timestamps: info.has_video(),
        start: Some(0),
        run: None,
        complaint: None,
    };
    Ok((info, Box::new(reader)))
}

fn encoding(stream: &Stream) -> Encoding {
    let codec = stream.codec_name.as_str();
    if codec.starts_with("adpcm") || codec.ends_with("law") {
        return Encoding::Companded;
    }
    if !codec.starts_with("pcm") && !LOSSLESS.contains(&codec) {
        return Encoding::Lossy;
    }
    let stated = stream.bits_per_raw_sample.parse().unwrap_or(stream.bits_per_sample);
    match stream.sample_fmt.trim_end_matches('p') {
        "flt" => Encoding::Float(32),
        "dbl" | "s64" => Encoding::Float(64),
        _ if (8..=32).contains(&stated) => Encoding::Integer(stated),
        "u8" => Encoding::Integer(8),
        "s16" => Encoding::Integer(16),
        _ => Encoding::Integer(32),
    }
}

impl Reader {
    fn launch(&self, start: u64) -> Result<(Running, ChildStdout)> {
        let mut command = ffmpeg::command("ffmpeg");
        if let Some(decoder) = &self.forced_decoder {
            command.args(["-c:a", decoder]);
        }
        ffmpeg::add_input(&mut command, &self.path);
        // Gaps in a video's sound are filled with silence, or all that follows would come early.
        let fill = if self.follows_timestamps { "aresample=async=1:min_hard_comp=0.03," } else { "" };
        command.args(["-map", &format!("0:{}", self.stream), "-af", &format!("{fill}atrim=start_sample={start}")]);
        command.args(["-ar", &self.format.rate.to_string(), "-ac", &self.format.channels.to_string()]);
        command.args(["-f", if self.pcm == Pcm::F32 { "f32le" } else { "f64le" }, "pipe:1"]);
        Running::start(command.stdout(Stdio::piped()), |child| child.stdout.take())
    }
}

impl Decoder for Reader {
    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize> {
        if let Some(start) = self.start.take() {
            self.run = Some(self.launch(start)?);
        }
        let Some((running, mut pipe)) = self.run.take() else { return Ok(0) };
        let frame_bytes = self.format.channels * self.pcm.width();
        let mut bytes = Vec::with_capacity(4096 * frame_bytes);
        let frames = pipe.by_ref().take(4096 * frame_bytes as u64).read_to_end(&mut bytes)? / frame_bytes;
        self.pcm.unpack(&bytes[..frames * frame_bytes], samples);
        if frames == 0 {
            self.complaint = running.finish()?;
        } else {
            self.run = Some((running, pipe));
        }
        Ok(frames)
    }

    fn seek(&mut self, frame: u64) -> Result<u64> {
        (self.start, self.run) = (Some(frame), None);
        Ok(frame)
    }

    fn damage(&self) -> Option<String> {
        let complaint = self.complaint.as_ref()?;
        Some(format!("the input is truncated or damaged ({complaint}), and was read as far as it goes"))
    }
}

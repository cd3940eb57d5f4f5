//! Every other format: an installed ffmpeg is fed WAV through a pipe.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anechoic::{Error, Format, Result};

use super::video::Tracks;
use super::{Encoder, Recipe, Started, opus, wav};
use crate::container::Codec;
use crate::error::bad;
use crate::ffmpeg::{self, Running};
use crate::mp4;
use crate::place::Staged;
use crate::sample::{Encoding, Pcm};
use crate::unfinished::Temporary;

const MP3_RATES: &[u32] = &[8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000];
const AAC_RATES: &[u32] =
    &[8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 64_000, 88_200, 96_000];

/// How ffmpeg is to encode the audio.
struct Setting {
    encoder: String,
    /// Such as "16-bit ALAC".
    name: String,
    options: Vec<(&'static str, String)>,
    /// What goes through the pipe. Integers are made here, so that they are rounded as in every other format.
    pcm: Pcm,
}

fn setting(recipe: &Recipe, notes: &mut Vec<String>) -> Result<Setting> {
    let (Format { rate, channels, surround }, source) = (recipe.format, recipe.source());
    let lossless = |encoder: &str, name: &str, pcm: Pcm| {
        let name = format!("{} {name}", pcm.encoding());
        Setting { encoder: encoder.into(), name, options: Vec::new(), pcm }
    };
    let mut whole_bytes = |most: u32| Pcm::integer(recipe.bits(most, notes).next_multiple_of(8));
    let is_lossless = recipe.encoding.is_some() && source != Encoding::Lossy;
    let (encoder, name, quality, rates, most): (_, _, _, &[u32], _) = match recipe.container.codec {
        Codec::Flac => return Ok(lossless("flac", "FLAC", whole_bytes(24))),
        Codec::WavPack => return Ok(lossless("wavpack", "WavPack", whole_bytes(32))),
        Codec::AlacOrAac if is_lossless => return Ok(lossless("alac", "ALAC", whole_bytes(24))),
        codec @ (Codec::Wav | Codec::PcmLittle | Codec::PcmBig) => {
            let (kind, pcm) = match source {
                Encoding::Float(bits) if is_lossless => ('f', if bits == 64 { Pcm::F64 } else { Pcm::F32 }),
                _ => ('s', whole_bytes(32)),
            };
            let order = if codec == Codec::PcmBig { "be" } else { "le" };
            return Ok(lossless(&format!("pcm_{kind}{}{order}", 8 * pcm.width()), "PCM", pcm));
        }
        Codec::AlacOrAac | Codec::Aac => ("aac", "AAC", ("b", (128_000 * channels).to_string()), AAC_RATES, 8),
        Codec::Mp3 => ("libmp3lame", "MP3", ("q", "1".into()), MP3_RATES, 2),
        Codec::Vorbis => ("libvorbis", "Vorbis", ("q", "7".into()), &[], Format::MAX_CHANNELS),
        Codec::Opus => ("libopus", "Opus", ("b", (96_000 * channels).to_string()), opus::RATES, Format::MAX_CHANNELS),
        Codec::Ac3 => ("ac3", "AC-3", ("b", "448k".into()), &[32_000, 44_100, 48_000], 6),
        Codec::Wma => ("wmav2", "WMA", ("b", "192k".into()), MP3_RATES, 2),
    };
    if channels > most {
        return Err(Error::Limit(format!("{name} holds at most {most} channels, not {channels}")));
    }
    let mut options = vec![quality];
    if let Some(&highest) = rates.last().filter(|_| !rates.contains(&rate)) {
        let nearest = rates.iter().copied().find(|&other| other > rate).unwrap_or(highest);
        notes.push(format!("{name} cannot hold {rate} Hz, so the output has {nearest} Hz"));
        options.push(("ar", nearest.to_string()));
    }
    if recipe.container.codec == Codec::Opus && channels > 2 {
        options.push(("mapping_family", if surround.is_some() { "1" } else { "255" }.into()));
    }
    Ok(Setting { encoder: encoder.into(), name: name.into(), options, pcm: Pcm::F32 })
}

/// Tags that ffmpeg would write only in part, and so are added once it is done.
enum Tagging {
    None,
    /// An ID3 tag, to be followed by what ffmpeg writes to the second file.
    Mp3(Vec<u8>, Temporary, File),
    Aiff(Vec<u8>),
    Mp4(Vec<u8>),
}

impl Tagging {
    fn apply(self, mut file: &File) -> Result<()> {
        match self {
            Self::Mp3(id3, _temporary, mut audio) => {
                file.write_all(&id3)?;
                io::copy(&mut audio, &mut file)?;
            }
            Self::Aiff(id3) if !id3.is_empty() => {
                file.seek(SeekFrom::End(0))?;
                file.write_all(
                    &[b"ID3 ", &(id3.len() as u32).to_be_bytes(), &id3[..], &[0][..id3.len() % 2]].concat(),
                )?;
                let size = u32::try_from(file.stream_position()? - 8).map_err(|_| too_long_for_aiff())?;
                file.seek(SeekFrom::Start(4))?;
                file.write_all(&size.to_be_bytes())?;
            }
            Self::Mp4(ilst) if !ilst.is_empty() => mp4::append_tags(file, &ilst)?,
            _ => {}
        }
        Ok(())
    }
}

fn too_long_for_aiff() -> Error {
    Error::Limit("AIFF holds at most 4 GiB; write WAV instead".into())
}

/// The tags and chapters in ffmpeg's text format.
fn metadata_file(recipe: &Recipe) -> Result<Temporary> {
    let escaped = |text: &str| {
        let escape = |c: char| "=;#\\\n\r".contains(c).then_some('\\').into_iter().chain([c]);
        text.chars().filter(|&c| c != '\0').flat_map(escape).collect::<String>()
    };
    let is_ogg = ["ogg", "opus"].contains(&recipe.container.muxer);
    let comments = if is_ogg { recipe.metadata.vorbis_comments(true) } else { recipe.metadata.comments() };
    let mut text = String::from(";FFMETADATA1\n");
    for (key, value) in comments {
        let key = if recipe.container.muxer == "caf" { key.to_lowercase() } else { key };
        let _ = writeln!(text, "{}={}", escaped(&key), escaped(&value));
    }
    let chapters = &recipe.metadata.tags.chapters;
    let ends =
        chapters.iter().skip(1).map(|next| next.start).chain([recipe.frames as f64 / f64::from(recipe.format.rate)]);
    for (chapter, end) in chapters.iter().zip(ends).filter(|(chapter, end)| !is_ogg && chapter.start < *end) {
        let [start, end] = [chapter.start, end].map(|seconds| (seconds * 1000.0).round() as u64);
        let _ =
            writeln!(text, "[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={end}\ntitle={}", escaped(&chapter.title));
    }
    let (temporary, mut file) = Temporary::scratch()?;
    file.write_all(text.as_bytes())?;
    Ok(temporary)
}

/// What goes into the file beside the audio.
enum Company {
    Tags(Temporary),
    Video(Tracks),
}

/// A running ffmpeg and the pipe to it.
struct Feed {
    pipe: wav::Writer,
    running: Option<Running>,
}

impl Feed {
    /// Starts ffmpeg. A `trial` stops after a moment of the other tracks.
    fn start(recipe: &Recipe, setting: &Setting, company: &Company, target: &Path, trial: bool) -> Result<Self> {
        let mut command = ffmpeg::command("ffmpeg");
        let add_audio = |command: &mut Command| {
            command.args(["-ignore_length", "1", "-f", "wav", "-i", "pipe:0"]);
        };
        let track = match company {
            Company::Video(tracks) => tracks.arrange(&mut command, add_audio),
            Company::Tags(file) => {
                ffmpeg::add_input(command.args(["-f", "ffmetadata"]), file.path());
                add_audio(&mut command);
                command.args(["-map", "1:0"]);
                0
            }
        };
        command.args([&format!("-c:{track}"), &setting.encoder]);
        for (option, value) in &setting.options {
            command.args([&format!("-{option}:{track}"), value]);
        }
        command.args(match recipe.container.muxer {
            "mp3" => &["-id3v2_version", "0"][..],
            "mpegts" if recipe.container.codec == Codec::Ac3 => &["-mpegts_m2ts_mode", "1"],
            _ => &[],
        });
        command.args(["-t", "0.2"].into_iter().filter(|_| trial));
        command.args(["-y", "-f", recipe.container.muxer]).arg(ffmpeg::url(target));
        let (running, pipe) = Running::start(command.stdin(Stdio::piped()), |child| child.stdin.take())?;
        let fmt = wav::describe(recipe.format, setting.pcm, recipe.mask());
        let pipe = wav::Writer::new(Box::new(pipe), &fmt, setting.pcm, 0, &[])?;
        Ok(Self { pipe, running: Some(running) })
    }

    /// Prefers ffmpeg's own account of a failure to the broken pipe that follows from it.
    fn write(&mut self, samples: &[f64]) -> Result<()> {
        let written = self.pipe.write(samples);
        self.running.take_if(|_| written.is_err()).map(Running::finish).transpose()?;
        written
    }

    fn finish(self) -> Result<u64> {
        let clipped = Box::new(self.pipe).finish();
        // ffmpeg 5 exits with success when the disk fills as it writes the end of a file.
        match self.running.map(Running::finish).transpose()?.flatten() {
            Some(complaint) if complaint.starts_with("Error") => Err(bad(format!("ffmpeg failed: {complaint}"))),
            _ => clipped,
        }
    }
}

struct Writer {
    feed: Feed,
    tagging: Tagging,
    file: File,
    _company: Company,
}

pub(super) fn start(staged: &Staged, recipe: &Recipe, notes: &mut Vec<String>) -> Result<Started> {
    ffmpeg::require(&format!("writing {} channels as {}", recipe.format.channels, recipe.container.name))?;
    let (setting, muxer) = (setting(recipe, notes)?, recipe.container.muxer);
    let bytes = recipe.frames.saturating_mul((recipe.format.channels * setting.pcm.width()) as u64);
    if muxer == "aiff" && bytes > 0xffff_0000 {
        return Err(too_long_for_aiff());
    }
    let mut company = match recipe.video {
        Some(input) => Company::Video(Tracks::of(input, recipe, notes)?),
        None => Company::Tags(metadata_file(recipe)?),
    };
    // A trial with a moment of silence finds a missing encoder or a track that will not fit, before any real work.
    let trial = |company: &Company| {
        let frames = recipe.format.frames_in(0.1);
        let mut feed = Feed::start(recipe, &setting, company, staged.temporary.path(), true)?;
        feed.write(&vec![0.0; frames * recipe.format.channels])?;
        feed.finish()
    };
    if let Err(refusal) = trial(&company) {
        let Company::Video(tracks) = &mut company else { return Err(refusal) };
        notes.push(tracks.leave_out_data().ok_or(refusal)?);
        trial(&company)?;
    }
    staged.file.set_len(0)?;

    let (tags, comments) = (&recipe.metadata.tags, recipe.metadata.comments());
    let tagging = match muxer {
        "mp3" => {
            let (temporary, file) = Temporary::inside(staged.temporary.path().parent().unwrap_or(Path::new(".")))?;
            Tagging::Mp3(tags.id3(comments)?, temporary, file)
        }
        "aiff" => Tagging::Aiff(tags.id3(comments)?),
        "ipod" | "mp4" if recipe.video.is_none() => Tagging::Mp4(tags.ilst(comments)?),
        _ => Tagging::None,
    };
    let target = if let Tagging::Mp3(_, audio, _) = &tagging { audio } else { &staged.temporary };
    let feed = Feed::start(recipe, &setting, &company, target.path(), false)?;
    let description = match (recipe.container.name, recipe.video) {
        (container, Some(_)) => format!("{container} video with {}", setting.name),
        (container, None) if setting.name.ends_with(container) => setting.name,
        (container, None) => format!("{} in {container}", setting.name),
    };
    Ok((Box::new(Writer { feed, tagging, file: staged.file.try_clone()?, _company: company }), description))
}

impl Encoder for Writer {
    fn write(&mut self, samples: &[f64]) -> Result<()> {
        self.feed.write(samples)
    }

    fn finish(self: Box<Self>) -> Result<u64> {
        let clipped = self.feed.finish()?;
        self.tagging.apply(&self.file).map(|()| clipped)
    }
}

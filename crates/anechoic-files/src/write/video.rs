//! Putting new sound into a video, whose other tracks are copied untouched.

use std::path::PathBuf;
use std::process::Command;

use anechoic::Result;

use super::Recipe;
use crate::error::bad;
use crate::ffmpeg::{self, Stream};
use crate::read::Input;

/// The tracks of a video, and how the new sound lines up with them.
pub(super) struct Tracks {
    path: PathBuf,
    streams: Vec<Stream>,
    /// The index in the input of the stream that is replaced.
    replaced: usize,
    /// Seconds from the start of the input to the first new sample.
    delay: f64,
    /// The seconds in an excerpt.
    length: Option<f64>,
    /// Whether the tags are QuickTime's named ones, which ffmpeg writes only on request.
    has_named_tags: bool,
}

impl Tracks {
    pub fn of(input: &Input, recipe: &Recipe, notes: &mut Vec<String>) -> Result<Self> {
        let probe = input.info.probe.as_ref();
        let (probe, audio) =
            probe.zip(probe.and_then(|probe| probe.audio())).ok_or_else(|| bad("there is no video"))?;
        if probe.streams.iter().filter(|stream| stream.is_audio()).count() > 1 {
            notes.push(format!("of the sound tracks, only the main one (track {}) was restored", audio.index + 1));
        }
        let seconds = |frames: u64| frames as f64 / f64::from(input.info.format.rate);
        // ffmpeg makes the tracks for timecode and chapters anew.
        let is_remade =
            |stream: &Stream| stream.codec_type == "data" && ["tmcd", "text"].contains(&&*stream.codec_tag_string);
        let has_named_tags = probe.format.tags.keys().any(|key| key.starts_with("com."));
        Ok(Self {
            path: input.location.clone(),
            streams: probe.streams.iter().filter(|stream| !is_remade(stream)).cloned().collect(),
            replaced: audio.index,
            delay: probe.delay(&input.location, audio)? + recipe.excerpt.map_or(0.0, |span| seconds(span.start)),
            length: recipe.excerpt.map(|span| seconds(span.frames)),
            has_named_tags: has_named_tags && ["mov", "mp4"].contains(&recipe.container.muxer),
        })
    }

    /// Gives up the tracks that are neither picture, sound nor subtitles. Says so, if there were any.
    pub fn leave_out_data(&mut self) -> Option<String> {
        let is_data = |stream: &mut Stream| !["video", "audio", "subtitle"].contains(&&*stream.codec_type);
        let count = self.streams.extract_if(.., is_data).count();
        (count > 0).then(|| format!("{count} data tracks that ffmpeg cannot copy into this format were left out"))
    }

    /// Adds the video as the first input, has `add_audio` add the second, and maps every track to its old place.
    /// Returns the place of the new sound.
    pub fn arrange(&self, command: &mut Command, add_audio: impl FnOnce(&mut Command)) -> usize {
        if let Some(length) = self.length {
            command.args(["-ss", &format!("{:.6}", self.delay), "-t", &format!("{length:.6}")]);
        }
        ffmpeg::add_input(command.args(["-fflags", "+genpts"]), &self.path);
        if self.length.is_none() {
            command.args(["-itsoffset", &format!("{:.6}", self.delay)]);
        }
        add_audio(command);
        command.args(["-c", "copy", "-copy_unknown", "-copyinkf", "-max_muxing_queue_size", "9999"]);
        command.args(["-movflags", "use_metadata_tags"].into_iter().filter(|_| self.has_named_tags));
        for (place, stream) in self.streams.iter().enumerate() {
            let origin = if stream.index == self.replaced { "1:0".into() } else { format!("0:{}", stream.index) };
            command.args(["-map", &origin, &format!("-map_metadata:s:{place}"), &format!("0:s:{}", stream.index)]);
            let flags: Vec<_> =
                stream.disposition.iter().filter(|(_, set)| **set == 1).map(|(flag, _)| &**flag).collect();
            command.arg(format!("-disposition:{place}")).arg(if flags.is_empty() {
                "0".into()
            } else {
                flags.join("+")
            });
        }
        self.streams.iter().position(|stream| stream.index == self.replaced).unwrap_or(0)
    }
}

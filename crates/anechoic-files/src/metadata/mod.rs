//! Carrying tags, cover art, chapters and broadcast data from an input to its output.

mod chunks;
mod tags;

use std::fs::File;
use std::io::BufReader;

use anechoic::Result;
pub(crate) use tags::{CHANNEL_MASK, Chapter, Tags};
use waveadapter::Chunk;

use crate::ffmpeg::{self, Probe};
use crate::flac_blocks::{self, APPLICATION, Block, CUE_SHEET};
use crate::read::Input;
use crate::{excerpt::Span, mp4};

/// All that a file holds besides its audio.
#[derive(Default)]
pub(crate) struct Metadata {
    pub tags: Tags,
    /// The chunks of a WAV input.
    chunks: Vec<Chunk>,
    /// The cue sheet and application data of a FLAC input.
    pub flac_blocks: Vec<Block>,
    /// Things that the user should be told.
    pub notes: Vec<String>,
}

impl Metadata {
    /// What still holds for an output made from the `excerpt` of `input`, or from all of it.
    pub fn of(input: &Input, excerpt: Option<Span>, merged: bool) -> Self {
        let (path, info) = (&input.location, &input.info);
        let mut metadata = Self::default();
        if let Some(riff) = &info.riff {
            metadata.chunks = chunks::carry_over(riff.chunks(), excerpt, merged);
        }
        let tags = if info.riff.is_some() { Tags::of_chunks(&metadata.chunks) } else { Tags::of_file(path) };
        let has_chapters = File::open(path).is_ok_and(|file| mp4::has_chapters(&file));
        let wanted = (tags.is_none() || has_chapters) && ffmpeg::is_installed();
        let probe = info.probe.clone().or_else(|| wanted.then(|| Probe::of(path).ok())?);
        let found = tags.or_else(|| probe.as_ref().map(Tags::of_probe));
        if found.is_none() {
            metadata.notes.push("any tags of the input could not be read, and were not copied".into());
        }
        metadata.tags = found.unwrap_or_default();
        metadata.tags.drop_stale(excerpt);
        if excerpt.is_none() {
            metadata.tags.add_chapters(probe.iter().flat_map(|probe| &probe.chapters).filter_map(Chapter::of_probe));
        }
        metadata.tags.add_chapters(chunks::chapters(&metadata.chunks, info.format.rate));
        if info.codec == "flac" && excerpt.is_none() && !merged {
            let read = |file| flac_blocks::read(&mut BufReader::new(file), &[APPLICATION, CUE_SHEET]);
            metadata.flac_blocks = File::open(path).and_then(read).unwrap_or_default();
        }
        metadata
    }

    /// The text, under the names of Vorbis comments.
    pub fn comments(&self) -> Vec<(String, String)> {
        let mut comments = chunks::broadcast_comments(&self.chunks);
        comments.retain(|(key, _)| key == chunks::TIME_REFERENCE || self.tags.get(key).is_none());
        let own = self.tags.comments().filter(|(key, _)| !comments.iter().any(|(newer, _)| newer == key));
        own.collect::<Vec<_>>().into_iter().chain(comments).collect()
    }

    /// The same with the chapters and, for Ogg, which has no other place for them, the pictures.
    pub fn vorbis_comments(&self, with_pictures: bool) -> Vec<(String, String)> {
        let mut comments = self.comments();
        comments.extend(self.tags.chapter_comments());
        comments.extend(self.tags.picture_comments().take_while(|_| with_pictures));
        comments
    }

    /// The chunks for a WAV output.
    pub fn wav_chunks(&self) -> Result<Vec<Chunk>> {
        let mut chunks = self.chunks.clone();
        if chunks.is_empty() {
            chunks.extend(chunks::from_comments(&self.tags));
            chunks.extend(self.tags.info_chunk()?);
        }
        if self.chunks.is_empty() || chunks.iter().any(chunks::is_id3) {
            chunks.retain(|chunk| !chunks::is_id3(chunk));
            chunks.extend(
                Some(Chunk { id: *b"id3 ", data: self.tags.id3(self.comments())? })
                    .filter(|chunk| !chunk.data.is_empty()),
            );
        }
        Ok(chunks)
    }
}

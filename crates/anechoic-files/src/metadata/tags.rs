//! Tags and cover art, read in any format and written in any other.
//!
//! Vorbis comments are the common tongue. ID3 and MP4 tags are also kept as they came, so that an output in the same
//! format loses nothing that comments cannot say.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use anechoic::Result;
use lofty::config::{ParseOptions, WriteOptions};
use lofty::file::{FileType, TaggedFileExt};
use lofty::id3::v2::{CommentFrame, Frame, Id3v2Tag, Id3v2Version, UnsynchronizedTextFrame};
use lofty::iff::wav::RiffInfoList;
use lofty::mp4::{Atom, AtomData, AtomIdent, Ilst};
use lofty::ogg::tag::VorbisComments;
use lofty::picture::{Picture, PictureInformation};
use lofty::tag::{SplitTag, Tag, TagExt, TagType};
use waveadapter::Chunk;

use super::chunks::{TIME_REFERENCE, is_id3, shift_ixml};
use crate::error::{bad, guarded};
use crate::excerpt::Span;
use crate::ffmpeg::{Probe, ProbedChapter};

/// The comment in which FLAC keeps a WAV channel mask.
pub(crate) const CHANNEL_MASK: &str = "WAVEFORMATEXTENSIBLE_CHANNEL_MASK";
/// Beginnings of the names of tags that describe the old samples or their encoding.
const STALE: &[&str] = &["REPLAYGAIN_", "R128_", "MP3GAIN_", "ITUNNORM", "ITUNSMPB", "ENCODING PARAMS", CHANNEL_MASK];
/// What ffprobe lists as tags, though it is about the container.
const TECHNICAL: &[&str] =
    &["MAJOR_BRAND", "MINOR_VERSION", "COMPATIBLE_BRANDS", "ENCODER", "DURATION", "HANDLER_NAME", "VENDOR_ID"];

/// A named moment.
pub(crate) struct Chapter {
    /// In seconds.
    pub start: f64,
    pub title: String,
}

impl Chapter {
    pub fn of_probe(chapter: &ProbedChapter) -> Option<Self> {
        Some(Self {
            start: chapter.start_time.parse().ok()?,
            title: chapter.tags.get("title").cloned().unwrap_or_default(),
        })
    }
}

#[derive(Default)]
pub(crate) struct Tags {
    comments: Vec<(String, String)>,
    pictures: Vec<Picture>,
    /// In order.
    pub chapters: Vec<Chapter>,
    id3: Option<Id3v2Tag>,
    ilst: Option<Ilst>,
}

fn starts_with(key: &str, prefix: &str) -> bool {
    key.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

fn dump(tag: &impl TagExt, options: WriteOptions) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if !tag.is_empty() {
        guarded(|| tag.dump_to(&mut bytes, options).map_err(|cause| bad(format!("cannot write the tags: {cause}"))))?;
    }
    Ok(bytes)
}

impl Tags {
    /// `None` if the format is unknown or its tags are damaged.
    pub fn of_file(path: &Path) -> Option<Self> {
        let mut file = BufReader::new(File::open(path).ok()?);
        // Left to guess, the tag reader takes any file for MP3 that has a sync word near its start.
        let head = file.fill_buf().ok()?;
        (head.starts_with(b"ID3") || FileType::from_buffer(head).is_some()).then(|| Self::read(file))?
    }

    /// Reads the tags among WAV chunks, which may come from a file that the tag reader would refuse, such as RF64.
    pub fn of_chunks(chunks: &[Chunk]) -> Option<Self> {
        let is_info = |chunk: &Chunk| &chunk.id == b"LIST" && chunk.data.starts_with(b"INFO");
        let tags: Vec<_> = chunks.iter().filter(|chunk| is_id3(chunk) || is_info(chunk)).cloned().collect();
        Self::read(Cursor::new(crate::write::wav_without_audio(&tags).ok()?))
    }

    pub fn of_probe(probe: &Probe) -> Self {
        let mut tags = Self::default();
        let is_ogg = probe.format.format_name == "ogg";
        for found in
            std::iter::once(&probe.format.tags).chain(probe.audio().filter(|_| is_ogg).map(|audio| &audio.tags))
        {
            let found = found.iter().map(|(key, text)| (key.to_uppercase(), text.clone()));
            tags.add(found.filter(|(key, _)| !TECHNICAL.contains(&key.as_str())).collect());
        }
        tags
    }

    fn read(file: impl Read + Seek) -> Option<Self> {
        let read = || {
            let probe = lofty::probe::Probe::new(file).options(ParseOptions::new().read_properties(false));
            let file = probe.guess_file_type()?.read().map_err(bad)?;
            let mut found: Vec<_> = file.tags().iter().collect();
            found.sort_by_key(|tag| (tag.tag_type() != file.primary_tag_type(), tag.tag_type() == TagType::Id3v1));
            let mut tags = Self::default();
            found.into_iter().for_each(|tag| tags.absorb(tag));
            Ok(tags)
        };
        guarded(read).ok()
    }

    fn absorb(&mut self, tag: &Tag) {
        self.pictures.extend_from_slice(tag.pictures());
        let mut comments: Vec<_> = VorbisComments::from(tag.clone()).take_items().collect();
        match tag.tag_type() {
            TagType::Id3v2 => {
                let id3 = Id3v2Tag::from(tag.clone());
                let mut chapters = Vec::new();
                for frame in &Id3v2Tag::from(id3.clone().split_tag().0) {
                    match frame {
                        Frame::UserText(text) => {
                            comments.push((text.description.to_string(), text.content.to_string()))
                        }
                        Frame::Comment(text) => comments.push((text.description.to_string(), text.content.to_string())),
                        Frame::Chapter(chapter) => chapters.push(Chapter {
                            start: f64::from(chapter.times.start) / 1000.0,
                            title: chapter.title().unwrap_or_default().into(),
                        }),
                        _ => {}
                    }
                }
                self.add_chapters(chapters);
                self.id3 = Some(id3);
            }
            TagType::Mp4Ilst => {
                let ilst = Ilst::from(tag.clone());
                for atom in &Ilst::from(ilst.clone().split_tag().0) {
                    if let (AtomIdent::Freeform { name, .. }, Some(AtomData::UTF8(text))) =
                        (atom.ident(), atom.data().next())
                    {
                        comments.push((name.to_string(), text.clone()));
                    }
                }
                self.ilst = Some(ilst);
            }
            _ => {}
        }
        self.add(comments);
    }

    /// Adds the comments whose names are new and allowed.
    fn add(&mut self, mut comments: Vec<(String, String)>) {
        let is_allowed = |key: &str| !key.is_empty() && key.chars().all(|c| (' '..='}').contains(&c) && c != '=');
        comments.retain(|(key, _)| is_allowed(key) && self.get(key).is_none());
        self.comments.append(&mut comments);
    }

    /// Takes these chapters, unless there are some already.
    pub fn add_chapters(&mut self, chapters: impl IntoIterator<Item = Chapter>) {
        if self.chapters.is_empty() && !self.comments.iter().any(|(key, _)| starts_with(key, "CHAPTER0")) {
            self.chapters.extend(chapters);
            self.chapters.sort_by(|a, b| a.start.total_cmp(&b.start));
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.comments.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, text)| text.as_str())
    }

    pub fn channel_mask(&self) -> Option<u32> {
        u32::from_str_radix(self.get(CHANNEL_MASK)?.get(2..)?, 16).ok()
    }

    /// The frames between the encoder's delay and its padding, as Apple's encoder notes them.
    pub fn gapless_span(&self) -> Option<std::ops::Range<u64>> {
        let fields: Vec<_> = self.get("iTunSMPB")?.split_whitespace().collect();
        let [delay, frames] = [1, 3].map(|index| u64::from_str_radix(fields.get(index)?, 16).ok());
        Some(delay?..delay?.checked_add(frames?)?).filter(|span| !span.is_empty())
    }

    /// Removes what restoration makes untrue: loudness, gapless data, and for an `excerpt` the times.
    pub fn drop_stale(&mut self, excerpt: Option<Span>) {
        let is_stale = |key: &str| {
            STALE.iter().any(|prefix| starts_with(key, prefix))
                || (excerpt.is_some() && (starts_with(key, "CHAPTER") || starts_with(key, "CUESHEET")))
        };
        self.comments.retain(|(key, _)| !is_stale(key));
        let time = self.get(TIME_REFERENCE).and_then(|time| time.parse::<u64>().ok());
        let time = time.zip(excerpt).map(|(time, span)| time.wrapping_add(span.start).to_string());
        if let Some(time) = &time {
            self.comments.retain(|(key, _)| !key.eq_ignore_ascii_case(TIME_REFERENCE));
            self.comments.push((TIME_REFERENCE.into(), time.clone()));
        }
        if let Some((span, (_, text))) = excerpt.zip(self.comments.iter_mut().find(|(key, _)| key == "IXML")) {
            let mut bytes = text.clone().into_bytes();
            shift_ixml(&mut bytes, span.start);
            *text = String::from_utf8_lossy(&bytes).into();
        }
        if let Some(id3) = &mut self.id3 {
            id3.retain(|frame| match frame {
                Frame::UserText(text) => !is_stale(&text.description),
                Frame::Comment(text) => !is_stale(&text.description),
                _ if ["RVA2", "RVAD", "RGAD", "MLLT", "ASPI"].contains(&frame.id_str()) => false,
                _ => excerpt.is_none() || !["CHAP", "CTOC", "TLEN", "SYLT", "ETCO"].contains(&frame.id_str()),
            });
            time.and_then(|time| id3.insert_user_text(TIME_REFERENCE.into(), time));
        }
        if let Some(ilst) = &mut self.ilst {
            ilst.retain(|atom| !matches!(atom.ident(), AtomIdent::Freeform { name, .. } if is_stale(name)));
        }
        self.chapters.retain(|_| excerpt.is_none());
    }

    pub fn comments(&self) -> impl Iterator<Item = (String, String)> {
        self.comments.iter().cloned()
    }

    pub fn chapter_comments(&self) -> impl Iterator<Item = (String, String)> {
        self.chapters.iter().zip(0..1000).flat_map(|(chapter, number)| {
            let ms = (chapter.start * 1000.0).round() as u64;
            let time = format!("{:02}:{:02}:{:02}.{:03}", ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60, ms % 1000);
            [(format!("CHAPTER{number:03}"), time), (format!("CHAPTER{number:03}NAME"), chapter.title.clone())]
        })
    }

    /// The pictures as FLAC blocks, in `base64` or not.
    pub fn picture_blocks(&self, base64: bool) -> impl Iterator<Item = Vec<u8>> {
        self.pictures.iter().map(move |picture| {
            let size = guarded(|| PictureInformation::from_picture(picture).map_err(bad));
            picture.as_flac_bytes(size.unwrap_or_default(), base64)
        })
    }

    pub fn picture_comments(&self) -> impl Iterator<Item = (String, String)> {
        self.picture_blocks(true).map(|text| ("METADATA_BLOCK_PICTURE".into(), String::from_utf8_lossy(&text).into()))
    }

    /// Splits `comments` into those that have a standard meaning, joined by the pictures, and the rest.
    fn split(&self, comments: Vec<(String, String)>) -> (Tag, Vec<(String, String)>) {
        let mut all = VorbisComments::new();
        comments.into_iter().for_each(|(key, text)| all.push(key, text));
        let (rest, mut standard) = all.split_tag();
        standard.remove_empty();
        self.pictures.iter().for_each(|picture| standard.push_picture(picture.clone()));
        (standard, VorbisComments::from(rest).take_items().collect())
    }

    /// An ID3v2 tag, or nothing: the input's own, or else one made of `comments`.
    pub fn id3(&self, comments: Vec<(String, String)>) -> Result<Vec<u8>> {
        let id3 = self.id3.clone().unwrap_or_else(|| {
            let (standard, rest) = self.split(comments);
            let mut id3 = Id3v2Tag::from(standard);
            rest.into_iter().for_each(|(key, text)| drop(id3.insert_user_text(key, text)));
            id3
        });
        let mut options = WriteOptions::new();
        options.use_id3v23(id3.original_version() == Id3v2Version::V3);
        // Programs write frames that break the rules, such as comments in no language. One must not cost the rest.
        let mut sound = Id3v2Tag::new();
        for mut frame in id3 {
            if let Frame::Comment(CommentFrame { language, .. })
            | Frame::UnsynchronizedText(UnsynchronizedTextFrame { language, .. }) = &mut frame
                && !language.iter().all(u8::is_ascii_alphabetic)
            {
                *language = *b"XXX";
            }
            let mut alone = Id3v2Tag::new();
            alone.insert(frame.clone());
            if dump(&alone, options).is_ok() {
                sound.insert(frame);
            }
        }
        dump(&sound, options)
    }

    /// An MP4 `ilst` box, or nothing: the input's own, or else one made of `comments`.
    pub fn ilst(&self, comments: Vec<(String, String)>) -> Result<Vec<u8>> {
        let ilst = self.ilst.clone().unwrap_or_else(|| {
            let (standard, rest) = self.split(comments);
            let mut ilst = Ilst::from(standard);
            for (key, text) in rest {
                let name = AtomIdent::Freeform { mean: "com.apple.iTunes".into(), name: key.into() };
                ilst.insert(Atom::new(name, AtomData::UTF8(text)));
            }
            ilst
        });
        dump(&ilst, WriteOptions::new())
    }

    /// The tags that a WAV `INFO` list can hold.
    pub fn info_chunk(&self) -> Result<Option<Chunk>> {
        let bytes = dump(&RiffInfoList::from(self.split(self.comments.clone()).0), WriteOptions::new())?;
        Ok(bytes.get(8..).map(|data| Chunk { id: *b"LIST", data: data.into() }))
    }
}

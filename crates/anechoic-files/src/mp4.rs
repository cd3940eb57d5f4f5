//! The few MP4 boxes that the decoder does not report and the encoder does not write.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

/// A box, by the offsets of its header and its content.
#[derive(Clone)]
struct Atom {
    kind: [u8; 4],
    start: u64,
    body: Range<u64>,
}

fn read_at<const N: usize>(mut file: &File, offset: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
    Some(bytes)
}

/// An unsigned field of eight bytes if it is `wide`, and otherwise of four.
fn number(file: &File, offset: u64, wide: bool) -> Option<u64> {
    if wide {
        read_at(file, offset).map(u64::from_be_bytes)
    } else {
        read_at(file, offset).map(|bytes| u32::from_be_bytes(bytes).into())
    }
}

fn children(file: &File, mut rest: Range<u64>) -> impl Iterator<Item = Atom> {
    std::iter::from_fn(move || {
        let start = Some(rest.start).filter(|&start| start < rest.end)?;
        let (header, size) = match number(file, start, false)? {
            0 => (8, rest.end - start),
            1 => (16, number(file, start + 8, true)?),
            size => (8, size),
        };
        rest.start = start.checked_add(size).filter(|_| size >= header)?;
        Some(Atom { kind: read_at(file, start + 4)?, start, body: start + header..rest.start })
    })
}

fn find(file: &File, within: &Range<u64>, path: &[&[u8; 4]]) -> Option<Atom> {
    let (first, rest) = path.split_first()?;
    let atom = children(file, within.clone()).find(|atom| atom.kind == **first)?;
    if rest.is_empty() { Some(atom) } else { find(file, &atom.body, rest) }
}

/// Whether the box's times take eight bytes.
fn is_wide(file: &File, atom: &Atom) -> bool {
    read_at(file, atom.body.start) == Some([1])
}

/// The ticks a second and the duration in ticks of an `mvhd` or `mdhd` box.
fn clock(file: &File, header: &Atom) -> Option<(f64, f64)> {
    let wide = is_wide(file, header);
    let scale = header.body.start + if wide { 20 } else { 12 };
    Some((number(file, scale, false).filter(|&ticks| ticks > 0)? as f64, number(file, scale + 4, wide)? as f64))
}

fn movie(file: &File) -> Option<Atom> {
    read_at(file, 4).filter(|kind| kind == b"ftyp")?;
    find(file, &(0..file.metadata().ok()?.len()), &[b"moov"])
}

/// Whether this is an MP4 file with a track of chapters.
pub(crate) fn has_chapters(file: &File) -> bool {
    let refers_to_chapters = |track: Atom| find(file, &track.body, &[b"tref", b"chap"]).is_some();
    movie(file).is_some_and(|movie| children(file, movie.body).any(refers_to_chapters))
}

/// The seconds of the decoded track that are meant to be heard, without the encoder's delay and padding.
///
/// `None` unless the file is one sound track, complete and unfragmented, with at most one edit.
pub(crate) fn audible_span(file: &File) -> Option<Range<f64>> {
    let (movie, size) = (movie(file)?.body, file.metadata().ok()?.len());
    if children(file, 0..size).any(|atom| &atom.kind == b"mdat" && atom.body.end > size) {
        return None;
    }
    let handler = |track: &Atom| read_at(file, find(file, &track.body, &[b"mdia", b"hdlr"])?.body.start + 8);
    let mut tracks =
        children(file, movie.clone()).filter(|atom| matches!(handler(atom), Some(kind) if kind != *b"text"));
    let track = tracks.next().filter(|track| handler(track) == Some(*b"soun"))?.body;
    if tracks.next().is_some() || find(file, &movie, &[b"mvex"]).is_some() {
        return None;
    }
    let (scale, duration) = clock(file, &find(file, &track, &[b"mdia", b"mdhd"])?)?;
    let end = if duration > 0.0 { duration / scale } else { f64::INFINITY };
    let Some(edits) = find(file, &track, &[b"edts", b"elst"]) else { return Some(0.0..end) };
    number(file, edits.body.start + 4, false).filter(|&count| count == 1)?;
    let (wide, first) = (is_wide(file, &edits), edits.body.start + 8);
    let start = number(file, first + if wide { 8 } else { 4 }, wide).filter(|&ticks| ticks < 1 << 31)? as f64 / scale;
    let tick = 1.0 / clock(file, &find(file, &movie, &[b"mvhd"])?)?.0;
    let length = number(file, first, wide)? as f64 * tick;
    // The edit is rounded to the movie's coarser clock, so the track's own end is better where the two agree.
    Some(start..if length == 0.0 || (start + length - end).abs() < tick { end } else { start + length })
}

/// Replaces the tags of a file whose `moov` box comes last with the box `ilst`, without moving the audio.
pub(crate) fn append_tags(mut file: &File, ilst: &[u8]) -> io::Result<()> {
    let end = file.metadata()?.len();
    let movie = movie(file).filter(|movie| movie.body.end == end);
    let movie = movie.ok_or_else(|| io::Error::other("ffmpeg wrote an MP4 file with no place for tags"))?;
    let wrap = |kind: &[u8], body: &[u8]| [&(body.len() as u32 + 8).to_be_bytes(), kind, body].concat();
    let handler = wrap(b"hdlr", b"\0\0\0\0\0\0\0\0mdirappl\0\0\0\0\0\0\0\0\0");
    let user_data = wrap(b"udta", &wrap(b"meta", &[&[0; 4], &handler[..], ilst].concat()));
    let old = find(file, &movie.body, &[b"udta"]).filter(|old| old.body.end == end);
    let start = old.map_or(end, |old| old.start);
    file.set_len(start)?;
    file.seek(SeekFrom::Start(start))?;
    file.write_all(&user_data)?;
    file.seek(SeekFrom::Start(movie.start))?;
    file.write_all(&((start - movie.start) as u32 + user_data.len() as u32).to_be_bytes())
}

//! The chunks of a WAV file: broadcast data, cues, and whatever else a recorder put there.

use waveadapter::{AdtlEntry, AdtlList, Bext, Chunk, Cue};

use super::{Chapter, Tags};
use crate::excerpt::Span;

/// The comment that holds the timecode, in samples since midnight.
pub(super) const TIME_REFERENCE: &str = "TIME_REFERENCE";
/// Padding, and the peaks, overviews, checksums and codec details of the old samples.
const STALE: &[&[u8; 4]] =
    &[b"JUNK", b"junk", b"PAD ", b"FLLR", b"PEAK", b"levl", b"MD5 ", b"mext", b"ovwf", b"LGWV", b"minf", b"elm1"];
/// Chunks that count samples in ways that are not adjusted to an excerpt.
const POSITIONED: &[&[u8; 4]] = &[b"smpl", b"plst", b"regn", b"acid", b"r64m"];

pub(super) fn is_id3(chunk: &Chunk) -> bool {
    chunk.id.eq_ignore_ascii_case(b"id3 ")
}

/// The chunks that stay true, with their times moved to the start of the `excerpt`.
pub(super) fn carry_over<'a>(
    chunks: impl Iterator<Item = &'a Chunk>,
    excerpt: Option<Span>,
    merged: bool,
) -> Vec<Chunk> {
    let is_stale = |id: &[u8; 4]| {
        STALE.contains(&id)
            || !id.iter().all(|byte| (b' '..=b'~').contains(byte))
            || (excerpt.is_some() && POSITIONED.contains(&id))
            || (merged && id == b"chna")
    };
    let mut chunks: Vec<_> = chunks.filter(|chunk| !is_stale(&chunk.id)).cloned().collect();
    for chunk in &mut chunks {
        match (&chunk.id, excerpt) {
            (b"bext", _) => update_bext(&mut chunk.data, excerpt.map_or(0, |span| span.start)),
            (b"iXML", Some(span)) => shift_ixml(&mut chunk.data, span.start),
            (b"cue ", Some(span)) => shift_cues(chunk, span),
            _ => {}
        }
    }
    chunks
}

/// Edits the bytes in place, so that text in any encoding survives. The offsets are those of EBU Tech 3285.
fn update_bext(data: &mut [u8], start: u64) {
    if let Some(time) = data.get_mut(338..).and_then(|rest| rest.first_chunk_mut()) {
        *time = u64::from_le_bytes(*time).wrapping_add(start).to_le_bytes();
    }
    if data.len() >= 422 && data[346] >= 2 {
        let not_measured = i16::MAX.to_le_bytes();
        data[412..422].as_chunks_mut().0.fill(not_measured);
    }
}

pub(super) fn shift_ixml(data: &mut Vec<u8>, start: u64) {
    let halves = [
        ["<BWF_TIME_REFERENCE_LOW>", "<BWF_TIME_REFERENCE_HIGH>"],
        ["<TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>", "<TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_HI>"],
    ];
    for elements in halves {
        let mut carry = start;
        for element in elements {
            let Some(at) = data.windows(element.len()).position(|text| text == element.as_bytes()) else { break };
            let from = at + element.len();
            let to = from + data[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let Ok(old) = String::from_utf8_lossy(&data[from..to]).parse::<u32>() else { break };
            carry = carry.wrapping_add(old.into());
            data.splice(from..to, (carry as u32).to_string().into_bytes());
            carry >>= 32;
        }
    }
}

fn shift_cues(chunk: &mut Chunk, span: Span) {
    let mut cues = Cue::from_chunk(chunk).unwrap_or_default();
    cues.points.retain_mut(|point| {
        let offset = u64::from(point.sample_offset).checked_sub(span.start).filter(|&offset| offset < span.frames);
        offset.inspect(|&offset| (point.position, point.sample_offset) = (offset as u32, offset as u32)).is_some()
    });
    *chunk = cues.to_chunk();
}

/// The cues, with their labels.
pub(super) fn chapters(chunks: &[Chunk], rate: u32) -> Vec<Chapter> {
    let labels = chunks.iter().filter_map(AdtlList::from_chunk).flat_map(|list| list.entries);
    let labels = labels.filter_map(|entry| match entry {
        AdtlEntry::Label { cue_id, text } => Some((cue_id, text)),
        _ => None,
    });
    let mut labels: std::collections::HashMap<_, _> = labels.collect();
    let points = chunks.iter().filter_map(Cue::from_chunk).flat_map(|cues| cues.points);
    let chapter = |point: waveadapter::CuePoint| Chapter {
        start: f64::from(point.sample_offset) / f64::from(rate),
        title: labels.remove(&point.id).unwrap_or_default(),
    };
    points.map(chapter).collect()
}

fn text_fields(bext: &mut Bext) -> [(&'static str, &mut String); 6] {
    [
        ("DESCRIPTION", &mut bext.description),
        ("ORIGINATOR", &mut bext.originator),
        ("ORIGINATOR_REFERENCE", &mut bext.originator_reference),
        ("ORIGINATION_DATE", &mut bext.origination_date),
        ("ORIGINATION_TIME", &mut bext.origination_time),
        ("CODING_HISTORY", &mut bext.coding_history),
    ]
}

/// The broadcast data as text, for formats without chunks.
pub(super) fn broadcast_comments(chunks: &[Chunk]) -> Vec<(String, String)> {
    let mut comments = Vec::new();
    if let Some(mut bext) = chunks.iter().find_map(Bext::from_chunk) {
        comments.push((TIME_REFERENCE.into(), bext.time_reference.to_string()));
        comments.extend(text_fields(&mut bext).map(|(key, text)| (key.into(), text.clone())));
    }
    if let Some(ixml) = chunks.iter().find(|chunk| &chunk.id == b"iXML") {
        comments.push(("IXML".into(), String::from_utf8_lossy(&ixml.data).trim_end_matches(['\0', ' ']).into()));
    }
    comments.retain(|(_, text)| !text.is_empty());
    comments
}

/// The inverse of [`broadcast_comments`].
pub(super) fn from_comments(tags: &Tags) -> Vec<Chunk> {
    let bext = tags.get(TIME_REFERENCE).and_then(|time| time.parse().ok()).map(|time_reference| {
        let mut bext = Bext { time_reference, version: 1, ..Bext::new() };
        text_fields(&mut bext).into_iter().for_each(|(key, text)| *text = tags.get(key).unwrap_or_default().into());
        bext.to_chunk()
    });
    bext.into_iter().chain(tags.get("IXML").map(|text| Chunk { id: *b"iXML", data: text.into() })).collect()
}

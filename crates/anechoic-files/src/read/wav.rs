//! WAV, BWF and RF64 with uncompressed or companded samples.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anechoic::{Format, Result};
use audio_codec_algorithms::{decode_alaw, decode_ulaw};
use waveadapter::header::read_wav_header;
use waveadapter::{FmtChunk, WavParams};

use super::{Decoder, Info, Opened, TRUNCATED};
use crate::error::bad;
use crate::sample::{Encoding, Pcm};

/// Samples in one read, few enough to stay in the cache.
const SAMPLES_A_READ: usize = 1 << 14;

#[allow(clippy::large_enum_variant)]
pub(super) enum Found {
    Plain(Opened),
    /// A header in front of a codec for another decoder.
    Compressed(WavParams),
}

#[derive(Clone, Copy)]
enum Storage {
    Linear(Pcm),
    Companded(fn(u8) -> i16),
}

struct Reader {
    file: File,
    storage: Storage,
    channels: usize,
    frame_bytes: u64,
    data_offset: u64,
    frames: u64,
    position: u64,
    bytes: Vec<u8>,
    damage: Option<String>,
}

pub(super) fn open(path: &Path) -> Result<Found> {
    let mut file = File::open(path)?;
    let mut header = read_wav_header(&mut file).map_err(|cause| bad(format!("the file is damaged ({cause})")))?;
    let format = Format::new(header.fmt.sample_rate, header.channels());
    format.check()?;
    let Some((codec, storage)) = storage(&header.fmt) else { return Ok(Found::Compressed(header)) };
    let pcm = if let Storage::Linear(pcm) = storage { Some(pcm) } else { None };
    let frame_bytes = u64::from(header.fmt.block_align);
    let (bytes, damage) = audio_bytes(&mut header, file.metadata()?.len());
    let (frames, data_offset) = (bytes / frame_bytes, header.data_offset);

    let mut info = Info::new(format, codec, pcm.map_or(Encoding::Companded, Pcm::encoding));
    if let Some(mask) = header.channel_mask() {
        info.set_speakers(mask, true);
    }
    let info = Info { frames: Some(frames), extension: Some("wav"), riff: Some(header), pcm, ..info };
    let channels = format.channels;
    let mut reader =
        Reader { file, storage, channels, frame_bytes, data_offset, frames, position: 0, bytes: Vec::new(), damage };
    reader.seek(0)?;
    Ok(Found::Plain((info, Box::new(reader))))
}

fn storage(fmt: &FmtChunk) -> Option<(&'static str, Storage)> {
    let code = fmt.sub_format().map_or(fmt.format_code, |guid| u16::from_le_bytes([guid[0], guid[1]]));
    let width = fmt.block_align.is_multiple_of(fmt.channels).then(|| usize::from(fmt.block_align / fmt.channels))?;
    let bits = fmt.valid_bits_per_sample().filter(|&bits| bits > 0).unwrap_or(fmt.bits_per_sample).into();
    match (code, width) {
        (1, 1..=4) if (2..=8 * width as u32).contains(&bits) => {
            Some(("pcm", Storage::Linear(Pcm::Integer { bits, width })))
        }
        (3, 4) => Some(("pcm", Storage::Linear(Pcm::F32))),
        (3, 8) => Some(("pcm", Storage::Linear(Pcm::F64))),
        (6, 1) => Some(("alaw", Storage::Companded(decode_alaw))),
        (7, 1) => Some(("mulaw", Storage::Companded(decode_ulaw))),
        _ => None,
    }
}

/// How many bytes of audio the file really holds, and what is wrong if that is not what it says.
///
/// A program that writes to a pipe cannot go back to fill in the size, and leaves 0 or a number near 2 or 4 GiB.
fn audio_bytes(header: &mut WavParams, file_bytes: u64) -> (u64, Option<String>) {
    let (declared, present) = (header.data_length, file_bytes.saturating_sub(header.data_offset));
    let chunks = header.chunks_after.iter().map(|chunk| 8 + (chunk.data.len() as u64).next_multiple_of(2));
    let unexplained = present.saturating_sub(declared).saturating_sub(chunks.sum());
    let is_marker = matches!(declared, 0x7fff_0000..=0x8000_0000 | 0xffff_0000..=0xffff_ffff);
    let overflowed = unexplained >= 1 << 32;
    if (declared == 0 && unexplained > 0) || (is_marker && header.chunks_after.is_empty()) || overflowed {
        header.chunks_after.clear();
        (present, None)
    } else if declared > present {
        (present, Some(TRUNCATED.into()))
    } else if unexplained > 4096 && header.chunks_after.is_empty() {
        (declared, Some(format!("the input has {unexplained} bytes past its declared end, which were not read")))
    } else {
        (declared, None)
    }
}

impl Decoder for Reader {
    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize> {
        let frames = (self.frames - self.position).min((SAMPLES_A_READ / self.channels) as u64);
        self.bytes.resize((frames * self.frame_bytes) as usize, 0);
        self.file.read_exact(&mut self.bytes)?;
        match self.storage {
            Storage::Linear(pcm) => pcm.unpack(&self.bytes, samples),
            Storage::Companded(expand) => samples.extend(self.bytes.iter().map(|&b| f64::from(expand(b)) / 32_768.0)),
        }
        self.position += frames;
        Ok(frames as usize)
    }

    fn seek(&mut self, frame: u64) -> Result<u64> {
        self.position = frame.min(self.frames);
        self.file.seek(SeekFrom::Start(self.data_offset + self.position * self.frame_bytes))?;
        Ok(self.position)
    }

    fn damage(&self) -> Option<String> {
        self.damage.clone()
    }
}

//! WAV, and RF64 past 4 GiB. The length is known beforehand, so even a pipe gets a true header.

use std::io::Write;

use anechoic::{Format, Result};
use waveadapter::{Chunk, FmtChunk};

use super::{Encoder, Recipe, Started};
use crate::error::bad;
use crate::sample::{Encoding, Packer, Pcm};

/// Bytes gathered for one write.
const BUFFER: usize = 1 << 16;

pub(super) struct Writer {
    sink: Box<dyn Write + Send>,
    packer: Packer,
    bytes: Vec<u8>,
    needs_pad: bool,
}

pub(super) fn start(sink: Box<dyn Write + Send>, recipe: &Recipe) -> Result<Started> {
    let pcm = recipe.like.and_then(|input| input.info.pcm).unwrap_or(match recipe.source() {
        Encoding::Integer(bits) => Pcm::integer(bits),
        Encoding::Companded => Pcm::integer(16),
        Encoding::Float(64) => Pcm::F64,
        Encoding::Float(_) | Encoding::Lossy => Pcm::F32,
    });
    let alike = recipe.same_channels().map(|input| &input.info).filter(|info| info.format.rate == recipe.format.rate);
    let own = alike.filter(|info| info.pcm.is_some()).and_then(|info| info.riff.as_ref());
    let fmt = own.map_or_else(|| describe(recipe.format, pcm, recipe.mask()), |riff| riff.fmt.clone());
    let writer = Writer::new(sink, &fmt, pcm, recipe.frames, &recipe.metadata.wav_chunks()?)?;
    let container = if writer.bytes.starts_with(b"RF64") { "RF64" } else { "WAV" };
    Ok((Box::new(writer), format!("{} {container}", pcm.encoding())))
}

/// The `fmt ` chunk, in the plain form wherever that says enough.
pub(super) fn describe(format: Format, pcm: Pcm, mask: Option<u32>) -> FmtChunk {
    let stored = 8 * pcm.width() as u16;
    let (code, valid) = if let Pcm::Integer { bits, .. } = pcm { (1_u16, bits as u16) } else { (3, stored) };
    let block_align = (format.channels * pcm.width()) as u16;
    let is_extensible = format.channels > 2 || valid != stored || mask.is_some();
    let guid_tail = b"\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";
    let extension = [&valid.to_le_bytes()[..], &mask.unwrap_or(0).to_le_bytes(), &code.to_le_bytes(), guid_tail];
    FmtChunk {
        format_code: if is_extensible { 0xfffe } else { code },
        channels: format.channels as u16,
        sample_rate: format.rate,
        byte_rate: format.rate * u32::from(block_align),
        block_align,
        bits_per_sample: stored,
        extension: is_extensible.then(|| extension.concat()).or((code == 3).then(Vec::new)),
    }
}

/// A WAV file of these chunks and no samples.
pub(crate) fn without_audio(chunks: &[Chunk]) -> Result<Vec<u8>> {
    header(&describe(Format::new(8000, 1), Pcm::integer(16), None), 0, chunks)
}

fn push_chunk(bytes: &mut Vec<u8>, id: &[u8; 4], data: &[u8]) {
    bytes.extend([id, &(data.len() as u32).to_le_bytes()[..], data, &[0][..data.len() % 2]].concat());
}

/// All that comes before the samples.
fn header(fmt: &FmtChunk, frames: u64, chunks: &[Chunk]) -> Result<Vec<u8>> {
    let saturated = |number: u64| u32::try_from(number).unwrap_or(u32::MAX).to_le_bytes();
    let mut body = Vec::new();
    push_chunk(&mut body, b"fmt ", &fmt.to_bytes().map_err(bad)?);
    if fmt.format_code != 1 {
        push_chunk(&mut body, b"fact", &saturated(frames));
    }
    chunks.iter().for_each(|chunk| push_chunk(&mut body, &chunk.id, &chunk.data));
    let audio = frames.checked_mul(fmt.block_align.into()).filter(|&bytes| bytes < 1 << 62);
    let audio = audio.ok_or_else(|| bad("the audio is too long for any file"))?;
    let riff = 12 + body.len() as u64 + audio.next_multiple_of(2);
    if riff < u32::MAX.into() {
        return Ok([&b"RIFF"[..], &saturated(riff), b"WAVE", &body, b"data", &saturated(audio)].concat());
    }
    let mut head = b"RF64\xff\xff\xff\xffWAVE".to_vec();
    push_chunk(&mut head, b"ds64", &[&[riff + 36, audio, frames].map(u64::to_le_bytes).concat()[..], &[0; 4]].concat());
    Ok([&head[..], &body, b"data\xff\xff\xff\xff"].concat())
}

impl Writer {
    pub fn new(sink: Box<dyn Write + Send>, fmt: &FmtChunk, pcm: Pcm, frames: u64, chunks: &[Chunk]) -> Result<Self> {
        let (packer, needs_pad) =
            (Packer::for_wav(pcm, fmt.channels.into()), frames & u64::from(fmt.block_align) & 1 == 1);
        Ok(Self { sink, packer, bytes: header(fmt, frames, chunks)?, needs_pad })
    }
}

impl Encoder for Writer {
    fn write(&mut self, samples: &[f64]) -> Result<()> {
        self.packer.pack(samples, &mut self.bytes);
        if self.bytes.len() >= BUFFER {
            self.sink.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<u64> {
        self.bytes.extend(self.needs_pad.then_some(0));
        self.sink.write_all(&self.bytes)?;
        self.sink.flush()?;
        Ok(self.packer.clipped)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Seek;

    use anechoic::Source;

    use super::*;

    /// The files are sparse, so they take no room.
    #[test]
    fn past_4_gib_the_header_is_rf64_and_reads_back() {
        let fmt = describe(Format::new(48_000, 2), Pcm::integer(16), None);
        for (frames, magic) in [((1 << 30) - 10, b"RIFF"), ((1 << 30) - 9, b"RF64"), ((1 << 30) + 1000, b"RF64")] {
            let head = header(&fmt, frames, &[]).unwrap();
            assert_eq!(&head[..4], magic);
            let mut file = tempfile::NamedTempFile::new().unwrap();
            file.write_all(&head).unwrap();
            file.seek_relative(4 * (frames as i64 - 1)).unwrap();
            file.write_all(&[0, 0x40, 0, 0xc0]).unwrap();
            let mut input = crate::open(file.path()).unwrap();
            assert_eq!((input.declared_frames(), input.damage()), (Some(frames), None));
            input.seek(frames - 1).unwrap();
            assert_eq!(input.read_to_end().unwrap().channels(), [[0.5], [-0.5]]);
        }
    }
}

//! FLAC, with its frames encoded side by side.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use anechoic::{Error, Format, Result};
use flacenc::bitsink::MemSink;
use flacenc::component::{BitRepr, StreamInfo};
use flacenc::error::{Verified, Verify};
use flacenc::source::{Context, Fill, FrameBuf};
use rayon::prelude::*;

use super::{Encoder, Recipe, Started};
use crate::error::{bad, guarded};
use crate::flac_blocks::{self, COMMENTS, LONGEST, PADDING, PICTURE, STREAM_INFO};
use crate::metadata::CHANNEL_MASK;
use crate::place::Staged;
use crate::sample::Packer;

/// Frames in a block.
const BLOCK: usize = 4096;
/// Bytes of samples that are gathered before they are encoded.
const BATCH: usize = 1 << 19;
/// The encoder takes no rate past 96 kHz. A block header cannot state this one, and defers to the stream's header.
const RATE_LEFT_UNSTATED: u32 = 65_537;

struct Writer {
    file: File,
    format: Format,
    bits: u32,
    frames: u64,
    packer: Packer,
    pending: Vec<u8>,
    config: Verified<flacenc::config::Encoder>,
    stream: StreamInfo,
    checksum: Context,
    blocks: usize,
    /// The fewest and the most bytes in an encoded block.
    sizes: Option<(usize, usize)>,
}

pub(super) fn start(staged: &Staged, recipe: &Recipe, notes: &mut Vec<String>) -> Result<Started> {
    let Format { rate, channels, surround } = recipe.format;
    if channels > 8 {
        return Err(Error::Limit(format!("FLAC holds at most 8 channels, not {channels}; write WAV instead")));
    }
    let bits = recipe.bits(24, notes).next_multiple_of(4);
    let mut comments = recipe.metadata.vorbis_comments(false);
    // Without this comment, more than two channels would be taken for loudspeakers.
    if let Some(mask) = recipe.mask().or(surround.is_none().then_some(0)).filter(|_| channels > 2) {
        comments.push((CHANNEL_MASK.into(), format!("0x{mask:04X}")));
    }
    let mut blocks = vec![(STREAM_INFO, vec![0; 34]), (COMMENTS, comment_block(&comments))];
    blocks.extend(recipe.metadata.flac_blocks.iter().cloned());
    blocks.extend(recipe.metadata.tags.picture_blocks(false).map(|picture| (PICTURE, picture)));
    blocks.push((PADDING, vec![0; 1024]));
    if blocks.extract_if(.., |(_, content)| content.len() > LONGEST).count() > 0 {
        notes.push("a tag of more than 16 MiB, which FLAC cannot hold, was left out".into());
    }
    let mut file = staged.file.try_clone()?;
    file.write_all(&flac_blocks::to_bytes(&blocks))?;

    let mut config = flacenc::config::Encoder::default();
    // The fixed predictors rarely win, take a third of the time, and can come out larger than the plain samples.
    config.subframe_coding.use_fixed = false;
    config.subframe_coding.qlpc.lpc_order = 8;
    let stated_rate = if rate > 96_000 { RATE_LEFT_UNSTATED } else { rate };
    let writer = Writer {
        file,
        format: recipe.format,
        bits,
        frames: recipe.frames,
        packer: Packer::for_flac(bits, channels),
        pending: Vec::new(),
        config: config.into_verified().map_err(|(_, cause)| bad(cause))?,
        stream: StreamInfo::new(stated_rate as usize, channels, bits as usize).map_err(bad)?,
        checksum: Context::new(bits as usize, channels),
        blocks: 0,
        sizes: None,
    };
    Ok((Box::new(writer), format!("{bits}-bit FLAC")))
}

fn comment_block(comments: &[(String, String)]) -> Vec<u8> {
    let counted = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let mut block = counted(concat!("anechoic ", env!("CARGO_PKG_VERSION")));
    block.extend((comments.len() as u32).to_le_bytes());
    block.extend(comments.iter().flat_map(|(key, text)| counted(&format!("{key}={text}"))));
    block
}

impl Writer {
    fn block_bytes(&self) -> usize {
        BLOCK * self.format.channels * self.bits.div_ceil(8) as usize
    }

    /// Encodes and writes the first `count` pending bytes.
    fn encode(&mut self, count: usize) -> Result<()> {
        let (width, blocks) = (self.bits.div_ceil(8) as usize, self.pending[..count].par_chunks(self.block_bytes()));
        let encode = |(index, bytes): (usize, &[u8])| {
            let mut samples = FrameBuf::with_size(self.format.channels, BLOCK).map_err(bad)?;
            samples.fill_le_bytes(bytes, width).map_err(bad)?;
            let block = flacenc::encode_fixed_size_frame(&self.config, &samples, self.blocks + index, &self.stream);
            let mut sink = MemSink::<u8>::with_capacity(8 * bytes.len());
            block.map_err(bad)?.write(&mut sink).map_err(bad)?;
            Ok(sink.into_inner())
        };
        let (summed, encoded) = rayon::join(
            || self.checksum.fill_le_bytes(&self.pending[..count], width).map_err(bad),
            || blocks.enumerate().map(|block| guarded(|| encode(block))).collect::<Result<Vec<_>>>(),
        );
        let encoded = summed.and(encoded)?;
        for size in encoded.iter().map(Vec::len) {
            self.sizes = Some(self.sizes.map_or((size, size), |(least, most)| (least.min(size), most.max(size))));
        }
        self.blocks += encoded.len();
        self.pending.drain(..count);
        Ok(self.file.write_all(&encoded.concat())?)
    }
}

impl Encoder for Writer {
    fn write(&mut self, samples: &[f64]) -> Result<()> {
        self.packer.pack(samples, &mut self.pending);
        if self.pending.len() >= BATCH {
            self.encode(self.pending.len() - self.pending.len() % self.block_bytes())?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<u64> {
        self.encode(self.pending.len())?;
        let (least, most) = self.sizes.unwrap_or_default();
        let frames = if self.frames < 1 << 36 { self.frames } else { 0 };
        let shape = u64::from(self.format.rate) << 44
            | (self.format.channels as u64 - 1) << 41
            | u64::from(self.bits - 1) << 36
            | frames;
        let (block, [least, most]) =
            ((BLOCK as u16).to_be_bytes(), [least, most].map(|size| (size as u32).to_be_bytes()));
        let info = [&block[..], &block, &least[1..], &most[1..], &shape.to_be_bytes(), &self.checksum.md5_digest()];
        self.file.seek(SeekFrom::Start(8))?;
        self.file.write_all(&info.concat())?;
        Ok(self.packer.clipped)
    }
}

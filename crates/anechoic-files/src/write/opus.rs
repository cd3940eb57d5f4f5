//! Mono and stereo Ogg Opus.

use std::fs::File;
use std::io::{BufWriter, Write};

use anechoic::{Format, Result};
use opus_pure::{Application, MAX_PACKET_BYTES, OggOpusWriter, OpusEncoder, OpusHead, OpusTags};

use super::resample::Resampler;
use super::{Encoder, Recipe, Started};
use crate::error::bad;
use crate::place::Staged;

/// Opus counts time at this rate, whichever it is fed.
const CLOCK: u32 = 48_000;
/// Ticks in a packet: 20 ms.
const PACKET: u64 = 960;
/// The rates that the encoder takes.
pub(super) const RATES: &[u32] = &[8000, 12_000, 16_000, 24_000, 48_000];

struct Writer {
    ogg: OggOpusWriter<BufWriter<File>>,
    encoder: OpusEncoder,
    resampler: Option<Resampler>,
    /// Frames in a packet, at the encoder's rate.
    packet_frames: usize,
    channels: usize,
    pending: Vec<f32>,
    /// Ticks still to be written, the encoder's delay included.
    left: u64,
}

pub(super) fn start(staged: &Staged, recipe: &Recipe) -> Result<Started> {
    let Format { rate, channels, .. } = recipe.format;
    let resampler = (!RATES.contains(&rate)).then(|| Resampler::new(recipe.format, CLOCK)).transpose()?;
    let fed_rate = if resampler.is_some() { CLOCK } else { rate };
    let mut encoder = OpusEncoder::new(fed_rate as i32, channels, Application::Audio).map_err(bad)?;
    encoder.bitrate_bps = if channels == 1 { 96_000 } else { 160_000 };
    let head = OpusHead::for_encoder(&encoder, rate);
    let left = u64::from(head.pre_skip) + recipe.frames.saturating_mul(CLOCK.into()).div_ceil(rate.into());
    let mut tags = OpusTags::new();
    tags.comments = recipe.metadata.vorbis_comments(true).iter().map(|(key, text)| format!("{key}={text}")).collect();
    let ogg = OggOpusWriter::with_tags(BufWriter::new(staged.file.try_clone()?), head, tags).map_err(bad)?;
    let packet_frames = fed_rate as usize / 50;
    let writer = Writer { ogg, encoder, resampler, packet_frames, channels, pending: Vec::new(), left };
    Ok((Box::new(writer), "Opus".into()))
}

impl Encoder for Writer {
    fn write(&mut self, samples: &[f64]) -> Result<()> {
        match &mut self.resampler {
            Some(resampler) => resampler.push(samples, &mut self.pending)?,
            None => self.pending.extend(samples.iter().map(|&sample| sample as f32)),
        }
        let (mut packet, size) = ([0; MAX_PACKET_BYTES], self.packet_frames * self.channels);
        for block in self.pending.chunks_exact(size).take(self.left.div_ceil(PACKET) as usize) {
            let bytes = self.encoder.encode(block, self.packet_frames, &mut packet).map_err(bad)?;
            // The last packet claims less than it holds, which trims the padding.
            let ticks = self.left.min(PACKET);
            self.ogg.write_packet_with_duration(&packet[..bytes], ticks as u32).map_err(bad)?;
            self.left -= ticks;
        }
        self.pending.drain(..self.pending.len() - self.pending.len() % size);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<u64> {
        while self.left > 0 {
            self.write(&vec![0.0; self.packet_frames * self.channels])?;
        }
        self.ogg.finish().map_err(bad)?.flush()?;
        Ok(0)
    }
}

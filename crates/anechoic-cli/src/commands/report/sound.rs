//! The page's sound, at a bit rate that keeps the page small.

use base64::prelude::{BASE64_STANDARD, Engine};
use opus_pure::{Application, MAX_PACKET_BYTES, OggOpusWriter, OpusEncoder, OpusHead, OpusTags};

/// The rates that are used of those that Opus takes. It counts time at the last.
const RATES: [u32; 3] = [16_000, 24_000, CLOCK];
const CLOCK: u32 = 48_000;
const PACKETS_A_SECOND: u32 = 50;
/// The bytes that all tracks share, unless that would leave each less than the lowest bit rate.
const BUDGET: f64 = 32e6;
const BITRATES: (f64, f64) = (24e3, 128e3);
/// The highest peak, which leaves room for the codec's overshoot.
const CEILING: f32 = 0.9;

pub struct Encoder {
    pub rate: u32,
    /// Bits a second.
    pub bitrate: i32,
}

impl Encoder {
    /// For tracks of `seconds` in all, which hold nothing above half of `rate`.
    pub fn new(rate: u32, seconds: f64) -> Self {
        let bitrate = (8.0 * BUDGET / seconds).clamp(BITRATES.0, BITRATES.1) as i32;
        Self { rate: RATES.into_iter().find(|&own| own >= rate).unwrap_or(CLOCK), bitrate }
    }

    /// `samples` times `gain` as Ogg Opus in base64, and the share of the gain that did not clip.
    pub fn encode(&self, samples: &[f32], gain: f32) -> anyhow::Result<(String, f32)> {
        let level = (CEILING / samples.iter().fold(0.0, |peak, sample| (gain * sample.abs()).max(peak))).min(1.0);
        // This mode never uses the speech coder, which is slower and would itself clean the sound.
        let mut encoder = OpusEncoder::new(self.rate as i32, 1, Application::RestrictedLowDelay)?;
        (encoder.bitrate_bps, encoder.complexity) = (self.bitrate, 3);
        let head = OpusHead::for_encoder(&encoder, self.rate);
        let ticks = u64::from(head.pre_skip) + samples.len() as u64 * u64::from(CLOCK / self.rate);
        let mut ogg = OggOpusWriter::with_tags(Vec::new(), head, OpusTags::new())?;
        let (mut frame, mut packet) = (vec![0.0; (self.rate / PACKETS_A_SECOND) as usize], [0; MAX_PACKET_BYTES]);
        let (mut rest, packet_ticks) = (samples.iter(), CLOCK / PACKETS_A_SECOND);
        for done in (0..ticks).step_by(packet_ticks as usize) {
            frame.fill_with(|| rest.next().map_or(0.0, |sample| sample * gain * level));
            let bytes = encoder.encode(&frame, frame.len(), &mut packet)?;
            ogg.write_packet_with_duration(&packet[..bytes], (ticks - done).min(packet_ticks.into()) as u32)?;
        }
        Ok((BASE64_STANDARD.encode(ogg.finish()?), level))
    }
}

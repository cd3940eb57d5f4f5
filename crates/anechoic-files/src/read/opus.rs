//! Mono and stereo Ogg Opus, decoded at 48 kHz.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anechoic::{Format, Result};
use opus_pure::{MAX_PACKET_SAMPLES, OggOpusReader, OpusDecoder, Trim};

use super::{Decoder, Info, Opened, TRUNCATED};
use crate::error::bad;
use crate::sample::Encoding;

const RATE: i32 = 48_000;
/// Frames decoded ahead of a seek's target, for the decoder to settle.
const LEAD_IN: u64 = 48_000;

/// One logical stream; a file may chain several.
struct Link {
    packets: OggOpusReader<BufReader<File>>,
    decoder: OpusDecoder,
    trim: Trim,
    ended: bool,
}

impl Link {
    fn new(file: BufReader<File>) -> opus_pure::Result<Self> {
        let packets = OggOpusReader::new(file)?;
        let head = packets.head();
        let (decoder, trim) = (head.decoder(RATE)?, Trim::new(head, RATE, head.channel_count.into())?);
        Ok(Self { packets, decoder, trim, ended: false })
    }

    fn channels(&self) -> usize {
        self.packets.head().channel_count.into()
    }
}

struct Reader {
    path: PathBuf,
    link: Option<Link>,
    channels: usize,
    block: Vec<f32>,
    truncated: bool,
}

pub(super) fn open(path: &Path) -> Result<Option<Opened>> {
    let Ok(link) = Link::new(BufReader::new(File::open(path)?)) else { return Ok(None) };
    let channels = link.channels();
    let block = vec![0.0; MAX_PACKET_SAMPLES * channels];
    let reader = Reader { path: path.into(), link: Some(link), channels, block, truncated: false };
    Ok(Some((Info::new(Format::new(RATE as u32, channels), "opus", Encoding::Lossy), Box::new(reader))))
}

impl Reader {
    /// The audible samples of the next packet, which are meaningless unless it is `decoded`; `None` at the end.
    fn next(&mut self, decoded: bool) -> Result<Option<&[f32]>> {
        let Some(link) = &mut self.link else { return Ok(None) };
        match link.packets.read_packet() {
            Ok(Some(packet)) => {
                link.ended = packet.end_of_stream;
                let frames = if decoded {
                    link.decoder.decode(&packet.data, MAX_PACKET_SAMPLES, &mut self.block)
                } else {
                    opus_pure::packet::samples(&packet.data, RATE)
                };
                let frames = frames.map_err(|cause| bad(format!("the file is damaged ({cause})")))?;
                return Ok(Some(link.trim.keep(&packet, &self.block[..frames * self.channels])));
            }
            _ => self.truncated = !link.ended,
        }
        let Some(mut rest) = self.link.take().map(|link| link.packets.into_inner()) else { return Ok(None) };
        if self.truncated && !rest.fill_buf()?.is_empty() {
            return Err(bad("the file is damaged: a page in the middle of it cannot be read"));
        }
        self.link = Link::new(rest).ok();
        if self.link.as_ref().is_some_and(|link| link.channels() != self.channels) {
            return Err(bad("the number of channels changes in the middle of the file"));
        }
        Ok(Some(&[]))
    }
}

impl Decoder for Reader {
    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize> {
        let channels = self.channels;
        while let Some(audible) = self.next(true)? {
            if !audible.is_empty() {
                samples.extend(audible.iter().map(|&sample| f64::from(sample)));
                return Ok(audible.len() / channels);
            }
        }
        Ok(0)
    }

    fn seek(&mut self, frame: u64) -> Result<u64> {
        self.link = Some(Link::new(BufReader::new(File::open(&self.path)?)).map_err(bad)?);
        let (mut position, channels) = (0, self.channels);
        while position + LEAD_IN < frame
            && let Some(skipped) = self.next(false)?
        {
            position += (skipped.len() / channels) as u64;
        }
        Ok(position)
    }

    fn damage(&self) -> Option<String> {
        self.truncated.then(|| TRUNCATED.into())
    }
}

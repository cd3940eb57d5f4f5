//! The formats that Symphonia decodes: FLAC, MP3, AAC-LC, ALAC, Vorbis, AIFF, CAF and ADPCM.

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anechoic::{Format, Result};
use rayon::prelude::*;
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::well_known::{
    CODEC_ID_AAC, CODEC_ID_ALAC, CODEC_ID_FLAC, CODEC_ID_MP3, CODEC_ID_VORBIS,
};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::FormatReader;
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

use super::{Decoder, Info, Opened, TRUNCATED};
use crate::error::{bad, guarded};
use crate::metadata::Tags;
use crate::mp4;
use crate::sample::Encoding;

/// About so many samples are decoded in one read.
const SAMPLES_A_READ: u64 = 1 << 17;
/// Frames decoded ahead of a seek's target, for the decoder to settle.
const LEAD_IN: u64 = 1 << 15;
/// No packet is longer, in frames, and no more frames than this are made up for lost ones.
const LONGEST_GAP: u64 = 1 << 19;
/// Up to so many packets in a row of another shape are damage; more are a change of format.
const MOST_MISFITS: usize = 4;

/// Opens the container, if it holds one track of audio and nothing else that plays.
fn demux(path: &Path) -> Result<Option<(Box<dyn FormatReader>, AudioCodecParameters)>> {
    let source = MediaSourceStream::new(Box::new(File::open(path)?), Default::default());
    let probe = symphonia::default::get_probe();
    let demuxer = match probe.probe(&Default::default(), source, Default::default(), Default::default()) {
        Err(Error::Unsupported(_)) => return Ok(None),
        demuxer => demuxer.map_err(bad)?,
    };
    let parameters = parameters(demuxer.as_ref());
    let alone = demuxer.tracks().len() == 1 || demuxer.format_info().short_name == "isomp4";
    Ok(parameters.filter(|_| alone).map(|parameters| (demuxer, parameters)))
}

fn parameters(demuxer: &dyn FormatReader) -> Option<AudioCodecParameters> {
    demuxer.tracks().first()?.codec_params.as_ref()?.audio().cloned()
}

fn decoder(parameters: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>> {
    // Symphonia would cut an MP3 file at its estimated length, so only Vorbis is left to trim itself.
    let options = AudioDecoderOptions::default().gapless(parameters.codec == CODEC_ID_VORBIS);
    symphonia::default::get_codecs().make_audio_decoder(parameters, &options).map_err(bad)
}

pub(super) fn open(path: &Path) -> Result<Option<Opened>> {
    let Some((demuxer, parameters)) = demux(path)? else { return Ok(None) };
    if let (Some(rate), Some(channels)) = (parameters.sample_rate, &parameters.channels) {
        Format::new(rate, channels.count()).check()?;
    }
    let Ok(first) = decoder(&parameters) else { return Ok(None) };
    let (codec, container) = (first.codec_info().short_name, demuxer.format_info().short_name);
    let shape = first.last_decoded().spec().clone();
    // An MP3 decoder learns its shape only from the first packet.
    let stated = parameters.sample_rate.zip(parameters.channels.as_ref().map(Channels::count));
    let (rate, channels) = stated.filter(|_| shape.rate() == 0).unwrap_or((shape.rate(), shape.channels().count()));
    let format = Format::new(rate, channels);
    format.check()?;
    // Below 24 kHz, AAC may be the lower half of HE-AAC, with no word of that in the header.
    if parameters.codec == CODEC_ID_AAC && format.rate <= 24_000 && crate::ffmpeg::is_installed() {
        return Ok(None);
    }
    // Symphonia mixes up the channels of surround Vorbis.
    if parameters.codec == CODEC_ID_VORBIS && format.channels > 2 {
        return Ok(None);
    }
    let mut info = Info::new(format, codec, encoding(codec, &parameters));
    if let Channels::Positioned(speakers) = shape.channels()
        && !codec.starts_with("pcm")
    {
        info.set_speakers(speakers.bits() as u32, parameters.codec == CODEC_ID_AAC && format.channels > 2);
    }
    info.extension = ["aiff", "caf"].into_iter().find(|&name| name == container);

    let track = &demuxer.tracks()[0];
    let (delay, padding) = (track.delay.map_or(0, u64::from), track.padding.map_or(0, u64::from));
    let is_estimate = container == "aac" || (container.starts_with("mp") && track.delay.is_none());
    let mut promised = track.num_frames.filter(|_| !is_estimate);
    let mut cut = [0..0, 0..0];
    info.frames = track.num_frames;
    if container == "isomp4" {
        let Some(span) = mp4::audible_span(&File::open(path)?) else { return Ok(None) };
        let mut span = format.frames_in(span.start) as u64..format.frames_in(span.end) as u64;
        if span.start == 0 && parameters.codec == CODEC_ID_AAC {
            span = Tags::of_file(path).and_then(|tags| tags.gapless_span()).unwrap_or(span);
        }
        promised = span.end.checked_sub(span.start).filter(|_| span.end < u64::MAX);
        (cut, info.frames, info.extension) = ([0..span.start, span.end..u64::MAX], promised, Some("m4a"));
    } else if let Some(frames) = promised.filter(|_| parameters.codec != CODEC_ID_VORBIS) {
        let end = frames.saturating_add(delay);
        cut = [0..delay, end..end.saturating_add(padding)];
    }
    let stream = Stream::new(demuxer, &parameters, format);
    Ok(Some((info, Box::new(Reader::new(path, stream, first, cut, promised)))))
}

fn encoding(codec: &str, parameters: &AudioCodecParameters) -> Encoding {
    // ALAC gives its depth in the sixth of the last 24 bytes of its configuration.
    let alac_bits = || parameters.extra_data.as_ref()?.iter().rev().nth(18).map(|&bits| u32::from(bits));
    match codec {
        _ if codec.starts_with("adpcm") || codec.ends_with("law") => Encoding::Companded,
        _ if codec.starts_with("pcm_f32") => Encoding::Float(32),
        _ if codec.starts_with("pcm_f64") => Encoding::Float(64),
        _ if codec.starts_with("pcm") || codec == "flac" || codec == "alac" => {
            let bits = parameters.bits_per_sample.or(parameters.bits_per_coded_sample).or_else(alac_bits);
            Encoding::Integer(bits.filter(|bits| (4..=32).contains(bits)).unwrap_or(32))
        }
        _ => Encoding::Lossy,
    }
}

/// The packets of the track, in order.
struct Stream {
    demuxer: Box<dyn FormatReader>,
    parameters: AudioCodecParameters,
    format: Format,
    /// Where the next FLAC packet should start.
    expected: Option<i64>,
    /// Whether a chained Ogg stream has begun, which needs a new decoder.
    chained: bool,
    ended: bool,
    broken: bool,
}

/// A packet, with its length and the length of what was lost just before it, in frames.
struct Piece {
    packet: Packet,
    frames: u64,
    lost: u64,
}

impl Stream {
    fn new(demuxer: Box<dyn FormatReader>, parameters: &AudioCodecParameters, format: Format) -> Self {
        let parameters = parameters.clone();
        Self { demuxer, parameters, format, expected: None, chained: false, ended: false, broken: false }
    }

    fn next(&mut self) -> Result<Option<Piece>> {
        while !self.ended && !self.chained {
            match self.demuxer.next_packet() {
                Ok(Some(packet)) if Some(packet.track_id) == self.demuxer.tracks().first().map(|track| track.id) => {
                    let frames = match self.parameters.codec {
                        CODEC_ID_AAC => 1024,
                        CODEC_ID_MP3 if self.format.rate < 32_000 => 576,
                        CODEC_ID_MP3 => 1152,
                        _ => packet.dur.get(),
                    };
                    let start = packet.pts.get();
                    let expected = self.expected.replace(start.saturating_add_unsigned(frames));
                    let expected = expected.filter(|_| self.parameters.codec == CODEC_ID_FLAC).unwrap_or(start);
                    let lost = start.saturating_sub(expected).clamp(0, LONGEST_GAP as i64) as u64;
                    return Ok(Some(Piece { packet, frames: frames.min(LONGEST_GAP), lost }));
                }
                Ok(Some(_)) => {}
                Ok(None) => self.ended = true,
                Err(Error::ResetRequired) => self.chained = true,
                Err(Error::IoError(cause)) if cause.kind() == ErrorKind::UnexpectedEof => {
                    (self.ended, self.broken) = (true, true);
                }
                Err(Error::IoError(cause)) => return Err(cause.into()),
                Err(cause) => return Err(bad(format!("the file is damaged ({cause})"))),
            }
        }
        Ok(None)
    }

    fn batch(&mut self) -> Result<Vec<Piece>> {
        let (mut batch, mut samples) = (Vec::new(), 0);
        while samples < SAMPLES_A_READ
            && let Some(piece) = self.next()?
        {
            samples += (piece.frames + piece.lost).max(64) * self.format.channels as u64;
            batch.push(piece);
        }
        Ok(batch)
    }
}

/// A decoder with its share of a batch, decoded.
struct Worker {
    decoder: Box<dyn AudioDecoder>,
    samples: Vec<f64>,
    decoded_any: bool,
    concealed: bool,
    /// Packets in a row whose rate or channels were not those of the file.
    misfits: usize,
}

impl Worker {
    fn new(decoder: Box<dyn AudioDecoder>) -> Self {
        Self { decoder, samples: Vec::new(), decoded_any: false, concealed: false, misfits: 0 }
    }

    /// Decodes `pieces`. What is lost or damaged becomes silence, so that the rest stays in its place.
    fn decode(&mut self, pieces: &[Piece], format: Format) -> Result<()> {
        for piece in pieces {
            let start = self.samples.len() + piece.lost as usize * format.channels;
            self.concealed |= piece.lost > 0;
            let decoded = self.decoder.decode(&piece.packet);
            let has_changed = match &decoded {
                Ok(audio) => (audio.spec().rate(), audio.spec().channels().count()) != (format.rate, format.channels),
                Err(cause) => matches!(cause, Error::DecodeError(text) if text.contains("signal spec")),
            };
            self.misfits = if has_changed { self.misfits + 1 } else { 0 };
            if self.misfits > MOST_MISFITS {
                return Err(bad("the rate or the number of channels changes in the middle of the file"));
            }
            let Some(audio) = decoded.ok().filter(|_| !has_changed) else {
                // A stream that was cut or sought into starts with packets that lean on missing ones.
                self.concealed |= self.decoded_any;
                self.samples.resize(start + piece.frames as usize * format.channels, 0.0);
                continue;
            };
            self.decoded_any = true;
            self.samples.resize(start + audio.frames() * format.channels, 0.0);
            audio.copy_to_slice_interleaved(&mut self.samples[start..]);
        }
        Ok(())
    }
}

struct Reader {
    path: PathBuf,
    stream: Stream,
    workers: Vec<Worker>,
    /// Packets that have been read ahead.
    batch: Vec<Piece>,
    /// The encoder's delay and padding, in decoded frames.
    cut: [Range<u64>; 2],
    /// The audible length that the header vouches for.
    promised: Option<u64>,
    /// Frames decoded or skipped so far.
    position: u64,
    truncated: bool,
}

impl Reader {
    fn new(
        path: &Path,
        stream: Stream,
        first: Box<dyn AudioDecoder>,
        cut: [Range<u64>; 2],
        promised: Option<u64>,
    ) -> Self {
        let (path, workers) = (path.into(), vec![Worker::new(first)]);
        Self { path, stream, workers, batch: Vec::new(), cut, promised, position: 0, truncated: false }
    }

    /// How many of the frames so far were audible.
    fn audible(&self) -> u64 {
        let cut = self.cut.iter().map(|cut| cut.end.min(self.position).saturating_sub(cut.start));
        self.position.saturating_sub(cut.sum())
    }

    /// Decodes the batch, on several threads if its packets stand alone, while the next is read.
    fn decode_batch(&mut self) -> Result<()> {
        let independent = [CODEC_ID_FLAC, CODEC_ID_ALAC].contains(&self.stream.parameters.codec);
        while independent && self.workers.len() < rayon::current_num_threads().min(self.batch.len() / 4) {
            self.workers.push(Worker { decoded_any: true, ..Worker::new(decoder(&self.stream.parameters)?) });
        }
        self.workers[0].decoded_any |= independent;
        let (format, share) = (self.stream.format, self.batch.len().div_ceil(self.workers.len()));
        let shares = self.workers.par_iter_mut().zip(self.batch.par_chunks(share));
        let (decoded, next) = rayon::join(
            || shares.try_for_each(|(worker, pieces)| guarded(|| worker.decode(pieces, format))),
            || guarded(|| self.stream.batch()),
        );
        self.batch = decoded.and(next)?;
        Ok(())
    }

    /// Reads a batch if none is waiting, and says whether there is one.
    fn refill(&mut self) -> Result<bool> {
        while self.batch.is_empty() && !self.stream.ended {
            if std::mem::take(&mut self.stream.chained) {
                let parameters = parameters(self.stream.demuxer.as_ref());
                self.stream.parameters = parameters.ok_or_else(|| bad("a later part of the file is not audio"))?;
                self.workers = vec![Worker::new(decoder(&self.stream.parameters)?)];
            }
            self.batch = self.stream.batch()?;
        }
        Ok(!self.batch.is_empty())
    }
}

impl Decoder for Reader {
    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize> {
        let (known, channels) = (samples.len(), self.stream.format.channels);
        while samples.len() == known {
            if !self.refill()? {
                self.truncated = self.promised.map_or(self.stream.broken, |frames| self.audible() < frames);
                if self.position > 0 && !self.workers[0].decoded_any {
                    return Err(bad("the file is damaged: none of it can be decoded"));
                }
                break;
            }
            self.decode_batch()?;
            for worker in &mut self.workers {
                let (start, end) = (self.position, self.position + (worker.samples.len() / channels) as u64);
                for cut in self.cut.iter().rev() {
                    let [from, to] = [cut.start, cut.end].map(|at| (at.clamp(start, end) - start) as usize * channels);
                    let to = to.min(worker.samples.len());
                    worker.samples.drain(from.min(to)..to);
                }
                samples.append(&mut worker.samples);
                self.position = end;
            }
        }
        Ok((samples.len() - known) / channels)
    }

    fn seek(&mut self, frame: u64) -> Result<u64> {
        let (demuxer, parameters) = demux(&self.path)?.ok_or_else(|| bad("the file changed while it was read"))?;
        let stream = Stream::new(demuxer, &parameters, self.stream.format);
        *self = Self::new(&self.path, stream, decoder(&parameters)?, self.cut.clone(), self.promised);
        // A Vorbis packet's length depends on the one before, so it has to be decoded.
        while parameters.codec != CODEC_ID_VORBIS
            && let Some(piece) = self.stream.next()?
        {
            if self.audible() + piece.lost + piece.frames + LEAD_IN > frame {
                self.batch.push(piece);
                break;
            }
            self.position += piece.lost + piece.frames;
        }
        Ok(self.audible())
    }

    fn damage(&self) -> Option<String> {
        let concealed = self.workers.iter().any(|worker| worker.concealed);
        let concealed = concealed.then_some("damaged parts of the input were replaced by silence");
        self.truncated.then_some(TRUNCATED).or(concealed).map(Into::into)
    }
}

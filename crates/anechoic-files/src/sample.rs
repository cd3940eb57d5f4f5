//! Samples as bytes.

use std::fmt;

/// How a file stores its samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Integers of so many bits, compressed without loss or not at all.
    Integer(u32),
    /// Floating-point numbers of 32 or 64 bits.
    Float(u32),
    /// A-law, µ-law and ADPCM, which decode to 16-bit integers.
    Companded,
    /// A perceptual codec.
    Lossy,
}

impl Encoding {
    /// Whether encoding restored audio this way again would add audible noise.
    pub(crate) fn is_coarse(self) -> bool {
        matches!(self, Self::Integer(..=8) | Self::Companded | Self::Lossy)
    }

    /// Whether `f32` holds every decoded sample exactly.
    pub(crate) fn fits_f32(self) -> bool {
        !matches!(self, Self::Integer(25..) | Self::Float(64))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(bits) => write!(formatter, "{bits}-bit"),
            Self::Float(bits) => write!(formatter, "{bits}-bit float"),
            Self::Companded => formatter.write_str("companded"),
            Self::Lossy => formatter.write_str("lossy"),
        }
    }
}

/// A little-endian sample as WAV stores it: integers fill their bytes from the top, and a single byte is unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pcm {
    Integer { bits: u32, width: usize },
    F32,
    F64,
}

impl Pcm {
    pub fn integer(bits: u32) -> Self {
        Self::Integer { bits, width: bits.div_ceil(8) as usize }
    }

    /// Bytes a sample.
    pub fn width(self) -> usize {
        match self {
            Self::Integer { width, .. } => width,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn encoding(self) -> Encoding {
        match self {
            Self::Integer { bits, .. } => Encoding::Integer(bits),
            Self::F32 => Encoding::Float(32),
            Self::F64 => Encoding::Float(64),
        }
    }

    /// Appends the samples in `bytes`.
    pub fn unpack(self, bytes: &[u8], samples: &mut Vec<f64>) {
        fn each<const N: usize>(bytes: &[u8], samples: &mut Vec<f64>, value: impl Fn([u8; N]) -> f64) {
            samples.extend(bytes.as_chunks().0.iter().map(|&sample| value(sample)));
        }
        let scaled = |word: [u8; 4]| f64::from(i32::from_le_bytes(word)) / 2_147_483_648.0;
        match self {
            Self::Integer { width: 1, .. } => each(bytes, samples, |[a]| scaled([0, 0, 0, a ^ 0x80])),
            Self::Integer { width: 2, .. } => each(bytes, samples, |b| f64::from(i16::from_le_bytes(b)) / 32_768.0),
            Self::Integer { width: 3, .. } => each(bytes, samples, |[a, b, c]| scaled([0, a, b, c])),
            Self::Integer { .. } => each(bytes, samples, scaled),
            Self::F32 => each(bytes, samples, |b| f64::from(f32::from_le_bytes(b))),
            Self::F64 => each(bytes, samples, f64::from_le_bytes),
        }
    }
}

/// Turns a stream of samples into bytes.
///
/// At 16 bits or fewer, magnitudes are rounded up or down at random, in proportion to their distance. That is
/// rectangular dither, which leaves a sample that is already on the grid, silence included, exactly as it is. All
/// channels share the draw, so identical and inverted channels stay so.
pub(crate) struct Packer {
    pcm: Pcm,
    channels: usize,
    /// Integers are moved up by this many bits, and then `flip` is toggled.
    shift: u32,
    flip: i64,
    frame: u64,
    /// How many samples were beyond full scale.
    pub clipped: u64,
}

impl Packer {
    pub fn for_wav(pcm: Pcm, channels: usize) -> Self {
        let shift = if let Pcm::Integer { bits, width } = pcm { 8 * width as u32 - bits } else { 0 };
        Self { pcm, channels, shift, flip: if pcm.width() == 1 { 0x80 } else { 0 }, frame: 0, clipped: 0 }
    }

    /// Signed integers at the bottom of their bytes.
    pub fn for_flac(bits: u32, channels: usize) -> Self {
        Self { shift: 0, flip: 0, ..Self::for_wav(Pcm::integer(bits), channels) }
    }

    /// Appends whole frames to `bytes`.
    pub fn pack(&mut self, samples: &[f64], bytes: &mut Vec<u8>) {
        let start = bytes.len();
        bytes.resize(start + samples.len() * self.pcm.width(), 0);
        let bytes = &mut bytes[start..];
        match self.pcm {
            Pcm::Integer { bits, width: 1 } => self.quantise::<1>(bits, samples, bytes),
            Pcm::Integer { bits, width: 2 } => self.quantise::<2>(bits, samples, bytes),
            Pcm::Integer { bits, width: 3 } => self.quantise::<3>(bits, samples, bytes),
            Pcm::Integer { bits, .. } => self.quantise::<4>(bits, samples, bytes),
            Pcm::F32 => {
                let limit = f64::from(f32::MAX);
                let slots = bytes.as_chunks_mut().0.iter_mut().zip(samples);
                slots.for_each(|(slot, sample)| *slot = (sample.clamp(-limit, limit) as f32).to_le_bytes());
            }
            Pcm::F64 => {
                bytes.as_chunks_mut().0.iter_mut().zip(samples).for_each(|(slot, sample)| *slot = sample.to_le_bytes());
            }
        }
    }

    fn quantise<const WIDTH: usize>(&mut self, bits: u32, samples: &[f64], bytes: &mut [u8]) {
        let Self { channels, shift, flip, mut frame, mut clipped, .. } = *self;
        let full_scale = 1_i64 << (bits - 1);
        let mut channel = 0;
        for (slot, &sample) in bytes.as_chunks_mut::<WIDTH>().0.iter_mut().zip(samples) {
            let offset = if bits <= 16 { uniform(frame) } else { 0.5 };
            let level = (sample * full_scale as f64 + offset.copysign(sample)) as i64;
            clipped += u64::from(sample.abs() > 1.0);
            let word = (level.clamp(-full_scale, full_scale - 1) << shift) ^ flip;
            slot.copy_from_slice(&word.to_le_bytes()[..WIDTH]);
            channel += 1;
            if channel == channels {
                (channel, frame) = (0, frame + 1);
            }
        }
        (self.frame, self.clipped) = (frame, clipped);
    }
}

/// White noise in [0, 1) as a function of the frame's number.
fn uniform(frame: u64) -> f64 {
    let mixed = frame.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    f64::from((mixed >> 40) as u32) / f64::from(1 << 24)
}

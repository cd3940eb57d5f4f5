//! Raw samples through a [`Stream`], from one pipe to another.

use std::io::{ErrorKind, Read, Write};

use anechoic::Stream;

use crate::sample::{Packer, Pcm};

/// The most that is read at once, in frames. Less is passed on as soon as it comes.
const LONGEST_CHUNK: usize = 4096;

/// How raw samples are stored: interleaved and little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RawFormat {
    /// Signed 16-bit integers.
    S16,
    /// 32-bit floats.
    F32,
}

/// Restores `input` until it ends, flushing `output` after every read, and then writes the stream's tail.
///
/// Returns how many bytes at the end did not make a whole frame, and were dropped.
pub fn stream_raw(
    stream: &mut Stream,
    format: RawFormat,
    mut input: impl Read,
    mut output: impl Write,
) -> anechoic::Result<usize> {
    let pcm = if format == RawFormat::S16 { Pcm::integer(16) } else { Pcm::F32 };
    let (mut packer, mut wide, mut packed) = (Packer::for_wav(pcm, stream.outputs()), Vec::new(), Vec::new());
    let mut write = |restored: &[f32]| {
        wide.clear();
        wide.extend(restored.iter().map(|&sample| f64::from(sample)));
        packed.clear();
        packer.pack(&wide, &mut packed);
        output.write_all(&packed).and_then(|()| output.flush())
    };

    let frame_bytes = stream.inputs() * pcm.width();
    let (mut bytes, mut held) = (vec![0; LONGEST_CHUNK * frame_bytes], 0);
    let (mut unpacked, mut heard, mut restored) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        held += match input.read(&mut bytes[held..]) {
            Ok(0) => break,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            count => count?,
        };
        let frames = held / frame_bytes;
        pcm.unpack(&bytes[..frames * frame_bytes], &mut unpacked);
        heard.clear();
        heard.extend(unpacked.drain(..).map(|sample| sample as f32));
        restored.resize(frames * stream.outputs(), 0.0);
        stream.process(&heard, &mut restored)?;
        write(&restored)?;
        bytes.copy_within(frames * frame_bytes..held, 0);
        held %= frame_bytes;
    }
    restored.resize(stream.latency() * stream.outputs(), 0.0);
    stream.flush(&mut restored)?;
    write(&restored)?;
    Ok(held)
}

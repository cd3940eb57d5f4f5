//! What a stream promises, whatever the method.

#[path = "../common/mod.rs"]
mod common;
mod contract;
mod live;
mod methods;
mod recovery;

use anechoic::restore::METHODS;
use anechoic::{Options, Stream};

const RATE: u32 = 16_000;
const SECOND: usize = RATE as usize;

/// The name and default options of each method that can stream.
fn every_method() -> impl Iterator<Item = (&'static str, Options)> {
    METHODS.iter().filter(|method| method.streams()).map(|method| (method.name, common::method(method.name)))
}

/// A talker in the room `room`, with a little noise.
fn recording(room: u64, seconds: f64) -> Vec<f32> {
    let dry = common::voice(1, RATE, seconds);
    common::sum(&common::in_room(&dry, room, RATE, 0.5), &common::noise(room, dry.len(), 2e-3))
}

/// All of the output, tail included, for interleaved samples fed in chunks of these numbers of frames in turn.
fn in_chunks(stream: &mut Stream, mut heard: &[f32], chunks: &[usize]) -> Vec<f32> {
    let (inputs, outputs) = (stream.inputs(), stream.outputs());
    let mut restored = vec![0.0; (heard.len() / inputs + stream.latency()) * outputs];
    let (mut rest, mut chunks) = (&mut restored[..], chunks.iter().cycle());
    while !heard.is_empty() {
        let frames = (heard.len() / inputs).min(*chunks.next().unwrap());
        let output = rest.split_off_mut(..frames * outputs).unwrap();
        stream.process(heard.split_off(..frames * inputs).unwrap(), output).unwrap();
    }
    stream.flush(rest).unwrap();
    restored
}

/// The output for one channel, with the delay taken out.
fn aligned(options: &Options, heard: &[f32]) -> Vec<f32> {
    let mut stream = Stream::new(RATE, 1, options).unwrap();
    in_chunks(&mut stream, heard, &[1000]).split_off(stream.latency())
}

fn interleaved(channels: &[Vec<f32>]) -> Vec<f32> {
    (0..channels[0].len()).flat_map(|frame| channels.iter().map(move |channel| channel[frame])).collect()
}

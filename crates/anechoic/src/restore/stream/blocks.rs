//! A method that takes one frame at a time, run over the blocks of a recording with its delay taken out.

use super::engine::Engine;
use crate::restore::method::{Block, Blocking, Estimate, FrameProcessor, Processor, Setup};
use crate::{Audio, Result};

/// Seconds on each side of a block. It holds the cross-fade between blocks, and any latency.
const CONTEXT: f64 = 0.5;

/// Hears every frame once, though blocks overlap. Frames are counted from the start of the track.
pub(in crate::restore) struct Streamed {
    engine: Engine,
    /// Where the next block's core starts.
    position: usize,
    /// How many frames have gone in.
    heard: usize,
    /// The interleaved output from the frame `first` on.
    restored: Vec<f32>,
    first: usize,
    /// How many of the frames to come out next belong to no input.
    idle: usize,
}

impl Streamed {
    pub fn boxed(processor: Box<dyn FrameProcessor>, setup: &Setup) -> Box<dyn Processor> {
        let engine = Engine::new(processor, setup);
        Box::new(Self { idle: engine.latency(), engine, position: 0, heard: 0, restored: Vec::new(), first: 0 })
    }

    fn run(&mut self, input: &[f32], frames: usize) {
        let (start, outputs, idle) = (self.restored.len(), self.engine.outputs(), self.idle.min(frames));
        self.restored.resize(start + frames * outputs, 0.0);
        self.engine.process(input, &mut self.restored[start..]);
        self.restored.drain(start..start + idle * outputs);
        self.idle -= idle;
    }
}

impl Processor for Streamed {
    fn blocking(&self) -> Blocking {
        Blocking { length: 10.0, before: CONTEXT, after: CONTEXT, carries_state: true }
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let Block { audio, core, .. } = block;
        let (outputs, latency) = (self.engine.outputs(), self.engine.latency());
        // Zeros at the very end may turn out to be digital silence, which the next block will lack.
        let sounds = |frame: &usize| audio.channels().iter().any(|channel| channel[*frame] != 0.0);
        let end = (core.end..audio.frames()).rfind(sounds).map_or(core.end, |last| last + 1);
        let fresh = core.start + self.heard - self.position..end;
        let frame = |frame| audio.channels().iter().map(move |channel: &Vec<f32>| channel[frame]);
        self.run(&fresh.clone().flat_map(frame).collect::<Vec<_>>(), fresh.len());
        self.heard += fresh.len();
        if ((end - core.end) as f64) < 0.8 * CONTEXT * f64::from(audio.rate()) {
            // Silence or the end of the track follows.
            self.run(&[], latency);
            self.idle = latency;
        }

        let mut speech: Audio = audio.first_channels(outputs);
        let known = self.position - self.first;
        let restored = self.restored.chunks_exact(outputs).skip(known.saturating_sub(core.start));
        for (channel, samples) in speech.channels_mut().enumerate() {
            let samples = samples.iter_mut().skip(core.start.saturating_sub(known));
            samples.zip(restored.clone()).for_each(|(sample, frame)| *sample = frame[channel]);
        }
        self.restored.drain(..known * outputs);
        (self.first, self.position) = (self.position, self.position + core.len());
        Ok(Estimate::finished(speech))
    }
}

//! `wpe`, a frame at a time.

use super::{ITERATIONS, MEMORY, PSD_CONTEXT, Prediction};
use crate::Result;
use crate::dereverb::wpe::{Memory, Recursion, RecursiveWpe};
use crate::restore::method::{FrameProcessor, Kept, Setup};
use crate::restore::methods::recursive::{copy_live_first, forgetting};
use crate::signal::{Complex32, Spectrogram, Stft, Window};

/// Above this frequency the filter is shorter.
const BANDWIDTH: usize = 8000;

struct Streaming {
    stft: Stft,
    wpe: RecursiveWpe,
    dry: Vec<Complex32>,
    outputs: usize,
}

pub(super) fn build(setup: &Setup) -> Result<Box<dyn FrameProcessor>> {
    setup.options.refuse_in_stream(&[ITERATIONS, PSD_CONTEXT])?;
    let Prediction { stft, wpe, outputs } = Prediction::with_window(setup, Window::Hann)?;
    let forgetting = forgetting(setup, &MEMORY, stft.hop() as f64 / f64::from(setup.rate));
    let settings = Recursion {
        taps: wpe.taps,
        delay: wpe.delay,
        short_from: BANDWIDTH * stft.size() / setup.rate as usize + 1,
        memory: Memory { forgetting, ..Recursion::for_channels(setup.inputs).memory },
    };
    let wpe = RecursiveWpe::new(stft.bins(), setup.inputs, outputs, settings)?;
    Ok(Box::new(Streaming { dry: vec![Complex32::ZERO; setup.inputs * stft.bins()], stft, wpe, outputs }))
}

impl FrameProcessor for Streaming {
    fn stft(&self) -> &Stft {
        &self.stft
    }

    fn process(&mut self, frame: &mut Spectrogram, kept: Kept) {
        if self.outputs < frame.channels() {
            copy_live_first(frame, &mut self.dry);
            frame.cells_mut().copy_from_slice(&self.dry);
        } else {
            self.dry.copy_from_slice(frame.cells());
        }
        self.wpe.process(&mut self.dry);
        for (cell, &dry) in frame.cells_mut().iter_mut().zip(&self.dry[..self.outputs * self.stft.bins()]) {
            *cell = dry + (*cell - dry) * kept.reverb;
        }
    }

    fn reset(&mut self) {
        self.wpe.reset();
    }
}

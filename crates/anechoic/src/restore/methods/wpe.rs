//! `wpe`: linear prediction of the late reverberation.

mod stream;

use super::WINDOW;
use super::recursive::{self, RECURSIVE, whole_or_streamed};
use crate::Result;
use crate::dereverb::wpe::Wpe;
use crate::restore::method::{Block, Blocking, Channels, Estimate, Processor, Setup};
use crate::restore::{Kind, Method, Parameter};
use crate::signal::{Stft, Window};

pub(super) const TAPS: Parameter = Parameter::new(
    "taps",
    Kind::Integer(1, 256),
    "Length of the prediction filter, in frames: 37 for one microphone, 20 for two, 10 for up to eight",
);
pub(super) const DELAY: Parameter =
    Parameter::new("delay", Kind::Integer(1, 64), "Frames of early sound that the prediction leaves alone").or("3");
pub(super) const ITERATIONS: Parameter =
    Parameter::new("iterations", Kind::Integer(1, 100), "Rounds of estimation").or("3");
pub(super) const PSD_CONTEXT: Parameter =
    Parameter::new("psd-context", Kind::Integer(0, 100), "Frames on each side over which the power is averaged")
        .or("0");
const MEMORY: Parameter = recursive::MEMORY.or("4");

pub(super) const SHORTER_FILTER: &str = "there was too little sound for the full filter, so a shorter one was used";

pub(in crate::restore) const WPE: Method = Method {
    name: "wpe",
    summary: "Weighted prediction error: subtracts late reverberation with a linear filter",
    parameters: &[TAPS, DELAY, ITERATIONS, PSD_CONTEXT, WINDOW, RECURSIVE, MEMORY],
    reverb: Some(60.0),
    noise: None,
    channels: Channels::Several,
    check: |_| Ok(()),
    build: |setup| whole_or_streamed(setup, Prediction::new, stream::build),
    stream: Some(stream::build),
};

/// WPE as the user's options describe it.
pub(super) struct Prediction {
    pub stft: Stft,
    pub wpe: Wpe,
    outputs: usize,
}

impl Prediction {
    pub fn new(setup: &Setup) -> Result<Self> {
        Self::with_window(setup, Window::Blackman)
    }

    fn with_window(setup: &Setup, window: Window) -> Result<Self> {
        let Setup { options, inputs, .. } = *setup;
        let wpe = Wpe {
            taps: options.optional_number(&TAPS).map_or(Wpe::for_channels(inputs).taps, |taps| taps as usize),
            delay: options.integer(&DELAY),
            iterations: options.integer(&ITERATIONS),
            psd_context: options.integer(&PSD_CONTEXT),
        };
        wpe.check_size(inputs)?;
        let stft = Stft::for_rate(setup.rate, options.number(&WINDOW), 4, window);
        Ok(Self { stft, wpe, outputs: setup.outputs })
    }
}

impl Processor for Prediction {
    fn blocking(&self) -> Blocking {
        Blocking { length: 32.0, before: 0.6, after: 0.1, carries_state: false }
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let mut spectra = self.stft.analyse(&block.audio);
        let wpe = self.wpe.limited_to(&spectra);
        wpe.apply(&mut spectra)?;
        spectra.keep_channels(self.outputs);
        let speech = self.stft.synthesise_like(&spectra, &block.audio);
        drop(spectra);
        let note = (wpe != self.wpe).then_some(SHORTER_FILTER);
        Ok(Estimate { note, ..Estimate::dereverberated(&block.audio, speech) })
    }
}

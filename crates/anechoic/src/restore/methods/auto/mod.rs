//! `auto`: the network, then WPE and a beamformer steered by it, then the network again on their output.

mod linear;
mod output;
mod scene;

use super::learned::{self, Listener, MODEL};
use crate::network::Prediction;
use crate::restore::Method;
use crate::restore::method::{Block, Blocking, Channels, Estimate, Kept, NO_SPEECH, Processor, Setup};
use crate::signal::Spectrogram;
use crate::{Audio, Result};
use linear::Linear;
use output::Output;
use scene::Scene;

/// The share of the removed sound that is left in when the network is shown its own estimate.
const LEFT_IN: f32 = 0.25;
/// The weight of what it then says, against its earlier gains.
const SECOND_OPINION: f32 = 0.7;

pub(in crate::restore) const AUTO: Method = Method {
    name: "auto",
    summary: "The speech model with WPE and, for an array, a beamformer; skips what a recording does not need",
    parameters: &[MODEL],
    reverb: Some(45.0),
    noise: Some(45.0),
    channels: Channels::Several,
    check: learned::check,
    build: |setup| Ok(Box::new(Auto::new(setup)?)),
    stream: None,
};

struct Auto {
    listener: Listener,
    linear: Linear,
    kept: Kept,
    outputs: usize,
}

impl Auto {
    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self {
            listener: Listener::new(setup)?,
            linear: Linear::new(setup.rate),
            kept: setup.kept,
            outputs: setup.outputs,
        })
    }

    /// Runs the linear stages that the scene needs, and the network again after each. Returns the last one's output.
    fn filter(
        &self,
        audio: &Audio,
        heard: &Spectrogram,
        scene: &Scene,
        prediction: &mut Prediction,
    ) -> Result<Option<Spectrogram>> {
        let listener = &self.listener;
        let (mut filtered, mut dereverberated) = (None, None);
        let rounds = match audio.channels().len() {
            _ if self.kept.reverb == 1.0 || !scene.is_reverberant() => 0,
            // Here the estimate predicts too, so a better one makes a better filter.
            1 => 2,
            _ => 1,
        };
        for _ in 0..rounds {
            let speech = listener.speech(filtered.as_ref().unwrap_or(heard), prediction, audio);
            let output = dereverberated.insert(self.linear.dereverberate(audio, &speech)?);
            *prediction = listener.predict(heard, filtered.insert(listener.analyse(output, self.outputs)))?;
        }
        if self.outputs < audio.channels().len() && scene.has_speech() {
            let speech = listener.speech(filtered.as_ref().unwrap_or(heard), prediction, audio);
            let beam = self.linear.beamform(dereverberated.as_ref().unwrap_or(audio), &speech)?;
            *prediction = listener.predict(heard, filtered.insert(listener.analyse(&beam, 1)))?;
        }
        Ok(filtered)
    }

    /// Shows the network its own estimate, with some of what it removed left in, and blends the two opinions.
    fn polish(&self, heard: &Spectrogram, filtered: &Spectrogram, prediction: &mut Prediction) -> Result<()> {
        let mut gentle = prediction.dry.clone();
        gentle.values_mut().iter_mut().for_each(|gain| *gain += LEFT_IN * (1.0 - *gain));
        let mut draft = filtered.clone();
        draft.apply(&gentle);
        let second = self.listener.predict(heard, &draft)?.dry;
        for ((gain, gentle), second) in prediction.dry.values_mut().iter_mut().zip(gentle.values()).zip(second.values())
        {
            *gain += SECOND_OPINION * (gentle * second - *gain);
        }
        Ok(())
    }
}

impl Processor for Auto {
    fn blocking(&self) -> Blocking {
        Blocking { length: 30.0, before: 1.5, after: 1.5, carries_state: false }
    }

    fn needs_speech(&self) -> bool {
        true
    }

    fn finds_speech(&self, block: &Block) -> Result<bool> {
        let heard = self.listener.analyse(&block.audio, self.outputs.min(2));
        Ok(Scene::new(&heard, &self.listener.predict(&heard, &heard)?).has_speech())
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let (listener, audio) = (&self.listener, &block.audio);
        let heard = listener.analyse(audio, self.outputs);
        let mut prediction = listener.predict(&heard, &heard)?;
        let scene = Scene::new(&heard, &prediction);
        let (untouched, speechless) = (scene.untouched(), block.is_whole && !scene.has_speech());
        if speechless || untouched.iter().all(|&share| share == 1.0) {
            let note =
                if speechless { Some(NO_SPEECH) } else { block.is_whole.then_some("the speech is clean already") };
            return Ok(Estimate { note, ..Estimate::finished(audio.clone()) });
        }

        let filtered = self.filter(audio, &heard, &scene, &mut prediction)?;
        let is_dry = filtered.is_none() && scene.is_dry();
        let filtered = filtered.as_ref().unwrap_or(&heard);
        self.polish(&heard, filtered, &mut prediction)?;
        if is_dry {
            prediction.wet.clone_from(&prediction.dry);
        }
        let output = Output { kept: self.kept, filtered, prediction: &prediction };
        let mut spectra = listener.stft.analyse_channels(&audio.channels()[..self.outputs], listener.stft.bins());
        output.change(&mut spectra, &output.loudness(&heard, &scene), &untouched);
        let mut speech = listener.stft.synthesise_like(&spectra, audio);
        speech.add_scaled(audio, 1.0);
        Ok(Estimate::finished(speech))
    }
}

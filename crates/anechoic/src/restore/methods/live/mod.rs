//! `live`: recursive WPE, then a causal network, whose estimate in turn steers the WPE.

mod linear;
mod merge;
mod scene;

use super::learned::{self, MODEL};
use super::mix::Mix;
use crate::Result;
use crate::network::{BINS, Network, Stepper};
use crate::restore::method::{Channels, FrameProcessor, Kept, Setup};
use crate::restore::stream::Streamed;
use crate::restore::{Method, Options};
use crate::signal::{Spectrogram, Stft, Window};
use linear::Linear;
use merge::Merger;
use scene::Scene;

pub(in crate::restore) const LIVE: Method = Method {
    name: "live",
    summary: "A causal speech model with recursive WPE: removes the room and the noise within 32 ms",
    parameters: &[MODEL],
    reverb: Some(40.0),
    noise: Some(40.0),
    channels: Channels::Several,
    check: |options| options.value(&MODEL).map_or(Ok(()), |_| stepper(options).map(drop)),
    build: |setup| Ok(Streamed::boxed(Box::new(Live::new(setup)?), setup)),
    stream: Some(|setup| Ok(Box::new(Live::new(setup)?))),
};

fn stepper(options: &Options) -> Result<Stepper> {
    Stepper::new(learned::network(options, Network::embedded_causal)?)
}

/// WPE predicts from frames 8 ms apart. Only every second one is restored, since the network's hop is 16 ms.
struct Live {
    stft: Stft,
    is_between: bool,
    linear: Linear,
    filtered: Spectrogram,
    merger: Merger,
    network: Stepper,
    scene: Scene,
}

impl Live {
    fn new(setup: &Setup) -> Result<Self> {
        let size = Network::stft(setup.rate).size();
        let stft = Stft::new(size, size / 4, Window::SqrtHann)?;
        let bins = stft.bins().min(BINS);
        Ok(Self {
            stft,
            is_between: false,
            linear: Linear::new(bins, setup.inputs, setup.outputs)?,
            filtered: Spectrogram::zeros(setup.outputs, 1, bins),
            merger: Merger::new(setup.outputs),
            network: stepper(setup.options)?,
            scene: Scene::default(),
        })
    }
}

impl FrameProcessor for Live {
    fn stft(&self) -> &Stft {
        &self.stft
    }

    fn process(&mut self, frame: &mut Spectrogram, kept: Kept) {
        self.is_between = !self.is_between;
        self.linear.hear(frame);
        if self.is_between {
            return;
        }
        self.linear.filter(frame, self.scene.reverberant(), &mut self.filtered);
        let [heard, filtered] = self.merger.merge(frame, &self.filtered);
        let prediction = self.network.next(&heard, &filtered);
        self.linear.learn(&self.filtered, &prediction.dry);

        let wet = if self.scene.is_dry() { &prediction.dry } else { &prediction.wet };
        let mix = Mix { kept, filtered: &self.filtered, frame: 0, dry: &prediction.dry, wet };
        self.scene.update(prediction.flags, mix.energies(frame));
        // The change counts twice, since the frames between have none.
        let (lift, share) = (self.scene.lift(), 2.0 * (1.0 - self.scene.untouched()));
        for channel in 0..self.filtered.channels() {
            mix.change(channel, frame.row_mut(channel, 0), lift, |cell, change| *cell += change * share);
        }
    }

    fn reset(&mut self) {
        (self.is_between, self.scene) = (false, Scene::default());
        self.linear.reset();
        self.merger.reset();
        self.network.reset();
    }
}

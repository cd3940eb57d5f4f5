//! The speech model as the methods use it: its option, and several channels heard as one.

use std::ops::Range;
use std::sync::Arc;

use crate::network::{BINS, Network, Prediction};
use crate::restore::method::Setup;
use crate::restore::{Kind, Options, Parameter, Value};
use crate::signal::{Grid, Spectrogram, Stft};
use crate::{Audio, Result};

pub(super) const MODEL: Parameter = Parameter::new(
    "model",
    Kind::Model,
    "Weights of the speech model, from the training recipe, in place of the built-in ones",
);

/// The user's model, or else the `embedded` one.
pub(super) fn network(options: &Options, embedded: fn() -> Arc<Network>) -> Result<Arc<Network>> {
    match options.value(&MODEL) {
        Some(Value::Model(bytes)) => Network::from_bytes(&bytes).map(Arc::new),
        _ => Ok(embedded()),
    }
}

/// Refuses a damaged model.
pub(super) fn check(options: &Options) -> Result<()> {
    options.value(&MODEL).map_or(Ok(()), |_| network(options, Network::embedded).map(drop))
}

/// The network at one rate.
pub(super) struct Listener {
    network: Arc<Network>,
    pub stft: Stft,
}

impl Listener {
    pub fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { network: network(setup.options, Network::embedded)?, stft: Network::stft(setup.rate) })
    }

    /// The band that the network sees, of the first `channels` channels.
    pub fn analyse(&self, audio: &Audio, channels: usize) -> Spectrogram {
        self.stft.analyse_channels(&audio.channels()[..channels], BINS)
    }

    /// One prediction for all channels. Of several, the first and the last are heard, and the stronger one in each
    /// cell has the greater say.
    pub fn predict(&self, heard: &Spectrogram, filtered: &Spectrogram) -> Result<Prediction> {
        let mut shared = self.network.predict(heard, filtered)?;
        let last = heard.channels() - 1;
        if last > 0 {
            let other = self.network.predict(&heard.channel(last), &filtered.channel(last))?;
            share(&mut shared.dry, &other.dry, filtered);
            share(&mut shared.wet, &other.wet, heard);
            for (own, other) in shared.flags.iter_mut().zip(other.flags) {
                (own.speech, own.clean) = (own.speech.max(other.speech), own.clean.min(other.clean));
                (own.music, own.room) = (own.music.max(other.music), own.room.max(other.room));
            }
        }
        Ok(shared)
    }

    /// The direct sound at the first microphone, after one pass.
    pub fn direct_sound(&self, heard: &Audio) -> Result<Audio> {
        let low = self.analyse(heard, 1);
        let (dry, mut spectra) = (self.predict(&low, &low)?.dry, self.stft.analyse(&heard.first_channels(1)));
        for frame in 0..spectra.frames() {
            let upper = upper_gain(dry.row(frame), &low, frame);
            let gains = dry.row(frame).iter().chain(std::iter::repeat(&upper));
            spectra.row_mut(0, frame).iter_mut().zip(gains).for_each(|(cell, gain)| *cell *= gain);
        }
        Ok(self.stft.synthesise_like(&spectra, heard))
    }

    /// The predicted direct sound below 8 kHz in the channels of `filtered`, as long as `original`.
    pub fn speech(&self, filtered: &Spectrogram, prediction: &Prediction, original: &Audio) -> Audio {
        let mut spectra = filtered.clone();
        spectra.apply(&prediction.dry);
        self.stft.synthesise_like(&spectra, original)
    }
}

/// The gain for the bins that the network does not see: that of 5 to 7.5 kHz in one `frame`, weighted by power.
pub(super) fn upper_gain(gains: &[f32], spectra: &Spectrogram, frame: usize) -> f32 {
    const UPPER_BINS: Range<usize> = 160..240;
    let (mut kept, mut all) = (0.0, 1e-20);
    for channel in 0..spectra.channels() {
        for (cell, gain) in spectra.row(channel, frame).iter().zip(gains).take(UPPER_BINS.end).skip(UPPER_BINS.start) {
            (kept, all) = (kept + gain * cell.norm_sqr(), all + cell.norm_sqr());
        }
    }
    (kept / all).min(1.0)
}

/// Makes `first` the gains that keep the power which `first` and `last` would keep of those two channels.
fn share(first: &mut Grid, last: &Grid, spectra: &Spectrogram) {
    for (frame, (first, last)) in first.rows_mut().zip(last.rows()).enumerate() {
        let cells = spectra.row(0, frame).iter().zip(spectra.row(spectra.channels() - 1, frame));
        for ((first, last), (a, b)) in first.iter_mut().zip(last).zip(cells) {
            let (a, b) = (a.norm_sqr() + 1e-20, b.norm_sqr() + 1e-20);
            *first = ((*first * *first * a + last * last * b) / (a + b)).sqrt();
        }
    }
}

//! `wpd`: prediction and beamforming as one filter.

use super::{DRR, LOADING, SHORTER_FILTER, STEERING, T60, VarianceSource, hop_seconds, removed_parts, steering};
use crate::Result;
use crate::beamform::{Stages, Wpd};
use crate::restore::method::{Block, Blocking, Channels, Estimate, Processor, Setup};
use crate::restore::methods::WINDOW;
use crate::restore::methods::learned::{self, MODEL};
use crate::restore::methods::wpe::{DELAY, ITERATIONS, PSD_CONTEXT, Prediction, TAPS};
use crate::restore::{Kind, Method, Parameter};

const VARIANCE: Parameter = VarianceSource::PARAMETER.or("input");
const REFINEMENTS: Parameter =
    Parameter::new("refinements", Kind::Integer(0, 100), "Extra rounds of the beamformer alone in each iteration")
        .or("2");

pub(in crate::restore) const WPD: Method = Method {
    name: "wpd",
    summary: "Convolutional beamformer: removes reverberation and noise with one filter; WPE on one microphone",
    parameters: &[
        TAPS,
        DELAY,
        ITERATIONS,
        REFINEMENTS,
        PSD_CONTEXT,
        STEERING,
        LOADING,
        VARIANCE,
        MODEL,
        T60,
        DRR,
        WINDOW,
    ],
    reverb: Some(60.0),
    noise: Some(60.0),
    channels: Channels::Spatial,
    check: learned::check,
    build: |setup| Ok(Box::new(Convolutional::new(setup)?)),
    stream: None,
};

struct Convolutional {
    prediction: Prediction,
    wpd: Wpd<'static>,
    variance: VarianceSource,
}

impl Convolutional {
    fn new(setup: &Setup) -> Result<Self> {
        let (options, prediction) = (setup.options, Prediction::new(setup)?);
        let wpd = Wpd {
            wpe: prediction.wpe,
            refinements: options.integer(&REFINEMENTS),
            outputs: setup.outputs,
            steering: steering(options),
            loading: options.number(&LOADING),
            hop: hop_seconds(&prediction.stft, setup.rate),
            variance: None,
            masks: None,
        };
        Ok(Self { prediction, wpd, variance: VarianceSource::new(setup, &VARIANCE)? })
    }
}

impl Processor for Convolutional {
    fn blocking(&self) -> Blocking {
        self.prediction.blocking()
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let (stft, heard) = (&self.prediction.stft, &block.audio);
        let variance = self.variance.estimate(heard, stft)?;
        let spectra = stft.analyse(heard);
        let wpe = self.wpd.wpe.limited_to(&spectra);
        let Stages { dereverberated, speech } = Wpd { wpe, variance: variance.as_ref(), ..self.wpd }.apply(&spectra)?;
        drop(spectra);
        let [dereverberated, speech] = [dereverberated, speech].map(|stage| stft.synthesise_like(&stage, heard));
        let [reverb, noise] = removed_parts(heard, &dereverberated, &speech);
        let note = (wpe != self.wpd.wpe).then_some(SHORTER_FILTER);
        Ok(Estimate { speech, reverb, noise, note })
    }
}

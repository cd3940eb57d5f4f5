//! `mvdr`: a beamformer steered by blind masks.

use super::{LOADING, STEERING, hop_seconds, steering};
use crate::Result;
use crate::beamform::{Masks, Minimise, Mvdr};
use crate::restore::method::{Block, Blocking, Channels, Estimate, Processor, Setup};
use crate::restore::methods::WINDOW;
use crate::restore::{Kind, Method, Parameter};
use crate::signal::{Stft, Window};

const MINIMISE: Parameter = Parameter::new(
    "minimise",
    Kind::Choice(&["noise", "power", "weighted"]),
    "Minimise the noise (MVDR), all power (MPDR), or the power relative to the speech's (weighted MPDR)",
)
.or("noise");
const ITERATIONS: Parameter =
    Parameter::new("iterations", Kind::Integer(1, 100), "Rounds of estimation of the weighted form").or("4");
const T60: Parameter =
    Parameter::new("t60", super::T60.kind, "The reverberation time in seconds, to count late reverberation as noise");
const LONG_WINDOW: Parameter = WINDOW.or("64");

pub(in crate::restore) const MVDR: Method = Method {
    name: "mvdr",
    summary: "Beamformer: passes the talker's direction undistorted and turns down the rest; needs two microphones",
    parameters: &[MINIMISE, STEERING, LOADING, ITERATIONS, T60, LONG_WINDOW],
    reverb: None,
    noise: Some(60.0),
    channels: Channels::Spatial,
    check: |_| Ok(()),
    build: |setup| Ok(Box::new(Beamformer::new(setup))),
    stream: None,
};

struct Beamformer {
    stft: Stft,
    mvdr: Mvdr<'static>,
    t60: Option<f64>,
}

impl Beamformer {
    fn new(&Setup { options, rate, outputs, .. }: &Setup) -> Self {
        let minimise = match options.choice(&MINIMISE) {
            "power" => Minimise::Power,
            "weighted" => Minimise::Weighted { variance: None, rounds: options.integer(&ITERATIONS) },
            _ => Minimise::Noise,
        };
        Self {
            stft: Stft::for_rate(rate, options.number(&LONG_WINDOW), 4, Window::Hann),
            mvdr: Mvdr { outputs, minimise, steering: steering(options), loading: options.number(&LOADING) },
            t60: options.optional_number(&T60),
        }
    }
}

impl Processor for Beamformer {
    fn blocking(&self) -> Blocking {
        Blocking { length: 16.0, before: 0.3, after: 0.1, carries_state: false }
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let unchanged = |note| Ok(Estimate { note: Some(note), ..Estimate::finished(block.audio.clone()) });
        if block.audio.channels().len() == 1 {
            return unchanged("a beamformer needs at least two microphones, so the sound is unchanged");
        }
        let mut spectra = self.stft.analyse(&block.audio);
        if !Mvdr::suits(&spectra) {
            return unchanged("there was too little sound to steer a beam, so that part is unchanged");
        }
        let masks = Masks::blind(&spectra.power(), hop_seconds(&self.stft, block.audio.rate()), self.t60)?;
        self.mvdr.apply(&mut spectra, &masks)?;
        Ok(Estimate::denoised(&block.audio, self.stft.synthesise_like(&spectra, &block.audio)))
    }
}

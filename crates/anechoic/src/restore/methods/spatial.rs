//! The methods that gain from several microphones, and the options that they share.

pub(super) mod kemd;
pub(super) mod mvdr;
pub(super) mod wpd;

use super::learned::Listener;
use super::wpe::SHORTER_FILTER;
use crate::beamform::Steering;
use crate::dereverb::late::LateReverb;
use crate::dereverb::wpe::Wpe;
use crate::restore::method::Setup;
use crate::restore::{Kind, Options, Parameter};
use crate::signal::{Grid, Stft, Window};
use crate::{Audio, Result};

const T60: Parameter =
    Parameter::new("t60", Kind::Number(0.05, 20.0), "The reverberation time to assume, in seconds").or("0.5");
const DRR: Parameter =
    Parameter::new("drr", Kind::Number(-40.0, 40.0), "The direct-to-reverberant ratio in dB, if it is known");
const STEERING: Parameter = Parameter::new(
    "steering",
    Kind::Choice(&["eigenvector", "covariance"]),
    "Steer by the principal eigenvector of the speech's covariance, or by all of it",
)
.or("eigenvector");
const LOADING: Parameter =
    Parameter::new("loading", Kind::Number(0.0, 10.0), "Share added to the diagonal of each spatial covariance")
        .or("0.0001");

fn steering(options: &Options) -> Steering {
    if options.choice(&STEERING) == "covariance" { Steering::Covariance } else { Steering::Eigenvector }
}

/// Seconds from one frame to the next.
fn hop_seconds(stft: &Stft, rate: u32) -> f64 {
    stft.hop() as f64 / f64::from(rate)
}

/// The power at the first microphone.
fn first_power(heard: &Audio, stft: &Stft) -> Grid {
    stft.analyse_channels(&heard.channels()[..1], stft.bins()).power()
}

/// The `variance` option: where the first estimate of the speech's power comes from.
enum VarianceSource {
    Input,
    Enhancer { t60: f64, drr: Option<f64> },
    Wpe,
    Network(Listener),
}

impl VarianceSource {
    /// Each method adds its own default.
    const PARAMETER: Parameter = Parameter::new(
        "variance",
        Kind::Choice(&["input", "enhancer", "wpe", "network"]),
        "The first estimate of the speech's power: the input's, or what a late-reverberation suppressor, WPE or the speech model leaves",
    );

    fn new(setup: &Setup, parameter: &Parameter) -> Result<Self> {
        let options = setup.options;
        Ok(match options.choice(parameter) {
            "enhancer" => Self::Enhancer { t60: options.number(&T60), drr: options.optional_number(&DRR) },
            "wpe" => Self::Wpe,
            "network" => Self::Network(Listener::new(setup)?),
            _ => Self::Input,
        })
    }

    /// The speech's power at the first microphone, in the cells of `stft`; `None` leaves the method to use the input's.
    fn estimate(&self, heard: &Audio, stft: &Stft) -> Result<Option<Grid>> {
        match *self {
            Self::Input => Ok(None),
            Self::Enhancer { t60, drr } => {
                let power = first_power(heard, stft);
                LateReverb { t60, drr, hop: hop_seconds(stft, heard.rate()) }.enhance(&power, None).map(Some)
            }
            Self::Network(ref listener) => Ok(Some(first_power(&listener.direct_sound(heard)?, stft))),
            Self::Wpe => {
                let own_stft = Stft::for_rate(heard.rate(), 32.0, 4, Window::Blackman);
                let mut spectra = own_stft.analyse(heard);
                Wpe::for_channels(spectra.channels()).limited_to(&spectra).apply(&mut spectra)?;
                spectra.keep_channels(1);
                Ok(Some(first_power(&own_stft.synthesise_like(&spectra, heard), stft)))
            }
        }
    }
}

/// What two stages removed: the first took `heard` to `between`, and the second took that to `speech`.
fn removed_parts(heard: &Audio, between: &Audio, speech: &Audio) -> [Option<Audio>; 2] {
    [Some(heard.minus(between)), Some(between.minus(speech))]
}

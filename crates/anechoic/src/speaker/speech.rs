//! What the recogniser hears of a recording.

use super::Recipe;
use super::line::{self, Noise};
use crate::features::affine::AffineMap;
use crate::features::{Analysis, Lifter, Settings, mono, pitch};
use crate::statistics::Matrix;
use crate::{Audio, Error, Result};

/// The seconds of voiced frames that tell speech from clatter.
const LEAST_VOICED: f64 = 0.2;

/// The frames of one recording.
#[derive(Clone, Debug)]
pub struct Speech {
    pub(super) recipe: Recipe,
    pub(super) frames: Matrix,
    /// Marks the frames that hold speech; the others are pauses.
    pub(super) spoken: Vec<bool>,
    /// Set if the models adapt.
    pub(super) noise: Option<Noise>,
    pub(super) period: f64,
}

impl Speech {
    /// The seconds of speech that a recording needs to be scored.
    pub const LEAST_SECONDS: f64 = 0.75;

    /// How much speech there is, without the pauses.
    pub fn seconds(&self) -> f64 {
        self.spoken.iter().filter(|&&spoken| spoken).count() as f64 * self.period
    }

    /// Whether there is enough to be scored.
    pub fn is_enough(&self) -> bool {
        self.seconds() >= Self::LEAST_SECONDS
    }
}

impl Recipe {
    /// Refuses a `map` that is not for this recipe's features.
    pub fn check_map(&self, map: &AffineMap) -> Result<()> {
        let adapts = "this database adapts to the channel by itself; a map needs one enrolled with fixed features, \
                      such as by --compensation none";
        map.check_is_for(self.features.as_ref().ok_or_else(|| Error::Usage(adapts.into()))?)
    }

    /// Analyses a recording, whose features pass through `map` if there is one.
    ///
    /// Silence, steady sound and sound with no voice in it give speech of 0 seconds.
    pub fn hear(&self, audio: &Audio, map: Option<&AffineMap>) -> Result<Speech> {
        map.map_or(Ok(()), |map| self.check_map(map))?;
        let settings = match self.features.clone() {
            // The deviations that matter are those of all speakers, which the background has.
            Some(settings) if self.weighs_by_deviation() => Settings { lifter: Some(Lifter::Rectangular), ..settings },
            Some(settings) => settings,
            None => line::analysis(),
        };
        let rate = settings.rate.unwrap_or(audio.rate());
        let audio = Audio::mono(rate, mono(audio, rate)?.into_owned());
        let analysis = Analysis::new(&audio, &settings)?;
        let period = analysis.period();
        let (frames, mut spoken, noise) = if self.features.is_some() {
            let spoken = analysis.speech();
            (analysis.finish(&spoken, map)?, spoken, None)
        } else {
            let sounding: Vec<_> = analysis.energies.iter().map(|&energy| energy > 0.0).collect();
            let (frames, spoken, noise) = line::listen(line::powers(analysis.statics.select(&sounding)));
            (frames, spoken, Some(noise))
        };
        if !has_voice(&audio.channels()[0], rate) {
            spoken.fill(false);
        }
        Ok(Speech { recipe: self.clone(), frames, spoken, noise, period })
    }

    /// Whether codebooks measure distance in standard deviations.
    pub(super) fn weighs_by_deviation(&self) -> bool {
        self.features.as_ref().is_none_or(|features| features.lifter == Some(Lifter::InverseDeviation))
    }
}

/// Listens a second at a time until it has heard enough that is voiced.
fn has_voice(samples: &[f32], rate: u32) -> bool {
    const FRAMES_A_SECOND: usize = 50;
    let mut voiced = 0;
    samples.chunks(rate as usize).any(|second| {
        voiced += pitch::track(second, rate, rate as usize / FRAMES_A_SECOND).iter().flatten().count();
        voiced as f64 >= LEAST_VOICED * FRAMES_A_SECOND as f64
    })
}

//! Which cells tell a beamformer about the speech, and which about the noise.

use crate::Result;
use crate::denoise::tracker::track_noise;
use crate::dereverb::late::LateReverb;
use crate::signal::Grid;

/// A cell with this many times the power of the interference is as likely speech as not.
const EVEN_ODDS: f32 = 5.0;

/// The weight, 0 or more, of each cell in two spatial covariances. All microphones share them.
#[derive(Clone, Debug, PartialEq)]
pub struct Masks {
    /// For the covariance of the wanted sound.
    pub speech: Grid,
    /// For the covariance of everything else.
    pub noise: Grid,
}

impl Masks {
    /// `m^2` and `(1 - m)^2`, from an enhancer's gains `m`, which are first held to between 0 and 1.
    pub fn from_gains(gains: Grid) -> Self {
        let (mut speech, mut noise) = (gains.clone(), gains);
        for (speech, noise) in speech.values_mut().iter_mut().zip(noise.values_mut()) {
            let gain = speech.clamp(0.0, 1.0);
            (*speech, *noise) = (gain * gain, (1.0 - gain) * (1.0 - gain));
        }
        Self { speech, noise }
    }

    /// Takes for speech whatever `power` stands above the noise floor and, given a `t60`, the late reverberation.
    ///
    /// `hop` and `t60` are in seconds.
    pub fn blind(power: &Grid, hop: f64, t60: Option<f64>) -> Result<Self> {
        let mut cells = track_noise(power, hop);
        if let Some(t60) = t60 {
            let late = LateReverb { t60, drr: None, hop }.variance(power, Some(&cells))?;
            cells.values_mut().iter_mut().zip(late.values()).for_each(|(noise, late)| *noise += late);
        }
        for (cell, power) in cells.values_mut().iter_mut().zip(power.values()) {
            let odds_against = EVEN_ODDS * *cell / power.max(f32::MIN_POSITIVE);
            *cell = 1.0 / (1.0 + odds_against * odds_against);
        }
        Ok(Self::from_gains(cells))
    }
}

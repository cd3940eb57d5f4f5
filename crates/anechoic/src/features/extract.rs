//! The chain: statics, lifter, compensation, affine map, deltas.

use std::f32::consts::SQRT_2;

use super::activity::speech_frames;
use super::affine::AffineMap;
use super::compensation::compensate;
use super::deltas::with_deltas;
use super::lifter::{inverse_deviations, scale_columns};
use super::mono::mono;
use super::plan::{Chain, Plan};
use super::spectral::cosines;
use super::{Kind, Lifter, Preset, Settings, pitch};
use crate::statistics::Matrix;
use crate::{Audio, Result};

/// The features of one recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    /// Frames by coefficients: statics, then deltas, then accelerations.
    pub values: Matrix,
    /// Each column's name, such as `c1`, `d_c1` and `dd_c1`.
    pub names: Vec<String>,
    /// Seconds from one frame to the next.
    pub period: f64,
    /// What they were made with.
    pub settings: Settings,
}

/// Computes the features of `audio`, whose channels are averaged. Audio shorter than a frame gives no rows.
///
/// With a `map`, the settings are those that it was trained with, and `settings` may add deltas.
///
/// # Errors
/// If a setting is out of range, does not apply to the kind, does not suit the rate or contradicts the map.
pub fn extract(audio: &Audio, settings: &Settings, map: Option<&AffineMap>) -> Result<Features> {
    let settings = map.map_or(Ok(settings.clone()), |map| map.complete(settings))?;
    let analysis = Analysis::new(audio, &settings)?;
    let (names, period, all) = (analysis.plan.names(), analysis.period(), vec![true; analysis.energies.len()]);
    Ok(Features { values: analysis.finish(&all, map)?, names, period, settings })
}

/// A recording's static features, before anything that needs statistics.
pub(crate) struct Analysis {
    plan: Plan,
    pub statics: Matrix,
    /// Each frame's energy, which is 0 in digital silence.
    pub energies: Vec<f32>,
}

impl Analysis {
    pub fn new(audio: &Audio, settings: &Settings) -> Result<Self> {
        settings.check()?;
        let rate = settings.rate.unwrap_or(audio.rate());
        let (samples, plan) = (mono(audio, rate)?, settings.plan(rate)?);
        let (statics, energies) = plan.statics(&samples);
        Ok(Self { plan, statics, energies })
    }

    /// Seconds from one frame to the next.
    pub fn period(&self) -> f64 {
        self.plan.framing.hop as f64 / f64::from(self.plan.rate)
    }

    /// Marks the frames that hold speech.
    pub fn speech(&self) -> Vec<bool> {
        speech_frames(&self.energies)
    }

    /// The features of all frames, with statistics from those that `counted` marks.
    pub fn finish(self, counted: &[bool], map: Option<&AffineMap>) -> Result<Matrix> {
        let (period, Self { plan, statics, .. }) = (self.period(), self);
        let mut statics = compensate(statics, plan.compensation, counted, period);
        if plan.lifter == Lifter::InverseDeviation {
            let weights = inverse_deviations(&statics.select(counted));
            scale_columns(&mut statics, &weights);
        }
        if let Some(map) = map {
            statics = map.transform().apply(&statics)?;
        }
        Ok(with_deltas(statics, plan.deltas, plan.slopes))
    }
}

impl Plan {
    fn statics(&self, samples: &[f32]) -> (Matrix, Vec<f32>) {
        let (mut statics, energies) = match &self.chain {
            Chain::Spectral(spectral) => spectral.log_mel(&self.framing, samples),
            Chain::Predictive(predictive) => predictive.analyse(&self.framing, samples),
            Chain::Pitch => self.pitch(samples),
        };
        if self.kind == Kind::Mfcc {
            statics = statics.times(&cosines(statics.columns(), &self.indices));
            if let Some(level) = self.indices.iter().position(|&n| n == 0) {
                statics.iter_mut().zip(&energies).for_each(|(row, energy)| match self.preset {
                    Some(Preset::Kaldi) => row[level] = energy.max(f32::EPSILON).ln(),
                    Some(Preset::Htk) => row[level] *= SQRT_2,
                    _ => {}
                });
            }
        }
        if !matches!(self.lifter, Lifter::Rectangular | Lifter::InverseDeviation) {
            let shift = usize::from(self.kind == Kind::Mfcc && self.preset == Some(Preset::Librosa));
            let weights = self.indices.iter().map(|n| self.lifter.weight(n + shift, self.lifter_length) as f32);
            // The cycle reaches the pole-filtered form of a row.
            let weights: Vec<_> = weights.cycle().take(statics.columns()).collect();
            scale_columns(&mut statics, &weights);
        }
        (statics, energies)
    }

    /// The pitch at the centres of the frames that the other kinds have.
    fn pitch(&self, samples: &[f32]) -> (Matrix, Vec<f32>) {
        let framing = &self.framing;
        let (mut hertz, energies) = framing.map(samples, framing.length(), 1, || |_: &mut [f32], _: &mut [f32]| ());
        let first_centre = (framing.length() / 2 - framing.padding()).min(samples.len());
        let track = pitch::track(&samples[first_centre..], self.rate, framing.hop);
        hertz.values_mut().iter_mut().zip(track).for_each(|(cell, hertz)| *cell = hertz.unwrap_or(0.0));
        (hertz, energies)
    }

    fn names(&self) -> Vec<String> {
        let name = |prefix: &str, n: usize| match (self.kind, n) {
            (Kind::F0, _) => format!("{prefix}f0"),
            (Kind::LogMel, _) => format!("{prefix}mel{n}"),
            (Kind::Mfcc, 0) if self.preset == Some(Preset::Kaldi) => format!("{prefix}energy"),
            (Kind::Lpc, 1..) => format!("{prefix}a{n}"),
            _ => format!("{prefix}c{n}"),
        };
        let prefixes = ["", "d_", "dd_"].into_iter().take(self.deltas + 1);
        prefixes.flat_map(|prefix| self.indices.iter().map(move |&n| name(prefix, n))).collect()
    }
}

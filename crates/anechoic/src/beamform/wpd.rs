//! The weighted power-minimisation distortionless-response (WPD) beamformer.
//!
//! One filter over all microphones and their earlier frames removes reverberation and noise together. It factors exactly
//! into WPE and a weighted MPDR beamformer that share the speech's power, and is computed that way.
//! After Nakatani and Kinoshita (2019).

use super::mvdr::POWER_FLOOR;
use super::{Masks, Minimise, Mvdr, Steering};
use crate::Result;
use crate::dereverb::late::bin_means;
use crate::dereverb::wpe::Wpe;
use crate::signal::{Grid, Spectrogram};

/// The settings of WPD.
#[derive(Clone, Copy, Debug)]
pub struct Wpd<'a> {
    /// The prediction's taps and delay. Its iterations are those of the whole filter.
    pub wpe: Wpe,
    /// Extra rounds of the beamformer alone in each iteration. They cost far less than the prediction.
    pub refinements: usize,
    /// As in [`Mvdr`].
    pub outputs: usize,
    /// As in [`Mvdr`].
    pub steering: Steering,
    /// As in [`Mvdr`].
    pub loading: f64,
    /// Seconds from one frame to the next, for the blind masks.
    pub hop: f64,
    /// The speech's power in the first iteration; by default, the microphones' mean power. It stays fixed with one
    /// iteration and no refinements.
    pub variance: Option<&'a Grid>,
    /// The masks that steer the beam; by default, [`Masks::blind`] after the prediction.
    pub masks: Option<&'a Masks>,
}

/// The outputs after each factor of WPD.
#[derive(Clone, Debug)]
pub struct Stages {
    /// After the prediction: speech and noise.
    pub dereverberated: Spectrogram,
    /// After the beamformer too.
    pub speech: Spectrogram,
}

impl Wpd<'_> {
    /// The usual settings for `channels` microphones and one output, at a `hop` near 8 ms.
    pub fn for_channels(channels: usize, hop: f64) -> Self {
        let Mvdr { outputs, steering, loading, .. } = Mvdr::default();
        let wpe = Wpe::for_channels(channels);
        Self { wpe, refinements: 2, outputs, steering, loading, hop, variance: None, masks: None }
    }

    /// Restores `heard`. Unless [`Mvdr::suits`] it, as with one microphone, this is WPE.
    pub fn apply(&self, heard: &Spectrogram) -> Result<Stages> {
        let Self { outputs, steering, loading, .. } = *self;
        if !Mvdr::suits(heard) {
            let mut speech = heard.clone();
            match self.variance {
                Some(variance) => self.wpe.apply_weighted(&mut speech, variance)?,
                None => self.wpe.apply(&mut speech)?,
            }
            speech.keep_channels(outputs);
            return Ok(Stages { dereverberated: speech.clone(), speech });
        }
        let mut variance = self.variance.cloned().unwrap_or_else(|| heard.power());
        let mut left = self.wpe.iterations.max(1);
        loop {
            raise_to_floor(&mut variance);
            let mut speech = heard.clone();
            Wpe { iterations: 1, ..self.wpe }.apply_weighted(&mut speech, &variance)?;
            let dereverberated = first_channels(&speech, outputs);
            let masks = match self.masks {
                Some(masks) => masks,
                None => &Masks::blind(&speech.power(), self.hop, None)?,
            };
            let minimise = Minimise::Weighted { variance: Some(&variance), rounds: self.refinements.saturating_add(1) };
            Mvdr { outputs, minimise, steering, loading }.apply(&mut speech, masks)?;
            left -= 1;
            if left == 0 {
                return Ok(Stages { dereverberated, speech });
            }
            variance = speech.power();
        }
    }
}

/// Gives the prediction the beamformer's floor, so that both weigh the frames alike.
fn raise_to_floor(variance: &mut Grid) {
    let means = bin_means(variance);
    for row in variance.rows_mut() {
        row.iter_mut().zip(&means).for_each(|(power, mean)| *power = power.max(POWER_FLOOR as f32 * mean));
    }
}

fn first_channels(spectra: &Spectrogram, count: usize) -> Spectrogram {
    let mut first = Spectrogram::zeros(count.min(spectra.channels()), spectra.frames(), spectra.bins());
    let cells = first.cells_mut();
    cells.copy_from_slice(&spectra.cells()[..cells.len()]);
    first
}

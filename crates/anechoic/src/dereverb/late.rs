//! The power of late reverberation under an exponential decay, and a spectral enhancer that suppresses it.
//!
//! After Habets, Gannot and Cohen (2009).

use crate::signal::Grid;
use crate::{Error, Result};

/// Sound that arrives this many seconds after the direct sound is late.
const EARLY: f64 = 0.048;
/// The weight of the previous frame's result in the a-priori ratio of speech to interference.
const MEMORY: f32 = 0.9;
/// The interference is at least this share of the bin's mean power.
const INTERFERENCE_FLOOR: f32 = 1e-6;

/// A statistical model of a room.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LateReverb {
    /// Seconds in which the reverberation falls by 60 dB.
    pub t60: f64,
    /// The direct-to-reverberant ratio in dB, if known. It keeps a close talker from being taken for reverberation.
    pub drr: Option<f64>,
    /// Seconds from one frame to the next.
    pub hop: f64,
}

impl LateReverb {
    /// The enhancer's usual lowest gain, -15 dB.
    pub const GAIN_FLOOR: f32 = 0.18;

    /// The power of the late reverberation in each cell, from the `power` heard and that of the `noise`, if known.
    pub fn variance(&self, power: &Grid, noise: Option<&Grid>) -> Result<Grid> {
        self.check(power, noise)?;
        let decay = 10f64.powf(-6.0 * self.hop / self.t60);
        let share = self.drr.map_or(1.0, |drr| ((1.0 - decay) / decay * 10f64.powf(-drr / 10.0)).min(1.0)) as f32;
        let lag = ((EARLY / self.hop).round() as usize).max(1) - 1;
        let (decay, decay_over_lag) = (decay as f32, decay.powf(lag as f64) as f32);

        let mut late = Grid::filled(power.frames(), power.bins(), 0.0);
        let zeros = vec![0.0; power.bins()];
        let (mut smoothed, mut reverberant) = (zeros.clone(), zeros.clone());
        for (frame, late) in late.rows_mut().skip(lag).enumerate() {
            let (heard, noise) = (power.row(frame), noise.map_or(&zeros[..], |noise| noise.row(frame)));
            for bin in 0..late.len() {
                reverberant[bin] = decay * ((1.0 - share) * reverberant[bin] + share * smoothed[bin]);
                smoothed[bin] = 0.5 * (smoothed[bin] + (heard[bin] - noise[bin]).max(0.0));
                late[bin] = decay_over_lag * reverberant[bin];
            }
        }
        Ok(late)
    }

    /// Decision-directed Wiener gains, from `floor` to 1, against the late reverberation and the `noise`.
    pub fn gains(&self, power: &Grid, noise: Option<&Grid>, floor: f32) -> Result<Grid> {
        let mut gains = self.variance(power, noise)?;
        let zeros = vec![0.0; power.bins()];
        let (means, mut previous) = (bin_means(power), zeros.clone());
        for (frame, cells) in gains.rows_mut().enumerate() {
            let (heard, noise) = (power.row(frame), noise.map_or(&zeros[..], |noise| noise.row(frame)));
            for bin in 0..cells.len() {
                let interference = cells[bin] + noise[bin] + INTERFERENCE_FLOOR * means[bin] + f32::MIN_POSITIVE;
                let speech = MEMORY * previous[bin] + (1.0 - MEMORY) * (heard[bin] - interference).max(0.0);
                cells[bin] = (speech / (speech + interference)).max(floor);
                previous[bin] = cells[bin] * cells[bin] * heard[bin];
            }
        }
        Ok(gains)
    }

    /// The power that is left of `power` after the [`gains`](Self::gains), with their usual floor.
    pub fn enhance(&self, power: &Grid, noise: Option<&Grid>) -> Result<Grid> {
        let mut enhanced = self.gains(power, noise, Self::GAIN_FLOOR)?;
        enhanced.values_mut().iter_mut().zip(power.values()).for_each(|(gain, power)| *gain = gain.powi(2) * power);
        Ok(enhanced)
    }

    fn check(&self, power: &Grid, noise: Option<&Grid>) -> Result<()> {
        let Self { t60, hop, .. } = *self;
        if !(t60 > 0.0 && hop > 0.0) {
            return Err(Error::Usage(format!("the T60 and the hop must be positive, not {t60} and {hop} s")));
        }
        let shape = |grid: &Grid| (grid.frames(), grid.bins());
        match noise.map(shape).filter(|&other| other != shape(power)) {
            Some(other) => {
                Err(Error::Input(format!("the noise has {other:?} frames and bins, but the power {:?}", shape(power))))
            }
            None => Ok(()),
        }
    }
}

/// Each bin's mean over the frames; 0 if there are none.
pub(crate) fn bin_means(grid: &Grid) -> Vec<f32> {
    let (mut means, share) = (vec![0.0; grid.bins()], 1.0 / grid.frames() as f32);
    for row in grid.rows() {
        means.iter_mut().zip(row).for_each(|(mean, value)| *mean += share * value);
    }
    means
}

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
/// A power that has decayed to this is zero, before it can become subnormal and slow.
const GONE: f32 = 1e-32;
/// Frames of early sound at most, however short the hop.
const LONGEST_LAG: usize = 4096;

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
        let (mut tail, mut late) = (Tail::new(self, power.bins()), power.clone());
        for (frame, late) in late.rows_mut().enumerate() {
            late.copy_from_slice(tail.next(power.row(frame), noise.map(|noise| noise.row(frame))));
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
                cells[bin] = gain(heard[bin], previous[bin], cells[bin] + noise[bin], means[bin]).max(floor);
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

    pub(super) fn check_times(&self) -> Result<()> {
        let Self { t60, hop, .. } = *self;
        if !(t60 > 0.0 && hop > 0.0) {
            return Err(Error::Usage(format!("the T60 and the hop must be positive, not {t60} and {hop} s")));
        }
        Ok(())
    }

    fn check(&self, power: &Grid, noise: Option<&Grid>) -> Result<()> {
        self.check_times()?;
        let shape = |grid: &Grid| (grid.frames(), grid.bins());
        match noise.map(shape).filter(|&other| other != shape(power)) {
            Some(other) => {
                Err(Error::Input(format!("the noise has {other:?} frames and bins, but the power {:?}", shape(power))))
            }
            None => Ok(()),
        }
    }
}

/// The Wiener gain of a cell, from the power `heard` in it, that left in the `previous` one, that of the `unwanted`
/// sound, and the bin's `mean`.
#[inline(always)]
pub(super) fn gain(heard: f32, previous: f32, unwanted: f32, mean: f32) -> f32 {
    let interference = unwanted + INTERFERENCE_FLOOR * mean + f32::MIN_POSITIVE;
    let speech = MEMORY * previous + (1.0 - MEMORY) * (heard - interference).max(0.0);
    speech / (speech + interference)
}

/// The power of the late reverberation, a frame at a time.
pub(super) struct Tail {
    decay: f32,
    decay_over_lag: f32,
    /// The share of what is heard that is reverberation.
    share: f32,
    smoothed: Vec<f32>,
    reverberant: Vec<f32>,
    /// A ring of rows, for this frame and the next few.
    late: Vec<f32>,
    due: usize,
}

impl Tail {
    pub fn new(room: &LateReverb, bins: usize) -> Self {
        let decay = 10f64.powf(-6.0 * room.hop / room.t60);
        let share = room.drr.map_or(1.0, |drr| ((1.0 - decay) / decay * 10f64.powf(-drr / 10.0)).min(1.0)) as f32;
        let lag = ((EARLY / room.hop).round() as usize).clamp(1, LONGEST_LAG) - 1;
        let (decay, decay_over_lag) = (decay as f32, decay.powf(lag as f64) as f32);
        let [smoothed, reverberant, late] = [1, 1, lag + 1].map(|rows| vec![0.0; rows * bins]);
        Self { decay, decay_over_lag, share, smoothed, reverberant, late, due: 0 }
    }

    /// The late power in the next frame, given the power `heard` in it and that of the `noise`.
    pub fn next(&mut self, heard: &[f32], noise: Option<&[f32]>) -> &[f32] {
        let Self { decay, decay_over_lag, share, .. } = *self;
        let bins = heard.len();
        let (smoothed, reverberant) = (&mut self.smoothed[..bins], &mut self.reverberant[..bins]);
        let (late, flushed) = (&mut self.late[self.due..][..bins], |power| if power > GONE { power } else { 0.0 });
        for bin in 0..bins {
            let speech = (heard[bin] - noise.map_or(0.0, |noise| noise[bin])).max(0.0);
            reverberant[bin] = flushed(decay * ((1.0 - share) * reverberant[bin] + share * smoothed[bin]));
            smoothed[bin] = flushed(0.5 * (smoothed[bin] + speech));
            late[bin] = decay_over_lag * reverberant[bin];
        }
        self.due = if self.due + bins < self.late.len() { self.due + bins } else { 0 };
        &self.late[self.due..][..bins]
    }

    pub fn reset(&mut self) {
        [&mut self.smoothed, &mut self.reverberant, &mut self.late].into_iter().for_each(|powers| powers.fill(0.0));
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

//! Fundamental frequency and voicing.
//!
//! The dips of YIN's difference function (de Cheveigné and Kawahara, 2002) are each frame's candidates, and the
//! cheapest path through them, which may also pass through "unvoiced", is the track.

mod path;
mod yin;

use rayon::prelude::*;

use self::yin::Yin;
use crate::{Error, Format, Result};

/// The fundamental frequency of each frame in Hz, between 60 and 500, or `None` where it is unvoiced.
///
/// Frame `t` is centred on sample `t * hop`, and there are `samples.len() / hop + 1` frames. A `hop` of 0 counts as 1,
/// and at a `rate` outside [`Format::RATES`] nothing is voiced.
pub fn track(samples: &[f32], rate: u32, hop: usize) -> Vec<Option<f32>> {
    match Tracker::default().analyse(samples, rate, hop.max(1)) {
        Ok(frames) => frames.iter().map(|frame| frame.hertz).collect(),
        Err(_) => vec![None; samples.len() / hop.max(1) + 1],
    }
}

/// What is found in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pitch {
    /// The fundamental frequency, or `None` if the frame is unvoiced.
    pub hertz: Option<f32>,
    /// The share of the power that repeats, from 0 to 1: at `hertz`, or else at the frame's best period.
    pub periodicity: f32,
}

/// The settings of a pitch analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tracker {
    /// The lowest fundamental frequency, in Hz: at least 20.
    pub lowest: f32,
    /// The highest, in Hz: at most 2000, and at most a quarter of the rate.
    pub highest: f32,
    /// The periodicity above which a stretch of frames is voiced.
    pub voicing: f32,
}

impl Default for Tracker {
    fn default() -> Self {
        Self { lowest: 60.0, highest: 500.0, voicing: 0.65 }
    }
}

impl Tracker {
    /// The pitch of `samples.len() / hop + 1` frames, of which frame `t` is centred on sample `t * hop`.
    ///
    /// # Errors
    /// If `hop` is 0, or the rate or a setting is out of range.
    pub fn analyse(&self, samples: &[f32], rate: u32, hop: usize) -> Result<Vec<Pitch>> {
        Format::new(rate, 1).check()?;
        let Self { lowest, highest, voicing } = *self;
        let limit = (rate as f32 / 4.0).min(2000.0);
        if !(20.0 <= lowest && lowest < highest && highest <= limit) {
            return Err(Error::Usage(format!(
                "the pitch range is {lowest} to {highest} Hz; it must lie within 20 to {limit} Hz"
            )));
        }
        if hop == 0 || !(0.0..=1.0).contains(&voicing) {
            return Err(Error::Usage("pitch needs a hop of at least 1 and a voicing threshold from 0 to 1".into()));
        }
        let yin = Yin::new(samples, rate, lowest, highest);
        let candidates: Vec<_> = (0..samples.len() / hop + 1)
            .into_par_iter()
            .with_min_len(256)
            .map_init(|| yin.scratch(), |scratch, frame| yin.candidates(frame * hop, scratch))
            .collect();
        Ok(path::cheapest(&candidates, 1.0 - voicing, hop as f32 / rate as f32))
    }
}

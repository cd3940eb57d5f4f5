//! Loudness and clipping.

use ebur128::{Channel, EbuR128, Mode};

use crate::measure::unit_gain;
use crate::restore::Survey;
use crate::{Error, Format, Result, Source};

/// Samples above this share of their side's extreme are at the top.
const TOP: f64 = 0.999;
/// A clipped wave meets its flat top with a step of at least this share of the peak; a slow crest does not.
const CORNER: f64 = 0.005;
/// Fewer flat tops than this are chance.
const FEWEST_CORNERS: u64 = 3;
/// Flat tops below this (-60 dBFS) are the steps of the samples' own resolution.
const LOWEST_TOP: f64 = 1e-3;

/// A loudness meter whose absolute gate follows the recording's level, so that very quiet audio can be measured.
struct Meter {
    meter: EbuR128,
    gain: f64,
}

impl Meter {
    /// For samples that are given after a `gain` which brings their root mean square near 1.
    fn new(format: Format, gain: f64) -> Result<Self> {
        let mut meter = EbuR128::new(format.channels as u32, format.rate, Mode::I).map_err(failed)?;
        if !(format.channels == 6 && format.surround.is_some_and(|surround| surround.declared)) {
            meter.set_channel_map(&vec![Channel::Center; format.channels]).map_err(failed)?;
        }
        Ok(Self { meter, gain })
    }

    fn loudness(&self) -> Option<f64> {
        Some(self.meter.loudness_global().ok()? - 20.0 * self.gain.log10()).filter(|loudness| loudness.is_finite())
    }
}

fn failed(cause: ebur128::Error) -> Error {
    Error::Input(format!("cannot measure the loudness: {cause}"))
}

/// The integrated loudness of one channel in LUFS; `None` for silence, or for less than 0.4 s.
pub fn loudness(samples: &[f32], rate: u32) -> Option<f64> {
    let gain = unit_gain(samples);
    let mut meter = Meter::new(Format::new(rate, 1), gain.into()).ok()?;
    for samples in samples.chunks(1 << 14) {
        meter.meter.add_frames_f32(&samples.iter().map(|sample| sample * gain).collect::<Vec<_>>()).ok()?;
    }
    meter.loudness()
}

/// One side, above or below zero, of one channel.
#[derive(Clone, Copy, Default)]
struct Side {
    extreme: f64,
    /// The samples at that extreme, and the flat tops among them.
    samples: u64,
    corners: u64,
}

/// The loudness of the surveyed `source`, and the share of clipped samples in its worst channel.
pub(super) fn loudness_and_clipping(source: &mut dyn Source, survey: &Survey) -> Result<(Option<f64>, f64)> {
    let count = survey.format.channels;
    let level = survey.channels.iter().map(|channel| channel.rms()).fold(0.0, f64::max);
    let mut meter = Meter::new(survey.format, if level > 0.0 { level.recip() } else { 1.0 })?;
    let (mut sides, mut earlier) = (vec![[Side::default(); 2]; count], vec![[0.0f64; 2]; count]);
    let mut samples = Vec::new();
    while source.read(&mut samples)? > 0 {
        for frame in samples.chunks_exact_mut(count) {
            for (channel, sample) in frame.iter_mut().enumerate() {
                let peak = survey.channels[channel].peak;
                let value = if sample.abs() <= peak { *sample } else { 0.0 };
                let (side, [before, last]) = (&mut sides[channel][usize::from(value < 0.0)], earlier[channel]);
                if value.abs() > TOP * side.extreme {
                    if TOP * value.abs() > side.extreme {
                        *side = Side { extreme: value.abs(), ..Side::default() };
                    }
                    side.samples += 1;
                    side.corners += u64::from(value == last && (last - before).abs() > CORNER * peak);
                }
                earlier[channel] = [last, value];
                *sample = value * meter.gain;
            }
        }
        meter.meter.add_frames_f64(&samples).map_err(failed)?;
        samples.clear();
    }
    let clipped = |sides: &[Side; 2]| -> u64 {
        sides
            .iter()
            .filter(|side| side.corners >= FEWEST_CORNERS && side.extreme > LOWEST_TOP)
            .map(|side| side.samples)
            .sum()
    };
    Ok((meter.loudness(), sides.iter().map(clipped).max().unwrap_or(0) as f64 / survey.frames.max(1) as f64))
}

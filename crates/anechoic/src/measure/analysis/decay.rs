//! The reverberation time, from how the sound dies away after each syllable.
//!
//! No sound can die faster than the room lets it. Each fall of each band's level is fitted with a line, over its last
//! stretch only, when the talker has stopped and the direct sound is gone. Long, straight falls weigh the most. The
//! constants were fitted on LibriSpeech in generated rooms and in measured ones; the documentation's figures are from
//! other talkers and rooms.

use crate::signal::{Stft, Window};

/// The edges of the bands, in Hz.
const EDGES: [f64; 7] = [312.5, 687.5, 1187.5, 1937.5, 2937.5, 4312.5, 6500.0];
/// This share of a band's frames lies below its noise floor.
const FLOOR_SHARE: f64 = 0.03;
/// A fall ends where the level rises by this many dB.
const RISE: f32 = 6.0;
/// The fit starts at least this many dB and frames after the peak, and covers a range of dB within these limits.
const SKIPPED: (f32, usize) = (9.0, 7);
const RANGE: (f32, f32) = (12.0, 25.0);
/// It ends at least this many dB above the floor, and frames before the lowest point.
const MARGIN: (f32, usize) = (2.0, 3);
/// With fewer falls than this, the time is unknown.
const FEWEST: usize = 6;
/// The part of the falls' weight, from the fastest on, that is averaged. The slower ones still hold speech.
const AVERAGED: (f64, f64) = (0.28, 0.58);
/// `ln(average) = slope ln(T60) + offset`: pauses are too short to show all of a long decay.
const CALIBRATION: (f64, f64) = (0.913, 0.017);

/// One fall of one band.
pub(super) struct Decay {
    pub band: usize,
    /// The seconds that 60 dB would take.
    time: f64,
    weight: f64,
}

/// The transform that [`decays`] needs.
pub(super) fn transform(rate: u32) -> Stft {
    Stft::for_rate(rate, 16.0, 2, Window::Hann)
}

/// The middle of a band, in Hz.
pub(super) fn centre(band: usize) -> f64 {
    (EDGES[band] + EDGES[band + 1]) / 2.0
}

/// The falls in `samples`, which have a level near 1 and about one noise floor throughout.
pub(super) fn decays(samples: &[f32], rate: u32, stft: &Stft) -> Vec<Decay> {
    let edges = EDGES.map(|edge| ((edge * stft.size() as f64 / f64::from(rate)).round() as usize).min(stft.bins()));
    let power = stft.analyse_channels(&[samples], edges[edges.len() - 1]).power();
    let mut found = Vec::new();
    for (band, edges) in edges.windows(2).enumerate().filter(|(_, edges)| edges[0] < edges[1]) {
        // The frames at the very ends lie partly outside the signal.
        let rows = power.rows().take(power.frames().saturating_sub(2)).skip(1);
        let energies: Vec<f32> = rows.map(|row| row[edges[0]..edges[1]].iter().sum()).collect();
        let smooth: Vec<f32> = energies.windows(3).map(|three| three.iter().sum()).collect();
        let mut sounding: Vec<_> = smooth.iter().copied().filter(|&energy| energy > 0.0).collect();
        if sounding.is_empty() {
            continue;
        }
        let rank = (FLOOR_SHARE * sounding.len() as f64) as usize;
        let floor = *sounding.select_nth_unstable_by(rank, f32::total_cmp).1;
        let levels: Vec<_> = smooth.iter().map(|&energy| decibels(energy)).collect();
        let (mut peak, mut lowest) = (0, 0);
        for (frame, &level) in levels.iter().enumerate() {
            if level < levels[lowest] {
                lowest = frame;
            }
            if level > levels[lowest] + RISE || level > levels[peak] || frame + 1 == levels.len() {
                let fitted = fit(&levels[peak..=lowest], &smooth[peak..=lowest], floor);
                found.extend(fitted.map(|(slope, weight)| Decay {
                    band,
                    time: -60.0 / slope * stft.hop() as f64 / f64::from(rate),
                    weight: weight * (-0.3 * band as f64).exp(),
                }));
                (peak, lowest) = (frame, frame);
            }
        }
    }
    found
}

fn decibels(energy: f32) -> f32 {
    10.0 * energy.max(1e-20).log10()
}

/// The slope in dB a frame, and the weight, of a fall from its peak to its lowest point.
fn fit(levels: &[f32], energies: &[f32], floor: f32) -> Option<(f64, f64)> {
    if levels[0] - levels[levels.len() - 1] < SKIPPED.0 + RANGE.0 {
        return None;
    }
    let (untrimmed, foot) = (&levels[..levels.len().saturating_sub(MARGIN.1)], decibels(floor) + MARGIN.0);
    let last = untrimmed.iter().take_while(|&&level| level > foot).count().checked_sub(1)?;
    let highest = (levels[0] - SKIPPED.0).min(levels[last] + RANGE.1);
    let first = (SKIPPED.1..last.saturating_sub(2)).find(|&frame| levels[frame] <= highest)?;

    let denoised = |&energy: &f32| f64::from(decibels((energy - floor).max(0.1 * energy)));
    let points: Vec<_> = energies[first..=last].iter().map(denoised).collect();
    let count = points.len() as f64;
    let (mean, time) = (points.iter().sum::<f64>() / count, |frame: usize| frame as f64 - (count - 1.0) / 2.0);
    let slope = points.iter().enumerate().map(|(frame, level)| time(frame) * level).sum::<f64>() * 12.0
        / (count * (count * count - 1.0));
    let errors = points.iter().enumerate().map(|(frame, level)| (level - mean - slope * time(frame)).powi(2));
    let (roughness, range) = ((errors.sum::<f64>() / count).sqrt(), -slope * (count - 1.0));
    let depth = f64::from(levels[0] - levels[first]);
    (range >= f64::from(RANGE.0))
        .then(|| (slope, range.powf(2.7) * count.sqrt() * (-1.3 * roughness).exp() * (1.0 + depth)))
}

/// The reverberation time that the falls point to, in seconds.
pub(super) fn reverberation_time(mut decays: Vec<Decay>) -> Option<f64> {
    if decays.len() < FEWEST {
        return None;
    }
    decays.sort_by(|a, b| a.time.total_cmp(&b.time));
    let total: f64 = decays.iter().map(|decay| decay.weight).sum();
    let (mut before, mut sum) = (0.0, 0.0);
    for decay in &decays {
        let after: f64 = before + decay.weight / total;
        sum += (after.min(AVERAGED.1) - AVERAGED.0.max(before)).max(0.0) * decay.time.ln();
        before = after;
    }
    Some(((sum / (AVERAGED.1 - AVERAGED.0) - CALIBRATION.1) / CALIBRATION.0).exp()).filter(|time| time.is_finite())
}

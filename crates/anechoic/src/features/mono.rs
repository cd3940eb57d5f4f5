//! The one channel that features are computed from.

use std::borrow::Cow;

use crate::signal::resample;
use crate::{Audio, Format, Result};

/// Samples are held within this, so that no power overflows.
const LARGEST: f32 = 65_536.0;

/// The channels' mean at `rate`, or the loudest channel if they cancel. Samples that are no numbers count as zero.
pub(crate) fn mono(audio: &Audio, rate: u32) -> Result<Cow<'_, [f32]>> {
    Format::new(audio.rate(), audio.channels().len()).check()?;
    let mut channels: Vec<_> = audio.channels().iter().map(|channel| finite(channel)).collect();
    let samples = if channels.len() == 1 { channels.remove(0) } else { mix(channels) };
    if rate == audio.rate() { Ok(samples) } else { resample(&samples, audio.rate(), rate).map(Cow::Owned) }
}

fn finite(samples: &[f32]) -> Cow<'_, [f32]> {
    if samples.iter().fold(true, |all, sample| all & (sample.abs() <= LARGEST)) {
        return samples.into();
    }
    samples.iter().map(|sample| if sample.is_finite() { sample.clamp(-LARGEST, LARGEST) } else { 0.0 }).collect()
}

fn mix(mut channels: Vec<Cow<'_, [f32]>>) -> Cow<'_, [f32]> {
    let energy = |samples: &[f32]| samples.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>();
    let count = channels.len() as f32;
    let mut mean = vec![0.0; channels[0].len()];
    for channel in &channels {
        mean.iter_mut().zip(channel.iter()).for_each(|(mean, sample)| *mean += sample / count);
    }
    let energies: Vec<_> = channels.iter().map(|channel| energy(channel)).collect();
    let loudest = (0..energies.len()).rev().max_by(|&a, &b| energies[a].total_cmp(&energies[b])).unwrap_or(0);
    // The sum of unrelated channels is never weaker than the loudest.
    let cancel = energy(&mean) * f64::from(count * count) < 0.25 * energies[loudest];
    if cancel { channels.swap_remove(loudest) } else { mean.into() }
}

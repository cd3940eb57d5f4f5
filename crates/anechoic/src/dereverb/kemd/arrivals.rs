//! A starting filter from measured impulse responses.

use std::f64::consts::TAU;

use crate::signal::{Complex32, Complex64, Spectrogram, Stft};
use crate::{Audio, Error, Result};

/// Seconds kept before each peak, for the ringing of a band-limited impulse.
const LEAD: f64 = 0.001;
/// Seconds by which one microphone's peak may differ from the first one's.
const LARGEST_DELAY: f64 = 0.02;

/// A filter of one tap, for [`Filter::Known`](super::Filter::Known), from one impulse response a microphone.
///
/// Each response is cut off `seconds` after its peak. The first one's peak sets time zero and the gain. The filter is for
/// audio at `rate`, transformed by `stft`; the responses may have another rate.
///
/// # Errors
/// If a response is not finite, or the first is silent.
pub fn first_arrivals(responses: &Audio, seconds: f64, stft: &Stft, rate: u32) -> Result<Spectrogram> {
    let own_rate = f64::from(responses.rate());
    let samples = |seconds: f64| (seconds * own_rate).round() as usize;
    let around = |centre: usize, before: f64, after: f64| {
        centre.saturating_sub(samples(before))..responses.frames().min((centre + 1).saturating_add(samples(after)))
    };
    let peak = |response: &[f32], range: std::ops::Range<usize>| {
        range.max_by(|&a, &b| response[a].abs().total_cmp(&response[b].abs()))
    };
    if responses.channels().iter().flatten().any(|sample| !sample.is_finite()) {
        return Err(Error::Input("the impulse responses hold samples that are not finite".into()));
    }
    let reference = &responses.channels()[0];
    let origin = peak(reference, 0..reference.len()).filter(|&origin| reference[origin] != 0.0);
    let origin = origin.ok_or_else(|| Error::Input("the first impulse response is silent".into()))?;

    let mut filter = Spectrogram::zeros(responses.channels().len(), 1, stft.bins());
    for (microphone, response) in responses.channels().iter().enumerate() {
        let own_peak = peak(response, around(origin, LARGEST_DELAY, LARGEST_DELAY)).unwrap_or(origin);
        for (bin, tap) in filter.row_mut(microphone, 0).iter_mut().enumerate() {
            let cycles_a_sample = bin as f64 * f64::from(rate) / stft.size() as f64 / own_rate;
            let arrival = |n: usize| {
                let angle = -TAU * cycles_a_sample * (n as f64 - origin as f64);
                Complex64::from_polar(f64::from(response[n]) / f64::from(reference[origin]), angle)
            };
            let sum: Complex64 = around(own_peak, LEAD, seconds).map(arrival).sum();
            *tap = Complex32::new(sum.re as f32, sum.im as f32);
        }
    }
    Ok(filter)
}

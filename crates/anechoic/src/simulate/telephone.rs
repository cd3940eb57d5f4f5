//! A telephone line.

use super::{convolve, low_pass, peak};
use crate::signal::resample;
use crate::{Audio, Result};

const RATE: u32 = 8_000;
/// Where the filter is 6 dB down, in Hz. It is flat from 300 to 3400 Hz.
const EDGES: [f64; 2] = [220.0, 3480.0];
/// The filter's taps on each side of its centre.
const REACH: usize = 100;
/// The compression of G.711, and its steps on each side of zero.
const MU: f32 = 255.0;
const STEPS: f32 = 127.0;

/// Limits the band and quantises as µ-law, with the peak at half the line's range. Rate, level and timing stay.
pub(super) fn transmit(audio: &mut Audio) -> Result<()> {
    let (rate, range) = (audio.rate(), 2.0 * peak(audio));
    if range < f32::MIN_POSITIVE {
        return Ok(());
    }
    let tap = |index: usize| {
        let [low, high] = EDGES.map(|edge| low_pass(edge / f64::from(RATE), index as f64 - REACH as f64, REACH as f64));
        (high - low) as f32
    };
    let filter: Vec<_> = (0..=2 * REACH).map(tap).collect();
    let quantise = |sample: f32| {
        let step = ((MU * sample.abs() / range).ln_1p() / MU.ln_1p() * STEPS).round().min(STEPS);
        ((step / STEPS * MU.ln_1p()).exp_m1() / MU * range).copysign(sample)
    };
    for samples in audio.channels_mut() {
        let sent = resample(samples, rate, RATE)?;
        let line: Vec<_> = convolve(&sent, &filter, REACH..REACH + sent.len()).into_iter().map(quantise).collect();
        samples.iter_mut().zip(resample(&line, RATE, rate)?).for_each(|(sample, received)| *sample = received);
    }
    Ok(())
}

//! The phase of voiced speech from its pitch, after Krawczyk and Gerkmann (2014).
//!
//! Left to run on, as published, an error of 1 Hz turns the tenth harmonic by half a cycle in 50 ms. So each harmonic is
//! also drawn toward the observed phase, as far as its gain says that it stands above the noise.

use std::f32::consts::TAU;

use super::synchronous::PitchStft;
use crate::signal::{Complex32, Grid, Spectrogram};

/// Harmonics above this frequency, in Hz, keep the observed phase.
const HIGHEST: f32 = 4000.0;

/// Replaces the phases in the voiced frames of `spectra`, and keeps the magnitudes.
///
/// `stft` made the spectra with windows for the track `windows`: `pitch` again, or empty for a fixed window. `gains` has
/// their shape, and says from 0 to 1 how far the observed phase of each cell is trusted.
pub fn reconstruct(
    spectra: &mut Spectrogram,
    stft: &PitchStft,
    pitch: &[Option<f32>],
    windows: &[Option<f32>],
    gains: &Grid,
) {
    let (bin_hertz, hop_seconds) = (stft.bin_hertz() as f32, stft.hop_seconds() as f32);
    let top = HIGHEST.min((spectra.bins().min(gains.bins()) - 1) as f32 * bin_hertz);
    // The usual window is half as long as the transform.
    let size = 2.0 * stft.window_length(None);
    for channel in 0..spectra.channels() {
        let (mut phasors, mut last_hertz) = (Vec::<Complex32>::new(), 0.0);
        for (frame, (&pitch, gains)) in pitch.iter().zip(gains.rows()).enumerate().take(spectra.frames()) {
            let Some(hertz) = pitch.filter(|hertz| (bin_hertz..top).contains(hertz)) else {
                phasors.clear();
                continue;
            };
            let (row, spacing) = (spectra.row_mut(channel, frame), hertz / bin_hertz);
            let lobes_a_bin = (stft.window_length(windows.get(frame).copied().flatten()) / size) as f32;
            let (harmonics, advance) = ((top / hertz - 0.5) as usize, TAU * hop_seconds * (last_hertz + hertz) / 2.0);
            phasors.resize(harmonics, Complex32::ZERO);
            for (harmonic, phasor) in (1..).map(|harmonic: u16| f32::from(harmonic)).zip(&mut phasors) {
                let (centre, predicted) = (harmonic * spacing, *phasor * Complex32::cis(harmonic * advance));
                let peak = centre.round() as usize;
                let trust = if *phasor == Complex32::ZERO { 1.0 } else { gains[peak] };
                *phasor = unit((1.0 - trust) * predicted + trust * unit(row[peak]));
                let [first, end] = [-0.5, 0.5].map(|side| (centre + side * spacing).ceil() as usize);
                for (bin, cell) in row.iter_mut().enumerate().take(end).skip(first) {
                    *cell = *phasor * cell.norm_sqr().sqrt() * response_sign((bin as f32 - centre) * lobes_a_bin);
                }
            }
            last_hertz = hertz;
        }
    }
}

fn unit(value: Complex32) -> Complex32 {
    let length = value.norm();
    if length > f32::MIN_POSITIVE { value / length } else { Complex32::ONE }
}

/// The sign of a centred Hann window's transform at `offset` cycles a window: the main lobe ends at 2.
fn response_sign(offset: f32) -> f32 {
    let lobe = offset.abs() as usize;
    if lobe >= 2 && lobe.is_multiple_of(2) { -1.0 } else { 1.0 }
}

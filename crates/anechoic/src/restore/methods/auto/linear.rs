//! The linear stages, steered by the network's estimate of the speech. They work below 8 kHz and pass the rest.

use std::ops::Range;

use rayon::prelude::*;

use super::scene::smoothed;
use crate::beamform::{Masks, Minimise, Mvdr, Steering};
use crate::dereverb::wpe::Wpe;
use crate::restore::methods::mix::ramp;
use crate::signal::{Grid, Spectrogram, Stft, Window};
use crate::{Audio, Result};

const TOP_HERTZ: usize = 8000;
/// The share of the microphones' power that is added to the estimate's, since the estimate can be too low.
const VARIANCE_FLOOR: f32 = 0.025;
/// Seconds for which a talker is taken to stand still.
const SEGMENT: f64 = 2.4;

/// The band below 8 kHz, in frames of one length.
struct LowBand {
    stft: Stft,
    bins: usize,
}

impl LowBand {
    fn new(rate: u32, milliseconds: f64) -> Self {
        let stft = Stft::for_rate(rate, milliseconds, 4, Window::Hann);
        Self { bins: TOP_HERTZ * stft.size() / rate as usize + 1, stft }
    }

    fn analyse(&self, channels: &[impl AsRef<[f32]> + Sync]) -> Spectrogram {
        self.stft.analyse_channels(channels, self.bins)
    }

    /// `audio`, with the band that was `before` replaced, in as many channels as `after` has.
    fn replace(&self, audio: &Audio, before: Spectrogram, mut after: Spectrogram) -> Audio {
        after.cells_mut().iter_mut().zip(before.cells()).for_each(|(after, before)| *after -= before);
        drop(before);
        let mut replaced = self.stft.synthesise_like(&after, audio);
        replaced.add_scaled(audio, 1.0);
        replaced
    }
}

pub(super) struct Linear {
    short: LowBand,
    long: LowBand,
}

impl Linear {
    pub fn new(rate: u32) -> Self {
        Self { short: LowBand::new(rate, 32.0), long: LowBand::new(rate, 64.0) }
    }

    /// Every channel of `heard` after WPE, weighted by the estimated `speech`.
    ///
    /// One microphone cannot predict its own reverberation well, so there the estimate serves as a second one.
    pub fn dereverberate(&self, heard: &Audio, speech: &Audio) -> Result<Audio> {
        let microphones = heard.channels().len();
        let (band, delay) = if microphones == 1 { (&self.long, 1) } else { (&self.short, 2) };
        let (before, speech) = (band.analyse(heard.channels()), band.analyse(speech.channels()));
        let mut variance = speech.power();
        let floors = before.power();
        variance.values_mut().iter_mut().zip(floors.values()).for_each(|(own, heard)| *own += VARIANCE_FLOOR * heard);
        let mut spectra = if microphones == 1 { before.clone().stacked(&speech) } else { before.clone() };
        drop((speech, floors));

        let wpe = Wpe { delay, iterations: 1, ..Wpe::for_channels(spectra.channels()) }.limited_to(&spectra);
        let segment = SEGMENT * f64::from(heard.rate()) / band.stft.hop() as f64;
        wpe.apply_tracking(&mut spectra, &variance, segment as usize)?;
        spectra.keep_channels(microphones);
        Ok(band.replace(heard, before, spectra))
    }

    /// The microphones of `heard`, merged into the first. `speech` is the estimate at that one.
    pub fn beamform(&self, heard: &Audio, speech: &Audio) -> Result<Audio> {
        let band = &self.short;
        let mut spectra = band.analyse(heard.channels());
        let first = spectra.channel(0);
        let (speech, power) = (band.analyse(speech.channels()).power(), first.power());
        let gains = speech.values().iter().zip(power.values()).map(|(speech, heard)| (speech / (heard + 1e-20)).sqrt());
        let masks = Masks::from_gains(Grid::new(power.bins(), gains.collect())?);
        Mvdr { minimise: Minimise::Noise, steering: Steering::Covariance, ..Mvdr::default() }
            .apply(&mut spectra, &masks)?;
        rescue_talkers(&mut spectra, &first, &masks.speech);
        Ok(band.replace(heard, first, spectra))
    }
}

/// A beam follows one talker in each bin, and may cancel another. Through stretches where it loses much of what is
/// surely speech, this lets the first `microphone` back into the cells that were lost.
fn rescue_talkers(beam: &mut Spectrogram, microphone: &Spectrogram, speech_mask: &Grid) {
    /// From 150 Hz to 5 kHz.
    const SPEECH_BINS: Range<usize> = 5..160;
    /// Frames of 8 ms.
    const REACH: usize = 90;
    let sureness = |mask: f32| ramp(mask, 0.5, 0.9);
    let tally = |frame: usize| {
        let cells = microphone.row(0, frame).iter().zip(beam.row(0, frame)).zip(speech_mask.row(frame));
        let sure = cells.take(SPEECH_BINS.end).skip(SPEECH_BINS.start).filter(|&(_, &mask)| sureness(mask) > 0.0);
        sure.fold((0.0, 0.0), |(lost, all), ((before, after), &mask)| {
            let weight = sureness(mask) * before.norm_sqr().powf(0.3);
            (if before.norm_sqr() > 10.0 * after.norm_sqr() { lost + weight } else { lost }, all + weight)
        })
    };
    let (lost, all): (Vec<f32>, Vec<f32>) = (0..beam.frames()).into_par_iter().with_min_len(64).map(tally).unzip();
    let [lost, all] = [lost, all].map(|tallies| smoothed(&smoothed(&tallies, REACH), REACH));
    for (frame, (lost, all)) in lost.iter().zip(all).enumerate() {
        // One talker loses up to about 8% to the beam, and two at once 20% or more.
        let need = ramp(lost / (all + 1e-20), 0.1, 0.17);
        for ((after, before), &mask) in
            beam.row_mut(0, frame).iter_mut().zip(microphone.row(0, frame)).zip(speech_mask.row(frame))
        {
            let loss = before.norm_sqr() / (after.norm_sqr() + 1e-20);
            *after += (before - *after) * (need * ramp(mask, 0.2, 0.6) * ramp(loss, 2.0, 6.0));
        }
    }
}

//! The room, the noise, the speech and the band of one channel.

use std::ops::Range;

use super::decay::{self, Decay};
use crate::Result;
use crate::denoise::tracker::track_noise;
use crate::features::pitch;
use crate::measure::stretches::Stretches;
use crate::measure::{Mono, mean};
use crate::signal::{Grid, Stft, Window};

/// The recording is cut into blocks of one to two times this many seconds, each with a noise floor of its own.
const BLOCK: usize = 20;
/// Less sound than this, in seconds, tells nothing; and less speech than this is none.
const SHORTEST: f64 = 0.5;
/// Below this, in Hz, are offsets and rumble that nobody hears.
const LOWEST: f64 = 50.0;
/// Where speech is looked for, in Hz.
const SPEECH_BAND: [f64; 2] = [100.0, 4000.0];
/// A frame is active if its bins there average this many times the noise's power.
const ACTIVE: f32 = 4.0;
/// An active frame is speech within this many seconds of a vowel: so many active and voiced frames in a row.
const NEAR_VOWEL: f64 = 0.3;
const VOWEL_FRAMES: usize = 3;
/// A shorter gap, in seconds, is part of the speech.
const LONGEST_GAP: f64 = 0.15;
/// The noise is that of this share of the frames, in which the tracker finds the least. Speech leaks into the others.
const QUIETEST: f64 = 0.15;
/// Makes up for the tracker's bias on steady noise, and for that choice.
const NOISE_BIAS: f64 = 1.55;
/// The band ends where the long-term spectrum has fallen to this share (-60 dB) of its peak.
const BAND_EDGE: f64 = 1e-6;
const SPECTRUM_SMOOTHING: usize = 5;

/// Estimates from the sound alone. `None` stands for unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Acoustics {
    /// The seconds in which the room's sound falls by 60 dB.
    pub t60: Option<f64>,
    /// The energy of the speech, with its reverberation, over that of the steady noise, in dB.
    pub snr_db: Option<f64>,
    /// The share of the time in which somebody speaks or sings, from 0 to 1. Melodic music counts too.
    pub speech_share: Option<f64>,
    /// The highest frequency with any sound to speak of, in Hz.
    pub bandwidth: Option<f64>,
}

/// What one block adds. Digital silence adds nothing.
struct Block {
    /// The summed power of each bin.
    spectrum: Vec<f64>,
    /// The noise's share of that, above [`LOWEST`].
    noise: f64,
    sounding_frames: usize,
    speech_frames: usize,
    decays: Vec<Decay>,
}

/// The transforms and their scales.
struct Frames {
    rate: u32,
    stft: Stft,
    decay_stft: Stft,
    hop_seconds: f64,
    bin_hertz: f64,
}

impl Acoustics {
    /// Analyses `mono`. The result does not depend on its level.
    pub fn of(mono: &Mono) -> Self {
        Self::of_stretches(Stretches::of(mono)).expect("samples in memory need no reading")
    }

    pub(super) fn of_stretches(channel: Stretches) -> Result<Self> {
        let (rate, samples, gain, duration) = (channel.rate, channel.frames, channel.gain, channel.seconds());
        let stft = Stft::for_rate(rate, 32.0, 2, Window::Hann);
        let (hop_seconds, bin_hertz) = (stft.hop() as f64 / f64::from(rate), f64::from(rate) / stft.size() as f64);
        let frames = Frames { rate, stft, decay_stft: decay::transform(rate), hop_seconds, bin_hertz };
        let length = samples.div_ceil((samples / (BLOCK * rate as usize)).max(1)).max(1);
        let block = |samples: &[f32]| frames.block(&samples.iter().map(|sample| sample * gain).collect::<Vec<_>>());
        let blocks = channel.map(length, 0, |stretch| block(stretch.at(&stretch.block)))?;

        let seconds = |count: fn(&Block) -> usize| blocks.iter().map(count).sum::<usize>() as f64 * hop_seconds;
        if seconds(|block| block.sounding_frames) < SHORTEST {
            return Ok(Self { speech_share: (gain == 0.0 && samples > 0).then_some(0.0), ..Self::default() });
        }
        let audible = frames.bin(LOWEST)..frames.stft.bins();
        let spectrum: Vec<f64> =
            audible.clone().map(|bin| blocks.iter().map(|block| block.spectrum[bin]).sum()).collect();
        let bandwidth = highest_bin(&spectrum).map(|bin| (audible.start + bin) as f64 * bin_hertz);
        let speech = seconds(|block| block.speech_frames);
        if speech < SHORTEST {
            return Ok(Self { speech_share: Some(0.0), bandwidth, ..Self::default() });
        }
        let ratio = spectrum.iter().sum::<f64>() / blocks.iter().map(|block| block.noise).sum::<f64>() - 1.0;
        let decays = blocks.into_iter().flat_map(|block| block.decays);
        Ok(Self {
            t60: decay::reverberation_time(decays.filter(|own| Some(decay::centre(own.band)) < bandwidth).collect()),
            snr_db: Some(10.0 * ratio.log10()).filter(|snr| snr.is_finite()),
            speech_share: Some((speech / duration).min(1.0)),
            bandwidth,
        })
    }
}

/// The last bin of `spectrum` that is not negligible.
fn highest_bin(spectrum: &[f64]) -> Option<usize> {
    let sums: Vec<f64> = spectrum.windows(SPECTRUM_SMOOTHING).map(|bins| bins.iter().sum()).collect();
    let edge = BAND_EDGE * sums.iter().copied().fold(0.0, f64::max);
    let last = sums.iter().rposition(|&sum| sum > edge)?;
    Some(if last + 1 == sums.len() { spectrum.len() - 1 } else { last })
}

impl Frames {
    fn bin(&self, hertz: f64) -> usize {
        ((hertz / self.bin_hertz).round() as usize).min(self.stft.bins())
    }

    fn block(&self, samples: &[f32]) -> Block {
        let power = self.stft.analyse_channels(&[samples], self.stft.bins()).power();
        // Frames at the ends, or that touch digital silence, hold a step that is not in the sound.
        let hops = samples.chunks_exact(self.stft.hop());
        let sounds: Vec<_> = hops.map(|hop| hop.iter().any(|&sample| sample != 0.0)).collect();
        let whole = |frame: &usize| sounds[frame.saturating_sub(2)..sounds.len().min(frame + 2)].iter().all(|&own| own);
        let sounding: Vec<_> = (1..sounds.len()).filter(whole).collect();
        let mut heard = Grid::filled(sounding.len(), power.bins(), 0.0);
        heard.rows_mut().zip(&sounding).for_each(|(row, &frame)| row.copy_from_slice(power.row(frame)));
        let noise = track_noise(&heard, self.hop_seconds);

        let (lowest, band) = (self.bin(LOWEST), self.bin(SPEECH_BAND[0])..self.bin(SPEECH_BAND[1]));
        let (mut spectrum, mut active) = (vec![0.0; power.bins()], vec![false; power.frames()]);
        let mut noise_totals = Vec::with_capacity(sounding.len());
        for (&frame, (power, noise)) in sounding.iter().zip(heard.rows().zip(noise.rows())) {
            spectrum.iter_mut().zip(power).for_each(|(sum, &power)| *sum += f64::from(power));
            noise_totals.push(noise[lowest..].iter().sum::<f32>());
            active[frame] = band.clone().map(|bin| power[bin] / noise[bin]).sum::<f32>() > ACTIVE * band.len() as f32;
        }
        noise_totals.sort_unstable_by(f32::total_cmp);
        noise_totals.truncate((QUIETEST * sounding.len() as f64).ceil() as usize);
        Block {
            spectrum,
            noise: NOISE_BIAS * mean(noise_totals).unwrap_or(0.0) * sounding.len() as f64,
            sounding_frames: sounding.len(),
            speech_frames: self.speech_frames(&active, &pitch::track(samples, self.rate, self.stft.hop())),
            decays: decay::decays(samples, self.rate, &self.decay_stft),
        }
    }

    fn speech_frames(&self, active: &[bool], pitch: &[Option<f32>]) -> usize {
        let voiced: Vec<_> = active.iter().zip(pitch).map(|(&active, pitch)| active && pitch.is_some()).collect();
        let vowels: Vec<_> = voiced.windows(VOWEL_FRAMES).map(|run| run.iter().all(|&voiced| voiced)).collect();
        let [reach, gap] = [NEAR_VOWEL, LONGEST_GAP].map(|seconds| (seconds / self.hop_seconds) as usize);
        let around = |frame: usize| -> Range<usize> {
            frame.saturating_sub(reach).min(vowels.len())..(frame + reach).min(vowels.len())
        };
        let spoken: Vec<_> =
            (0..active.len()).filter(|&own| active[own] && vowels[around(own)].contains(&true)).collect();
        spoken.windows(2).map(|pair| pair[1] - pair[0]).map(|step| if step <= gap { step } else { 1 }).sum()
    }
}

//! Putting clean speech in a room, in noise and on a telephone line.
//!
//! ```
//! use anechoic::Audio;
//! use anechoic::simulate::{Noise, Room, RoomModel, Scene};
//!
//! let speech = Audio::mono(16_000, (0..16_000).map(|n| (n as f32 * 0.05).sin() * 0.1).collect());
//! let room = Room::Generated(RoomModel { microphones: 4, ..RoomModel::new(0.6) });
//! let scene = Scene { room: Some(room), noise: Some(Noise::Pink), snr: 10.0, ..Scene::default() };
//! let simulation = scene.play(&speech)?;
//! assert_eq!((simulation.heard.channels().len(), simulation.reference.frames()), (4, 16_000));
//! # Ok::<(), anechoic::Error>(())
//! ```

mod convolve;
mod noise;
mod room;
mod telephone;

use std::ops::RangeInclusive;

pub use convolve::convolve;
pub use noise::Noise;
use rand::SeedableRng;
use rand_pcg::Pcg64;
pub use room::{Room, RoomModel};

use crate::measure::{Mono, Pick, dot};
use crate::signal::amplitude;
use crate::{Audio, AudioSource, Error, Result, Source};

/// The largest sample that 16 bits can hold.
const FULL_SCALE: f32 = 32_767.0 / 32_768.0;

/// What happens to the speech, in this order: the room, the noise, the telephone.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The room. The output has a channel for each of its microphones.
    pub room: Option<Room>,
    /// The noise.
    pub noise: Option<Noise>,
    /// The energy of the speech over that of the noise, in dB, over the whole recording and all channels.
    pub snr: f64,
    /// Whether the sound goes through a telephone line: 300 to 3400 Hz, 8 kHz and 8-bit µ-law.
    pub telephone: bool,
    /// Whether the noise is added after the telephone line instead of before it.
    pub noise_after_channel: bool,
    /// Picks the generated room and the stretch of noise. The room does not depend on the noise, nor the reverse.
    pub seed: u64,
}

impl Default for Scene {
    fn default() -> Self {
        Self { room: None, noise: None, snr: 15.0, telephone: false, noise_after_channel: false, seed: 0 }
    }
}

/// What a [`Scene`] made of some speech, at its rate and length.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// What the microphones heard. The speech in it has the input's power, unless that would clip.
    pub heard: Audio,
    /// The direct sound at the first microphone, aligned with `heard` and at the level that it has there.
    pub reference: Audio,
    /// The room's impulse responses, with a peak below full scale.
    pub room: Option<Audio>,
    /// Things that the user should be told, each a lower-case clause.
    pub notes: Vec<String>,
}

impl Scene {
    /// Refuses numbers that are out of range.
    pub fn check(&self) -> Result<()> {
        check_range("the SNR", self.snr, -60.0..=120.0, " dB")?;
        if let Some(Room::Generated(model)) = &self.room { model.check() } else { Ok(()) }
    }

    /// Plays `speech` through the scene.
    pub fn play(&self, speech: &Audio) -> Result<Simulation> {
        self.check()?;
        let random = |purpose: u64| Pcg64::seed_from_u64(self.seed ^ (purpose << 56));
        let responses = self.room.as_ref().map(|room| room.responses(speech.rate(), &mut random(1))).transpose()?;
        let mut notes = Vec::new();
        let mut reference = if responses.as_ref().is_some_and(|responses| responses.audio.channels().len() > 1) {
            let talker = Mono::read(&mut AudioSource::new(speech), Pick::Mix)?;
            notes = talker.notes();
            Audio::mono(speech.rate(), talker.into_samples())
        } else {
            conform(speech, speech.rate())?
        };
        let mut heard = match &responses {
            Some(responses) => {
                let (mut heard, mut direct) = responses.play(&reference)?;
                let gain = gain_to_match(&heard, &reference);
                scale(&mut heard, gain);
                scale(&mut direct, gain);
                reference = direct;
                heard
            }
            None => reference.clone(),
        };

        if self.telephone && self.noise_after_channel {
            telephone::transmit(&mut heard)?;
        }
        if let Some(noise) = &self.noise {
            let room = responses.as_ref().filter(|_| !(self.telephone && self.noise_after_channel));
            let noise = noise.like(&heard, room, &mut random(2))?;
            if power(&heard) == 0.0 {
                return Err(Error::Input("there is no sound to set the noise's level by".into()));
            }
            heard.add_scaled(&noise, gain_to_match(&noise, &heard) * amplitude(-self.snr) as f32);
        }
        if self.telephone && !self.noise_after_channel {
            telephone::transmit(&mut heard)?;
        }

        let gain = FULL_SCALE / peak(&heard).max(peak(&reference));
        if gain < 1.0 {
            scale(&mut heard, gain);
            scale(&mut reference, gain);
            notes.push(format!("turned down by {:.1} dB so as not to clip", -20.0 * gain.log10()));
        }
        Ok(Simulation { heard, reference, room: responses.map(|responses| responses.audio), notes })
    }
}

fn check_range(name: &str, value: f64, range: RangeInclusive<f64>, unit: &str) -> Result<()> {
    let (low, high) = (range.start(), range.end());
    let refusal = || Error::Usage(format!("{name} is {value}{unit}; it must be from {low} to {high}{unit}"));
    range.contains(&value).then_some(()).ok_or_else(refusal)
}

/// `audio` at `rate`, with zeros for samples that are not usable numbers.
fn conform(audio: &Audio, rate: u32) -> Result<Audio> {
    AudioSource::new(audio).format().check()?;
    crate::Format::new(rate, 1).check()?;
    let convert = |samples: &Vec<f32>| Ok(Mono::new(audio.rate(), samples.clone())?.at(rate)?.into_owned());
    Audio::new(rate, audio.channels().iter().map(convert).collect::<Result<_>>()?)
}

/// The mean square over all channels.
fn power(audio: &Audio) -> f64 {
    let energy: f64 = audio.channels().iter().map(|samples| dot(samples, samples)).sum();
    energy / (audio.channels().len() * audio.frames()).max(1) as f64
}

/// The gain that gives `audio` the power of `model`; 0 for silence.
fn gain_to_match(audio: &Audio, model: &Audio) -> f32 {
    Some((power(model) / power(audio)).sqrt() as f32).filter(|gain| gain.is_finite()).unwrap_or(0.0)
}

fn peak(audio: &Audio) -> f32 {
    audio.channels().iter().flatten().fold(0.0, |peak, sample| sample.abs().max(peak))
}

fn scale(audio: &mut Audio, gain: f32) {
    audio.channels_mut().flatten().for_each(|sample| *sample *= gain);
}

/// An ideal low-pass filter at `cutoff` cycles a sample, `time` samples from its centre, under a Hann window that
/// reaches `reach` samples each way.
fn low_pass(cutoff: f64, time: f64, reach: f64) -> f64 {
    use std::f64::consts::{PI, TAU};
    let ideal = if time == 0.0 { 2.0 * cutoff } else { (TAU * cutoff * time).sin() / (PI * time) };
    ideal * (0.5 + 0.5 * (PI * (time / reach).clamp(-1.0, 1.0)).cos())
}

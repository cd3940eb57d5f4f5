//! Noise, recorded or generated, for one microphone or several.

use rand::Rng;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use super::room::Responses;
use super::{conform, convolve, gain_to_match, power};
use crate::measure::{Mono, Pick};
use crate::{Audio, AudioSource, Error, Result};

/// The sources that make a diffuse field, and the seconds between the starts of their parts of the room's tail.
const SOURCES: usize = 6;
const STAGGER: f64 = 0.015;
/// The amplitude of what each microphone hears alone, against the diffuse field: -26 dB.
const UNSHARED: f32 = 0.05;
/// Pink noise is flat below this many Hz, so that sound too low to hear does not use up its energy.
const PINK_FROM: f64 = 50.0;

/// What is added to the speech.
#[derive(Clone, Debug)]
pub enum Noise {
    /// A recording at any rate. It starts at a random place, and repeats if it is too short.
    Recorded(Audio),
    /// Gaussian, with equal power at every frequency.
    White,
    /// Gaussian, with equal power in every octave.
    Pink,
}

impl Noise {
    /// Noise with the shape of `heard`, at no particular level.
    ///
    /// A recording with as many channels is taken as it is. Otherwise the channels get different stretches, which the
    /// tail of a `room` with several microphones turns into a diffuse field.
    pub(super) fn like(&self, heard: &Audio, room: Option<&Responses>, random: &mut Pcg64) -> Result<Audio> {
        let (rate, channels, frames) = (heard.rate(), heard.channels().len(), heard.frames());
        let silent = || Error::Input("the noise is silent, or has no sound in the stretch that the seed picks".into());
        let audible = |noise: Audio| if frames == 0 || power(&noise) > 0.0 { Ok(noise) } else { Err(silent()) };
        let recording = match self {
            Self::Recorded(audio) if audio.frames() == 0 => return Err(silent()),
            Self::Recorded(audio) if audio.channels().len() == channels => {
                let audio = conform(audio, rate)?;
                let start = start_within(audio.frames(), frames, random);
                let stretches = audio.channels().iter().map(|samples| repeated(samples, start, frames));
                return audible(Audio::new(rate, stretches.collect())?);
            }
            Self::Recorded(audio) => Mono::read(&mut AudioSource::new(audio), Pick::Main)?.at(rate)?.into_owned(),
            Self::White | Self::Pink => Vec::new(),
        };
        let mut stretch = |frames: usize| match self {
            Self::Recorded(_) if channels == 1 => {
                repeated(&recording, start_within(recording.len(), frames, random), frames)
            }
            Self::Recorded(_) => repeated(&recording, random.random_range(0..recording.len()), frames),
            Self::White => (0..frames).map(|_| random.sample(StandardNormal)).collect(),
            Self::Pink => pink(frames, rate, random),
        };
        let apart = audible(Audio::new(rate, (0..channels).map(|_| stretch(frames)).collect())?)?;
        let Some(room) = room.filter(|room| room.audio.channels().len() > 1) else { return Ok(apart) };

        let mut diffuse = Audio::silence(rate, channels, frames);
        let length = room.audio.frames();
        let starts = (1..=SOURCES).map(|source| room.direct + (source as f64 * STAGGER * f64::from(rate)) as usize);
        for start in starts.take_while(|&start| start < length) {
            let source = stretch(length + frames);
            let through = |response: &Vec<f32>| convolve(&source, &response[start..], length..length + frames);
            let field = Audio::new(rate, room.audio.channels().iter().map(through).collect())?;
            diffuse.add_scaled(&field, gain_to_match(&field, &apart) / (SOURCES as f32).sqrt());
        }
        diffuse.add_scaled(&apart, UNSHARED);
        Ok(diffuse)
    }
}

/// A random start, from which `frames` fit in a recording of `length` without a joint if they can.
fn start_within(length: usize, frames: usize, random: &mut Pcg64) -> usize {
    random.random_range(0..length.checked_sub(frames).map_or(length, |spare| spare + 1))
}

fn repeated(samples: &[f32], start: usize, frames: usize) -> Vec<f32> {
    samples[start..].iter().chain(samples.iter().cycle()).take(frames).copied().collect()
}

/// White noise through a pole every two octaves, each with a zero an octave above it.
fn pink(frames: usize, rate: u32, random: &mut Pcg64) -> Vec<f32> {
    let mut samples: Vec<f32> = (0..frames).map(|_| random.sample(StandardNormal)).collect();
    let corners = std::iter::successors(Some(PINK_FROM / f64::from(rate)), |corner| Some(4.0 * corner));
    for corner in corners.take_while(|&corner| corner < 0.5) {
        let [pole, zero] = [corner, 2.0 * corner].map(|corner| (-std::f64::consts::TAU * corner).exp() as f32);
        let mut state = 0.0;
        for sample in &mut samples {
            let output = *sample + state;
            state = pole * output - zero * *sample;
            *sample = output;
        }
    }
    samples
}

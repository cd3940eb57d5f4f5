//! Rooms, measured or generated.

use std::f64::consts::{PI, TAU};

use rand::Rng;
use rand_distr::{Distribution, UnitSphere};
use rand_pcg::Pcg64;

use super::{check_range, conform, convolve, low_pass, peak, scale};
use crate::{Audio, Error, Format, Result};

/// In metres a second.
const SPEED_OF_SOUND: f64 = 343.0;
/// The direct sound of a measured room lasts until this many seconds after the response's peak.
const DIRECT: f64 = 0.0025;
/// A longer file, in seconds, is not an impulse response.
const LONGEST_RESPONSE: f64 = 60.0;
/// The most reflections a second. The ear hears far fewer as a smooth tail.
const DENSEST: f64 = 8000.0;
/// A reflection falls between samples through a filter with this many taps each way, known at so many fractions.
const REACH: usize = 16;
const FRACTIONS: usize = 64;

/// A room, as heard by one microphone or more.
#[derive(Clone, Debug)]
pub enum Room {
    /// Impulse responses, one channel a microphone, at any rate. Their delay is kept.
    Measured(Audio),
    /// A statistical room. The direct sound reaches its first microphone with no delay.
    Generated(RoomModel),
}

/// A direct sound, and reflections from all sides that grow denser and die away at one rate for all frequencies.
///
/// The room's volume is that of a typical room with the reverberation time: 150 m³ for half a second, and growing with
/// its square. The volume and the distance give the strength of the direct sound, by Sabine's theory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoomModel {
    /// The seconds in which sound falls by 60 dB.
    pub t60: f64,
    /// From the talker to the microphones, in metres.
    pub distance: f64,
    /// How many microphones stand evenly on a level circle.
    pub microphones: usize,
    /// The circle's radius, in metres.
    pub radius: f64,
}

impl RoomModel {
    /// One microphone, 2 m from the talker.
    pub const fn new(t60: f64) -> Self {
        Self { t60, distance: 2.0, microphones: 1, radius: 0.1 }
    }

    pub(super) fn check(&self) -> Result<()> {
        check_range("the reverberation time", self.t60, 0.05..=20.0, " s")?;
        check_range("the distance", self.distance, 0.05..=50.0, " m")?;
        check_range("the number of microphones", self.microphones as f64, 1.0..=Format::MAX_CHANNELS as f64, "")?;
        check_range("the radius", self.radius, 0.001..=2.0, " m")
    }

    fn generate(&self, rate: u32, random: &mut Pcg64) -> Result<Responses> {
        let hertz = f64::from(rate);
        let volume = 600.0 * self.t60.powi(2);
        let critical_distance = 0.057 * (volume / self.t60).sqrt();
        let reverberant_energy = (self.distance / critical_distance).powi(2);
        // Places are in samples of travel, from the first microphone.
        let radius = self.radius / SPEED_OF_SOUND * hertz;
        let angles = (0..self.microphones).map(|index| TAU * index as f64 / self.microphones as f64);
        let places: Vec<_> = angles.map(|angle| [radius * (angle.cos() - 1.0), radius * angle.sin()]).collect();
        let (lead, span) = (REACH + (2.0 * radius).ceil() as usize + 1, 1.2 * self.t60);
        let mut audio = Audio::silence(rate, self.microphones, 2 * lead + (span * hertz) as usize + 3);

        let tap = |fraction: usize, tap: usize| {
            low_pass(0.5, tap as f64 - REACH as f64 - fraction as f64 / FRACTIONS as f64, REACH as f64) as f32
        };
        let pulses: Vec<[f32; 2 * REACH + 1]> = (0..FRACTIONS).map(|at| std::array::from_fn(|n| tap(at, n))).collect();
        let mut arrive = |seconds: f64, gain: f64, direction: [f64; 2]| {
            for (samples, place) in audio.channels_mut().zip(&places) {
                let time = lead as f64 + seconds * hertz - place[0] * direction[0] - place[1] * direction[1];
                let time = (time * FRACTIONS as f64).round() as usize;
                let covered = samples[time / FRACTIONS - REACH..].iter_mut();
                covered.zip(&pulses[time % FRACTIONS]).for_each(|(sample, tap)| *sample += gain as f32 * tap);
            }
        };
        let bearing = random.random_range(0.0..TAU);
        arrive(0.0, 1.0, [bearing.cos(), bearing.sin()]);
        // Each reflection carries the energy that the room loses before the next.
        let first = random.random_range(0.003..0.008);
        let left = |seconds: f64| reverberant_energy * 1e-6f64.powf((seconds - first) / self.t60);
        let mut seconds = first;
        while seconds < span {
            let path = self.distance + SPEED_OF_SOUND * seconds;
            let density = (4.0 * PI * SPEED_OF_SOUND * path * path / volume).clamp(100.0, DENSEST);
            let next = seconds + random.random_range(0.2..1.8) / density;
            let [x, y, _]: [f64; 3] = UnitSphere.sample(random);
            let sign = if random.random() { 1.0 } else { -1.0 };
            arrive(seconds, sign * (left(seconds) - left(next)).sqrt(), [x, y]);
            seconds = next;
        }
        Responses::new(audio, lead, Some(lead + 1))
    }
}

/// A room's impulse responses, at the speech's rate.
pub(super) struct Responses {
    pub audio: Audio,
    /// The sample that stands for no delay.
    lead: usize,
    /// The samples of the first response that make its direct sound.
    pub direct: usize,
}

impl Room {
    pub(super) fn responses(&self, rate: u32, random: &mut Pcg64) -> Result<Responses> {
        Format::new(rate, 1).check()?;
        match self {
            Self::Generated(model) => model.generate(rate, random),
            Self::Measured(audio) if audio.seconds() > LONGEST_RESPONSE => Err(Error::Limit(format!(
                "the room's response lasts {:.0} s; the limit is {LONGEST_RESPONSE} s",
                audio.seconds()
            ))),
            Self::Measured(audio) => Responses::new(conform(audio, rate)?, 0, None),
        }
    }
}

impl Responses {
    fn new(mut audio: Audio, lead: usize, direct: Option<usize>) -> Result<Self> {
        let first = audio.channels()[0].iter().enumerate();
        let strongest = first.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).filter(|(_, tap)| tap.is_normal());
        let (strongest, _) = strongest.ok_or_else(|| Error::Input("the room's first channel is silent".into()))?;
        let direct = direct.unwrap_or(strongest + (DIRECT * f64::from(audio.rate())) as usize).min(audio.frames());
        let gain = 0.9 / peak(&audio);
        scale(&mut audio, gain);
        Ok(Self { audio, lead, direct })
    }

    /// Each channel of `speech` at each microphone, and its direct sound at the first.
    pub fn play(&self, speech: &Audio) -> Result<(Audio, Audio)> {
        let through = |response: &[f32]| -> Vec<_> {
            let wanted = self.lead..self.lead + speech.frames();
            speech.channels().iter().map(|samples| convolve(samples, response, wanted.clone())).collect()
        };
        let heard = self.audio.channels().iter().flat_map(|response| through(response)).collect();
        let direct = through(&self.audio.channels()[0][..self.direct]);
        Ok((Audio::new(speech.rate(), heard)?, Audio::new(speech.rate(), direct)?))
    }
}

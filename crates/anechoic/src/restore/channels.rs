//! Deciding which channels are restored together, apart or not at all.

use std::fmt;

use super::Survey;
use super::method::Channels;
use super::options::{ARRAY, CHANNELS, Options};
use crate::{Error, Result, Surround};

/// A channel with this share of the strongest one's energy or less (-60 dB) is dead.
const DEAD: f64 = 1e-6;
/// Channels that correlate this well are one signal.
const IDENTICAL: f64 = 0.9999;
/// Channels whose balance swings by more dB than this hear different talkers.
const DIFFERENT_TALKERS_SWING: f64 = 17.0;
/// Channels whose levels correlate less than this hear different things.
const UNRELATED_LEVELS: f64 = 0.4;

/// What becomes of one channel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It is restored.
    Restored,
    /// It is an earlier channel times a gain, and stays so.
    Copy {
        /// The earlier channel, counted from 0.
        of: usize,
        /// Negative for an inverted copy.
        gain: f64,
    },
    /// It holds no sound, and passes unchanged.
    Dead,
    /// It is a surround channel other than the centre, and passes unchanged.
    Kept,
}

/// How a recording's channels are treated. It displays as a phrase for the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// One role a channel.
    pub roles: Vec<Role>,
    /// The restored channels, in groups that are restored together.
    pub tracks: Vec<Vec<usize>>,
    /// Whether the only track is merged into one channel.
    pub merged: bool,
}

impl Role {
    /// Which channels are dead or copies, going by the samples alone.
    pub fn of_channels(survey: &Survey) -> Vec<Self> {
        let strongest = survey.channels.iter().map(|channel| channel.step_energy).fold(0.0, f64::max);
        let loudest = survey.channels.iter().map(|channel| channel.energy).fold(0.0, f64::max);
        let mut roles = Vec::new();
        for (index, channel) in survey.channels.iter().enumerate() {
            let original =
                (0..index).find(|&of| roles[of] == Self::Restored && survey.correlation(index, of).abs() > IDENTICAL);
            let faint = channel.energy <= DEAD * loudest && channel.step_energy <= DEAD * strongest;
            roles.push(match original {
                _ if faint || channel.step_energy == 0.0 => Self::Dead,
                Some(of) => Self::Copy { of, gain: survey.product(index, of) / survey.product(of, of) },
                None => Self::Restored,
            });
        }
        roles
    }
}

impl Layout {
    pub(super) fn choose(survey: &Survey, options: &Options, method: Channels) -> Result<Self> {
        let (merged, choice) = (options.flag(&ARRAY), options.choice(&CHANNELS));
        let mut roles = Role::of_channels(survey);
        let count = roles.len();
        let centre = match (choice, survey.format.surround) {
            ("centre", Some(surround)) => Some(surround.centre),
            ("centre", None) if count >= 3 => Some(2),
            ("centre", None) => return Err(Error::Input(format!("there is no centre among {count} channels"))),
            ("auto", Some(surround)) if !merged && is_surround(survey, &roles, surround) => Some(surround.centre),
            _ => None,
        };
        if let Some(centre) = centre.filter(|&centre| centre < count) {
            let role = if roles[centre] == Role::Dead { Role::Dead } else { Role::Restored };
            roles.fill(Role::Kept);
            roles[centre] = role;
        }
        let together = |a: usize, b: usize| match choice {
            "auto" => merged || method == Channels::Spatial || hear_one_scene(survey, a, b),
            other => other == "linked",
        };
        let mut tracks: Vec<Vec<usize>> = Vec::new();
        for channel in (0..count).filter(|&channel| roles[channel] == Role::Restored) {
            match tracks.iter_mut().find(|track| together(track[0], channel)) {
                Some(track) => track.push(channel),
                None => tracks.push(vec![channel]),
            }
        }
        Ok(Self { roles, tracks, merged })
    }

    /// One word for the choice: `mono`, `linked`, `separate`, `centre` or `array`.
    pub fn name(&self) -> &'static str {
        match self.tracks.as_slice() {
            _ if self.merged && self.roles.len() > 1 => "array",
            _ if self.roles.contains(&Role::Kept) => "centre",
            [track] if track.len() > 1 => "linked",
            [] | [_] => "mono",
            _ => "separate",
        }
    }

    /// For each output channel, the input channel that it stands for.
    pub(super) fn origins(&self) -> Vec<usize> {
        if self.merged {
            vec![self.tracks.first().map_or(0, |track| track[0])]
        } else {
            (0..self.roles.len()).collect()
        }
    }
}

fn hear_one_scene(survey: &Survey, a: usize, b: usize) -> bool {
    survey.balance_swing(a, b) < DIFFERENT_TALKERS_SWING
        && survey.level_correlation(a, b).is_none_or(|correlation| correlation > UNRELATED_LEVELS)
}

/// Encoders label any six or eight channels as surround. Microphones give themselves away: their "low-frequency
/// effects" channel holds speech.
fn is_surround(survey: &Survey, roles: &[Role], surround: Surround) -> bool {
    let Surround { centre, effects, declared } = surround;
    let Some(effects) = effects.filter(|&effects| effects != centre && effects.max(centre) < roles.len()) else {
        return declared;
    };
    let channel = &survey.channels[effects];
    let typical_hertz =
        (channel.step_energy / channel.energy).sqrt() * f64::from(survey.format.rate) / std::f64::consts::TAU;
    let follows_centre = survey.level_correlation(centre, effects).is_some_and(|correlation| correlation > 0.7);
    let speaks = !declared && channel.modulation() > 4.0;
    !(roles[effects] == Role::Restored && typical_hertz > 200.0 && (follows_centre || speaks))
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let restored = self.tracks.iter().map(Vec::len).sum::<usize>();
        match self.name() {
            "array" if restored > 1 => write!(out, "array of {restored} microphones merged")?,
            "centre" => write!(out, "surround, centre only")?,
            "linked" if restored == 2 => write!(out, "stereo pair, linked")?,
            "linked" => write!(out, "{restored} channels, linked")?,
            "separate" => write!(out, "{} separate tracks", self.tracks.len())?,
            _ => write!(out, "mono")?,
        }
        for (index, role) in self.roles.iter().enumerate().filter(|_| restored > 0) {
            match *role {
                Role::Copy { of, gain } if gain < 0.0 => {
                    write!(out, ", channel {} an inverted copy of {}", index + 1, of + 1)?
                }
                Role::Copy { of, .. } => write!(out, ", channel {} a copy of {}", index + 1, of + 1)?,
                Role::Dead => write!(out, ", channel {} dead", index + 1)?,
                Role::Restored | Role::Kept => {}
            }
        }
        Ok(())
    }
}

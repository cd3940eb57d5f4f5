//! What is wrong with a recording, found from the recording alone.

mod acoustics;
mod decay;
mod levels;
mod wording;

pub use acoustics::Acoustics;
pub use levels::loudness;

use super::Pick;
use super::stretches::Stretches;
use crate::restore::{Role, Survey, UNWATCHED};
use crate::{Format, Result, Source};

/// What was found in a recording. `None` stands for unknown.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Analysis {
    /// The recording's shape.
    pub format: Format,
    /// Its length.
    pub seconds: f64,
    /// The room, the noise and the speech in one channel.
    pub acoustics: Acoustics,
    /// That channel, counted from 0.
    pub channel: usize,
    /// The integrated loudness of ITU-R BS.1770, in LUFS.
    pub loudness: Option<f64>,
    /// The largest sample, in dB against full scale.
    pub peak_db: Option<f64>,
    /// The share of the samples that are cut off, at full scale or below it, in the worst channel.
    pub clipped_share: f64,
    /// Which channels are dead, or copies of another. The rest are [`Role::Restored`].
    pub roles: Vec<Role>,
    /// Samples that were NaN, infinite or absurdly large, and count as zero.
    pub damaged_samples: u64,
}

impl Analysis {
    /// Reads `source` from its start, a few times, in bounded memory. The acoustics are those of the channel that
    /// `channel` names, counted from 0, or else of the main one.
    pub fn of(source: &mut dyn Source, channel: Option<usize>) -> Result<Self> {
        let survey = Survey::of(source, UNWATCHED)?;
        source.rewind()?;
        let channel = channel.filter(|_| survey.format.channels > 1).unwrap_or_else(|| Pick::Main.among(&survey)[0]);
        let (stretches, _) = Stretches::read(source, Pick::Channel(channel))?;
        let (seconds, acoustics) = (stretches.seconds(), Acoustics::of_stretches(stretches)?);
        source.rewind()?;
        let peak = survey.channels.iter().map(|channel| channel.peak).fold(0.0, f64::max);
        let (loudness, clipped_share) = levels::loudness_and_clipping(source, &survey)?;
        Ok(Self {
            format: survey.format,
            seconds,
            acoustics,
            channel,
            loudness,
            peak_db: (peak > 0.0).then(|| 20.0 * peak.log10()),
            clipped_share,
            roles: Role::of_channels(&survey),
            damaged_samples: survey.damaged_samples,
        })
    }
}

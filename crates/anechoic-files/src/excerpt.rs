//! The part of an input that a job restores, as a source that is cheap to read twice.

use anechoic::{Error, Format, Result, Source};

use crate::read::Input;

/// Up to so many decoded samples are kept for the second reading: 87 s of 48 kHz stereo, in 32 MiB.
const MOST_KEPT: usize = 1 << 23;

/// Where an excerpt lies in its input, in frames.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u64,
    pub frames: u64,
}

/// Refuses times that cannot be a start and a duration.
pub(crate) fn check_times(start: Option<f64>, duration: Option<f64>) -> Result<()> {
    match (start, duration) {
        (Some(start), _) if !(start >= 0.0 && start.is_finite()) => {
            Err(Error::Usage(format!("the start must be 0 seconds or later, not {start}")))
        }
        (_, Some(duration)) if duration.is_nan() || duration <= 0.0 => {
            Err(Error::Usage(format!("the duration must be more than 0 seconds, not {duration}")))
        }
        _ => Ok(()),
    }
}

pub(crate) struct Excerpt {
    pub input: Input,
    pub start: u64,
    most: u64,
    position: u64,
    /// The portions read so far, unless they are too many or no quicker than the file.
    kept: Option<Vec<Vec<f32>>>,
    /// Whether `kept` holds the whole excerpt.
    complete: bool,
    /// The next portion to replay.
    portion: usize,
}

impl Excerpt {
    /// `start` and `duration` are in seconds.
    pub fn new(mut input: Input, start: Option<f64>, duration: Option<f64>) -> Result<Self> {
        let format = input.format();
        let start = start.map_or(0, |seconds| format.frames_in(seconds) as u64);
        let most = duration.map_or(u64::MAX, |seconds| format.frames_in(seconds) as u64);
        if start > 0 {
            input.seek(start)?;
        }
        let kept = (input.info.pcm.is_none() && input.encoding().fits_f32()).then(Vec::new);
        let mut excerpt = Self { input, start, most, position: 0, kept, complete: false, portion: 0 };
        excerpt.kept_at_most(excerpt.expected_frames().unwrap_or(0));
        Ok(excerpt)
    }

    /// The length that the header suggests.
    pub fn expected_frames(&self) -> Option<u64> {
        self.input.declared_frames().map(|frames| frames.saturating_sub(self.start).min(self.most))
    }

    /// Stops keeping samples if `frames` are too many.
    fn kept_at_most(&mut self, frames: u64) {
        if frames > (MOST_KEPT / self.format().channels) as u64 {
            self.kept = None;
        }
    }
}

impl Source for Excerpt {
    fn format(&self) -> Format {
        self.input.format()
    }

    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize> {
        let (known, channels) = (samples.len(), self.format().channels);
        if let Some(kept) = self.kept.as_ref().filter(|_| self.complete) {
            let portion = kept.get(self.portion).map_or(&[][..], Vec::as_slice);
            samples.extend(portion.iter().map(|&sample| f64::from(sample)));
            self.portion += 1;
            return Ok(portion.len() / channels);
        }
        let left = self.most - self.position;
        let frames = if left > 0 { left.min(self.input.read(samples)? as u64) as usize } else { 0 };
        samples.truncate(known + frames * channels);
        self.position += frames as u64;
        self.kept_at_most(self.position);
        if let Some(kept) = &mut self.kept {
            kept.push(samples[known..].iter().map(|&sample| sample as f32).collect());
            (self.complete, self.portion) = (frames == 0, kept.len());
        }
        Ok(frames)
    }

    fn rewind(&mut self) -> Result<()> {
        self.portion = 0;
        if !self.complete {
            (self.position, self.kept) = (0, None);
            self.input.seek(self.start)?;
        }
        Ok(())
    }
}

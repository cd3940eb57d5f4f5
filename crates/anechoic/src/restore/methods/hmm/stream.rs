//! `hmm`, a frame at a time.

use super::{Denoiser, PitchPass};
use crate::Result;
use crate::denoise::hmm::{Follower, Hybrid};
use crate::restore::method::{FrameProcessor, Kept, Setup};
use crate::signal::{Spectrogram, Stft};

struct Streaming {
    stft: Stft,
    follower: Follower,
    hybrid: Option<Hybrid>,
    power: Vec<f32>,
    gains: Vec<f32>,
}

pub(super) fn build(setup: &Setup) -> Result<Box<dyn FrameProcessor>> {
    PitchPass::refuse_in_stream(setup)?;
    let Denoiser { stft, speech, noise, hybrid, .. } = Denoiser::new(setup)?;
    let (bins, rate) = (stft.bins(), f64::from(setup.rate));
    Ok(Box::new(Streaming {
        follower: Follower::new(&speech, noise.as_ref(), bins),
        hybrid: hybrid.then(|| Hybrid::new(bins, stft.hop() as f64 / rate, rate / stft.size() as f64)),
        power: vec![0.0; bins],
        gains: vec![0.0; bins],
        stft,
    }))
}

impl FrameProcessor for Streaming {
    fn stft(&self) -> &Stft {
        &self.stft
    }

    fn process(&mut self, frame: &mut Spectrogram, kept: Kept) {
        frame.frame_power(0, &mut self.power);
        let filter = self.follower.next(&self.power);
        match &mut self.hybrid {
            Some(hybrid) => hybrid.next(&self.power, filter, &mut self.gains),
            None => self.gains.copy_from_slice(filter.gains),
        }
        self.gains.iter_mut().for_each(|gain| *gain = gain.max(kept.noise));
        frame.apply_to_frame(0, &self.gains);
    }

    fn reset(&mut self) {
        self.follower.reset();
        self.hybrid.iter_mut().for_each(Hybrid::reset);
    }
}

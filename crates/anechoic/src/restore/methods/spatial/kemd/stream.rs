//! `kemd`, a frame at a time.

use super::{
    ARRIVALS, DRR, FILTER, FIXED_VARIANCE, FREE_GAIN, ITERATIONS, LARGEST_GAIN, MEMORY, MODEL, NOISE_START, RESPONSES,
    T60, TAPS, VARIANCE, short_from, stft,
};
use crate::Result;
use crate::dereverb::kemd::{Filtered, Recursion, RecursiveKemd};
use crate::dereverb::late::LateReverb;
use crate::restore::method::{FrameProcessor, Kept, Setup};
use crate::restore::methods::recursive::{copy_live_first, forgetting};
use crate::restore::methods::spatial::hop_seconds;
use crate::signal::{Complex32, Spectrogram, Stft};

struct Streaming {
    stft: Stft,
    kemd: RecursiveKemd,
    heard: Vec<Complex32>,
    /// The gains of linked channels, if there are such.
    gains: Option<Vec<f32>>,
}

pub(super) fn build(setup: &Setup) -> Result<Box<dyn FrameProcessor>> {
    let Setup { options, rate, inputs, outputs, .. } = *setup;
    let whole = [ITERATIONS, NOISE_START, FILTER, RESPONSES, ARRIVALS, VARIANCE, FIXED_VARIANCE, MODEL, FREE_GAIN];
    options.refuse_in_stream(&whole)?;
    let stft = stft(options, rate, false);
    let hop = hop_seconds(&stft, rate);
    let settings = Recursion {
        taps: options.optional_number(&TAPS).map_or(Recursion::default().taps, |taps| taps as usize),
        short_from: short_from(options, &stft, rate),
        forgetting: forgetting(setup, &MEMORY, hop),
        room: LateReverb { t60: options.number(&T60), drr: options.optional_number(&DRR), hop },
    };
    Ok(Box::new(Streaming {
        kemd: RecursiveKemd::new(stft.bins(), inputs, settings)?,
        heard: vec![Complex32::ZERO; inputs * stft.bins()],
        gains: (outputs > 1).then(|| vec![0.0; stft.bins()]),
        stft,
    }))
}

impl FrameProcessor for Streaming {
    fn stft(&self) -> &Stft {
        &self.stft
    }

    fn process(&mut self, frame: &mut Spectrogram, kept: Kept) {
        copy_live_first(frame, &mut self.heard);
        let Filtered { speech, reverberant } = self.kemd.process(&self.heard);
        let restored = speech.iter().zip(reverberant).zip(&self.heard).map(|((speech, reverberant), heard)| {
            speech + (reverberant - speech) * kept.reverb + (heard - reverberant) * kept.noise
        });
        let Some(gains) = &mut self.gains else {
            return frame.row_mut(0, 0).iter_mut().zip(restored).for_each(|(cell, restored)| *cell = restored);
        };
        for ((gain, restored), heard) in gains.iter_mut().zip(restored).zip(&self.heard) {
            let before = heard.norm_sqr();
            *gain = if before > 0.0 { (restored.norm_sqr() / before).sqrt().min(LARGEST_GAIN) } else { 1.0 };
        }
        frame.apply_to_frame(0, gains);
    }

    fn reset(&mut self) {
        self.kemd.reset();
    }
}

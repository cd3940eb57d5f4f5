//! Recursive WPE below 8 kHz, weighted by the network's estimate of the speech.

use crate::Result;
use crate::dereverb::wpe::{Memory, Past, RecursiveFilter};
use crate::signal::{Complex32, Spectrogram};

/// Only so many microphones predict.
const MOST_MICROPHONES: usize = 8;
/// Each does so from this many frames, and all together from no more than `MOST_TAPS`.
const TAPS: usize = 12;
const MOST_TAPS: usize = 48;
/// The nearest of those frames is this many before the present one.
const DELAY: usize = 2;
const SPEECH_TAPS: usize = 14;
/// The filter follows the last 8 s.
const MEMORY: Memory = Memory { forgetting: 0.998, loading: 200.0 };
/// The share of the microphones' power that is added to the estimate's, since the estimate can be too low.
const VARIANCE_FLOOR: f32 = 0.08;
/// The predicted reverberation of a cell has at most this many times the power that was heard.
const LOUDEST_PREDICTION: f32 = 4.0;

pub(super) struct Linear {
    filter: RecursiveFilter,
    /// Frames of the microphones, 8 ms apart.
    heard: Past,
    /// Frames of the estimated speech, 16 ms apart. It predicts reverberation as a further microphone would.
    speech: Past,
    /// `[output][bin]`
    errors: Vec<Complex32>,
    power: Vec<f32>,
    variance: Vec<f32>,
}

impl Linear {
    pub fn new(bins: usize, inputs: usize, outputs: usize) -> Result<Self> {
        let microphones = inputs.min(MOST_MICROPHONES);
        let taps = TAPS.min(MOST_TAPS / microphones);
        Ok(Self {
            filter: RecursiveFilter::new(bins, taps * microphones + SPEECH_TAPS, outputs, MEMORY)?,
            heard: Past::new(DELAY + taps, microphones, bins),
            speech: Past::new(SPEECH_TAPS, 1, bins),
            errors: vec![Complex32::ZERO; outputs * bins],
            power: vec![0.0; bins],
            variance: vec![0.0; bins],
        })
    }

    pub fn reset(&mut self) {
        self.filter.reset();
        self.heard.clear();
        self.speech.clear();
    }

    pub fn hear(&mut self, frame: &Spectrogram) {
        for (channel, row) in self.heard.turn().enumerate() {
            row.copy_from_slice(&frame.row(channel, 0)[..row.len()]);
        }
    }

    /// Sets `filtered` to the `frame` last heard, less a `share` of its predicted reverberation.
    pub fn filter(&mut self, frame: &Spectrogram, share: f32, filtered: &mut Spectrogram) {
        frame.frame_power(0, &mut self.power);
        self.filter.predict(self.heard.rows(DELAY).chain(self.speech.rows(0)), &mut self.errors);
        for (channel, errors) in self.errors.chunks_exact_mut(self.power.len()).enumerate() {
            let cells = filtered.row_mut(channel, 0).iter_mut().zip(frame.row(channel, 0));
            for (((filtered, heard), error), power) in cells.zip(errors).zip(&self.power) {
                let late = *error;
                *error = heard - late;
                // After a cut or a fall in level, the past predicts reverberation that is not there.
                let allowed = (LOUDEST_PREDICTION * power / (late.norm_sqr() + 1e-30)).sqrt().min(1.0);
                *filtered = heard - late * share * allowed;
            }
        }
    }

    /// Adapts to the frame last `filtered`, whose speech these `gains` give.
    pub fn learn(&mut self, filtered: &Spectrogram, gains: &[f32]) {
        filtered.frame_power(0, &mut self.variance);
        for ((variance, gain), power) in self.variance.iter_mut().zip(gains).zip(&self.power) {
            *variance = *variance * gain * gain + VARIANCE_FLOOR * power;
        }
        self.filter.adapt(&self.errors, &self.variance);
        for row in self.speech.turn() {
            row.iter_mut().zip(filtered.row(0, 0)).zip(gains).for_each(|((speech, cell), gain)| *speech = cell * gain);
        }
    }
}

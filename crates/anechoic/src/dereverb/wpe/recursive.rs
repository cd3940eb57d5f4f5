//! WPE a frame at a time, with no look-ahead.

use std::ops::Range;

use super::{Memory, Past, RecursiveFilter, Wpe};
use crate::signal::Complex32;
use crate::signal::simd::{Real, autovectorise};
use crate::{Error, Result};

/// The speech's power is taken to be this share of the microphones' recent power, and the rest of the outputs'.
const HEARD_SHARE: f32 = 0.2;
/// How many frames are recent, up to the present one.
const POWER_FRAMES: usize = 2;
/// A frame's predicted reverberation has at most this many times the energy that was heard.
const LOUDEST_PREDICTION: f32 = 2.0;

/// The settings of a [`RecursiveWpe`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recursion {
    /// Past frames of each microphone that predict the present one; at least 1.
    pub taps: usize,
    /// Frames between the present one and the nearest that predicts it; at least 1.
    pub delay: usize,
    /// From this bin, rounded up to a multiple of 16, the filter has a third of the taps. Treble dies away sooner.
    pub short_from: usize,
    /// How the past is weighed.
    pub memory: Memory,
}

impl Recursion {
    /// The usual settings at a hop of 8 ms, with the taps and the delay of [`Wpe::for_channels`].
    pub fn for_channels(channels: usize) -> Self {
        let Wpe { taps, delay, .. } = Wpe::for_channels(channels);
        Self { taps, delay, short_from: usize::MAX, memory: Memory { forgetting: 0.998, loading: 40.0 } }
    }
}

/// Dereverberates each frame in turn, at any level. It allocates nothing after construction.
pub struct RecursiveWpe {
    bins: usize,
    microphones: usize,
    delay: usize,
    history: Past,
    variance: Vec<f32>,
    parts: Vec<Part>,
}

/// The bins that have one number of taps.
struct Part {
    bins: Range<usize>,
    taps: usize,
    filter: RecursiveFilter,
    /// `[output][bin]`
    prediction: Vec<Complex32>,
    errors: Vec<Complex32>,
}

impl RecursiveWpe {
    /// For frames of `bins` bins from `microphones`, of which the first `outputs` are dereverberated.
    ///
    /// # Errors
    /// If a count is 0, there are more outputs than microphones, or the memory is out of range.
    pub fn new(bins: usize, microphones: usize, outputs: usize, settings: Recursion) -> Result<Self> {
        let Recursion { taps, delay, short_from, memory } = settings;
        super::check_delay(delay)?;
        if bins == 0 || outputs > microphones {
            return Err(Error::Usage(format!("WPE cannot give {outputs} of {microphones} channels in {bins} bins")));
        }
        let split = short_from.min(bins).next_multiple_of(f32::LANES).min(bins);
        let part = |(bins, taps): (Range<usize>, usize)| {
            let filter = RecursiveFilter::new(bins.len(), taps * microphones, outputs, memory)?;
            let zeros = vec![Complex32::ZERO; outputs * bins.len()];
            Ok(Part { bins, taps, filter, prediction: zeros.clone(), errors: zeros })
        };
        let parts = [(0..split, taps), (split..bins, taps.div_ceil(3))];
        let parts = parts.into_iter().filter(|(bins, _)| !bins.is_empty()).map(part).collect::<Result<_>>()?;
        let history = Past::new((delay + taps).max(POWER_FRAMES), microphones, bins);
        Ok(Self { bins, microphones, delay, history, variance: vec![0.0; bins], parts })
    }

    /// Takes the next `frame`, `[microphone][bin]`, and dereverberates its outputs in place.
    ///
    /// # Panics
    /// If it has another size than was given at construction.
    pub fn process(&mut self, frame: &mut [Complex32]) {
        let Self { bins, microphones, delay, .. } = *self;
        assert_eq!(frame.len(), microphones * bins);
        self.history.turn().zip(frame.chunks_exact(bins)).for_each(|(row, heard)| row.copy_from_slice(heard));

        self.variance.fill(0.0);
        let share = HEARD_SHARE / (POWER_FRAMES * microphones) as f32;
        self.history.rows(0).take(POWER_FRAMES * microphones).for_each(|row| add_power(&mut self.variance, row, share));
        for Part { bins: own, taps, filter, prediction, errors } in &mut self.parts {
            filter.predict(self.history.rows(delay).take(*taps * microphones).map(|row| &row[own.clone()]), prediction);
            let outputs = prediction.chunks_exact(own.len()).zip(errors.chunks_exact_mut(own.len()));
            for ((prediction, errors), row) in outputs.zip(frame.chunks_exact_mut(bins)) {
                subtract(&mut row[own.clone()], prediction, errors);
            }
            let share = (1.0 - HEARD_SHARE) * own.len() as f32 / errors.len() as f32;
            errors.chunks_exact(own.len()).for_each(|row| add_power(&mut self.variance[own.clone()], row, share));
            filter.adapt(errors, &self.variance[own.clone()]);
        }
    }

    /// Forgets everything.
    pub fn reset(&mut self) {
        self.history.clear();
        self.parts.iter_mut().for_each(|part| part.filter.reset());
    }
}

fn add_power(sums: &mut [f32], cells: &[Complex32], share: f32) {
    autovectorise(
        #[inline(always)]
        || sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += share * cell.norm_sqr()),
    );
}

/// Sets `errors` to `heard` less the `prediction`, and `heard` too, unless that would add sound. After a cut or a fall in
/// level, the past predicts reverberation that is not there.
fn subtract(heard: &mut [Complex32], prediction: &[Complex32], errors: &mut [Complex32]) {
    let energy = |cells: &[Complex32]| cells.iter().map(Complex32::norm_sqr).sum::<f32>();
    let (allowed, predicted) = (LOUDEST_PREDICTION * energy(heard), energy(prediction));
    let share = if predicted > allowed { (allowed / predicted).sqrt() } else { 1.0 };
    for ((heard, prediction), error) in heard.iter_mut().zip(prediction).zip(errors) {
        (*error, *heard) = (*heard - prediction, *heard - prediction * share);
    }
}

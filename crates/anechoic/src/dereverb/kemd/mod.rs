//! Kalman-EM dereverberation (KEMD).
//!
//! In each bin, every microphone hears one source through a short filter across frames, plus its own noise. EM
//! estimates the filters, the noise and the source's variance in each frame; the result is the source's posterior mean.
//! After Schwartz, Gannot and Habets (2013).
//!
//! [`Kemd`] takes a whole recording, and [`RecursiveKemd`] a frame at a time.

mod arrivals;
mod kalman;
mod model;
mod posterior;
mod recursive;

use rayon::prelude::*;

use crate::signal::simd::{ComplexPack, Real, Simd, WithSimd, dispatch};
use crate::signal::{Band, Grid, Spectrogram};
use crate::{Error, Result};
pub use arrivals::first_arrivals;
use model::{Heard, Model, SILENT};
use posterior::Posterior;
pub use recursive::{Filtered, Recursion, RecursiveKemd};

/// The settings of KEMD. The defaults suit a hop of 16 ms.
#[derive(Clone, Copy, Debug)]
pub struct Kemd<'a> {
    /// The length of each microphone's filter, in frames; at least 1.
    pub taps: usize,
    /// From this bin, rounded up to a multiple of 8, the filters have a third of the taps. Treble dies away sooner.
    pub short_from: usize,
    /// Rounds of EM. One more E-step gives the result.
    pub iterations: usize,
    /// The noise's first estimate, over each microphone's power. Near 0, EM hardly moves.
    pub noise_start: f64,
    /// Where the filters start.
    pub filter: Filter<'a>,
    /// Where the speech's variance comes from.
    pub variance: Variance<'a>,
    /// Whether to settle the gain and phase that the model leaves open in each bin: the speech gets the first
    /// microphone's power, unless its variance is fixed, and the phase of the direct sound there.
    pub gain_cure: bool,
}

/// Where the filters start.
#[derive(Clone, Copy, Debug)]
pub enum Filter<'a> {
    /// Every first tap is 1 and the rest are 0, as if the direct sound reached all microphones alike.
    Equal,
    /// Every first tap is the gain that best predicts its microphone from the first one.
    Aligned,
    /// Given as `[microphone][tap][bin]`, from [`first_arrivals`] or an earlier [`Fit`]. Missing taps are 0.
    Known(&'a Spectrogram),
}

/// Where the speech's variance comes from.
#[derive(Clone, Copy, Debug)]
pub enum Variance<'a> {
    /// It starts as the first microphone's power.
    Input,
    /// It starts as given, for example by [`LateReverb::enhance`](super::late::LateReverb::enhance).
    Initial(&'a Grid),
    /// It is given and never updated. It should be the power of the speech without the room.
    Fixed(&'a Grid),
}

/// What KEMD learned.
#[derive(Clone, Debug)]
pub struct Fit {
    /// `[microphone][tap][bin]`: microphone `j` hears `sum_l filters[j][l] speech[t - l]`.
    pub filters: Spectrogram,
    /// The power of the noise, with one row a microphone.
    pub noise: Grid,
    /// The natural log-likelihood, summed over the bins that hold sound: at the start, and after each iteration.
    pub log_likelihood: Vec<f64>,
}

impl Default for Kemd<'_> {
    fn default() -> Self {
        Self {
            taps: 12,
            short_from: usize::MAX,
            iterations: 10,
            noise_start: 2.0,
            filter: Filter::Aligned,
            variance: Variance::Input,
            gain_cure: true,
        }
    }
}

impl Kemd<'_> {
    /// Replaces the microphones' `spectra` with one channel: the speech.
    pub fn apply(&self, spectra: &mut Spectrogram) -> Result<Fit> {
        self.check(spectra)?;
        let (microphones, bins) = (spectra.channels(), spectra.bins());
        let mut filters = Spectrogram::zeros(microphones, self.taps, bins);
        let mut noise = Spectrogram::zeros(1, microphones, bins);
        let mut log_likelihood = vec![0.0; self.iterations + 1];
        if spectra.frames() > 0 {
            let bands = (spectra.bands(f64::LANES), filters.bands(f64::LANES), noise.bands(f64::LANES));
            let task = |(band, filters, noise)| dispatch(Task { settings: self, band, filters, noise });
            for history in bands.into_par_iter().with_max_len(1).map(task).collect::<Vec<_>>() {
                log_likelihood.iter_mut().zip(history).for_each(|(sum, band)| *sum += band);
            }
        }
        spectra.keep_channels(1);
        Ok(Fit { filters, noise: noise.power(), log_likelihood })
    }

    fn check(&self, spectra: &Spectrogram) -> Result<()> {
        if self.taps == 0 {
            return Err(Error::Usage("KEMD needs a filter of at least 1 tap".into()));
        }
        if let Filter::Known(known) = self.filter {
            let [own, other] = [spectra, known].map(|cells| (cells.channels(), cells.bins()));
            if own != other {
                return Err(Error::Input(format!(
                    "the filter has {other:?} microphones and bins, but the spectra {own:?}"
                )));
            }
        }
        match self.variance {
            Variance::Input => Ok(()),
            Variance::Initial(given) | Variance::Fixed(given) => spectra.check_fits(given, "variance"),
        }
    }
}

impl Fit {
    /// The first channel of `speech` as the first microphone would hear it in the room, without the noise.
    pub fn reverberate(&self, speech: &Spectrogram) -> Spectrogram {
        let mut heard = Spectrogram::zeros(1, speech.frames(), speech.bins());
        heard.cells_mut().par_chunks_exact_mut(speech.bins()).enumerate().with_min_len(64).for_each(|(frame, row)| {
            for tap in 0..self.filters.frames().min(frame + 1) {
                let terms = self.filters.row(0, tap).iter().zip(speech.row(0, frame - tap));
                row.iter_mut().zip(terms).for_each(|(sum, (filter, speech))| *sum += filter * speech);
            }
        });
        heard
    }
}

/// One band's work. `noise` takes amplitudes.
struct Task<'a> {
    settings: &'a Kemd<'a>,
    band: Band<'a>,
    filters: Band<'a>,
    noise: Band<'a>,
}

impl WithSimd for Task<'_> {
    /// The history of the band's log-likelihood.
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> Vec<f64> {
        let Kemd { taps, short_from, iterations, variance, gain_cure, .. } = *self.settings;
        let taps = if self.band.bins.start < short_from { taps } else { taps.div_ceil(3) };
        let heard = Heard::load(simd, &self.band, taps);
        let mut model = Model::start(&Kemd { taps, ..*self.settings }, &self.band, &heard);
        let mut posterior = Posterior::new(simd, taps, heard.frames);
        let mut history = vec![posterior.update(&heard, &model)];
        for _ in 0..iterations {
            model.fit_room(&heard, &posterior);
            if !matches!(variance, Variance::Fixed(_)) {
                model.fit_variance(&heard, &posterior);
                if gain_cure {
                    model.keep_power(&heard);
                }
            }
            if gain_cure {
                model.anchor_phase();
            }
            history.push(posterior.update(&heard, &model));
        }

        self.band.store(0, &posterior.mean);
        for (microphone, filter) in model.filters.chunks_exact(taps).enumerate() {
            self.filters.store(microphone, filter);
        }
        let amplitudes: Vec<_> = model.noise.iter().map(|noise| ComplexPack::real(noise.map(f64::sqrt))).collect();
        self.noise.store(0, &amplitudes);
        let sounding = || (0..f64::LANES).filter(|&lane| heard.power[0].lanes()[lane] > SILENT);
        history.iter().map(|bins| sounding().map(|lane| bins.lanes()[lane]).sum()).collect()
    }
}

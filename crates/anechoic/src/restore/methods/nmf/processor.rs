//! One of the models at work on block after block.

use super::carried::Carried;
use super::settings::{Model, Settings};
use crate::Result;
use crate::dereverb::nmf::{Analysis, Bases, Parts};
use crate::restore::method::{Block, Blocking, Estimate, Processor};
use crate::signal::{Grid, Stft};

/// Only frequencies up to this, in Hz, are modelled. Those above follow the highest octave that is.
const HIGHEST_MODELLED: f64 = 8000.0;

pub(super) struct Factoriser {
    settings: Settings,
    stft: Stft,
    /// How many bins are modelled.
    bins: usize,
    /// The learned bases, on those bins.
    learned: Option<Bases>,
    carried: Carried,
    /// The energy of what was heard, and of what the gains left of it, with earlier blocks fading.
    energies: [f64; 2],
}

impl Factoriser {
    pub fn new(settings: Settings, rate: u32) -> Self {
        let stft = settings.analysis.stft(rate);
        let learned = settings.learned.as_ref().map(|learned| learned.at_rate(rate));
        let below_limit = (HIGHEST_MODELLED * stft.size() as f64 / f64::from(rate)) as usize + 1;
        let bins = learned.as_ref().map_or(below_limit.min(stft.bins()), Bases::bins);
        Self { carried: Carried::new(settings.carry), settings, stft, bins, learned, energies: [0.0; 2] }
    }

    fn fit(&mut self, magnitudes: &Grid) -> Result<Parts> {
        let Self { settings, learned, carried, .. } = self;
        let (parts, filter) = match &settings.model {
            Model::Deconvolution(model) => {
                let fit = model.fit(magnitudes, carried.filter.as_ref())?;
                (fit.parts(), fit.filter().clone())
            }
            Model::Factorisation(model) => {
                let bases = carried.starting_bases(model.shape, magnitudes)?;
                let fit = model.fit(magnitudes, carried.start(learned.as_ref().or(bases.as_ref())))?;
                carried.keep_bases(model, &fit);
                (fit.parts(), fit.filter().clone())
            }
            Model::Activation(model) => {
                let bases = carried.starting_bases(model.factorise.shape, magnitudes)?;
                let fit = model.fit(magnitudes, carried.start(learned.as_ref().or(bases.as_ref())))?;
                carried.keep_bases(&model.factorise, fit.factors());
                // Each filter belongs to a basis, and the next block has other bases, or the same in another order.
                if learned.is_none() {
                    return Ok(fit.parts());
                }
                (fit.parts(), fit.deconvolution().filter().clone())
            }
        };
        carried.keep_filter(filter);
        Ok(parts)
    }

    /// The `modelled` gains, continued over all bins with each frame's mean gain in the highest octave.
    fn widened(&self, modelled: Grid, magnitudes: &Grid) -> Grid {
        if self.bins == self.stft.bins() {
            return modelled;
        }
        let mut gains = Grid::filled(modelled.frames(), self.stft.bins(), 0.0);
        for ((gains, modelled), magnitudes) in gains.rows_mut().zip(modelled.rows()).zip(magnitudes.rows()) {
            let octave = modelled.iter().zip(magnitudes).skip(self.bins / 2);
            let (kept, heard) = octave.fold((0.0, 0.0), |(kept, heard), (gain, own)| (kept + gain * own, heard + own));
            gains[..self.bins].copy_from_slice(modelled);
            gains[self.bins..].fill(kept / f32::max(heard, f32::MIN_POSITIVE));
        }
        gains
    }

    /// The factor that gives `speech` the level of `heard`, since the models leave the split of the level open.
    fn make_up(&mut self, heard: &[f32], speech: &[f32]) -> f32 {
        /// The weight of the blocks before this one.
        const MEMORY: f64 = 0.5;
        for (energy, samples) in self.energies.iter_mut().zip([heard, speech]) {
            *energy = MEMORY * *energy + samples.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>();
        }
        let [heard, speech] = self.energies;
        if speech > 0.0 { (heard / speech).sqrt() as f32 } else { 1.0 }
    }
}

impl Processor for Factoriser {
    fn blocking(&self) -> Blocking {
        Blocking { length: 20.0, before: 0.6, after: 0.4, carries_state: true }
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let mut spectra = self.stft.analyse(&block.audio);
        let magnitudes = self.settings.analysis.magnitudes(&spectra, self.bins);
        let mut gains = self.fit(&magnitudes)?.gains(self.settings.synthesis, &magnitudes);
        Analysis::raise(&mut gains, self.settings.gain_power / self.settings.analysis.power);
        spectra.apply(&self.widened(gains, &magnitudes));
        let mut speech = self.stft.synthesise_like(&spectra, &block.audio);
        let make_up = self.make_up(&block.audio.channels()[0], &speech.channels()[0]);
        speech.channels_mut().flatten().for_each(|sample| *sample *= make_up);
        Ok(Estimate::dereverberated(&block.audio, speech))
    }
}

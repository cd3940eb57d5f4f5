//! The minimum-variance distortionless-response (MVDR) beamformer and its relatives.
//!
//! After Souden, Benesty and Affes (2010), Heymann et al. (2016) and Nakatani and Kinoshita (2019).

use rayon::prelude::*;

use super::Masks;
use crate::Result;
use crate::signal::hermitian::{Factors, Hermitian};
use crate::signal::simd::{ComplexPack, Pack, Real, Simd, WithSimd, conj_dot, dispatch, summed_power};
use crate::signal::{Band, Grid, Spectrogram};

/// Steps of the power method that finds the steering vector.
const POWER_STEPS: usize = 4;
/// A mask that sums to less than this over all frames says nothing about its bin.
const EMPTY_MASK: f64 = 1e-6;
/// The speech's power is floored at this share of its mean in the bin.
pub(super) const POWER_FLOOR: f64 = 1e-3;
/// With fewer frames a microphone, the weights fit the speech itself and cancel it.
const FRAMES_A_MICROPHONE: usize = 4;

/// One value a microphone, or one a frame.
type Vector<S> = Vec<ComplexPack<S, f64>>;

/// The settings of the beamformer.
///
/// ```
/// use anechoic::beamform::{Masks, Mvdr};
/// use anechoic::signal::{Grid, Spectrogram};
///
/// let (mut spectra, gains) = (Spectrogram::zeros(4, 100, 257), Grid::filled(100, 257, 0.5));
/// Mvdr::default().apply(&mut spectra, &Masks::from_gains(gains))?;
/// assert_eq!(spectra.channels(), 1);
/// # Ok::<(), anechoic::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Mvdr<'a> {
    /// How many microphones, from the first, get an output: the speech as it reaches that microphone.
    pub outputs: usize,
    /// What the weights minimise.
    pub minimise: Minimise<'a>,
    /// What they must pass undistorted.
    pub steering: Steering,
    /// The share by which each microphone's power is raised before a covariance is inverted.
    pub loading: f64,
}

/// What a beamformer minimises.
#[derive(Clone, Copy, Debug)]
pub enum Minimise<'a> {
    /// The power under the noise mask: MVDR.
    Noise,
    /// All the power: MPDR. It cancels speech where the steering is wrong.
    Power,
    /// The power relative to the speech's, frame by frame: weighted MPDR.
    Weighted {
        /// The speech's power in the first round; by default, the microphones' mean power.
        variance: Option<&'a Grid>,
        /// Rounds, at least 1. Each later one takes the speech's power from the previous output.
        rounds: usize,
    },
}

/// How the path from the talker to the microphones is described.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steering {
    /// By one vector: the principal generalised eigenvector of the speech and noise covariances.
    Eigenvector,
    /// By the whole speech covariance, in Souden's form. It also turns down bins where the speech is diffuse.
    Covariance,
}

impl Default for Mvdr<'_> {
    fn default() -> Self {
        Self { outputs: 1, minimise: Minimise::Noise, steering: Steering::Eigenvector, loading: 1e-4 }
    }
}

impl Mvdr<'_> {
    /// Whether `spectra` has enough microphones and frames to beamform.
    pub fn suits(spectra: &Spectrogram) -> bool {
        spectra.channels() > 1 && spectra.frames() >= FRAMES_A_MICROPHONE * spectra.channels()
    }

    /// Replaces the microphones' `spectra` with the outputs.
    ///
    /// The microphones pass through in bins where a mask is empty, and everywhere unless [`suits`](Self::suits) holds.
    pub fn apply(&self, spectra: &mut Spectrogram, masks: &Masks) -> Result<()> {
        spectra.check_fits(&masks.speech, "speech mask")?;
        spectra.check_fits(&masks.noise, "noise mask")?;
        if let Minimise::Weighted { variance: Some(variance), .. } = self.minimise {
            spectra.check_fits(variance, "variance")?;
        }
        let settings = Self { outputs: self.outputs.clamp(1, spectra.channels()), ..*self };
        if Self::suits(spectra) {
            let bands = spectra.bands(f64::LANES).into_par_iter().with_max_len(1);
            bands.for_each(|band| dispatch(Task { settings, band, masks }));
        }
        spectra.keep_channels(settings.outputs);
        Ok(())
    }
}

struct Task<'a> {
    settings: Mvdr<'a>,
    band: Band<'a>,
    masks: &'a Masks,
}

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { settings: Mvdr { outputs, minimise, steering, loading }, mut band, masks } = self;
        let mut heard = Vec::with_capacity(band.channels);
        for channel in 0..band.channels {
            heard.push(band.load(simd, channel, 0));
        }
        let factorised = |weights: &[_]| Hermitian::covariance(simd, &heard, weights).loaded(loading).factorise();
        let (speech_mask, noise_mask) =
            (masks.speech.load(simd, band.bins.clone()), masks.noise.load(simd, band.bins.clone()));
        let (speech, noise) = (Hermitian::covariance(simd, &heard, &speech_mask), factorised(&noise_mask));
        let present = |mask| total(simd, mask).map(|sum| f64::from(sum > EMPTY_MASK));
        let target = Target::new(simd, speech, &noise, steering, present(&speech_mask) * present(&noise_mask));

        let unwanted = match minimise {
            Minimise::Noise => noise,
            Minimise::Power => factorised(&vec![Pack::splat(simd, 1.0); band.frames]),
            Minimise::Weighted { variance, rounds } => {
                let power = match variance {
                    Some(variance) => variance.load(simd, band.bins.clone()),
                    None => summed_power(simd, &heard),
                };
                let mut unwanted = factorised(&inverse_power(simd, power));
                for _ in 1..rounds {
                    let output = combine(simd, &target.weights(&unwanted, 1)[0], &heard);
                    unwanted = factorised(&inverse_power(simd, summed_power(simd, &[output])));
                }
                unwanted
            }
        };
        for (output, weights) in target.weights(&unwanted, outputs).iter().enumerate() {
            band.store(output, &combine(simd, weights, &heard));
        }
    }
}

/// The sound to keep.
struct Target<S: Simd> {
    simd: S,
    /// The columns of its covariance.
    columns: Vec<Vector<S>>,
    /// 1 in the bins where it is known, and 0 elsewhere.
    known: Pack<S, f64>,
}

impl<S: Simd> Target<S> {
    #[inline(always)]
    fn new(simd: S, speech: Hermitian<S>, noise: &Factors<S>, steering: Steering, known: Pack<S, f64>) -> Self {
        let mut vector = speech.column(0);
        let mut columns = Vec::with_capacity(vector.len());
        match steering {
            Steering::Covariance => columns.extend((0..vector.len()).map(|column| speech.column(column))),
            Steering::Eigenvector => {
                for _ in 0..POWER_STEPS {
                    noise.solve(&mut vector);
                    vector = speech.times(&vector);
                    let inverse_norm = conj_dot(simd, &vector, &vector).re.map(f64::sqrt).inverse_or_zero();
                    for entry in &mut vector {
                        *entry = entry.scale(inverse_norm);
                    }
                }
                for &own in &vector {
                    let mut column = vector.clone();
                    for entry in &mut column {
                        *entry = *entry * own.conj();
                    }
                    columns.push(column);
                }
            }
        }
        Self { simd, columns, known }
    }

    /// The first `outputs` columns of `unwanted^-1 target / tr(unwanted^-1 target)`, or of the identity where that fails.
    #[inline(always)]
    fn weights(&self, unwanted: &Factors<S>, outputs: usize) -> Vec<Vector<S>> {
        let mut weights = self.columns.clone();
        let mut trace = Pack::zero(self.simd);
        for (index, column) in weights.iter_mut().enumerate() {
            unwanted.solve(column);
            trace += column[index].re;
        }
        weights.truncate(outputs);
        let scale = (trace * self.known).inverse_or_zero();
        for (index, column) in weights.iter_mut().enumerate() {
            for weight in column.iter_mut() {
                *weight = weight.scale(scale);
            }
            column[index].re += scale.map(|scale| f64::from(scale == 0.0));
        }
        weights
    }
}

/// `weights^H z` in each frame.
#[inline(always)]
fn combine<S: Simd>(simd: S, weights: &[ComplexPack<S, f64>], heard: &[Vector<S>]) -> Vector<S> {
    let mut output = vec![ComplexPack::zero(simd); heard[0].len()];
    for (&weight, channel) in weights.iter().zip(heard) {
        for (sum, &cell) in output.iter_mut().zip(channel) {
            *sum = sum.plus_conj_product(weight, cell);
        }
    }
    output
}

#[inline(always)]
fn total<S: Simd>(simd: S, values: &[Pack<S, f64>]) -> Pack<S, f64> {
    let mut sum = Pack::zero(simd);
    for &value in values {
        sum += value;
    }
    sum
}

/// The weight of each frame: the floor over the frame's floored power.
#[inline(always)]
fn inverse_power<S: Simd>(simd: S, mut power: Vec<Pack<S, f64>>) -> Vec<Pack<S, f64>> {
    let floor = total(simd, &power) * Pack::splat(simd, POWER_FLOOR / power.len() as f64);
    let floor = floor.max(Pack::splat(simd, f64::MIN_POSITIVE));
    for value in &mut power {
        *value = floor / value.max(floor);
    }
    power
}

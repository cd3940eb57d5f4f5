//! Recursive weighted least squares, in every bin of a spectrum at once.
//!
//! The inverse of the regressors' correlation is kept as `U D U^H`, with `U` upper triangular and ones on its diagonal,
//! and follows Bierman's update. Those factors are Hermitian and positive whatever the rounding, so `f32` serves;
//! and a column of `U` is finished while it lies in the first-level cache, so a frame passes over the triangle once.

use crate::signal::Complex32;
use crate::signal::simd::{ComplexPack, Pack, Real, Simd, WithSimd, conj_dot, dispatch, vectorise};
use crate::{Error, Result};

const LANES: usize = f32::LANES;
/// Real and imaginary parts outside this range count as zero. Their squares are then normal and finite.
const USABLE: std::ops::Range<f32> = 1e-15..1e15;
/// The variance is at least this share of the regressors' and the errors' mean power, so no frame outweighs all others.
const VARIANCE_FLOOR: f64 = 1e-3;
/// No pivot of the correlation falls below this share of the loading. This stops wind-up where nothing is heard.
const PIVOT_FLOOR: f64 = 0.01;

/// How a [`RecursiveFilter`] weighs the past.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    /// The weight of a frame over that of the next, up to 1. `1 / (1 - forgetting)` should be well above the regressors.
    pub forgetting: f64,
    /// The correlation starts as this times the identity: as if so many frames had shown that the filter is zero.
    pub loading: f64,
}

/// In each bin, the linear prediction of some outputs from some regressors that has had the least error so far, with
/// each frame's squared error divided by a variance.
///
/// For each frame call [`predict`](Self::predict), and then, if the frame is to be learned, [`adapt`](Self::adapt).
/// Scaling the signals, and the variances with them, changes nothing. Values that are not finite count as zero. Nothing
/// is allocated after construction.
///
/// ```
/// use anechoic::dereverb::wpe::{Memory, RecursiveFilter};
/// use anechoic::signal::Complex32;
///
/// let mut filter = RecursiveFilter::new(1, 1, 1, Memory { forgetting: 0.99, loading: 1.0 })?;
/// let (regressor, target, mut prediction) = ([Complex32::I], Complex32::from(2.0), [Complex32::ZERO]);
/// for _ in 0..100 {
///     filter.predict([&regressor[..]], &mut prediction);
///     filter.adapt(&[target - prediction[0]], &[0.1]);
/// }
/// assert!((prediction[0] - target).norm() < 0.01);
/// # Ok::<(), anechoic::Error>(())
/// ```
pub struct RecursiveFilter {
    shape: Shape,
    kernel: Box<dyn Kernel>,
}

#[derive(Clone, Copy)]
struct Shape {
    bins: usize,
    regressors: usize,
    outputs: usize,
    memory: Memory,
}

impl RecursiveFilter {
    /// A filter that predicts zero. It holds about `4 bins regressors^2` bytes.
    ///
    /// # Errors
    /// If a count is 0, the forgetting is not from 0.5 to 1, or the loading is not from 0.001 to 1e6.
    pub fn new(bins: usize, regressors: usize, outputs: usize, memory: Memory) -> Result<Self> {
        if bins == 0 || regressors == 0 || outputs == 0 {
            let counts = format!("{bins} bins, {regressors} regressors and {outputs} outputs");
            return Err(Error::Usage(format!("a recursive filter cannot have {counts}")));
        }
        let Memory { forgetting, loading } = memory;
        if !((0.5..=1.0).contains(&forgetting) && (1e-3..=1e6).contains(&loading)) {
            return Err(Error::Usage(format!(
                "the forgetting must be from 0.5 to 1 and the loading from 0.001 to 1e6, not {forgetting} and {loading}"
            )));
        }
        let shape = Shape { bins, regressors, outputs, memory };
        Ok(Self { shape, kernel: dispatch(shape) })
    }

    /// Takes a frame's `regressors`, a row of at least `bins` cells each, and fills `prediction`, `[output][bin]`.
    ///
    /// # Panics
    /// If the sizes are not those given at construction.
    pub fn predict<'a>(&mut self, regressors: impl IntoIterator<Item = &'a [Complex32]>, prediction: &mut [Complex32]) {
        let (Shape { bins, outputs, .. }, mut count) = (self.shape, 0);
        for row in regressors {
            self.kernel.set_regressor(count, &row[..bins]);
            count += 1;
        }
        assert_eq!((count, prediction.len()), (self.shape.regressors, outputs * bins));
        self.kernel.predict(prediction);
    }

    /// Learns from the last prediction's `errors`, `[output][bin]`: the targets less the prediction. A bin whose
    /// regressors are silent, or whose `variance` is not positive and finite, neither learns nor forgets.
    ///
    /// # Panics
    /// If the sizes are not those given at construction.
    pub fn adapt(&mut self, errors: &[Complex32], variance: &[f32]) {
        assert_eq!((errors.len(), variance.len()), (self.shape.outputs * self.shape.bins, self.shape.bins));
        self.kernel.adapt(errors, variance);
    }

    /// Forgets everything.
    pub fn reset(&mut self) {
        self.kernel.reset();
    }
}

/// Hides the instruction set that the state was made for.
trait Kernel: Send + Sync {
    fn set_regressor(&mut self, index: usize, row: &[Complex32]);
    fn predict(&mut self, prediction: &mut [Complex32]);
    fn adapt(&mut self, errors: &[Complex32], variance: &[f32]);
    fn reset(&mut self);
}

impl WithSimd for Shape {
    type Output = Box<dyn Kernel>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let zeros = |length: usize| vec![ComplexPack::zero(simd); length];
        let Self { bins, regressors, outputs, memory } = self;
        let band = Band {
            regressors: zeros(regressors),
            triangle: zeros(regressors * (regressors - 1) / 2),
            pivots: vec![Pack::splat(simd, memory.loading); regressors],
            filters: zeros(outputs * regressors),
        };
        let scratch = Scratch { weighted: zeros(regressors), gain: zeros(regressors), errors: zeros(outputs) };
        Box::new(Bands { simd, shape: self, bands: vec![band; bins.div_ceil(LANES)], scratch })
    }
}

type Cells<S> = Vec<ComplexPack<S, f32>>;

struct Bands<S: Simd> {
    simd: S,
    shape: Shape,
    bands: Vec<Band<S>>,
    scratch: Scratch<S>,
}

/// The state of as many bins as a pack holds.
#[derive(Clone)]
struct Band<S: Simd> {
    regressors: Cells<S>,
    /// `U` above its diagonal, column by column.
    triangle: Cells<S>,
    /// `1 / D`: what has been heard of each regressor that the earlier ones do not predict.
    pivots: Vec<Pack<S, f32>>,
    /// `[output][regressor]`, to be conjugated.
    filters: Cells<S>,
}

struct Scratch<S: Simd> {
    weighted: Cells<S>,
    gain: Cells<S>,
    errors: Cells<S>,
}

impl<S: Simd> Kernel for Bands<S> {
    fn set_regressor(&mut self, index: usize, row: &[Complex32]) {
        vectorise(
            self.simd,
            #[inline(always)]
            || {
                for (band, cells) in self.bands.iter_mut().zip(row.chunks(LANES)) {
                    band.regressors[index] = load(self.simd, cells);
                }
            },
        );
    }

    fn predict(&mut self, prediction: &mut [Complex32]) {
        let (simd, Shape { bins, regressors, memory, .. }) = (self.simd, self.shape);
        vectorise(
            simd,
            #[inline(always)]
            || {
                for (index, band) in self.bands.iter_mut().enumerate() {
                    for (output, row) in prediction.chunks_exact_mut(bins).enumerate() {
                        let mut sum =
                            conj_dot(simd, &band.filters[output * regressors..][..regressors], &band.regressors);
                        if !(sum.re + sum.im).lanes().iter().fold(true, |all, lane| all & lane.is_finite()) {
                            band.reset(simd, memory);
                            sum = ComplexPack::zero(simd);
                        }
                        sum.store(&mut row[index * LANES..]);
                    }
                }
            },
        );
    }

    fn adapt(&mut self, errors: &[Complex32], variance: &[f32]) {
        let (simd, Shape { bins, memory, .. }) = (self.simd, self.shape);
        vectorise(
            simd,
            #[inline(always)]
            || {
                for (index, (band, variance)) in self.bands.iter_mut().zip(variance.chunks(LANES)).enumerate() {
                    for (error, row) in self.scratch.errors.iter_mut().zip(errors.chunks_exact(bins)) {
                        *error = load(simd, &row[index * LANES..]);
                    }
                    band.adapt(simd, memory, variance, &mut self.scratch);
                }
            },
        );
    }

    fn reset(&mut self) {
        self.bands.iter_mut().for_each(|band| band.reset(self.simd, self.shape.memory));
    }
}

impl<S: Simd> Band<S> {
    fn reset(&mut self, simd: S, memory: Memory) {
        for cells in [&mut self.regressors, &mut self.triangle, &mut self.filters] {
            cells.fill(ComplexPack::zero(simd));
        }
        self.pivots.fill(Pack::splat(simd, memory.loading));
    }

    #[inline(always)]
    fn adapt(&mut self, simd: S, memory: Memory, variance: &[f32], scratch: &mut Scratch<S>) {
        let Scratch { weighted, gain, errors } = scratch;
        let (zero, one) = (Pack::zero(simd), Pack::splat(simd, 1.0));
        let heard = mean_power(simd, &self.regressors);
        let floor = (heard + mean_power(simd, errors)) * Pack::splat(simd, VARIANCE_FLOOR);
        let (mut scale, mut forgetting, mut learns) = (zero, one, false);
        for (lane, &variance) in variance.iter().enumerate() {
            if variance.is_normal() && variance > 0.0 && heard.lanes()[lane] > 0.0 {
                scale.lanes_mut()[lane] = variance.max(floor.lanes()[lane]).sqrt().recip();
                (forgetting.lanes_mut()[lane], learns) = (memory.forgetting as f32, true);
            }
        }
        if !learns {
            return;
        }
        for (weighted, regressor) in weighted.iter_mut().zip(&self.regressors) {
            *weighted = rounded(simd, regressor.scale(scale));
        }

        let least_pivot = Pack::splat(simd, PIVOT_FLOOR * memory.loading);
        // The error's expected power over the variance, given the regressors so far, and its inverse.
        let (mut spread, mut inverse_spread) = (one, one);
        let mut rest = &mut self.triangle[..];
        for (index, pivot) in self.pivots.iter_mut().enumerate() {
            let column;
            (column, rest) = rest.split_at_mut(index);
            let news = rounded(simd, weighted[index] + conj_dot(simd, column, weighted));
            let kept = (*pivot * forgetting).max(least_pivot);
            let (own_gain, step) = (news.scale(one / kept), news.scale(inverse_spread));
            for (entry, gain) in column.iter_mut().zip(gain.iter_mut()) {
                (*entry, *gain) = (entry.minus_conj_product(step, *gain), gain.plus_product(*entry, own_gain));
            }
            gain[index] = own_gain;
            *pivot = kept.plus_product(news.norm_sqr(), inverse_spread);
            spread += news.norm_sqr() / kept;
            inverse_spread = one / spread;
        }
        for (filter, error) in self.filters.chunks_exact_mut(gain.len()).zip(errors) {
            let step = rounded(simd, error.scale(scale)).scale(inverse_spread);
            for (coefficient, &gain) in filter.iter_mut().zip(gain.iter()) {
                *coefficient = coefficient.plus_conj_product(step, gain);
            }
        }
    }
}

/// The first of `cells`, with zeros for what is missing or not [`USABLE`].
#[inline(always)]
fn load<S: Simd>(simd: S, cells: &[Complex32]) -> ComplexPack<S, f32> {
    let mut pack = ComplexPack::<S, f32>::load(simd, cells);
    for part in [&mut pack.re, &mut pack.im] {
        for lane in part.lanes_mut() {
            *lane = if (lane.abs() >= USABLE.start) & (lane.abs() < USABLE.end) { *lane } else { 0.0 };
        }
    }
    pack
}

#[inline(always)]
fn mean_power<S: Simd>(simd: S, cells: &[ComplexPack<S, f32>]) -> Pack<S, f32> {
    conj_dot(simd, cells, cells).re / Pack::splat(simd, cells.len() as f64)
}

/// Rounds to a multiple of about 1e-9. What decays towards zero, like the filter of a channel that has died, then stops
/// long before it is subnormal and slow.
#[inline(always)]
fn rounded<S: Simd>(simd: S, value: ComplexPack<S, f32>) -> ComplexPack<S, f32> {
    let offset = Pack::splat(simd, 1.5 / 128.0);
    ComplexPack { re: value.re + offset - offset, im: value.im + offset - offset }
}

//! The spectra that speech is built from.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::kernels::{Output, Weights, combine};
use super::rows::{Rows, sum};
use super::{check_count, check_grid};
use crate::Result;
use crate::signal::Grid;

/// How many bases there are, and how many frames each has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of bases, `R`.
    pub rank: usize,
    /// Frames in a convolutive basis, `P`, whose copies overlap and add up. 1 for plain bases.
    pub length: usize,
    /// Neighbouring frames that one activation must explain, `B`, each on its own. 1 for no stacking.
    pub stack: usize,
}

impl Shape {
    /// The largest shape that is accepted.
    pub const LARGEST: Self = Self { rank: 512, length: 16, stack: 8 };

    /// `rank` bases of one frame.
    pub const fn plain(rank: usize) -> Self {
        Self { rank, length: 1, stack: 1 }
    }

    pub(super) fn check(self) -> Result<()> {
        check_count("rank", self.rank, Self::LARGEST.rank)?;
        check_count("base length", self.length, Self::LARGEST.length)?;
        check_count("stack", self.stack, Self::LARGEST.stack)
    }

    /// The delayed activations that one cell is a weighted sum of.
    pub(super) fn terms(self) -> usize {
        self.length * self.rank
    }

    /// The frames that one activation reaches.
    pub(super) fn span(self) -> usize {
        self.length + self.stack - 1
    }
}

/// Non-negative spectra, or patches of spectra.
#[derive(Clone, Debug, PartialEq)]
pub struct Bases {
    shape: Shape,
    values: Grid,
}

impl Bases {
    /// Takes `values` laid out `[frame of the basis][basis]` by `[bin][place in the stack]`; so plain bases have a row each.
    pub fn new(shape: Shape, values: Grid) -> Result<Self> {
        shape.check()?;
        check_grid("bases", &values, (shape.terms(), values.bins().next_multiple_of(shape.stack)))?;
        Ok(Self { shape, values })
    }

    /// Bases made of frames from all over `magnitudes`, more of them where it is loud, each mixed with the mean spectrum.
    pub fn from_frames(shape: Shape, magnitudes: &Grid) -> Result<Self> {
        /// The frame's share. The rest lets a basis grow in bins where its frame has little.
        const OWN: f32 = 0.6;
        shape.check()?;
        let mut values = Grid::filled(shape.terms(), magnitudes.bins() * shape.stack, 0.0);
        let Some(last) = magnitudes.frames().checked_sub(1) else { return Self::new(shape, values) };
        let levels: Vec<_> = magnitudes.rows().map(|frame| sum(frame).max(f32::MIN_POSITIVE)).collect();
        let (mut mean, mut loudness, mut total) = (vec![0.0; magnitudes.bins()], Vec::new(), 0.0);
        for (frame, level) in magnitudes.rows().zip(&levels) {
            mean.iter_mut().zip(frame).for_each(|(mean, value)| *mean += value / level / levels.len() as f32);
            total += f64::from(level.sqrt());
            loudness.push(total);
        }
        for (term, row) in values.rows_mut().enumerate() {
            let through = ((term % shape.rank) as f64 + 0.5) / shape.rank as f64;
            let first = loudness.partition_point(|&so_far| so_far < through * total) + term / shape.rank;
            for place in 0..shape.stack {
                let frame = last.min(first + place);
                let spectra = magnitudes.row(frame).iter().zip(&mean);
                for (stacked, (own, mean)) in row.chunks_exact_mut(shape.stack).zip(spectra) {
                    stacked[place] = OWN * (own / levels[frame]) + (1.0 - OWN) * mean;
                }
            }
        }
        Self::new(shape, values)
    }

    pub(super) fn random(shape: Shape, bins: usize, random: &mut impl Rng) -> Self {
        Self { shape, values: random_grid(shape.terms(), bins * shape.stack, random) }
    }

    pub(super) fn from_rows(shape: Shape, rows: &Rows) -> Self {
        Self { shape, values: rows.to_grid(1.0) }
    }

    /// Their number and length.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Their number.
    pub fn rank(&self) -> usize {
        self.shape.rank
    }

    /// Bins in each spectrum.
    pub fn bins(&self) -> usize {
        self.values.bins() / self.shape.stack
    }

    /// All values, laid out as for [`new`](Self::new).
    pub fn values(&self) -> &Grid {
        &self.values
    }

    /// What one activation of each basis adds to the speech, `[basis][frame][bin]`. The places in a stack are averaged.
    pub fn patches(&self) -> Vec<Grid> {
        let Shape { rank, stack, .. } = self.shape;
        let mut patches = vec![Grid::filled(self.shape.span(), self.bins(), 0.0); rank];
        for (term, values) in self.values.rows().enumerate() {
            for (place, frame) in patches[term % rank].rows_mut().skip(term / rank).take(stack).enumerate() {
                frame
                    .iter_mut()
                    .zip(values.chunks_exact(stack))
                    .for_each(|(sum, bin)| *sum += bin[place] / stack as f32);
            }
        }
        patches
    }

    /// These of the bases, in this order.
    pub(super) fn chosen(&self, indices: &[usize]) -> Self {
        let shape = Shape { rank: indices.len(), ..self.shape };
        Self::gathered(shape, self.values.bins(), |delay, basis| self.row(delay, indices[basis]))
    }

    /// These bases and then `others`, which differ from them in number only.
    pub(crate) fn joined(&self, others: &Self) -> Self {
        let shape = Shape { rank: self.rank() + others.rank(), ..self.shape };
        Self::gathered(shape, self.values.bins(), |delay, basis| match basis.checked_sub(self.rank()) {
            None => self.row(delay, basis),
            Some(basis) => others.row(delay, basis),
        })
    }

    fn row(&self, delay: usize, basis: usize) -> &[f32] {
        self.values.row(delay * self.rank() + basis)
    }

    fn gathered<'a>(shape: Shape, width: usize, row: impl Fn(usize, usize) -> &'a [f32]) -> Self {
        let mut values = Grid::filled(shape.terms(), width, 0.0);
        values
            .rows_mut()
            .enumerate()
            .for_each(|(term, own)| own.copy_from_slice(row(term / shape.rank, term % shape.rank)));
        Self { shape, values }
    }

    /// The magnitudes that `activations`, `[frame][basis]`, make of these bases.
    pub(super) fn mix(&self, activations: &Grid) -> Grid {
        let (patches, rank, span) = (self.patches(), self.rank(), self.shape.span());
        let weights = Weights::new(self.bins(), span * rank, |bin, term| patches[term % rank].row(term / rank)[bin]);
        let mut speech = Rows::zeros(self.bins(), activations.frames(), 0);
        let stride = speech.stride;
        let output = Output::rows(speech.onward_mut(0), stride, activations.frames());
        combine(&weights, &Rows::from_grid(activations, 1.0, span).all_delayed(span), output);
        speech.to_grid(1.0)
    }

    /// These bases on `bins` bins that are `step` of their own apart, by linear interpolation.
    pub(super) fn resampled(&self, bins: usize, step: f64) -> Self {
        let (stack, last) = (self.shape.stack, self.bins() - 1);
        let mut values = Grid::filled(self.values.frames(), bins * stack, 0.0);
        for (new, old) in values.rows_mut().zip(self.values.rows()) {
            for (index, value) in new.iter_mut().enumerate() {
                let position = (index / stack) as f64 * step;
                let [below, above] = [0, 1].map(|up| old[(position as usize + up).min(last) * stack + index % stack]);
                *value = below + (above - below) * position.fract() as f32;
            }
        }
        Self { shape: self.shape, values }
    }
}

/// Uniform on 0.1 to 1.1.
pub(super) fn random_grid(frames: usize, bins: usize, random: &mut impl Rng) -> Grid {
    let mut grid = Grid::filled(frames, bins, 0.0);
    grid.values_mut().fill_with(|| 0.1 + random.random::<f32>());
    grid
}

//! KL-NMF, convolutive NMF, and both under a room filter.

use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::bases::random_grid;
use super::rows::Rows;
use super::solver::Solver;
use super::{Bases, Parts, Shape, check_grid, check_sparsity, filter, level_of};
use crate::signal::{Grid, Spectrogram};
use crate::{Error, Result};

/// Which factors are updated. The others stay as they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Free {
    /// The room filter.
    pub filter: bool,
    /// The bases.
    pub bases: bool,
    /// The activations.
    pub activations: bool,
}

/// Where the bases and activations that [`Start`] does not give come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Init {
    /// Both are uniform on 0.1 to 1.1, from a portable generator with this seed.
    Random(u64),
    /// The bases are [frames of the input](Bases::from_frames) and the activations flat. This needs fewer iterations.
    Frames,
}

/// Factors to start from. Missing bases and activations follow [`Init`]; a missing filter is a linear decay.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start<'a> {
    /// `[tap][bin]`
    pub filter: Option<&'a Grid>,
    /// Of the model's shape.
    pub bases: Option<&'a Bases>,
    /// `[frame][basis]`
    pub activations: Option<&'a Grid>,
}

/// Minimises `KL(Y | M) + sparsity * sum(A)`, where `M` is the bases `W` times the activations `A`, under a filter `H`.
///
/// Where its partner is free too, each bin's filter and each basis is made to sum to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nmf {
    /// The number and length of the bases.
    pub shape: Shape,
    /// Frames in the filter.
    pub taps: usize,
    /// Rounds without the filter, which come first.
    pub warm_up: usize,
    /// Rounds of updates.
    pub iterations: usize,
    /// The weight of the penalty on the activations.
    pub sparsity: f32,
    /// Which factors are updated.
    pub free: Free,
    /// The start, as far as none is given.
    pub init: Init,
    /// Whether to record the cost, which takes about as long as the updates.
    pub history: bool,
}

impl Nmf {
    /// KL-NMF: `rank` spectra and no filter.
    pub fn plain(rank: usize) -> Self {
        let (shape, free) = (Shape::plain(rank), Free { filter: false, bases: true, activations: true });
        Self { shape, taps: 1, warm_up: 0, iterations: 100, sparsity: 0.0, free, init: Init::Random(0), history: false }
    }

    /// Convolutive NMF: `rank` patches of `length` spectra, and no filter.
    pub fn convolutive(rank: usize, length: usize) -> Self {
        Self { shape: Shape { rank, length, stack: 1 }, ..Self::plain(rank) }
    }

    /// `rank` spectra under a filter of `taps` frames.
    pub fn reverberant(rank: usize, taps: usize) -> Self {
        let free = Free { filter: true, bases: true, activations: true };
        Self { taps, warm_up: 10, iterations: 20, free, ..Self::plain(rank) }
    }

    /// Fits the model to `magnitudes`.
    ///
    /// # Errors
    /// If a setting is out of range, a value is negative or not finite, or the `start` has another size.
    pub fn fit(&self, magnitudes: &Grid, start: Start) -> Result<Factors> {
        let Self { shape, taps, sparsity, free, .. } = *self;
        let (frames, bins, level) = (magnitudes.frames(), magnitudes.bins(), level_of(magnitudes)?);
        shape.check()?;
        check_sparsity(sparsity)?;
        let filter = filter::starting(start.filter, taps, bins)?;
        let mut random = match self.init {
            Init::Random(seed) => Some(Pcg64::seed_from_u64(seed)),
            Init::Frames => None,
        };
        let bases = match (start.bases, &mut random) {
            (Some(given), _) => given.clone(),
            (None, Some(random)) => Bases::random(shape, bins, random),
            (None, None) => Bases::from_frames(shape, magnitudes)?,
        };
        if (bases.shape(), bases.bins()) != (shape, bins) {
            let (own, own_bins) = (bases.shape(), bases.bins());
            return Err(Error::Input(format!("the bases are {own:?} in {own_bins} bins, not {shape:?} in {bins}")));
        }
        start.activations.map(|given| check_grid("activations", given, (frames, shape.rank))).transpose()?;
        let mut solver = Solver {
            shape,
            sparsity,
            heard: Rows::from_grid(magnitudes, level.recip(), shape.stack),
            filter: filter::starting(None, 1, bins)?,
            bases: Rows::from_grid(bases.values(), 1.0, 0),
            activations: match (start.activations, &mut random) {
                (Some(given), _) => Rows::from_grid(given, level.recip(), shape.length),
                (None, Some(random)) => Rows::from_grid(&random_grid(frames, shape.rank, random), 1.0, shape.length),
                (None, None) => Rows::from_grid(&Grid::filled(frames, shape.rank, 1.0), 1.0, shape.length),
            },
            pull: Rows::zeros(bins * shape.stack, frames, shape.length),
        };

        (0..self.warm_up).for_each(|_| solver.iterate(Free { filter: false, ..free }));
        solver.filter = filter;
        let cost = |solver: &Solver| self.history.then(|| solver.cost() * f64::from(level));
        let mut costs = Vec::from_iter(cost(&solver));
        for _ in 0..self.iterations {
            solver.iterate(free);
            costs.extend(cost(&solver));
        }
        let (bases, filter) = (Bases::from_rows(shape, &solver.bases), solver.filter.to_grid(1.0));
        Ok(Factors { bases, activations: solver.activations.to_grid(level), filter, costs })
    }
}

/// What [`Nmf`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct Factors {
    bases: Bases,
    activations: Grid,
    filter: Grid,
    costs: Vec<f64>,
}

impl Factors {
    /// The bases.
    pub fn bases(&self) -> &Bases {
        &self.bases
    }

    /// `[frame][basis]`, in the units of the magnitudes.
    pub fn activations(&self) -> &Grid {
        &self.activations
    }

    /// The room filter, `[tap][bin]`.
    pub fn filter(&self) -> &Grid {
        &self.filter
    }

    /// The cost before the first iteration and after each, if [`Nmf::history`] was set.
    pub fn costs(&self) -> &[f64] {
        &self.costs
    }

    /// The `count` bases that explain most.
    pub(crate) fn strongest(&self, count: usize) -> Bases {
        let mut totals = vec![0.0; self.bases.rank()];
        for frame in self.activations.rows() {
            totals.iter_mut().zip(frame).for_each(|(total, value)| *total += value);
        }
        let mut order: Vec<_> = (0..totals.len()).collect();
        order.sort_by(|&a, &b| f32::total_cmp(&totals[b], &totals[a]));
        self.bases.chosen(&order[..count])
    }

    /// The modelled magnitudes.
    pub fn parts(&self) -> Parts {
        Parts::filtered(self.bases.mix(&self.activations), &self.filter)
    }

    /// The share of the fitted `spectra` that one basis explains, with its reverberation. The shares add up to the whole.
    ///
    /// # Errors
    /// If there is no such basis, or the spectra have another size.
    pub fn component(&self, basis: usize, spectra: &Spectrogram) -> Result<Spectrogram> {
        let rank = self.bases.rank();
        if basis >= rank {
            return Err(Error::Usage(format!("there is no basis {basis}; they count from 0 to {}", rank - 1)));
        }
        let mut alone = Grid::filled(self.activations.frames(), rank, 0.0);
        alone.rows_mut().zip(self.activations.rows()).for_each(|(alone, all)| alone[basis] = all[basis]);
        let model = |activations| filter::convolve(&self.filter, &self.bases.mix(activations));
        let (mut shares, whole) = (model(&alone), model(&self.activations));
        spectra.check_fits(&shares, "model")?;
        for (share, &whole) in shares.values_mut().iter_mut().zip(whole.values()) {
            *share /= whole.max(f32::MIN_POSITIVE);
        }
        let mut component = spectra.clone();
        component.apply(&shares);
        Ok(component)
    }
}

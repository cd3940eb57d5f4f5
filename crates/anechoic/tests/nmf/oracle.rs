//! The models as they are written on paper: slow, in `f64`, with no floor and no epsilon.

use anechoic::dereverb::nmf::{Bases, Divergence, Factors, Free, Nmf, Shape, Start};
use anechoic::signal::Grid;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

/// `[row][column]`; the columns are frames, taps or terms.
pub type Matrix = Vec<Vec<f64>>;

pub fn table(rows: usize, columns: usize, mut value: impl FnMut(usize, usize) -> f64) -> Matrix {
    (0..rows).map(|row| (0..columns).map(|column| value(row, column)).collect()).collect()
}

pub fn random(seed: u64, rows: usize, columns: usize) -> Matrix {
    let mut random = Pcg64::seed_from_u64(seed);
    table(rows, columns, |_, _| f64::from(random.random_range(0.1..1.1f32)))
}

pub fn zip(a: &Matrix, b: &Matrix, join: impl Fn(f64, f64) -> f64) -> Matrix {
    table(a.len(), a[0].len(), |row, column| join(a[row][column], b[row][column]))
}

pub fn total(matrix: &Matrix) -> f64 {
    matrix.iter().flatten().sum()
}

pub fn to_grid(matrix: &Matrix) -> Grid {
    let values = (0..matrix[0].len()).flat_map(|column| matrix.iter().map(move |row| row[column] as f32));
    Grid::new(matrix.len(), values.collect()).unwrap()
}

pub fn from_grid(grid: &Grid) -> Matrix {
    table(grid.bins(), grid.frames(), |bin, frame| grid.row(frame)[bin].into())
}

#[track_caller]
pub fn assert_close(found: &Matrix, expected: &Matrix, tolerance: f64) {
    assert_eq!((found.len(), found[0].len()), (expected.len(), expected[0].len()));
    for (found, expected) in found.iter().flatten().zip(expected.iter().flatten()) {
        assert!((found - expected).abs() <= tolerance * (expected.abs() + 1e-3), "{found} is not {expected}");
    }
}

pub fn convolve(filter: &Matrix, speech: &Matrix) -> Matrix {
    table(speech.len(), speech[0].len(), |k, t| {
        filter[k].iter().zip(speech[k][..=t].iter().rev()).map(|(h, s)| h * s).sum()
    })
}

/// The adjoint of [`convolve`] by the speech.
pub fn adjoint(filter: &Matrix, other: &Matrix) -> Matrix {
    table(other.len(), other[0].len(), |k, t| filter[k].iter().zip(&other[k][t..]).map(|(h, u)| h * u).sum())
}

/// The adjoint of [`convolve`] by the filter.
pub fn lags(other: &Matrix, speech: &Matrix, taps: usize) -> Matrix {
    table(other.len(), taps, |k, l| other[k].iter().skip(l).zip(&speech[k]).map(|(u, s)| u * s).sum())
}

fn divergence(heard: f64, model: f64) -> f64 {
    if heard > 0.0 { heard * (heard / model).ln() - heard + model } else { model }
}

fn update(values: &mut Matrix, [falls, rises]: &[Matrix; 2]) {
    let ratio = zip(falls, rises, |falls, rises| if rises > 0.0 { falls / rises } else { 0.0 });
    *values = zip(values, &ratio, |value, ratio| value * ratio);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Factor {
    Filter,
    Bases,
    Activations,
}

impl Factor {
    pub const ALL: [Self; 3] = [Self::Filter, Self::Bases, Self::Activations];

    pub fn alone(self) -> Free {
        Free { filter: self == Self::Filter, bases: self == Self::Bases, activations: self == Self::Activations }
    }
}

/// Stacked, convolutive NMF under a filter, of which the other factorisations are special cases.
#[derive(Clone)]
pub struct Problem {
    pub shape: Shape,
    pub sparsity: f64,
    pub heard: Matrix,
    pub filter: Matrix,
    /// `[bin * stack + place][delay * rank + basis]`
    pub bases: Matrix,
    pub activations: Matrix,
}

impl Problem {
    pub fn random(shape: Shape, bins: usize, frames: usize, taps: usize, sparsity: f64) -> Self {
        Self {
            shape,
            sparsity,
            heard: random(1, bins, frames),
            filter: random(2, bins, taps),
            bases: random(3, bins * shape.stack, shape.length * shape.rank),
            activations: random(4, shape.rank, frames),
        }
    }

    /// Every kind of model at a small size, with and without a penalty.
    pub fn small() -> impl Iterator<Item = Self> {
        let kinds = [(1, 1, 1), (3, 1, 1), (1, 1, 4), (1, 3, 4), (3, 1, 4), (2, 2, 4)].into_iter();
        kinds.flat_map(|(length, stack, taps)| {
            [0.0, 0.75].map(|sparsity| Self::random(Shape { rank: 3, length, stack }, 6, 15, taps, sparsity))
        })
    }

    pub fn factor(&mut self, factor: Factor) -> &mut Matrix {
        match factor {
            Factor::Filter => &mut self.filter,
            Factor::Bases => &mut self.bases,
            Factor::Activations => &mut self.activations,
        }
    }

    fn size(&self) -> (usize, usize) {
        (self.heard.len(), self.heard[0].len())
    }

    fn delayed(&self, term: usize, t: usize) -> f64 {
        t.checked_sub(term / self.shape.rank).map_or(0.0, |t| self.activations[term % self.shape.rank][t])
    }

    pub fn speech(&self, place: usize) -> Matrix {
        table(self.size().0, self.size().1, |k, t| {
            self.bases[k * self.shape.stack + place].iter().enumerate().map(|(term, w)| w * self.delayed(term, t)).sum()
        })
    }

    pub fn model(&self, place: usize) -> Matrix {
        convolve(&self.filter, &self.speech(place))
    }

    /// `value(heard, model)` where a place in the stack has something to model, and 0 past the end.
    fn compare(&self, place: usize, value: impl Fn(f64, f64) -> f64) -> Matrix {
        let model = self.model(place);
        table(self.size().0, self.size().1, |k, t| self.heard[k].get(t + place).map_or(0.0, |&y| value(y, model[k][t])))
    }

    pub fn cost(&self) -> f64 {
        let fit: f64 = (0..self.shape.stack).map(|place| total(&self.compare(place, divergence))).sum();
        fit + self.sparsity * total(&self.activations)
    }

    /// The negative and the positive part of the cost's gradient.
    pub fn gradient(&self, factor: Factor) -> [Matrix; 2] {
        let (Shape { rank, length, stack }, (bins, frames)) = (self.shape, self.size());
        let part = |by_model: fn(f64, f64) -> f64, penalty: f64| {
            let by_model: Vec<_> = (0..stack).map(|place| self.compare(place, by_model)).collect();
            let by_speech: Vec<_> = by_model.iter().map(|part| adjoint(&self.filter, part)).collect();
            match factor {
                Factor::Filter => (0..stack)
                    .map(|place| lags(&by_model[place], &self.speech(place), self.filter[0].len()))
                    .reduce(|a, b| zip(&a, &b, |a, b| a + b))
                    .unwrap(),
                Factor::Bases => table(bins * stack, length * rank, |row, term| {
                    (0..frames).map(|t| by_speech[row % stack][row / stack][t] * self.delayed(term, t)).sum()
                }),
                Factor::Activations => table(rank, frames, |r, t| {
                    let cells = (0..length.min(frames - t)).flat_map(|p| (0..bins * stack).map(move |row| (p, row)));
                    let pull = |(p, row): (usize, usize)| {
                        self.bases[row][p * rank + r] * by_speech[row % stack][row / stack][t + p]
                    };
                    cells.map(pull).sum::<f64>() + penalty
                }),
            }
        };
        [part(|heard, model| heard / model, 0.0), part(|_, _| 1.0, self.sparsity)]
    }

    pub fn update(&mut self, factor: Factor) {
        let gradient = self.gradient(factor);
        update(self.factor(factor), &gradient);
    }

    /// What the fast code makes of this start.
    pub fn fit(&self, free: Free, iterations: usize) -> Factors {
        let (shape, taps, sparsity) = (self.shape, self.filter[0].len(), self.sparsity as f32);
        let (filter, activations) = (to_grid(&self.filter), to_grid(&self.activations));
        let bases = Bases::new(shape, to_grid(&self.bases)).unwrap();
        let start = Start { filter: Some(&filter), bases: Some(&bases), activations: Some(&activations) };
        let model = Nmf { shape, taps, warm_up: 0, iterations, sparsity, free, history: true, ..Nmf::plain(1) };
        model.fit(&to_grid(&self.heard), start).unwrap()
    }

    pub fn with(&self, factors: &Factors) -> Self {
        let (filter, bases) = (from_grid(factors.filter()), from_grid(factors.bases().values()));
        Self { filter, bases, activations: from_grid(factors.activations()), ..self.clone() }
    }
}

/// NMFD. The speech stands in for the activations.
#[derive(Clone)]
pub struct Deconvolving {
    pub divergence: Divergence,
    /// Per unit of speech.
    pub penalty: f64,
    pub heard: Matrix,
    pub filter: Matrix,
    pub speech: Matrix,
}

impl Deconvolving {
    /// Half the cost, if it is Euclidean.
    pub fn cost(&self) -> f64 {
        let distance = match self.divergence {
            Divergence::Euclidean => |heard: f64, model: f64| (heard - model).powi(2) / 2.0,
            Divergence::KullbackLeibler => divergence,
        };
        total(&zip(&self.heard, &convolve(&self.filter, &self.speech), distance)) + self.penalty * total(&self.speech)
    }

    fn by_model(&self) -> [Matrix; 2] {
        let model = convolve(&self.filter, &self.speech);
        match self.divergence {
            Divergence::Euclidean => [self.heard.clone(), model],
            Divergence::KullbackLeibler => [zip(&self.heard, &model, |y, m| y / m), zip(&model, &model, |_, _| 1.0)],
        }
    }

    pub fn by_speech(&self) -> [Matrix; 2] {
        let [falls, rises] = self.by_model().map(|part| adjoint(&self.filter, &part));
        [falls, zip(&rises, &rises, |rises, _| rises + self.penalty)]
    }

    pub fn by_filter(&self) -> [Matrix; 2] {
        self.by_model().map(|part| lags(&part, &self.speech, self.filter[0].len()))
    }

    pub fn iterate(&mut self, shared: bool) {
        let (before, gradient) = (self.cost(), self.by_speech());
        update(&mut self.speech, &gradient);
        let between = self.cost();
        let pooled = |part: Matrix| table(part.len(), part[0].len(), |_, l| part.iter().map(|row| row[l]).sum());
        let gradient = self.by_filter().map(|part| if shared { pooled(part) } else { part });
        update(&mut self.filter, &gradient);
        assert!(self.cost() <= between + 1e-12 && between <= before + 1e-12, "an update raised the cost");
        for (filter, speech) in self.filter.iter_mut().zip(&mut self.speech) {
            let sum: f64 = filter.iter().sum();
            filter.iter_mut().for_each(|tap| *tap /= sum);
            speech.iter_mut().for_each(|value| *value *= sum);
        }
    }
}

//! Weighted sums of frames and of their squares: what the E step of EM hands to the M step.

use crate::signal::simd::autovectorise;

/// A share of a frame below this is not worth adding.
const NEGLIGIBLE: f32 = 1e-6;

/// The weight, sum and sum of squares that each of several components has gathered.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    dimensions: usize,
    counts: Vec<f64>,
    sums: Vec<f64>,
    squares: Vec<f64>,
}

impl Moments {
    /// Nothing gathered yet.
    pub fn new(components: usize, dimensions: usize) -> Self {
        let zeros = vec![0.0; components * dimensions];
        Self { dimensions, counts: vec![0.0; components], sums: zeros.clone(), squares: zeros }
    }

    /// Adds `frame` to one component.
    #[inline(always)]
    pub fn add_to(&mut self, component: usize, weight: f32, frame: &[f32]) {
        let (weight, start, frame) = (f64::from(weight), component * self.dimensions, &frame[..self.dimensions]);
        let (sums, squares) = (&mut self.sums[start..][..frame.len()], &mut self.squares[start..][..frame.len()]);
        self.counts[component] += weight;
        for index in 0..frame.len() {
            let value = f64::from(frame[index]);
            sums[index] += weight * value;
            squares[index] += weight * value * value;
        }
    }

    /// Shares `frame` out by one of `weights` a component. Shares under 10^-6 are skipped.
    pub fn add(&mut self, frame: &[f32], weights: &[f32]) {
        autovectorise(
            #[inline(always)]
            || {
                for (component, &weight) in weights.iter().enumerate() {
                    if weight >= NEGLIGIBLE {
                        self.add_to(component, weight, frame);
                    }
                }
            },
        );
    }

    /// Adds what `other`, of the same shape, has gathered.
    pub fn merge(&mut self, other: &Self) {
        for (own, other) in
            [(&mut self.counts, &other.counts), (&mut self.sums, &other.sums), (&mut self.squares, &other.squares)]
        {
            own.iter_mut().zip(other).for_each(|(own, other)| *own += other);
        }
    }

    /// Each component's total weight.
    pub fn counts(&self) -> &[f64] {
        &self.counts
    }

    /// A component's weighted sum of frames.
    pub fn sum(&self, component: usize) -> &[f64] {
        &self.sums[component * self.dimensions..][..self.dimensions]
    }

    /// A component's weighted mean, which is zero if it has no weight.
    pub fn mean(&self, component: usize) -> impl Iterator<Item = f64> {
        self.average(&self.sums, component)
    }

    /// A component's weighted variance, which is zero if it has no weight.
    pub fn variance(&self, component: usize) -> impl Iterator<Item = f64> {
        let squares = self.average(&self.squares, component);
        squares.zip(self.mean(component)).map(|(square, mean)| (square - mean * mean).max(0.0))
    }

    fn average<'a>(&self, totals: &'a [f64], component: usize) -> impl Iterator<Item = f64> + use<'a> {
        let count = self.counts[component].max(f64::MIN_POSITIVE);
        totals[component * self.dimensions..][..self.dimensions].iter().map(move |total| total / count)
    }
}

//! A mixture of Gaussians with diagonal covariances.

use rayon::prelude::*;

use super::{Densities, Matrix, Moments, ROWS_A_TASK, kmeans, normalise};
use crate::Result;

/// A component that gathers less weight than this keeps its mean and variance.
const LEAST_COUNT: f64 = 1e-3;
/// Training stops when the log-likelihood of a frame gains less than this.
const TOLERANCE: f64 = 1e-4;

/// Weights, and one row of means and of variances a component.
#[derive(Clone, Debug, PartialEq)]
pub struct Mixture {
    /// They sum to 1.
    pub weights: Vec<f32>,
    /// Components by dimensions.
    pub means: Matrix,
    /// Components by dimensions, all positive.
    pub variances: Matrix,
}

impl Mixture {
    /// Fits `components` Gaussians to the rows of `data`: k-means, then at most `rounds` of EM.
    ///
    /// # Errors
    /// If there are no rows or no components.
    pub fn train(data: &Matrix, components: usize, rounds: usize, seed: u64) -> Result<Self> {
        let floors = Self::variance_floors(data, 0.01);
        let mut mixture = Self::from_labels(data, &kmeans(data, components, seed)?.labels, components, &floors);
        let mut before = f64::MIN;
        for _ in 0..rounds {
            let (moments, likelihood) = mixture.expect(data);
            if likelihood < before + TOLERANCE {
                break;
            }
            mixture.maximise(&moments, &floors);
            before = likelihood;
        }
        Ok(mixture)
    }

    /// `share` of each column's variance, and never under 10^-6.
    pub fn variance_floors(data: &Matrix, share: f64) -> Vec<f32> {
        data.means_and_variances().1.iter().map(|variance| (share * variance).max(1e-6) as f32).collect()
    }

    /// One Gaussian for the rows of each label below `components`. A label with no rows gets that of all rows.
    pub fn from_labels(data: &Matrix, labels: &[usize], components: usize, floors: &[f32]) -> Self {
        let (means, variances) = data.means_and_variances();
        let mut mixture = Self {
            weights: vec![0.0; components],
            means: Matrix::from_fn(components, data.columns(), |_, column| means[column] as f32),
            variances: Matrix::from_fn(components, data.columns(), |_, at| (variances[at] as f32).max(floors[at])),
        };
        let mut moments = Moments::new(components, data.columns());
        data.iter().zip(labels).for_each(|(row, &label)| moments.add_to(label, 1.0, row));
        mixture.maximise(&moments, floors);
        mixture
    }

    /// The number of Gaussians.
    pub fn components(&self) -> usize {
        self.weights.len()
    }

    /// The components' densities, each times its weight.
    pub fn densities(&self) -> Densities {
        Densities::new(&self.means, &self.variances).weighted(&self.weights)
    }

    /// The mean log-likelihood of the rows of `data`.
    pub fn likelihood(&self, data: &Matrix) -> f64 {
        let (densities, mut logs) = (self.densities(), vec![0.0; self.components()]);
        let of_row = |row| {
            densities.evaluate(row, &mut logs);
            f64::from(normalise(&mut logs))
        };
        data.iter().map(of_row).sum::<f64>() / data.rows().max(1) as f64
    }

    /// The E step: each component's share of the rows of `data`, and the mean log-likelihood of a row.
    pub fn expect(&self, data: &Matrix) -> (Moments, f64) {
        let (densities, nothing) = (self.densities(), Moments::new(self.components(), data.columns()));
        let gather = |rows: &[f32]| {
            let (mut moments, mut shares, mut likelihood) = (nothing.clone(), vec![0.0; self.components()], 0.0);
            for row in rows.chunks_exact(data.columns()) {
                densities.evaluate(row, &mut shares);
                likelihood += f64::from(normalise(&mut shares));
                moments.add(row, &shares);
            }
            (moments, likelihood)
        };
        let parts: Vec<_> = data.values().par_chunks(ROWS_A_TASK * data.columns()).map(gather).collect();
        let (mut moments, mut likelihood) = (nothing, 0.0);
        for part in &parts {
            moments.merge(&part.0);
            likelihood += part.1;
        }
        (moments, likelihood / data.rows().max(1) as f64)
    }

    /// The M step: takes weights, means and variances from `moments`, with one of `floors` under each dimension.
    pub fn maximise(&mut self, moments: &Moments, floors: &[f32]) {
        let total: f64 = moments.counts().iter().map(|count| count.max(LEAST_COUNT)).sum();
        for (component, &count) in moments.counts().iter().enumerate() {
            self.weights[component] = (count.max(LEAST_COUNT) / total) as f32;
            if count >= LEAST_COUNT {
                for (dimension, (mean, variance)) in
                    moments.mean(component).zip(moments.variance(component)).enumerate()
                {
                    self.means.row_mut(component)[dimension] = mean as f32;
                    self.variances.row_mut(component)[dimension] = (variance as f32).max(floors[dimension]);
                }
            }
        }
    }

    /// The mixture with its means moved toward `moments`: halfway for a component that gathered `relevance` frames.
    ///
    /// This is the MAP adaptation of Reynolds, Quatieri and Dunn (2000).
    pub fn adapted(&self, moments: &Moments, relevance: f64) -> Self {
        let mut adapted = self.clone();
        for (component, means) in adapted.means.iter_mut().enumerate() {
            let count = moments.counts()[component];
            for (mean, sum) in means.iter_mut().zip(moments.sum(component)) {
                *mean += ((sum - count * f64::from(*mean)) / (count + relevance).max(f64::MIN_POSITIVE)) as f32;
            }
        }
        adapted
    }
}

//! Vector quantisation: Lloyd's algorithm from the k-means++ start of Arthur and Vassilvitskii (2007).

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::{Densities, Matrix, Moments, ROWS_A_TASK, largest};
use crate::{Error, Result};

const MOST_ROUNDS: usize = 50;
/// The rounds stop when distortion falls by less than this share.
const TOLERANCE: f64 = 1e-3;

/// Centres, ready to be searched.
#[derive(Clone, Debug)]
pub struct Codebook(Densities);

impl Codebook {
    /// Takes one centre a row.
    pub fn new(centres: &Matrix) -> Self {
        Self(Densities::nearness(centres))
    }

    /// For each row of `data`, the nearest centre (the first of equals) and the squared distance to it.
    pub fn quantise(&self, data: &Matrix) -> Vec<(usize, f32)> {
        let mut nearest = vec![(0, 0.0); data.rows()];
        nearest.par_chunks_mut(ROWS_A_TASK).enumerate().for_each(|(task, nearest)| {
            let mut nearness = vec![0.0; self.0.components()];
            for (nearest, row) in nearest.iter_mut().zip(data.iter().skip(task * ROWS_A_TASK)) {
                self.0.evaluate(row, &mut nearness);
                let best = largest(&nearness);
                *nearest = (nearness.iter().position(|&value| value == best).unwrap_or(0), -best);
            }
        });
        nearest
    }

    /// The mean squared distance from the rows of `data` to their nearest centres.
    pub fn distortion(&self, data: &Matrix) -> f64 {
        mean_distance(&self.quantise(data))
    }
}

fn mean_distance(nearest: &[(usize, f32)]) -> f64 {
    nearest.iter().map(|&(_, distance)| f64::from(distance)).sum::<f64>() / nearest.len().max(1) as f64
}

/// What [`kmeans`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct Clusters {
    /// One centre a row.
    pub centres: Matrix,
    /// Each row's nearest centre.
    pub labels: Vec<usize>,
    /// The mean squared distance to it.
    pub distortion: f64,
}

/// Groups the rows of `data` around `count` centres. With fewer distinct rows than that, some centres repeat.
///
/// # Errors
/// If there are no rows or no centres.
pub fn kmeans(data: &Matrix, count: usize, seed: u64) -> Result<Clusters> {
    if data.rows() == 0 || count == 0 {
        return Err(Error::Input(format!("{} frames cannot make {count} clusters", data.rows())));
    }
    let mut centres = scattered_rows(data, count, seed);
    let mut nearest = Codebook::new(&centres).quantise(data);
    for _ in 0..MOST_ROUNDS {
        let before = mean_distance(&nearest);
        move_centres(&mut centres, data, &mut nearest);
        nearest = Codebook::new(&centres).quantise(data);
        if mean_distance(&nearest) >= before * (1.0 - TOLERANCE) {
            break;
        }
    }
    Ok(Clusters {
        centres,
        labels: nearest.iter().map(|&(label, _)| label).collect(),
        distortion: mean_distance(&nearest),
    })
}

/// Draws rows, each with a chance in proportion to its squared distance from those drawn before.
fn scattered_rows(data: &Matrix, count: usize, seed: u64) -> Matrix {
    let mut random = Pcg64::seed_from_u64(seed);
    let mut centres = Matrix::from_rows(data.columns(), [data.row(random.random_range(0..data.rows()))]);
    let mut distances = vec![f32::MAX; data.rows()];
    while centres.rows() < count {
        let newest = centres.row(centres.rows() - 1);
        for (distance, row) in distances.iter_mut().zip(data.iter()) {
            *distance = distance.min((0..row.len()).map(|index| (row[index] - newest[index]).powi(2)).sum());
        }
        let mut left = random.random::<f64>() * distances.iter().map(|&distance| f64::from(distance)).sum::<f64>();
        let drawn = distances.iter().position(|&distance| {
            left -= f64::from(distance);
            left < 0.0
        });
        centres.push(data.row(drawn.unwrap_or(0)));
    }
    centres
}

/// Moves each centre to the mean of its rows, and one that has none to the row that is served worst.
fn move_centres(centres: &mut Matrix, data: &Matrix, nearest: &mut [(usize, f32)]) {
    let mut moments = Moments::new(centres.rows(), data.columns());
    data.iter().zip(&*nearest).for_each(|(row, &(label, _))| moments.add_to(label, 1.0, row));
    for (label, centre) in centres.iter_mut().enumerate() {
        if moments.counts()[label] > 0.0 {
            centre.iter_mut().zip(moments.mean(label)).for_each(|(value, mean)| *value = mean as f32);
        } else if let Some(worst) = (0..nearest.len()).max_by(|&a, &b| nearest[a].1.total_cmp(&nearest[b].1)) {
            centre.copy_from_slice(data.row(worst));
            nearest[worst].1 = 0.0;
        }
    }
}

//! The oracle for KEMD in one bin: a Rauch-Tung-Striebel smoother and the M-step, as in the textbooks.

use std::f64::consts::PI;

use crate::matrix::Matrix;

pub struct Model {
    /// Microphones by taps.
    pub filters: Matrix,
    pub noise: Vec<f64>,
    pub variance: Vec<f64>,
}

pub struct Smoothed {
    /// The mean and covariance of each frame's state.
    states: Vec<(Matrix, Matrix)>,
    pub log_likelihood: f64,
}

impl Smoothed {
    /// As one row.
    pub fn speech(&self) -> Matrix {
        Matrix::from_fn(1, self.states.len(), |_, frame| self.states[frame].0[(0, 0)])
    }
}

impl Model {
    /// `heard` is microphones by frames.
    pub fn smooth(&self, heard: &Matrix) -> Smoothed {
        let (h, taps) = (&self.filters, self.filters.columns);
        let shift = Matrix::from_fn(taps, taps, |row, column| f64::from(row == column + 1));
        let (mut mean, mut covariance) = (Matrix::zeros(taps, 1), Matrix::zeros(taps, taps));
        let (mut predicted, mut states, mut log_likelihood) = (Vec::new(), Vec::new(), 0.0);
        for frame in 0..heard.columns {
            let fresh = Matrix::diagonal(&[self.variance[frame]]).resized(taps, taps);
            (mean, covariance) = (&shift * &mean, &(&(&shift * &covariance) * &shift.adjoint()) + &fresh);
            predicted.push((mean.clone(), covariance.clone()));
            let error = &heard.column(frame) - &(h * &mean);
            let spread = &(&(h * &covariance) * &h.adjoint()) + &Matrix::diagonal(&self.noise);
            let (precision, log_determinant) = spread.inverse_and_log_determinant();
            let gain = &(&covariance * &h.adjoint()) * &precision;
            (mean, covariance) = (&mean + &(&gain * &error), &covariance - &(&(&gain * h) * &covariance));
            // Rounding that makes the covariance lopsided would grow from frame to frame.
            covariance = (&covariance + &covariance.adjoint()).scaled(0.5);
            states.push((mean.clone(), covariance.clone()));
            let surprise = (&(&error.adjoint() * &precision) * &error).trace().re;
            log_likelihood -= heard.rows as f64 * PI.ln() + log_determinant + surprise;
        }
        for frame in (1..heard.columns).rev() {
            let ((mean, covariance), (later_mean, later_covariance)) = (&states[frame - 1], &states[frame]);
            let (expected_mean, expected_covariance) = &predicted[frame];
            let rank = taps.min(frame + 1);
            let inverse = expected_covariance.resized(rank, rank).inverse().resized(taps, taps);
            let gain = &(covariance * &shift.adjoint()) * &inverse;
            states[frame - 1] = (
                mean + &(&gain * &(later_mean - expected_mean)),
                covariance + &(&(&gain * &(later_covariance - expected_covariance)) * &gain.adjoint()),
            );
        }
        Smoothed { states, log_likelihood }
    }

    pub fn maximise(heard: &Matrix, smoothed: &Smoothed) -> Self {
        let (frames, taps) = (heard.columns, smoothed.states[0].0.rows);
        let means = Matrix::from_fn(taps, frames, |tap, frame| smoothed.states[frame].0[(tap, 0)]);
        let spread = smoothed.states.iter().fold(Matrix::zeros(taps, taps), |sum, state| &sum + &state.1);
        let filters = &(heard * &means.adjoint()) * &(&(&means * &means.adjoint()) + &spread).inverse();
        let error = heard - &(&filters * &means);
        let residual = &(&error * &error.adjoint()) + &(&(&filters * &spread) * &filters.adjoint());
        Self {
            filters,
            noise: (0..heard.rows).map(|microphone| residual[(microphone, microphone)].re / frames as f64).collect(),
            variance: smoothed
                .states
                .iter()
                .map(|(mean, spread)| mean[(0, 0)].norm_sqr() + spread[(0, 0)].re)
                .collect(),
        }
    }

    /// Scales the speech to `energy` in all, if given, and turns it so that the first tap is real.
    pub fn cure_gain(&mut self, energy: Option<f64>) {
        let gain = energy.map_or(1.0, |energy| energy / self.variance.iter().sum::<f64>());
        self.variance.iter_mut().for_each(|variance| *variance *= gain);
        let first = self.filters[(0, 0)];
        self.filters = self.filters.scaled(first.conj() / first.norm() / gain.sqrt());
    }
}

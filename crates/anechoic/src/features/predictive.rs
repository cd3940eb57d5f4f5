//! Each frame's linear predictor, and the cepstra that come from it.

use super::framing::Framing;
use super::{Kind, LpcMethod, lpc, poles};
use crate::statistics::Matrix;

/// The least `G^2`, which silence has.
const ERROR_FLOOR: f64 = 1e-20;

pub(super) struct Predictive {
    pub kind: Kind,
    pub order: usize,
    /// The coefficients of a frame, not counting the gain.
    pub columns: usize,
    /// Whether `ln G` comes first.
    pub with_gain: bool,
    pub method: LpcMethod,
    /// Set for pole-filtered CMS.
    pub pole_radius: Option<f64>,
}

impl Predictive {
    /// One row a frame, and the frames' energies. With a pole radius, each row is followed by its pole-filtered form.
    pub fn analyse(&self, framing: &Framing, samples: &[f32]) -> (Matrix, Vec<f32>) {
        let (first, width) = (usize::from(self.with_gain), usize::from(self.with_gain) + self.columns);
        let forms = if self.pole_radius.is_some() { 2 } else { 1 };
        framing.map(samples, framing.length(), forms * width, || {
            let (mut wide, mut lags) = (vec![0.0; framing.length()], vec![0.0; self.order + 1]);
            let (mut predictor, mut values) = (vec![0.0; self.order], vec![0.0; self.columns]);
            move |frame: &mut [f32], row: &mut [f32]| {
                wide.iter_mut().zip(frame).for_each(|(wide, sample)| *wide = f64::from(*sample));
                let error = self.predict(&wide, &mut lags, &mut predictor);
                for (form, row) in row.chunks_exact_mut(width).enumerate() {
                    match (self.kind, self.pole_radius.filter(|_| form == 1)) {
                        (_, Some(radius)) => poles::filtered_cepstrum(&predictor, radius, &mut values),
                        (Kind::Lpcc, _) => lpc::cepstrum(&predictor, &mut values),
                        (Kind::Acw, _) => lpc::acw_cepstrum(&predictor, &mut values),
                        _ => values.copy_from_slice(&predictor),
                    }
                    if self.with_gain {
                        row[0] = 0.5 * error.max(ERROR_FLOOR).ln() as f32;
                    }
                    row[first..].iter_mut().zip(&values).for_each(|(cell, value)| *cell = *value as f32);
                }
            }
        })
    }

    /// Fills `predictor`, which is stable unless it is itself the feature, and returns `G^2`.
    fn predict(&self, frame: &[f64], lags: &mut [f64], predictor: &mut [f64]) -> f64 {
        if self.method == LpcMethod::Covariance
            && let Some(error) = lpc::covariance(frame, predictor)
        {
            return if self.kind == Kind::Lpc { error } else { error * poles::stabilise(predictor).powi(2) };
        }
        lpc::autocorrelation(frame, lags);
        lpc::levinson(lags, predictor)
    }
}

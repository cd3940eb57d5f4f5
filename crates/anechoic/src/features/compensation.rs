//! Taking a fixed channel, which adds one vector to every frame's cepstrum, out of a recording.

use super::Compensation;
use super::lifter::{inverse_deviations, scale_columns};
use crate::statistics::Matrix;

/// The seconds over which a running mean forgets.
const MEMORY: f64 = 3.0;

/// Compensates `frames`, which lie `period` seconds apart, with statistics from those that `counted` marks.
///
/// For pole-filtered CMS each row comes with its pole-filtered form behind it, and leaves without.
pub(super) fn compensate(mut frames: Matrix, how: Compensation, counted: &[bool], period: f64) -> Matrix {
    match how {
        Compensation::None => {}
        Compensation::Cms | Compensation::Cmvn => {
            let counted = frames.select(counted);
            subtract(&mut frames, &counted.means_and_variances().0);
            if how == Compensation::Cmvn {
                scale_columns(&mut frames, &inverse_deviations(&counted));
            }
        }
        Compensation::PoleFiltered => {
            let (width, (means, _)) = (frames.columns() / 2, frames.select(counted).means_and_variances());
            frames = frames.part(0..width);
            subtract(&mut frames, &means[width..]);
        }
        Compensation::RunningCms => {
            let (mut means, mut seen) = (vec![0.0; frames.columns()], 0.0f64);
            for (row, &counted) in frames.iter_mut().zip(counted) {
                seen += f64::from(counted);
                let step = if counted { seen.recip().max(period / MEMORY) } else { 0.0 };
                for (value, mean) in row.iter_mut().zip(&mut means) {
                    *mean += step * (f64::from(*value) - *mean);
                    *value -= *mean as f32;
                }
            }
        }
    }
    frames
}

fn subtract(frames: &mut Matrix, means: &[f64]) {
    frames.iter_mut().for_each(|row| row.iter_mut().zip(means).for_each(|(value, mean)| *value -= *mean as f32));
}

//! How features change from frame to frame.

use crate::statistics::Matrix;

/// The slope of a line through five frames.
const SLOPE: [f32; 5] = [-0.2, -0.1, 0.0, 0.1, 0.2];
/// `SLOPE` convolved with itself.
const SLOPE_OF_SLOPE: [f32; 9] = [0.04, 0.04, 0.01, -0.04, -0.1, -0.04, 0.01, 0.04, 0.04];
/// The frames of librosa's fits.
const FITTED: usize = 9;

/// The three conventions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Slopes {
    /// HTK's: accelerations are the deltas of the deltas, and the end frames repeat.
    Repeated,
    /// Kaldi's, which differs in the accelerations of two frames at each end.
    Convolved,
    /// librosa's: the derivatives of a line and of a parabola through the nine nearest frames.
    Fitted,
}

/// `statics`, followed by deltas if `orders` is 1 and by accelerations too if it is 2.
pub(crate) fn with_deltas(statics: Matrix, orders: usize, slopes: Slopes) -> Matrix {
    if orders == 0 {
        return statics;
    }
    let stays_inside = slopes == Slopes::Fitted && statics.rows() >= FITTED;
    let fitted = |weight: fn(f32) -> f32| {
        filter(&statics, &(0..FITTED).map(|tap| weight(tap as f32 - 4.0)).collect::<Vec<_>>(), stays_inside)
    };
    let deltas = if slopes == Slopes::Fitted { fitted(|k| k / 60.0) } else { filter(&statics, &SLOPE, false) };
    if orders == 1 {
        return statics.beside(&deltas);
    }
    let accelerations = match slopes {
        Slopes::Repeated => filter(&deltas, &SLOPE, false),
        Slopes::Convolved => filter(&statics, &SLOPE_OF_SLOPE, false),
        Slopes::Fitted => fitted(|k| (3.0 * k * k - 20.0) / 462.0),
    };
    statics.beside(&deltas).beside(&accelerations)
}

/// Weights the frames around each by `taps`. At the ends the taps either stay inside or meet repeated frames.
fn filter(frames: &Matrix, taps: &[f32], stays_inside: bool) -> Matrix {
    let (count, reach) = (frames.rows(), taps.len() / 2);
    let mut filtered = Matrix::zeros(count, frames.columns());
    for (index, row) in filtered.iter_mut().enumerate() {
        let centre = if stays_inside { index.clamp(reach, count - 1 - reach) } else { index };
        for (tap, weight) in taps.iter().enumerate() {
            let source = frames.row((centre + tap).saturating_sub(reach).min(count - 1));
            row.iter_mut().zip(source).for_each(|(sum, value)| *sum += weight * value);
        }
    }
    filtered
}

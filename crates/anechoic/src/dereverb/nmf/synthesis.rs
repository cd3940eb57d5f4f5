//! From a fitted model to a gain for each cell.

use super::filter::convolve;
use crate::signal::Grid;

/// Which gain a model gives. The phase is always the input's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Synthesis {
    /// `S / Y`: the modelled speech itself, with all the model's errors.
    Direct,
    /// `S / M`, which keeps the level and may pass 1 at onsets.
    Ratio,
    /// `H[0] S / M`: the share of the model that has passed the first tap only. It lies in 0 to 1 and lowers the level.
    FirstTap,
}

/// A model's magnitudes, each `[frame][bin]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Parts {
    /// The speech without the room, `S`.
    pub speech: Grid,
    /// The speech under the filter's first tap.
    pub direct: Grid,
    /// The speech under the whole filter, `M`.
    pub model: Grid,
}

impl Parts {
    pub(super) fn filtered(speech: Grid, filter: &Grid) -> Self {
        let mut direct = speech.clone();
        for frame in direct.rows_mut() {
            frame.iter_mut().zip(filter.row(0)).for_each(|(value, tap)| *value *= tap);
        }
        Self { direct, model: convolve(filter, &speech), speech }
    }

    /// The gains for the `magnitudes` that were fitted. Cells with nothing in them get 0.
    pub fn gains(self, synthesis: Synthesis, magnitudes: &Grid) -> Grid {
        let (mut gains, whole) = match synthesis {
            Synthesis::Direct => (self.speech, magnitudes),
            Synthesis::Ratio => (self.speech, &self.model),
            Synthesis::FirstTap => (self.direct, &self.model),
        };
        for (gain, &whole) in gains.values_mut().iter_mut().zip(whole.values()) {
            let ratio = *gain / whole;
            *gain = if ratio < f32::MAX { ratio } else { 0.0 };
        }
        gains
    }
}

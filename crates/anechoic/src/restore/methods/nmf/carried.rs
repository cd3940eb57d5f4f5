//! What one block hands to the next.
//!
//! The estimates are regularised by their start and by stopping early. Were each block to go on from where the last one
//! ended, they would drift over a long recording. So only a share is carried, and the rest starts afresh.

use crate::Result;
use crate::dereverb::nmf::{Bases, Factors, Nmf, Shape, Start, linear_decay};
use crate::signal::Grid;

pub(super) struct Carried {
    /// From 0 to below 1.
    share: f32,
    pub filter: Option<Grid>,
    /// Fewer than the model has.
    bases: Option<Bases>,
}

impl Carried {
    pub fn new(share: f32) -> Self {
        Self { share, filter: None, bases: None }
    }

    pub fn start<'a>(&'a self, bases: Option<&'a Bases>) -> Start<'a> {
        Start { filter: self.filter.as_ref(), bases, activations: None }
    }

    /// The carried bases, if there are any, made up to `shape` with frames of `magnitudes`.
    pub fn starting_bases(&self, shape: Shape, magnitudes: &Grid) -> Result<Option<Bases>> {
        let Some(carried) = &self.bases else { return Ok(None) };
        let fresh = Bases::from_frames(Shape { rank: shape.rank - carried.rank(), ..shape }, magnitudes)?;
        Ok(Some(carried.joined(&fresh)))
    }

    /// Keeps the share of the bases that explained most.
    pub fn keep_bases(&mut self, model: &Nmf, factors: &Factors) {
        let count = (self.share * model.shape.rank as f32) as usize;
        self.bases = (model.free.bases && count > 0).then(|| factors.strongest(count));
    }

    /// Keeps how each bin's filter differs from the mean of all. The mean goes back to the linear decay.
    pub fn keep_filter(&mut self, mut filter: Grid) {
        let decay = linear_decay(filter.frames(), 1);
        for (tap, fresh) in filter.rows_mut().zip(decay.values()) {
            let mean = tap.iter().sum::<f32>() / tap.len() as f32;
            tap.iter_mut().for_each(|value| *value = fresh * (1.0 + self.share * (*value / mean - 1.0)));
        }
        self.filter = Some(filter);
    }
}

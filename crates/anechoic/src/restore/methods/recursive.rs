//! What the recursive forms of `wpe` and `kemd` share.

use crate::restore::method::{FrameProcessor, Processor, Setup};
use crate::restore::stream::Streamed;
use crate::restore::{Kind, Parameter};
use crate::signal::{Complex32, Spectrogram};
use crate::{Error, Result};

pub(super) const RECURSIVE: Parameter =
    Parameter::new("recursive", Kind::Flag, "Take one frame at a time with no look-ahead, as a stream does");
/// Each method adds its own default.
pub(super) const MEMORY: Parameter = Parameter::new(
    "memory",
    Kind::Number(0.2, 600.0),
    "In a stream or with `recursive`: seconds after which a frame counts 1/e as much",
);

/// The `whole` form of a method or, if the options ask for it, the one that `stream` builds.
pub(super) fn whole_or_streamed<P: Processor + 'static>(
    setup: &Setup,
    whole: fn(&Setup) -> Result<P>,
    stream: fn(&Setup) -> Result<Box<dyn FrameProcessor>>,
) -> Result<Box<dyn Processor>> {
    if setup.options.flag(&RECURSIVE) {
        Ok(Streamed::boxed(stream(setup)?, setup))
    } else if setup.options.is_set(&MEMORY) {
        Err(Error::Usage("`memory` is an option of a stream, or of `recursive`".into()))
    } else {
        Ok(Box::new(whole(setup)?))
    }
}

/// The weight of a frame over that of the next.
pub(super) fn forgetting(setup: &Setup, memory: &Parameter, hop_seconds: f64) -> f64 {
    (-hop_seconds / setup.options.number(memory)).exp()
}

/// Copies `frame` to `cells`, with the first channel that is not dead in the first place, since the others are fitted to
/// that one. A stream has no survey to leave dead channels out.
pub(super) fn copy_live_first(frame: &Spectrogram, cells: &mut [Complex32]) {
    /// A channel 60 dB below the mean of all is dead.
    const DEAD: f32 = 1e-6;
    let energy = |cells: &[Complex32]| cells.iter().map(Complex32::norm_sqr).sum::<f32>();
    let least = DEAD * energy(frame.cells()) / frame.channels() as f32;
    let first = (0..frame.channels()).find(|&channel| energy(frame.row(channel, 0)) > least).unwrap_or(0);
    cells.copy_from_slice(frame.cells());
    cells[..(first + 1) * frame.bins()].rotate_right(frame.bins());
}

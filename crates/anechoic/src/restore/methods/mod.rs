//! One file a method: its options, and how it turns a block into an estimate.

pub(super) mod auto;
pub(super) mod hmm;
pub(super) mod nmf;
pub(super) mod spatial;
pub(super) mod statistical;
pub(super) mod wpe;

use super::{Kind, Parameter};

/// The length of an STFT frame, for the methods that are not tied to one.
const WINDOW: Parameter = Parameter::new("window", Kind::Number(8.0, 256.0), "Length of an STFT frame, in ms").or("32");

//! The method table, and one file a method: its options, and how it turns a block into an estimate.

mod auto;
mod hmm;
mod learned;
mod live;
mod mix;
mod nmf;
mod recursive;
mod spatial;
mod statistical;
mod wpe;

use super::{Kind, Method, Parameter};

/// Every way to restore.
pub static METHODS: &[Method] = &[
    auto::AUTO,
    live::LIVE,
    wpe::WPE,
    spatial::wpd::WPD,
    spatial::mvdr::MVDR,
    spatial::kemd::KEMD,
    nmf::NMFD,
    nmf::NMFD_NMF,
    nmf::NMFD_STACKED,
    nmf::NMFD_CONV,
    nmf::NMF_ACTIVATION,
    hmm::HMM,
    statistical::OMLSA,
    statistical::LSA,
    statistical::WIENER,
];

/// The length of an STFT frame, for the methods that are not tied to one.
const WINDOW: Parameter = Parameter::new("window", Kind::Number(8.0, 256.0), "Length of an STFT frame, in ms").or("32");

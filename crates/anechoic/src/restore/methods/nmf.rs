//! `nmfd`, `nmfd-nmf`, `nmfd-stacked`, `nmfd-conv` and `nmf-activation`: dereverberation by non-negative factorisation.

mod carried;
mod processor;
mod settings;

use self::processor::Factoriser;
use self::settings::Settings;
use crate::dereverb::nmf::Shape;
use crate::restore::method::Channels;
use crate::restore::{Kind, Method, Parameter};

const RANK: Parameter = Parameter::new("rank", Kind::Integer(1, Shape::LARGEST.rank), "Number of bases");
const STACK: Parameter = Parameter::new("stack", Kind::Integer(1, Shape::LARGEST.stack), "Frames that are stacked");
const BASE_LENGTH: Parameter =
    Parameter::new("base-length", Kind::Integer(1, Shape::LARGEST.length), "Frames in a convolutive basis");
const BASES: Parameter =
    Parameter::new("bases", Kind::Model, "Fixed bases from `train bases`, with their rank and STFT");
const INIT: Parameter =
    Parameter::new("init", Kind::Choice(&["frames", "random"]), "What the bases start from").or("frames");
const FILTER_LENGTH: Parameter =
    Parameter::new("filter-length", Kind::Number(1.0, 2000.0), "Length of the room filter, in ms").or("400");
const FILTERS: Parameter =
    Parameter::new("filters", Kind::Choice(&["separate", "shared"]), "A filter for each activation, or one for all")
        .or("separate");
const ITERATIONS: Parameter = Parameter::new("iterations", Kind::Integer(1, 1000), "Rounds of updates").or("15");
const SPARSITY: Parameter =
    Parameter::new("sparsity", Kind::Number(0.0, 100.0), "Weight of the penalty on the speech or its activations")
        .or("0");
const DIVERGENCE: Parameter =
    Parameter::new("divergence", Kind::Choice(&["kl", "euclidean"]), "The deconvolution's cost").or("kl");
const SYNTHESIS: Parameter =
    Parameter::new("synthesis", Kind::Choice(&["first-tap", "ratio", "direct"]), "The gain that the model gives")
        .or("first-tap");
const GAIN_POWER: Parameter =
    Parameter::new("gain-power", Kind::Number(0.1, 4.0), "Exponent of the gain; more removes more").or("1.3");
const CARRY: Parameter =
    Parameter::new("carry", Kind::Number(0.0, 0.9), "Share of the filter and bases that a block hands to the next")
        .or("0.5");
const POWER: Parameter =
    Parameter::new("power", Kind::Number(0.5, 2.0), "Model magnitudes (1), powers (2) or between").or("1");
const WINDOW: Parameter = super::WINDOW.or("64");
const OVERLAP: Parameter = Parameter::new("overlap", Kind::Integer(2, 8), "STFT frames that cover each sample").or("3");

/// A method's `own` options, and then those that all five have.
macro_rules! with_common {
    ($($own:expr),*) => {
        &[$($own,)* FILTER_LENGTH, SPARSITY, SYNTHESIS, GAIN_POWER, CARRY, POWER, WINDOW, OVERLAP]
    };
}

pub(in crate::restore) const NMFD_NMF: Method = Method {
    name: "nmfd-nmf",
    summary: "Non-negative deconvolution with a low-rank model of the speech",
    parameters: with_common![RANK.or("96"), BASES, INIT, ITERATIONS],
    reverb: Some(18.0),
    noise: None,
    channels: Channels::One,
    check: |options| Settings::new(options).map(drop),
    build: |setup| Ok(Box::new(Factoriser::new(Settings::new(setup.options)?, setup.rate))),
    stream: None,
};
pub(in crate::restore) const NMFD_STACKED: Method = Method {
    name: "nmfd-stacked",
    summary: "As nmfd-nmf, on stacks of neighbouring frames",
    parameters: with_common![RANK.or("96"), STACK.or("2"), BASES, INIT, ITERATIONS],
    ..NMFD_NMF
};
pub(in crate::restore) const NMFD_CONV: Method = Method {
    name: "nmfd-conv",
    summary: "As nmfd-nmf, with bases that last several frames",
    parameters: with_common![RANK.or("64"), BASE_LENGTH.or("2"), BASES, INIT, ITERATIONS],
    ..NMFD_NMF
};
pub(in crate::restore) const NMFD: Method = Method {
    name: "nmfd",
    summary: "Non-negative deconvolution of the spectrogram",
    parameters: with_common![DIVERGENCE, ITERATIONS.or("5")],
    reverb: Some(15.0),
    ..NMFD_NMF
};
pub(in crate::restore) const NMF_ACTIVATION: Method = Method {
    name: "nmf-activation",
    summary: "Factorises the spectrogram, then deconvolves the activations",
    parameters: with_common![RANK.or("96"), BASES, INIT, FILTERS, DIVERGENCE, ITERATIONS.or("4")],
    ..NMFD
};

//! The user's options, as a model and its front and back end.

use super::{
    BASE_LENGTH, BASES, CARRY, DIVERGENCE, FILTER_LENGTH, FILTERS, GAIN_POWER, INIT, ITERATIONS, NMF_ACTIVATION, NMFD,
    OVERLAP, POWER, RANK, SPARSITY, STACK, SYNTHESIS, WINDOW,
};
use crate::dereverb::nmf::{
    ActivationNmfd, Analysis, Divergence, Free, Init, Nmf, Nmfd, Shape, SpeechBases, Synthesis,
};
use crate::restore::{Method, Options, Parameter, Value};
use crate::{Error, Restorer, Result};

pub(super) enum Model {
    Deconvolution(Nmfd),
    Factorisation(Nmf),
    Activation(ActivationNmfd),
}

pub(super) struct Settings {
    pub analysis: Analysis,
    pub model: Model,
    pub learned: Option<SpeechBases>,
    pub synthesis: Synthesis,
    pub gain_power: f64,
    /// The share of the filter and the bases that each block hands to the next.
    pub carry: f32,
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self> {
        let own = OwnOptions { options, method: options.method_or(Restorer::DEFAULT_METHOD)? };
        let learned = match options.value(&BASES) {
            Some(Value::Model(bytes)) => Some(SpeechBases::from_bytes(&bytes)?),
            _ => None,
        };
        let (analysis, shape) = match &learned {
            Some(learned) => own.agreeing_with(learned)?,
            None => (
                Analysis { window: own.number(&WINDOW), overlap: own.count(&OVERLAP), power: own.number(&POWER) },
                Shape { rank: own.count(&RANK), length: own.count(&BASE_LENGTH), stack: own.count(&STACK) },
            ),
        };
        let (taps, iterations) = (analysis.frames_in(own.number(&FILTER_LENGTH)), own.count(&ITERATIONS));
        let sparsity = own.number(&SPARSITY) as f32;
        let divergence = if own.is(&DIVERGENCE, "kl") { Divergence::KullbackLeibler } else { Divergence::Euclidean };
        let deconvolve =
            Nmfd { iterations, sparsity, divergence, shared: own.is(&FILTERS, "shared"), ..Nmfd::new(taps) };
        let init = if own.is(&INIT, "random") { Init::Random(0) } else { Init::Frames };
        let warm_up = if init == Init::Frames && learned.is_none() { 4 } else { 10 };
        let shaped = |nmf: Nmf| Nmf { shape, init, free: Free { bases: learned.is_none(), ..nmf.free }, ..nmf };
        let model = if own.method.name == NMFD.name {
            Model::Deconvolution(deconvolve)
        } else if own.method.name == NMF_ACTIVATION.name {
            let factorise = shaped(ActivationNmfd::new(shape.rank, taps).factorise);
            Model::Activation(ActivationNmfd { factorise, deconvolve })
        } else {
            Model::Factorisation(shaped(Nmf { iterations, sparsity, warm_up, ..Nmf::reverberant(shape.rank, taps) }))
        };
        let synthesis = match options.choice(&SYNTHESIS) {
            "direct" => Synthesis::Direct,
            "ratio" => Synthesis::Ratio,
            _ => Synthesis::FirstTap,
        };
        Ok(Self {
            analysis,
            model,
            learned,
            synthesis,
            gain_power: own.number(&GAIN_POWER),
            carry: own.number(&CARRY) as f32,
        })
    }
}

/// Options with the defaults that one of the methods declares.
struct OwnOptions<'a> {
    options: &'a Options,
    method: &'static Method,
}

impl OwnOptions<'_> {
    fn declared(&self, parameter: &Parameter) -> Option<&'static Parameter> {
        self.method.parameters.iter().find(|own| own.name == parameter.name)
    }

    /// 1 if the method has no such option.
    fn number(&self, parameter: &Parameter) -> f64 {
        self.declared(parameter).map_or(1.0, |own| self.options.number(own))
    }

    fn count(&self, parameter: &Parameter) -> usize {
        self.number(parameter) as usize
    }

    fn is(&self, parameter: &Parameter, word: &str) -> bool {
        self.declared(parameter).is_some_and(|own| self.options.choice(own) == word)
    }

    /// The front end and shape of `learned` bases, unless the method or a given option contradicts them.
    fn agreeing_with(&self, learned: &SpeechBases) -> Result<(Analysis, Shape)> {
        let (analysis, shape) = (learned.analysis(), learned.bases().shape());
        let stored = [
            (WINDOW, analysis.window),
            (OVERLAP, analysis.overlap as f64),
            (POWER, analysis.power),
            (RANK, shape.rank as f64),
            (BASE_LENGTH, shape.length as f64),
            (STACK, shape.stack as f64),
        ];
        for (parameter, stored) in stored {
            let name = parameter.name;
            let conflict = match (
                self.declared(&parameter),
                self.options.optional_number(&Parameter { default: None, ..parameter }),
            ) {
                (None, _) if stored != 1.0 => format!("which {} does not take", self.method.name),
                (_, Some(given)) if given != stored => format!("so it cannot be {given}"),
                _ => continue,
            };
            return Err(Error::Usage(format!("the bases were learned with `{name}` {stored}, {conflict}")));
        }
        Ok((analysis, shape))
    }
}

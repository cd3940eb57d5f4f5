//! The options that say which features to compute, for every command that needs features.

use std::path::Path;

use anechoic::features::affine::AffineMap;
use anechoic::features::{Compensation, Kind, Lifter, LpcMethod, Named, Preset, Settings};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// Parses a choice by its name, and lists all in the help.
pub fn choice<T: Named + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let values =
        T::ALL.iter().map(|choice| PossibleValue::new(choice.name()).help(choice.help().trim_end_matches('.')));
    let find = |name: String| T::ALL.iter().copied().find(|choice| choice.name() == name).ok_or("no such choice");
    PossibleValuesParser::new(values).try_map(find)
}

/// Opens the file of `--map`, if there is one.
pub fn open_map(path: Option<&Path>) -> anechoic_files::Result<Option<AffineMap>> {
    path.map(|path| anechoic_files::open_model(path, AffineMap::from_bytes)).transpose()
}

#[derive(clap::Args)]
#[command(next_help_heading = "Features")]
pub struct FeatureOptions {
    /// What a frame is described by [default: mfcc]
    #[arg(long, value_parser = choice::<Kind>())]
    kind: Option<Kind>,
    /// Take the conventions and defaults of another tool
    #[arg(long, value_parser = choice::<Preset>())]
    preset: Option<Preset>,
    /// Resample to this rate first [default: the file's own; 16000 for speakers and maps]
    #[arg(long, value_name = "HZ")]
    rate: Option<u32>,
    /// A frame's length [default: 25; 30 for lpc, lpcc and acw]
    #[arg(long, value_name = "MS")]
    frame: Option<f64>,
    /// The time from one frame to the next [default: 10]
    #[arg(long, value_name = "MS")]
    hop: Option<f64>,
    /// The pre-emphasis, where 0 is none [default: 0.97; 0.95 for lpc, lpcc and acw]
    #[arg(long, value_name = "K")]
    emphasis: Option<f64>,
    /// The number of mel filters [default: 40]
    #[arg(long, value_name = "N")]
    bands: Option<usize>,
    /// Where the mel filters start [default: 20]
    #[arg(long, value_name = "HZ")]
    low: Option<f64>,
    /// Where the mel filters end [default: half the rate]
    #[arg(long, value_name = "HZ")]
    high: Option<f64>,
    /// The predictor's order [default: 12 at 8 kHz, 18 at 16 kHz]
    #[arg(long, value_name = "P")]
    order: Option<usize>,
    /// How the predictor is found [default: autocorrelation]
    #[arg(long, value_name = "METHOD", value_parser = choice::<LpcMethod>())]
    lpc_method: Option<LpcMethod>,
    /// Cepstral coefficients, not counting c0 [default: the order; for mfcc 12, or 19 for speakers and maps]
    #[arg(long, value_name = "Q")]
    cepstra: Option<usize>,
    /// Whether there is a column for the level [default: true for mfcc, except for speakers and maps]
    #[arg(long, value_name = "BOOL")]
    c0: Option<bool>,
    /// The weight of cepstral coefficient n [default: rectangular]
    #[arg(long, value_parser = choice::<Lifter>())]
    lifter: Option<Lifter>,
    /// The L of the band-pass lifter [default: the number of cepstra]
    #[arg(long, value_name = "L")]
    lifter_length: Option<f64>,
    /// How the channel is taken out of each recording [default: none]
    #[arg(long, value_name = "HOW", value_parser = choice::<Compensation>())]
    compensation: Option<Compensation>,
    /// The radius to which pole-filtered compensation draws poles in [default: 0.9 at 8 kHz, 0.949 at 16 kHz]
    #[arg(long, value_name = "R")]
    pole_radius: Option<f64>,
    /// 1 appends deltas, and 2 accelerations too [default: 0; 1 for speakers]
    #[arg(long, value_name = "N")]
    deltas: Option<usize>,
}

impl FeatureOptions {
    pub fn settings(&self) -> Settings {
        Settings {
            kind: self.kind,
            preset: self.preset,
            rate: self.rate,
            frame: self.frame,
            hop: self.hop,
            emphasis: self.emphasis,
            bands: self.bands,
            low: self.low,
            high: self.high,
            order: self.order,
            lpc_method: self.lpc_method,
            cepstra: self.cepstra,
            c0: self.c0,
            lifter: self.lifter,
            lifter_length: self.lifter_length,
            compensation: self.compensation,
            pole_radius: self.pole_radius,
            deltas: self.deltas,
        }
    }
}

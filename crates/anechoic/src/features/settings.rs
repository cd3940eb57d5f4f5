//! What to compute. Whatever is left unset takes the default of the kind and the preset.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A choice that users make by name.
pub trait Named: Copy + 'static {
    /// Every choice.
    const ALL: &[Self];

    /// What users type.
    fn name(self) -> &'static str;

    /// A line of help.
    fn help(self) -> &'static str;
}

/// Declares an enum that is [`Named`], and stored under the same names.
macro_rules! named {
    (#[doc = $about:literal] $type:ident { $(#[doc = $help:literal] $variant:ident = $name:literal,)* }) => {
        #[doc = $about]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $(#[doc = $help] #[serde(rename = $name)] $variant,)*
        }

        impl $crate::features::Named for $type {
            const ALL: &[Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn help(self) -> &'static str {
                match self { $(Self::$variant => $help.trim(),)* }
            }
        }
    };
}
pub(crate) use named;

named! {
    /// What a frame is described by.
    Kind {
        /// Mel-frequency cepstral coefficients.
        Mfcc = "mfcc",
        /// The logarithms of the mel filters' outputs.
        LogMel = "logmel",
        /// The linear predictor's coefficients.
        Lpc = "lpc",
        /// The cepstrum of the linear predictor.
        Lpcc = "lpcc",
        /// The adaptive component weighted cepstrum.
        Acw = "acw",
        /// The fundamental frequency in Hz, and 0 where there is none.
        F0 = "f0",
    }
}

named! {
    /// Another tool's conventions and defaults.
    Preset {
        /// As librosa 0.11.
        Librosa = "librosa",
        /// As Kaldi, without dither.
        Kaldi = "kaldi",
        /// As HTK's MFCC_0 and FBANK.
        Htk = "htk",
    }
}

named! {
    /// How a frame's predictor is found.
    LpcMethod {
        /// From the windowed frame; always stable.
        Autocorrelation = "autocorrelation",
        /// From the bare frame; exact for a decaying resonance.
        Covariance = "covariance",
    }
}

named! {
    /// The weight of cepstral coefficient n.
    Lifter {
        /// 1.
        Rectangular = "rectangular",
        /// n.
        Linear = "linear",
        /// 1 + (L/2) sin(pi n / L).
        BandPass = "band-pass",
        /// 1 over the coefficient's standard deviation.
        InverseDeviation = "inverse-deviation",
        /// 1 - 0.9^n.
        Postfilter = "postfilter",
    }
}

named! {
    /// How the channel is taken out of one recording's features.
    Compensation {
        /// Not at all.
        None = "none",
        /// Subtract the mean.
        Cms = "cms",
        /// Subtract the mean of the last three seconds or so.
        RunningCms = "running-cms",
        /// Subtract the mean of cepstra whose sharp poles were blunted.
        PoleFiltered = "pole-filtered",
        /// Subtract the mean and divide by the standard deviation.
        Cmvn = "cmvn",
    }
}

/// The settings of [`extract`](super::extract).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// MFCC unless set.
    pub kind: Option<Kind>,
    /// Where the other defaults come from.
    pub preset: Option<Preset>,
    /// A rate to resample to first.
    pub rate: Option<u32>,
    /// A frame's length in milliseconds.
    pub frame: Option<f64>,
    /// Milliseconds from one frame to the next.
    pub hop: Option<f64>,
    /// The `k` of the pre-emphasis `1 - k z^-1`.
    pub emphasis: Option<f64>,
    /// The number of mel filters.
    pub bands: Option<usize>,
    /// Where the mel filters start, in Hz.
    pub low: Option<f64>,
    /// Where they end, in Hz.
    pub high: Option<f64>,
    /// The predictor's order.
    pub order: Option<usize>,
    /// How the predictor is found.
    pub lpc_method: Option<LpcMethod>,
    /// The number of cepstral coefficients, not counting `c0`.
    pub cepstra: Option<usize>,
    /// Whether there is a column for the level: `c0`, or the logarithm of the predictor's gain.
    pub c0: Option<bool>,
    /// The cepstral weights.
    pub lifter: Option<Lifter>,
    /// The `L` of the band-pass lifter.
    pub lifter_length: Option<f64>,
    /// What is done about the channel.
    pub compensation: Option<Compensation>,
    /// The radius to which pole-filtered CMS draws the poles in.
    pub pole_radius: Option<f64>,
    /// 1 appends deltas, and 2 accelerations too.
    pub deltas: Option<usize>,
}

impl Settings {
    /// The kind, set or not.
    pub fn kind(&self) -> Kind {
        self.kind.unwrap_or(Kind::Mfcc)
    }

    /// Fills in what comparing recordings needs: one rate, no level, and a finer mel cepstrum.
    pub fn for_recognition(mut self) -> Self {
        let kind = *self.kind.get_or_insert(Kind::Mfcc);
        self.rate.get_or_insert(16_000);
        self.compensation.get_or_insert(Compensation::None);
        if kind == Kind::Mfcc {
            self.c0.get_or_insert(false);
            if self.preset.is_none() {
                self.cepstra.get_or_insert(self.bands.unwrap_or(usize::MAX).saturating_sub(1).min(19));
            }
        }
        self
    }

    /// The settings that are set, by name.
    pub fn given(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(self) else { return Map::new() };
        fields.retain(|_, value| !value.is_null());
        fields
    }

    /// The first setting, deltas aside, that is set here and has another value in `other`.
    pub(crate) fn departure_from(&self, other: &Self) -> Option<String> {
        let theirs = other.given();
        let differs = |(name, value): &(String, Value)| name != "deltas" && theirs.get(name) != Some(value);
        self.given().into_iter().find(differs).map(|(name, _)| name)
    }
}

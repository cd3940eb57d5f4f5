//! From settings to sizes at one rate: every default and every check is here.

use std::f64::consts::PI;
use std::fmt::Display;
use std::ops::RangeInclusive;

use super::deltas::Slopes;
use super::framing::{Framing, Taper};
use super::mel::MelDesign;
use super::predictive::Predictive;
use super::spectral::{Logarithm, Spectral};
use super::{Compensation, Kind, Lifter, LpcMethod, Named, Preset, Settings};
use crate::{Error, Format, Result};

const MAX_ORDER: usize = 128;
const MAX_CEPSTRA: usize = 512;
/// The bandwidth in Hz under which pole-filtered CMS blunts a pole: a radius of 0.9 at 8 kHz.
const POLE_BANDWIDTH: f64 = 268.3;

/// How the static columns are computed.
pub(super) enum Chain {
    Spectral(Spectral),
    Predictive(Predictive),
    Pitch,
}

/// Settings with nothing left open.
pub(super) struct Plan {
    pub kind: Kind,
    pub rate: u32,
    pub framing: Framing,
    pub chain: Chain,
    /// The index `n` of each static column, which is 0 for the level.
    pub indices: Vec<usize>,
    pub lifter: Lifter,
    pub lifter_length: f64,
    pub compensation: Compensation,
    pub deltas: usize,
    pub slopes: Slopes,
    pub preset: Option<Preset>,
}

impl Settings {
    /// Refuses settings that are wrong at every rate.
    pub fn check(&self) -> Result<()> {
        let (kind, compensation) = (self.kind(), self.compensation.unwrap_or(Compensation::None));
        let mel = matches!(kind, Kind::Mfcc | Kind::LogMel);
        let predictive = matches!(kind, Kind::Lpc | Kind::Lpcc | Kind::Acw);
        let cepstral = matches!(kind, Kind::Mfcc | Kind::Lpcc | Kind::Acw);
        let applies = |name: &str| match name {
            "bands" | "low" | "high" => mel,
            "order" | "lpc_method" => predictive,
            "cepstra" | "lifter" | "lifter_length" => cepstral,
            "c0" => cepstral || predictive,
            "emphasis" => kind != Kind::F0,
            "compensation" => mel || cepstral || compensation == Compensation::None,
            _ => true,
        };
        if let Some(name) = self.given().keys().find(|name| !applies(name)) {
            return Err(Error::Usage(format!("{} does not apply to {}", name.replace('_', "-"), kind.name())));
        }
        let pole_filtered = compensation == Compensation::PoleFiltered;
        if pole_filtered && kind != Kind::Lpcc {
            return Err(Error::Usage("pole-filtered compensation needs the kind lpcc".into()));
        }
        if self.pole_radius.is_some() && !pole_filtered {
            return Err(Error::Usage("pole-radius needs pole-filtered compensation".into()));
        }
        if self.lifter_length.is_some() && self.lifter() != Lifter::BandPass {
            return Err(Error::Usage("lifter-length needs the band-pass lifter".into()));
        }
        within("rate", self.rate, Format::RATES)?;
        within("frame", self.frame, 2.0..=1000.0)?;
        within("hop", self.hop, 1.0..=1000.0)?;
        within("emphasis", self.emphasis, 0.0..=1.0)?;
        within("bands", self.bands, 2..=MAX_CEPSTRA)?;
        within("low", self.low, 0.0..=self.high.unwrap_or(192_000.0).max(1.0) - 1.0)?;
        within("high", self.high, 1.0..=192_000.0)?;
        within("order", self.order, 1..=MAX_ORDER)?;
        within("cepstra", self.cepstra, 1..=if kind == Kind::Mfcc { self.bands() - 1 } else { MAX_CEPSTRA })?;
        within("lifter-length", self.lifter_length, 1.0..=1000.0)?;
        within("pole-radius", self.pole_radius, 0.0..=1.0)?;
        within("deltas", self.deltas, 0..=2)
    }

    fn bands(&self) -> usize {
        self.bands.unwrap_or(match self.preset {
            None => 40,
            Some(Preset::Librosa) => 128,
            Some(Preset::Kaldi) => 23,
            Some(Preset::Htk) => 20,
        })
    }

    fn lifts_like_htk(&self) -> bool {
        self.kind() == Kind::Mfcc && matches!(self.preset, Some(Preset::Kaldi | Preset::Htk))
    }

    fn lifter(&self) -> Lifter {
        self.lifter.unwrap_or(if self.lifts_like_htk() { Lifter::BandPass } else { Lifter::Rectangular })
    }

    fn framing(&self, rate: u32) -> Framing {
        let predictive = matches!(self.kind(), Kind::Lpc | Kind::Lpcc | Kind::Acw);
        let samples = |milliseconds: f64| (f64::from(rate) * milliseconds / 1000.0 + 1e-6) as usize;
        let (length, hop, emphasis, taper, scale) = match self.preset {
            None if predictive => (samples(30.0), samples(10.0), 0.95, Taper::Hamming, 1.0),
            None => (samples(25.0), samples(10.0), 0.97, Taper::Hamming, 1.0),
            Some(Preset::Librosa) => (2048, 512, 0.0, Taper::Hann, 1.0),
            Some(Preset::Kaldi) => (samples(25.0), samples(10.0), 0.97, Taper::Povey, 32768.0),
            Some(Preset::Htk) => (samples(25.0), samples(10.0), 0.97, Taper::Hamming, 32768.0),
        };
        let taper = if self.lpc_method == Some(LpcMethod::Covariance) { Taper::Flat } else { taper };
        Framing {
            window: taper.values(self.frame.map_or(length, samples)),
            hop: self.hop.map_or(hop, samples),
            emphasis: self.emphasis.unwrap_or(emphasis) as f32,
            scale,
            centred: self.preset == Some(Preset::Librosa),
            removes_offset: self.preset == Some(Preset::Kaldi),
        }
    }

    fn spectral(&self, rate: u32, length: usize) -> Result<Spectral> {
        let nyquist = f64::from(rate) / 2.0;
        let low = self.low.unwrap_or(if matches!(self.preset, None | Some(Preset::Kaldi)) { 20.0 } else { 0.0 });
        let high = self.high.unwrap_or(nyquist);
        if high > nyquist || low + 1.0 > high {
            return Err(Error::Input(format!("audio at {rate} Hz has no band from {low} to {} Hz", high.max(low))));
        }
        let (htk, padded) = (MelDesign::htk(self.bands(), low, high), length.next_power_of_two());
        let (design, size, logarithm) = match self.preset {
            None => (htk, padded, Logarithm::OfPower { floor: 1e-20 }),
            Some(Preset::Librosa) => (MelDesign::slaney(self.bands(), low, high), length, Logarithm::Decibels),
            Some(Preset::Kaldi) => (htk, padded, Logarithm::OfPower { floor: f32::EPSILON }),
            Some(Preset::Htk) => (htk, padded, Logarithm::OfMagnitude),
        };
        Spectral::new(&design, rate, size, logarithm)
    }

    fn predictive(&self, rate: u32, length: usize) -> Result<Predictive> {
        let order = self.order.unwrap_or(((f64::from(rate) * 0.75e-3).round() as usize + 6).min(48));
        if 2 * order >= length {
            return Err(Error::Usage(format!("a frame of {length} samples is too short for the order {order}")));
        }
        let radius = self.pole_radius.unwrap_or((-PI * POLE_BANDWIDTH / f64::from(rate)).exp());
        Ok(Predictive {
            kind: self.kind(),
            order,
            columns: self.cepstra.unwrap_or(order),
            with_gain: self.c0.unwrap_or(false),
            method: self.lpc_method.unwrap_or(LpcMethod::Autocorrelation),
            pole_radius: (self.compensation == Some(Compensation::PoleFiltered)).then_some(radius),
        })
    }

    /// The plan for audio that is, or has been resampled, at `rate`.
    pub(super) fn plan(&self, rate: u32) -> Result<Plan> {
        self.check()?;
        let (kind, preset, framing) = (self.kind(), self.preset, self.framing(rate));
        let (chain, indices): (_, Vec<_>) = match kind {
            Kind::F0 => (Chain::Pitch, vec![0]),
            Kind::LogMel => (Chain::Spectral(self.spectral(rate, framing.length())?), (1..=self.bands()).collect()),
            Kind::Mfcc => {
                let usual = if preset == Some(Preset::Librosa) { 19 } else { 12 };
                let last = self.cepstra.unwrap_or(usual.min(self.bands() - 1));
                let indices = match (self.c0, preset) {
                    (Some(false), _) => (1..=last).collect(),
                    (_, Some(Preset::Htk)) => (1..=last).chain([0]).collect(),
                    _ => (0..=last).collect(),
                };
                (Chain::Spectral(self.spectral(rate, framing.length())?), indices)
            }
            Kind::Lpc | Kind::Lpcc | Kind::Acw => {
                let predictive = self.predictive(rate, framing.length())?;
                let indices = (usize::from(!predictive.with_gain)..=predictive.columns).collect();
                (Chain::Predictive(predictive), indices)
            }
        };
        let highest = indices.iter().copied().max().unwrap_or(1).max(1);
        Ok(Plan {
            kind,
            rate,
            framing,
            chain,
            indices,
            lifter: self.lifter(),
            lifter_length: self.lifter_length.unwrap_or(if self.lifts_like_htk() { 22.0 } else { highest as f64 }),
            compensation: self.compensation.unwrap_or(Compensation::None),
            deltas: self.deltas.unwrap_or(0),
            slopes: match preset {
                None | Some(Preset::Htk) => Slopes::Repeated,
                Some(Preset::Kaldi) => Slopes::Convolved,
                Some(Preset::Librosa) => Slopes::Fitted,
            },
            preset,
        })
    }
}

fn within<T: PartialOrd + Display>(name: &str, value: Option<T>, range: RangeInclusive<T>) -> Result<()> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(Error::Usage(format!("{name} is {value}; give {} to {}", range.start(), range.end()))),
        None => Ok(()),
    }
}

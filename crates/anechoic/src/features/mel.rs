//! Triangular filters, equally spaced on a mel scale.

use serde::{Deserialize, Serialize};

use crate::signal::simd::autovectorise;
use crate::{Error, Result};

/// Weights that are multiplied at once. Rows are padded with zeros to a multiple of it.
const STEP: usize = 8;

/// A definition of the mel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MelScale {
    /// `1127 ln(1 + f / 700)`, as in HTK and Kaldi.
    Htk,
    /// Linear up to 1 kHz and logarithmic above, as in librosa.
    Slaney,
}

impl MelScale {
    /// The pitch of `hertz`.
    pub fn mel(self, hertz: f64) -> f64 {
        match self {
            Self::Htk => 1127.0 * (hertz / 700.0).ln_1p(),
            Self::Slaney if hertz < 1000.0 => 3.0 * hertz / 200.0,
            Self::Slaney => 15.0 + 27.0 * (hertz / 1000.0).log(6.4),
        }
    }

    /// The frequency of `mel`.
    pub fn hertz(self, mel: f64) -> f64 {
        match self {
            Self::Htk => 700.0 * (mel / 1127.0).exp_m1(),
            Self::Slaney if mel < 15.0 => 200.0 * mel / 3.0,
            Self::Slaney => 1000.0 * 6.4f64.powf((mel - 15.0) / 27.0),
        }
    }
}

/// The axis on which a filter's sides are straight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Triangles {
    /// Frequency, as in librosa.
    Hertz,
    /// Pitch, as in HTK and Kaldi.
    Mel,
}

/// What is 1 in every filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// The triangle's height, as in HTK and Kaldi.
    Peak,
    /// The sum of the weights, so that the filter averages. One that falls between two bins takes the nearer.
    Sum,
    /// The triangle's area over frequency in Hz, as in librosa.
    Area,
}

/// The shape of a filter bank, whatever the rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MelDesign {
    /// The number of filters.
    pub bands: usize,
    /// Where the first filter starts, in Hz.
    pub low: f64,
    /// Where the last filter ends, in Hz. Filters that lie wholly above half the rate give 0.
    pub high: f64,
    /// The scale on which the filters are equally spaced.
    pub scale: MelScale,
    /// The filters' shape.
    pub triangles: Triangles,
    /// The filters' gain.
    pub unit: Unit,
}

impl MelDesign {
    /// Triangles of height 1 on HTK's scale, from `low` to `high` Hz.
    pub fn htk(bands: usize, low: f64, high: f64) -> Self {
        Self { bands, low, high, scale: MelScale::Htk, triangles: Triangles::Mel, unit: Unit::Peak }
    }

    /// Triangles of area 1 on Slaney's scale, from `low` to `high` Hz.
    pub fn slaney(bands: usize, low: f64, high: f64) -> Self {
        Self { bands, low, high, scale: MelScale::Slaney, triangles: Triangles::Hertz, unit: Unit::Area }
    }

    /// `bands + 2` frequencies in Hz: filter `b` starts at edge `b`, peaks at `b + 1` and ends at `b + 2`.
    pub fn edges(&self) -> Vec<f64> {
        let (low, high) = (self.scale.mel(self.low), self.scale.mel(self.high));
        let edge = |index: usize| self.scale.hertz(low + (high - low) * index as f64 / (self.bands + 1) as f64);
        (0..self.bands + 2).map(edge).collect()
    }

    /// The first bin and the weights of the filter on three `edges`, for `bins` bins that lie `spacing` Hz apart.
    fn filter(&self, edges: &[f64], spacing: f64, bins: usize) -> (usize, Vec<f64>) {
        let axis = |hertz: f64| if self.triangles == Triangles::Mel { self.scale.mel(hertz) } else { hertz };
        let (start, peak, end) = (axis(edges[0]), axis(edges[1]), axis(edges[2]));
        let height = |at: f64| ((at - start) / (peak - start)).min((end - at) / (end - peak)).max(0.0);
        let bin_above = |hertz: f64| ((hertz / spacing).ceil() as usize).min(bins);
        let first = bin_above(edges[0]);
        let heights: Vec<_> = (first..bin_above(edges[2])).map(|bin| height(axis(bin as f64 * spacing))).collect();
        let (sum, nearest) = (heights.iter().sum::<f64>(), (edges[1] / spacing).round() as usize);
        let gain = match self.unit {
            Unit::Peak => 1.0,
            Unit::Area => 2.0 / (edges[2] - edges[0]),
            Unit::Sum if sum > 0.0 => sum.recip(),
            Unit::Sum if nearest < bins => return (nearest, vec![1.0]),
            Unit::Sum => 0.0,
        };
        (first, heights.iter().map(|height| height * gain).collect())
    }
}

/// A filter bank for spectra of one size.
#[derive(Clone, Debug)]
pub struct MelBank {
    /// The first bin and the weights of each filter.
    rows: Vec<(usize, Vec<f32>)>,
    centres: Vec<f64>,
    bins: usize,
}

impl MelBank {
    /// The most filters that a bank may have.
    pub const MAX_BANDS: usize = 1024;

    /// The filters for transforms of `size` samples at `rate`.
    ///
    /// # Errors
    /// If the number of filters or their band makes no sense.
    pub fn new(design: &MelDesign, rate: u32, size: usize) -> Result<Self> {
        let MelDesign { bands, low, high, .. } = *design;
        if !(1..=Self::MAX_BANDS).contains(&bands) {
            return Err(Error::Usage(format!("{bands} mel bands were asked for; give 1 to {}", Self::MAX_BANDS)));
        }
        if !(low >= 0.0 && low + 1.0 <= high && high.is_finite() && rate > 0 && size > 0) {
            return Err(Error::Usage(format!("mel filters cannot span {low} to {high} Hz")));
        }
        let (edges, spacing, all_bins) = (design.edges(), f64::from(rate) / size as f64, size / 2 + 1);
        let filters: Vec<_> = edges.windows(3).map(|edges| design.filter(edges, spacing, all_bins)).collect();
        let bins = filters.iter().map(|(first, weights)| first + weights.len()).max().unwrap_or(0);
        let pad = |(first, weights): (usize, Vec<f64>)| {
            let mut row = vec![0.0; weights.len().next_multiple_of(STEP).min(bins)];
            let start = first.min(bins - row.len());
            row[first - start..].iter_mut().zip(weights).for_each(|(padded, weight)| *padded = weight as f32);
            (start, row)
        };
        Ok(Self { rows: filters.into_iter().map(pad).collect(), centres: edges[1..=bands].to_vec(), bins })
    }

    /// The number of filters.
    pub fn bands(&self) -> usize {
        self.rows.len()
    }

    /// How many of a spectrum's lowest bins the filters read.
    pub fn bins(&self) -> usize {
        self.bins
    }

    /// Where each filter peaks, in Hz.
    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// Each filter's first bin and its weights from there on, which may start or end with zeros.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (usize, &[f32])> {
        self.rows.iter().map(|(first, weights)| (*first, weights.as_slice()))
    }

    /// Filters the powers or magnitudes of one `spectrum` of at least [`bins`](Self::bins) values into `bands`.
    pub fn apply(&self, spectrum: &[f32], bands: &mut [f32]) {
        autovectorise(
            #[inline(always)]
            || {
                for (band, (first, weights)) in self.rows.iter().enumerate() {
                    bands[band] = dot(weights, &spectrum[*first..*first + weights.len()]);
                }
            },
        );
    }
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_steps, a_rest), (b_steps, b_rest)) = (a.as_chunks::<STEP>(), b.as_chunks::<STEP>());
    let mut sums = [0.0; STEP];
    for step in 0..a_steps.len() {
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += a_steps[step][lane] * b_steps[step][lane];
        }
    }
    let mut total = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
    for rest in 0..a_rest.len() {
        total += a_rest[rest] * b_rest[rest];
    }
    total
}

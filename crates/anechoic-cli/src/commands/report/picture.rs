//! Spectrograms as PNG tiles, all on one colour scale.

use anechoic::features::mel::{MelBank, MelDesign, MelScale, Unit};
use anechoic::signal::{Stft, Window};
use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde::Serialize;

const ROWS: usize = 192;
const TILE_COLUMNS: usize = 2000;
/// Past this many frames, a column averages several.
const MOST_COLUMNS: usize = 24_000;
/// The ends of the colour scale, in dB against a sine at full scale, and the steps between them.
const DECIBELS: [f32; 2] = [-90.0, -20.0];
const COLOURS: usize = 70;
/// Columns that are transformed at once, which bounds memory.
const BATCH: usize = 16;

/// What the page needs to label the pictures.
#[derive(Serialize)]
pub struct Axes {
    column_seconds: f64,
    /// Round frequencies in Hz, each with its height from 0 at the bottom to 1 at the top.
    frequencies: Vec<(u32, f64)>,
    decibels: [f32; 2],
    colours: Vec<String>,
}

pub struct Painter {
    rate: u32,
    stft: Stft,
    design: MelDesign,
    rows: MelBank,
    frames_a_column: usize,
}

fn palette() -> impl Iterator<Item = colorous::Color> {
    (0..COLOURS).map(|step| colorous::INFERNO.eval_rational(step, COLOURS))
}

impl Painter {
    /// For `length` samples at `rate`, which hold nothing above half of `own_rate`.
    pub fn new(rate: u32, own_rate: u32, length: usize) -> anyhow::Result<Self> {
        let overlap = if length < 120 * rate as usize { 4 } else { 2 };
        let stft = Stft::for_rate(rate, 32.0, overlap, Window::Hann);
        let design = MelDesign { unit: Unit::Sum, ..MelDesign::htk(ROWS, 0.0, f64::from(rate.min(own_rate)) / 2.0) };
        let rows = MelBank::new(&design, rate, stft.size())?;
        Ok(Self { rate, frames_a_column: length.div_ceil(stft.hop() * MOST_COLUMNS).max(1), stft, design, rows })
    }

    /// The samples in a column.
    pub fn column(&self) -> usize {
        self.frames_a_column * self.stft.hop()
    }

    pub fn axes(&self) -> Axes {
        let row =
            |hertz: u32| MelScale::Htk.mel(hertz.into()) / MelScale::Htk.mel(self.design.high) * (ROWS + 1) as f64;
        let round =
            [0, 500, 1000, 2000, 4000, 8000, 16_000].into_iter().filter(|&hertz| f64::from(hertz) <= self.design.high);
        Axes {
            column_seconds: self.column() as f64 / f64::from(self.rate),
            frequencies: round.map(|hertz| (hertz, ((row(hertz) - 0.5) / ROWS as f64).clamp(0.0, 1.0))).collect(),
            decibels: DECIBELS,
            colours: palette().map(|colour| format!("#{colour:x}")).collect(),
        }
    }

    /// The spectrogram of `samples` times `gain`, as PNG tiles in base64.
    pub fn paint(&self, samples: &[f32], gain: f32) -> anyhow::Result<Vec<String>> {
        let columns = samples.len().div_ceil(self.column());
        let tile = |first: usize| {
            let width = TILE_COLUMNS.min(columns - first);
            let mut pixels = vec![0; width * ROWS];
            for left in (0..width).step_by(BATCH) {
                for (x, column) in (left..width).zip(self.batch(samples, gain, first + left)) {
                    column.iter().rev().enumerate().for_each(|(y, &colour)| pixels[y * width + x] = colour);
                }
            }
            Ok(BASE64_STANDARD.encode(png(&pixels, width)?))
        };
        (0..columns).into_par_iter().step_by(TILE_COLUMNS).map(tile).collect()
    }

    /// The colours of the columns from `first` on, each from the bottom up.
    fn batch(&self, samples: &[f32], gain: f32, first: usize) -> [[u8; ROWS]; BATCH] {
        let (size, hop, start) = (self.stft.size(), self.stft.hop(), first * self.column());
        // With this much before the start, the first frame that lies wholly inside is centred on the first hop.
        let lead = (size - hop) / 2;
        let mut part = vec![0.0; BATCH * self.column() + size];
        let known = samples[start.saturating_sub(lead)..].iter();
        let scale = gain * 4.0 / size as f32;
        part[lead.saturating_sub(start)..].iter_mut().zip(known).for_each(|(place, sample)| *place = sample * scale);
        let power = self.stft.analyse_channels(&[part], self.stft.bins()).power();
        let mut frames = power.rows().skip(size / hop - 1);
        std::array::from_fn(|_| {
            let (mut sum, mut rows) = (vec![0.0; power.bins()], [0.0; ROWS]);
            for frame in frames.by_ref().take(self.frames_a_column) {
                sum.iter_mut().zip(frame).for_each(|(sum, power)| *sum += power);
            }
            self.rows.apply(&sum, &mut rows);
            rows.map(|power| {
                let decibels = 10.0 * (power / self.frames_a_column as f32).log10();
                (((decibels - DECIBELS[0]) / (DECIBELS[1] - DECIBELS[0]) * COLOURS as f32) as u8).min(COLOURS as u8 - 1)
            })
        })
    }
}

fn png(pixels: &[u8], width: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, ROWS as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette().flat_map(colorous::Color::into_array).collect::<Vec<_>>());
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}

//! NumPy's arrays as the library's types, and back.

use anechoic::signal::{Complex32, Grid, Spectrogram};
use anechoic::{Audio, Error, Format, Sink, Source};
use numpy::ndarray::{Array2, Array3, ArrayView1, ArrayView2, s};
use numpy::{Element, IntoPyArray, PyArray2, PyArray3, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::errors::Result;

/// Frames that are converted at a time.
const PORTION: usize = 4096;

/// A type of floating-point sample.
pub trait Sample: Element + Copy + Default + Into<f64> {
    fn nearest(value: f64) -> Self;
}

impl Sample for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Sample for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

/// Channels by samples, with any strides, and the rate.
#[derive(FromPyObject)]
pub enum Samples<'py> {
    Single(PyReadonlyArray2<'py, f32>, u32),
    Double(PyReadonlyArray2<'py, f64>, u32),
}

impl Samples<'_> {
    /// Reads the array where it lies.
    pub fn source(&self) -> Box<dyn Source + '_> {
        match self {
            Self::Single(array, rate) => Box::new(ArraySource { samples: array.as_array(), rate: *rate, position: 0 }),
            Self::Double(array, rate) => Box::new(ArraySource { samples: array.as_array(), rate: *rate, position: 0 }),
        }
    }

    pub fn frames(&self) -> usize {
        match self {
            Self::Single(array, _) => array.as_array().ncols(),
            Self::Double(array, _) => array.as_array().ncols(),
        }
    }

    /// A copy, made without the GIL.
    pub fn to_audio(&self, py: Python) -> Result<Audio> {
        fn copy<T: Sample>(py: Python, samples: ArrayView2<T>, rate: u32) -> anechoic::Result<Audio> {
            Format::new(rate, samples.nrows()).check()?;
            let narrow = |&sample: &T| sample.into() as f32;
            let copy = |row: ArrayView1<T>| match row.as_slice() {
                Some(contiguous) => contiguous.iter().map(narrow).collect(),
                None => row.iter().map(narrow).collect(),
            };
            Audio::new(rate, py.detach(|| samples.outer_iter().map(copy).collect()))
        }
        Ok(match self {
            Self::Single(array, rate) => copy(py, array.as_array(), *rate),
            Self::Double(array, rate) => copy(py, array.as_array(), *rate),
        }?)
    }
}

struct ArraySource<'a, T> {
    samples: ArrayView2<'a, T>,
    rate: u32,
    position: usize,
}

impl<T: Sample> Source for ArraySource<'_, T> {
    fn format(&self) -> Format {
        Format::new(self.rate, self.samples.nrows())
    }

    fn read(&mut self, samples: &mut Vec<f64>) -> anechoic::Result<usize> {
        let end = self.samples.ncols().min(self.position + PORTION);
        let portion = self.samples.slice(s![.., self.position..end]);
        match portion.t().as_slice() {
            Some(interleaved) => samples.extend(interleaved.iter().map(|&sample| sample.into())),
            None => {
                let (start, channels) = (samples.len(), portion.nrows());
                samples.resize(start + portion.len(), 0.0);
                for (channel, row) in portion.outer_iter().enumerate() {
                    let frames = samples[start..].chunks_exact_mut(channels);
                    frames.zip(row).for_each(|(frame, &sample)| frame[channel] = sample.into());
                }
            }
        }
        self.position = end;
        Ok(portion.ncols())
    }

    fn rewind(&mut self) -> anechoic::Result<()> {
        self.position = 0;
        Ok(())
    }
}

/// Fills an array of channels by samples.
pub struct ArraySink<T> {
    pub samples: Array2<T>,
    position: usize,
}

impl<T: Sample> ArraySink<T> {
    pub fn new(channels: usize, frames: usize) -> Self {
        Self { samples: Array2::from_elem((channels, frames), T::default()), position: 0 }
    }
}

impl<T: Sample> Sink for ArraySink<T> {
    fn write(&mut self, samples: &[f64]) -> anechoic::Result<()> {
        let channels = self.samples.nrows();
        for (channel, row) in self.samples.outer_iter_mut().enumerate() {
            let slots = row.into_slice().expect("the array is in standard layout")[self.position..].iter_mut();
            if channels == 1 {
                slots.zip(samples).for_each(|(slot, &sample)| *slot = T::nearest(sample));
            } else {
                slots.zip(samples.chunks_exact(channels)).for_each(|(slot, frame)| *slot = T::nearest(frame[channel]));
            }
        }
        self.position += samples.len() / channels;
        Ok(())
    }
}

pub type Reals<'py> = Bound<'py, PyArray2<f32>>;
pub type Spectra<'py> = Bound<'py, PyArray3<Complex32>>;

/// Takes whole rows of `columns` values.
pub fn from_rows(py: Python<'_>, rows: usize, columns: usize, values: Vec<f32>) -> Reals<'_> {
    Array2::from_shape_vec((rows, columns), values).expect("the values fill the rows").into_pyarray(py)
}

/// Channels by samples.
pub fn from_audio(py: Python<'_>, audio: Audio) -> Reals<'_> {
    let (channels, frames) = (audio.channels().len(), audio.frames());
    let mut rows = audio.into_channels().into_iter();
    let mut samples = rows.next().unwrap_or_default();
    samples.reserve_exact((channels - 1) * frames);
    py.detach(|| rows.for_each(|row| samples.extend(row)));
    from_rows(py, channels, frames, samples)
}

/// Frames by bins.
pub fn from_grid<'py>(py: Python<'py>, grid: &Grid) -> Reals<'py> {
    from_rows(py, grid.frames(), grid.bins(), grid.values().to_vec())
}

/// Takes frames by bins of powers or magnitudes, called `name` in errors.
pub fn to_grid(name: &str, array: &PyReadonlyArray2<f32>) -> Result<Grid> {
    let array = array.as_array();
    if !array.iter().all(|value| (0.0..=f32::MAX).contains(value)) {
        return Err(Error::Input(format!("a value of `{name}` is negative or not finite")).into());
    }
    Ok(Grid::new(array.ncols(), array.iter().copied().collect())?)
}

/// Channels by frames by bins.
pub fn from_spectrogram<'py>(py: Python<'py>, spectra: &Spectrogram) -> Spectra<'py> {
    let shape = (spectra.channels(), spectra.frames(), spectra.bins());
    let cells = py.detach(|| spectra.cells().to_vec());
    Array3::from_shape_vec(shape, cells).expect("the cells fill the spectra").into_pyarray(py)
}

/// Takes channels by frames by bins.
pub fn to_spectrogram(array: &PyReadonlyArray3<Complex32>) -> Result<Spectrogram> {
    let (py, cells) = (array.py(), array.as_array());
    let (channels, frames, bins) = cells.dim();
    if !(1..=Format::MAX_CHANNELS).contains(&channels) || bins == 0 {
        let most = Format::MAX_CHANNELS;
        return Err(Error::Input(format!(
            "the spectra look transposed: their shape is ({channels}, {frames}, {bins}), and must be \
             (channels, frames, bins) with 1 to {most} channels"
        ))
        .into());
    }
    Ok(py.detach(|| {
        let mut spectra = Spectrogram::zeros(channels, frames, bins);
        spectra.cells_mut().iter_mut().zip(cells).for_each(|(own, &cell)| *own = cell);
        let is_finite = spectra.cells().iter().fold(true, |all, cell| all & cell.is_finite());
        is_finite.then_some(spectra).ok_or_else(|| Error::Input("a value of the spectra is not finite".into()))
    })?)
}

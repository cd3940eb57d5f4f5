//! Restoring audio as it arrives. A stream uses no other thread, so it works on the caller's.

use std::sync::Mutex;

use numpy::ndarray::{Array2, Axis};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::Reals;
use crate::errors::Result;
use crate::options::Keywords;
use crate::work::{lock, run};

/// Frames of a long chunk that are restored between two looks for Ctrl-C.
const PORTION: usize = 1 << 14;

#[pyclass(frozen, module = "anechoic._native")]
pub struct Stream {
    stream: Mutex<anechoic::Stream>,
    #[pyo3(get)]
    latency: usize,
    #[pyo3(get)]
    outputs: usize,
}

impl Stream {
    /// The lock is taken without the GIL, so that a thread that waits for it holds up no other.
    fn with<T: Send>(&self, py: Python, act: impl FnOnce(&mut anechoic::Stream) -> T + Send) -> T {
        py.detach(|| act(&mut lock(&self.stream)))
    }

    /// Channels by samples, from interleaved ones.
    fn array<'py>(&self, py: Python<'py>, samples: Vec<f32>) -> Reals<'py> {
        let frames = Array2::from_shape_vec((samples.len() / self.outputs, self.outputs), samples);
        frames.expect("the frames are whole").reversed_axes().into_pyarray(py)
    }
}

#[pymethods]
impl Stream {
    #[new]
    fn new(rate: u32, channels: usize, options: &Bound<PyDict>) -> Result<Self> {
        let (py, options) = (options.py(), Keywords::new(options)?);
        let stream =
            run(py, Some(1), |watch| options.build(watch, |options| anechoic::Stream::new(rate, channels, options)))?;
        Ok(Self { latency: stream.latency(), outputs: stream.outputs(), stream: Mutex::new(stream) })
    }

    fn process<'py>(&self, chunk: PyReadonlyArray2<'py, f32>) -> Result<Reals<'py>> {
        let (py, chunk) = (chunk.py(), chunk.as_array());
        let mut restored = vec![0.0; chunk.ncols() * self.outputs];
        let portions = chunk.axis_chunks_iter(Axis(1), PORTION).zip(restored.chunks_mut(PORTION * self.outputs));
        for (index, (heard, restored)) in portions.enumerate() {
            if index > 0 {
                py.check_signals()?;
            }
            self.with(py, |stream| {
                let interleaved = heard.reversed_axes();
                let interleaved = interleaved.as_standard_layout();
                stream.process(interleaved.as_slice().expect("it is in standard layout"), restored)
            })?;
        }
        Ok(self.array(py, restored))
    }

    fn flush<'py>(&self, py: Python<'py>) -> Result<Reals<'py>> {
        let mut tail = vec![0.0; self.latency * self.outputs];
        self.with(py, |stream| stream.flush(&mut tail))?;
        Ok(self.array(py, tail))
    }

    fn reset(&self, py: Python) {
        self.with(py, anechoic::Stream::reset);
    }

    fn set_reverb(&self, py: Python, decibels: f64) -> Result<()> {
        Ok(self.with(py, |stream| stream.set_reverb(decibels))?)
    }

    fn set_noise(&self, py: Python, decibels: f64) -> Result<()> {
        Ok(self.with(py, |stream| stream.set_noise(decibels))?)
    }
}

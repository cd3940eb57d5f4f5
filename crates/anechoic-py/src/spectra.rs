//! The building blocks: the STFT, and the methods that work on spectra.

use anechoic::dereverb::kemd::{Filter, Kemd, Variance};
use anechoic::dereverb::nmf::{Bases, Divergence, Free, Init, Nmf, Nmfd, Shape, Start};
use anechoic::dereverb::wpe::Wpe;
use anechoic::signal::{Complex32, Grid, Stft, Window};
use anechoic::{Error, Options, Restorer};
use numpy::{PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::arrays::{
    Reals, Samples, Spectra, from_audio, from_grid, from_rows, from_spectrogram, to_grid, to_spectrogram,
};
use crate::errors::{Result, usage};
use crate::options::{choose, within};
use crate::work::{Threads, run_apart};

const LARGEST_FRAME: usize = 1 << 17;
/// The most frames over one sample, which is also how many times larger the spectra are than the audio.
const MOST_OVERLAP: usize = 64;
const MOST_NMF_ITERATIONS: usize = 10_000;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Framing {
    size: usize,
    hop: Option<usize>,
    window: String,
}

impl Framing {
    fn plan(&self) -> Result<Stft> {
        let windows = [("hann", Window::Hann), ("sqrt-hann", Window::SqrtHann), ("blackman", Window::Blackman)];
        let size = within("size", self.size, 2..=LARGEST_FRAME)?;
        let hop = within("hop", self.hop.unwrap_or(size.div_ceil(4)), size.div_ceil(MOST_OVERLAP)..=size / 2)?;
        Ok(Stft::new(size, hop, choose("window", &self.window, &windows)?)?)
    }
}

#[pyfunction]
pub fn stft<'py>(py: Python<'py>, audio: Samples, framing: Framing, threads: Threads) -> Result<Spectra<'py>> {
    let (stft, audio) = (framing.plan()?, audio.to_audio(py)?);
    Ok(from_spectrogram(py, &run_apart(py, threads, move |_| Ok(stft.analyse(&audio)))?))
}

#[pyfunction]
pub fn istft<'py>(
    spectra: PyReadonlyArray3<'py, Complex32>,
    framing: Framing,
    length: Option<usize>,
    threads: Threads,
) -> Result<Reals<'py>> {
    let (py, stft, spectra) = (spectra.py(), framing.plan()?, to_spectrogram(&spectra)?);
    if spectra.bins() != stft.bins() {
        let (given, size, needed) = (spectra.bins(), stft.size(), stft.bins());
        let hint = if spectra.frames() == needed { "; they look transposed, and must be (frames, bins)" } else { "" };
        return Err(Error::Input(format!("the spectra have {given} bins, but size {size} needs {needed}{hint}")).into());
    }
    let reach = spectra.frames() * stft.hop();
    let length = within("length", length.unwrap_or((reach + stft.hop()).saturating_sub(stft.size())), 0..=reach)?;
    Ok(from_audio(py, run_apart(py, threads, move |_| Ok(stft.synthesise(&spectra, 0, length)))?))
}

/// Holds settings to the ranges that they have as options of a `method`.
fn check_as(method: &str, settings: &[(&str, f64)]) -> Result<()> {
    let options = Options::default().with("method", method)?;
    Restorer::new(&settings.iter().try_fold(options, |options, &(name, value)| options.with(name, value))?)?;
    Ok(())
}

fn optional_grid(name: &str, array: Option<PyReadonlyArray2<f32>>) -> Result<Option<Grid>> {
    array.map(|array| to_grid(name, &array)).transpose()
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct WpeRequest<'py> {
    taps: Option<usize>,
    delay: usize,
    iterations: usize,
    psd_context: usize,
    variance: Option<PyReadonlyArray2<'py, f32>>,
}

#[pyfunction]
pub fn wpe<'py>(
    spectra: PyReadonlyArray3<'py, Complex32>,
    request: WpeRequest,
    threads: Threads,
) -> Result<Spectra<'py>> {
    let WpeRequest { taps, delay, iterations, psd_context, variance } = request;
    let (py, mut spectra, variance) = (spectra.py(), to_spectrogram(&spectra)?, optional_grid("variance", variance)?);
    let taps = taps.unwrap_or(Wpe::for_channels(spectra.channels()).taps);
    let dry = run_apart(py, threads, move |watch| {
        let counts = [("taps", taps), ("delay", delay), ("iterations", iterations), ("psd-context", psd_context)];
        check_as("wpe", &counts.map(|(name, count)| (name, count as f64)))?;
        let wpe = Wpe { taps, delay, iterations, psd_context };
        wpe.check_size(spectra.channels())?;
        let wpe = wpe.limited_to(&spectra);
        if wpe.taps < taps {
            watch.say(&format!("{} frames are too few for {taps} taps, so {} were used", spectra.frames(), wpe.taps));
        }
        match variance {
            Some(variance) => wpe.apply_weighted(&mut spectra, &variance),
            None => wpe.apply(&mut spectra),
        }?;
        Ok(spectra)
    })?;
    Ok(from_spectrogram(py, &dry))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct KemdRequest<'py> {
    taps: usize,
    iterations: usize,
    noise_start: f64,
    filter: String,
    variance: Option<PyReadonlyArray2<'py, f32>>,
    fixed_variance: bool,
    free_gain: bool,
}

/// Returns the speech, the filters, the noise and the log-likelihoods.
#[pyfunction]
pub fn kemd<'py>(
    spectra: PyReadonlyArray3<'py, Complex32>,
    request: KemdRequest,
    threads: Threads,
) -> Result<(Spectra<'py>, Spectra<'py>, Reals<'py>, Vec<f64>)> {
    let KemdRequest { taps, iterations, noise_start, filter, variance, fixed_variance, free_gain } = request;
    let (py, mut spectra, given) = (spectra.py(), to_spectrogram(&spectra)?, optional_grid("variance", variance)?);
    let filter = choose("filter", &filter, &[("aligned", Filter::Aligned), ("equal", Filter::Equal)])?;
    let (speech, fit) = run_apart(py, threads, move |_| {
        check_as("kemd", &[("taps", taps as f64), ("iterations", iterations as f64), ("noise-start", noise_start)])?;
        let variance = match (&given, fixed_variance) {
            (None, false) => Variance::Input,
            (None, true) => return Err(usage("`fixed_variance` needs a `variance`")),
            (Some(given), false) => Variance::Initial(given),
            (Some(given), true) => Variance::Fixed(given),
        };
        let kemd = Kemd { taps, iterations, noise_start, filter, variance, gain_cure: !free_gain, ..Kemd::default() };
        let fit = kemd.apply(&mut spectra)?;
        Ok((spectra, fit))
    })?;
    Ok((
        from_spectrogram(py, &speech),
        from_spectrogram(py, &fit.filters),
        from_grid(py, &fit.noise),
        fit.log_likelihood,
    ))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct NmfRequest<'py> {
    rank: usize,
    base_length: usize,
    taps: usize,
    iterations: usize,
    sparsity: f32,
    /// A row for each frame of each basis, the first frames first.
    bases: Option<PyReadonlyArray2<'py, f32>>,
    seed: u64,
    history: bool,
}

/// Returns the bases, with a row for each frame of each in turn, and the activations, the filter and the costs.
#[pyfunction]
pub fn nmf<'py>(
    magnitudes: PyReadonlyArray2<'py, f32>,
    request: NmfRequest,
    threads: Threads,
) -> Result<(Reals<'py>, Reals<'py>, Reals<'py>, Vec<f64>)> {
    let NmfRequest { rank, base_length, taps, iterations, sparsity, bases, seed, history } = request;
    let (py, magnitudes) = (magnitudes.py(), to_grid("magnitudes", &magnitudes)?);
    let shape = Shape { rank, length: base_length, stack: 1 };
    let bases = optional_grid("bases", bases)?.map(|values| Bases::new(shape, values)).transpose()?;
    let usual = if taps == 1 { Nmf::plain(rank) } else { Nmf::reverberant(rank, taps) };
    let (free, init) = (Free { bases: bases.is_none(), ..usual.free }, Init::Random(seed));
    let iterations = within("iterations", iterations, 1..=MOST_NMF_ITERATIONS)?;
    let model = Nmf { shape, iterations, sparsity, free, init, history, ..usual };
    let fit = run_apart(py, threads, move |_| {
        Ok(model.fit(&magnitudes, Start { bases: bases.as_ref(), ..Start::default() })?)
    })?;
    let patches = fit.bases().patches().iter().flat_map(Grid::values).copied().collect();
    let patches = from_rows(py, rank * base_length, fit.bases().bins(), patches);
    Ok((patches, from_grid(py, fit.activations()), from_grid(py, fit.filter()), fit.costs().into()))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct NmfdRequest {
    taps: usize,
    iterations: usize,
    sparsity: f32,
    divergence: String,
    filters: String,
    history: bool,
}

/// Returns the speech, the filter and the costs.
#[pyfunction]
pub fn nmfd<'py>(
    magnitudes: PyReadonlyArray2<'py, f32>,
    request: NmfdRequest,
    threads: Threads,
) -> Result<(Reals<'py>, Reals<'py>, Vec<f64>)> {
    let NmfdRequest { taps, iterations, sparsity, divergence, filters, history } = request;
    let (py, magnitudes) = (magnitudes.py(), to_grid("magnitudes", &magnitudes)?);
    let divergences = [("euclidean", Divergence::Euclidean), ("kl", Divergence::KullbackLeibler)];
    let divergence = choose("divergence", &divergence, &divergences)?;
    let shared = choose("filters", &filters, &[("separate", false), ("shared", true)])?;
    let iterations = within("iterations", iterations, 1..=MOST_NMF_ITERATIONS)?;
    let model = Nmfd { taps, iterations, sparsity, divergence, shared, history };
    let fit = run_apart(py, threads, move |_| Ok(model.fit(&magnitudes, None)?))?;
    Ok((from_grid(py, fit.speech()), from_grid(py, fit.filter()), fit.costs().into()))
}

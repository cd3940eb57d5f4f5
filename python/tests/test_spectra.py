"""The building blocks, against their definitions in NumPy."""

import anechoic
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def delayed(rows, frames):
    return np.pad(rows, ((frames, 0), (0, 0)))[: len(rows)]


def under_filter(speech, taps):
    return sum(tap * delayed(speech, lag) for lag, tap in enumerate(taps))


def divergence(magnitudes, model):
    return np.sum(magnitudes * np.log(magnitudes / model) - magnitudes + model, dtype=float)


@pytest.fixture(scope="module")
def magnitudes(speech):
    return abs(anechoic.stft(speech, size=256))[:, 1:65] + 1e-6


def test_stft_follows_its_definition_and_inverts(microphones):
    audio = microphones[:, :5001]
    spectra = anechoic.stft(audio, size=400, hop=100)
    padded = np.pad(audio, ((0, 0), (300, 399)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, 400, 1)[:, ::100]
    assert_allclose(spectra, np.fft.rfft(frames * np.hanning(401)[:400]), atol=1e-5)
    assert_allclose(anechoic.istft(spectra, size=400, hop=100, length=5001), audio, atol=1e-6)
    assert_allclose(anechoic.istft(anechoic.stft(audio[0, :4096]).astype(complex)), audio[0, :4096], atol=1e-6)


def test_wpe_solves_the_weighted_normal_equations(microphones):
    spectra = anechoic.stft(microphones)[:, :, 20:24]
    variance = abs(spectra[0]) ** 2 + 1e-3
    dry = anechoic.wpe(spectra, taps=4, delay=2, iterations=1, variance=variance)
    for index in range(4):
        heard = spectra[:, :, index].T.astype(complex)
        past, weights = np.hstack([delayed(heard, lag) for lag in range(2, 6)]), variance[:, index, None] ** -0.5
        predicted = past @ np.linalg.lstsq(past * weights, heard * weights, rcond=None)[0]
        assert np.linalg.norm(dry[:, :, index].T - (heard - predicted)) < 0.01 * np.linalg.norm(predicted)


def test_wpe_between_transforms_is_the_method(speech):
    spectra = anechoic.wpe(anechoic.stft(speech, window="blackman"), psd_context=1)
    dry = anechoic.istft(spectra, window="blackman", length=len(speech))
    assert_allclose(dry, anechoic.restore(speech, 16000, method="wpe", psd_context=1, reverb=200), atol=1e-3)


def test_kemd_explains_the_microphones(microphones):
    spectra = anechoic.stft(microphones, hop=256, window="sqrt-hann")[:, :, 16:48]
    fit = anechoic.kemd(spectra, taps=6, iterations=8)
    assert (fit.filters.shape, fit.noise.shape, len(fit.log_likelihood)) == ((3, 6, 32), (3, 32), 9)
    assert fit.log_likelihood[-1] > fit.log_likelihood[0]
    model = np.array([under_filter(fit.speech, taps) for taps in fit.filters])
    assert np.linalg.norm(spectra - model) < 0.6 * np.linalg.norm(spectra)


@pytest.mark.parametrize(("base_length", "taps"), [(1, 1), (3, 1), (1, 4)])
def test_the_factors_of_nmf_have_the_cost_that_it_reports(base_length, taps, magnitudes):
    shape = {"rank": 5, "base_length": base_length, "taps": taps}
    fit = anechoic.nmf(magnitudes, iterations=10, history=True, **shape)
    patches = fit.bases.reshape(5, base_length, 64)
    speech = sum(delayed(fit.activations, lag) @ patches[:, lag] for lag in range(base_length))
    assert fit.costs[-1] < fit.costs[0]
    assert divergence(magnitudes, under_filter(speech, fit.filter)) == pytest.approx(fit.costs[-1], rel=1e-3)
    assert_array_equal(anechoic.nmf(magnitudes, iterations=2, bases=fit.bases, **shape).bases, fit.bases)


def test_the_factors_of_nmfd_have_the_cost_that_it_reports(magnitudes):
    fit = anechoic.nmfd(magnitudes, taps=5, divergence="kl", history=True)
    assert fit.costs[-1] < fit.costs[0]
    assert divergence(magnitudes, under_filter(fit.speech, fit.filter)) == pytest.approx(fit.costs[-1], rel=1e-3)


@pytest.mark.parametrize("frames", [0, 1])
@pytest.mark.filterwarnings("ignore::anechoic.Note")
def test_hardly_any_frames_give_as_many_back(frames):
    spectra = np.ones((frames, 257), np.complex64)
    results = [anechoic.wpe(spectra), anechoic.kemd(spectra).speech, anechoic.nmfd(spectra.real, taps=3).speech]
    fit = anechoic.nmf(spectra.real, rank=2)
    for result in [*results, fit.activations @ fit.bases]:
        assert result.shape == spectra.shape and np.isfinite(result).all()
    assert anechoic.istft(spectra).shape == (0,)

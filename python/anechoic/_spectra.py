"""The building blocks: the STFT, and the methods that work on spectra. All compute in single precision or better."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from anechoic import _convert, _native
from anechoic._errors import InputError, checked

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

# The transform counts in samples, so it is the same at every rate.
_ANY_RATE = 16_000


@checked
def stft(
    audio: ArrayLike, *, size: int = 512, hop: int | None = None, window: str = "hann", threads: int | None = None
) -> NDArray[np.complex64]:
    """Returns `(frames, size // 2 + 1)`, or `(channels, frames, size // 2 + 1)`, with no normalisation.

    Frame `t` ends just before sample `(t + 1) * hop`, with zeros outside the audio. That is nara_wpe's framing.

    Args:
        size: Samples a frame.
        hop: Samples from one frame to the next; from 1/64 to half of `size`, and by default a quarter.
        window: `hann`, `sqrt-hann` or `blackman`, each periodic.
    """
    given = _convert.array(audio)
    spectra = _native.stft(_convert.samples(given, _ANY_RATE), {"size": size, "hop": hop, "window": window}, threads)
    return _convert.squeezed(spectra, given.ndim == 1)


@checked
def istft(
    spectra: ArrayLike,
    *,
    size: int = 512,
    hop: int | None = None,
    window: str = "hann",
    length: int | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """The exact inverse of `stft`. Without the audio's `length`, up to `hop - 1` samples are left over at the end."""
    given = _convert.array(spectra, "spectra", "c")
    audio = _native.istft(_convert.spectra(given), {"size": size, "hop": hop, "window": window}, length, threads)
    return _convert.squeezed(audio, given.ndim == 2)


@checked
def wpe(
    spectra: ArrayLike,
    *,
    taps: int | None = None,
    delay: int = 3,
    iterations: int = 3,
    psd_context: int = 0,
    variance: ArrayLike | None = None,
    threads: int | None = None,
) -> NDArray[np.complex64]:
    """Weighted prediction error: subtracts late reverberation from every channel of `spectra`, as `stft` gives them.

    Args:
        taps: The filter's length in frames. By default 37 for one microphone, 20 for two and 10 for up to eight, which
            suit a hop of 8 ms. With under four frames a coefficient, fewer are used, with a `Note`.
        delay: Frames of early sound that the prediction leaves alone.
        iterations: Rounds of estimation.
        psd_context: Frames on each side over which the power is averaged.
        variance: The speech's power for the first round, as `(frames, bins)`, such as from your own network.
    """
    given = _convert.array(spectra, "spectra", "c")
    power = None if variance is None else _convert.grid(variance, "variance")
    request = {"taps": taps, "delay": delay, "iterations": iterations, "psd_context": psd_context, "variance": power}
    return _convert.squeezed(_native.wpe(_convert.spectra(given), request, threads), given.ndim == 2)


class KemdFit(NamedTuple):
    """What `kemd` found."""

    speech: NDArray[np.complex64]
    """`(frames, bins)`"""
    filters: NDArray[np.complex64]
    """`(microphones, taps, bins)`: microphone `j` hears the sum over `l` of `filters[j, l] * speech[t - l]`."""
    noise: NDArray[np.float32]
    """The noise's power, as `(microphones, bins)`."""
    log_likelihood: list[float]
    """At the start, and after each iteration."""


@checked
def kemd(
    spectra: ArrayLike,
    *,
    taps: int = 12,
    iterations: int = 10,
    noise_start: float = 2.0,
    filter: str = "aligned",
    variance: ArrayLike | None = None,
    fixed_variance: bool = False,
    free_gain: bool = False,
    threads: int | None = None,
) -> KemdFit:
    """Kalman-EM: estimates the room's filters and the one talker behind `spectra`, as `stft` gives them.

    Args:
        taps: The filters' length in frames. The default suits a hop of 16 ms.
        iterations: Rounds of EM.
        noise_start: The noise's first estimate, over each microphone's power.
        filter: The first filters: `aligned` to the microphones' delays and gains, or `equal` for all.
        variance: The first estimate of the speech's power, as `(frames, bins)`. By default, the first microphone's.
        fixed_variance: Keep `variance` throughout.
        free_gain: Let each bin's gain and phase drift instead of holding them to the input's.
    """
    cells = _convert.spectra(_convert.array(spectra, "spectra", "c"))
    request = {
        "taps": taps,
        "iterations": iterations,
        "noise_start": noise_start,
        "filter": filter,
        "variance": None if variance is None else _convert.grid(variance, "variance"),
        "fixed_variance": fixed_variance,
        "free_gain": free_gain,
    }
    speech, filters, noise, log_likelihood = _native.kemd(cells, request, threads)
    return KemdFit(speech[0], filters, noise, log_likelihood)


class NmfFit(NamedTuple):
    """What `nmf` found. For plain NMF, `activations @ bases` is the model."""

    bases: NDArray[np.float32]
    """`(rank, bins)`, or `(rank, base_length, bins)` if they are longer than a frame."""
    activations: NDArray[np.float32]
    """`(frames, rank)`, in the units of the magnitudes."""
    filter: NDArray[np.float32]
    """The room's, as `(taps, bins)`."""
    costs: list[float]
    """With `history`, the cost at the start and after each iteration."""


@checked
def nmf(
    magnitudes: ArrayLike,
    *,
    rank: int,
    base_length: int = 1,
    taps: int = 1,
    iterations: int = 100,
    sparsity: float = 0.0,
    bases: ArrayLike | None = None,
    seed: int = 0,
    history: bool = False,
    threads: int | None = None,
) -> NmfFit:
    """Factorises non-negative `magnitudes` of `(frames, bins)`, by the Kullback-Leibler divergence.

    Args:
        rank: The number of bases.
        base_length: Frames in a basis; more than 1 is convolutive NMF.
        taps: With more than 1, a room filter of this many frames is fitted too.
        iterations: Rounds of updates.
        sparsity: The weight of the penalty on the activations.
        bases: Fixed ones, such as from an earlier fit.
        seed: Seeds the first guess.
        history: Record the costs, which doubles the time.
    """
    values = _convert.grid(magnitudes, "magnitudes")
    bins = values.shape[1]
    shape = (rank, bins) if base_length == 1 else (rank, base_length, bins)
    if bases is not None:
        bases = _convert.array(bases, "bases")
        if bases.shape != shape:
            raise InputError(f"`bases` must have the shape {shape}, not {bases.shape}")
        bases = _convert.grid(bases.swapaxes(0, -2).reshape(rank * base_length, bins), "bases")
    request = {
        "rank": rank,
        "base_length": base_length,
        "taps": taps,
        "iterations": iterations,
        "sparsity": sparsity,
        "bases": bases,
        "seed": seed,
        "history": history,
    }
    found, activations, filter, costs = _native.nmf(values, request, threads)
    return NmfFit(found.reshape(shape), activations, filter, costs)


class NmfdFit(NamedTuple):
    """What `nmfd` found."""

    speech: NDArray[np.float32]
    """The magnitudes without the room, as `(frames, bins)`."""
    filter: NDArray[np.float32]
    """The room's, as `(taps, bins)`. It sums to 1 in each bin."""
    costs: list[float]
    """With `history`, the cost at the start and after each iteration."""


@checked
def nmfd(
    magnitudes: ArrayLike,
    *,
    taps: int,
    iterations: int = 20,
    sparsity: float = 0.0,
    divergence: str = "euclidean",
    filters: str = "separate",
    history: bool = False,
    threads: int | None = None,
) -> NmfdFit:
    """Splits non-negative `magnitudes` of `(frames, bins)` into speech and a room filter along time in each bin.

    Args:
        taps: Frames in the filter.
        iterations: Rounds of updates. Without a penalty, many drift back to the input.
        sparsity: The weight of the penalty on the speech.
        divergence: `euclidean` or `kl`.
        filters: `separate` for each bin, or one `shared` by all.
        history: Record the costs.
    """
    request = {
        "taps": taps,
        "iterations": iterations,
        "sparsity": sparsity,
        "divergence": divergence,
        "filters": filters,
        "history": history,
    }
    return NmfdFit(*_native.nmfd(_convert.grid(magnitudes, "magnitudes"), request, threads))

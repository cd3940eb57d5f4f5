"""The linear stages whose output a second pass receives: WPE and MVDR, steered by the network's estimate."""

import torch
from torch import Tensor
from torch.nn import functional

from .spectra import WINDOW, power

_BINS_AT_ONCE = 8
"""Keeps the matrix of past frames in the processor's cache."""


def _analyse(samples: Tensor, size: int = WINDOW) -> Tensor:
    window = torch.hann_window(size, device=samples.device)
    return torch.stft(samples, size, size // 4, window=window, pad_mode="constant", return_complex=True)


def _synthesise(cells: Tensor, length: int) -> Tensor:
    size = 2 * (cells.shape[-2] - 1)
    return torch.istft(cells, size, size // 4, window=torch.hann_window(size, device=cells.device), length=length)


def _loaded(matrix: Tensor, share: float) -> Tensor:
    diagonal = matrix.diagonal(dim1=-2, dim2=-1)
    diagonal += share * diagonal.real.mean(-1, keepdim=True) + 1e-12
    return matrix


def _gram(rows: Tensor) -> Tensor:
    """Products of each pair of rows. Allowing bfloat16 hands the work to oneDNN, thrice as fast as MKL on AMD."""
    backend = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = backend.fp32_precision
    backend.fp32_precision = "bf16"
    try:
        return rows @ rows.mT
    finally:
        backend.fp32_precision = before


def _predict(cells: Tensor, weight: Tensor, taps: int, delay: int) -> Tensor:
    """The late reverberation in (bins, microphones, frames) cells, by weighted least squares on real matrices."""
    bins, microphones, frames = cells.shape
    lags, root = taps + delay, weight.sqrt()[:, None]
    padded = functional.pad(torch.cat([cells.real, cells.imag], 1), (lags - 1, 0))
    # One row for each part (real, imaginary), microphone and lag, the oldest first.
    rows = (padded.unfold(-1, frames, 1) * root[:, None]).flatten(1, 2)
    parts = _gram(rows).view(bins, 2, microphones, lags, 2, microphones, lags)
    products = torch.complex(parts[:, 0, :, :, 0] + parts[:, 1, :, :, 1], parts[:, 1, :, :, 0] - parts[:, 0, :, :, 1])[
        ..., :taps
    ].flatten(3)
    among_past, with_present = products[:, :, :taps].flatten(1, 2), products[:, :, -1]
    filters = torch.linalg.solve_ex(_loaded(among_past, 1e-5), with_present, left=False).result
    filters = functional.pad(filters.unflatten(2, (microphones, taps)), (0, delay)).flatten(2)
    real, imaginary = torch.cat([filters.real, -filters.imag], 2), torch.cat([filters.imag, filters.real], 2)
    late = torch.cat([real, imaginary], 1) @ rows / root
    return torch.complex(late[:, :microphones], late[:, microphones:])


def wpe(heard: Tensor, estimate: Tensor, taps: int, floor: float) -> Tensor:
    """One iteration of weighted prediction error (Nakatani et al., 2010) on (microphones, n) samples, as `auto` runs it.

    The speech variance is the (n,) estimate's power plus `floor` times the microphones'. A lone microphone gets frames
    twice as long, the shortest delay, and the estimate as a second microphone to predict from.
    """
    microphones = len(heard)
    size, delay = (2 * WINDOW, 1) if microphones == 1 else (WINDOW, 2)
    cells, speech = _analyse(heard, size).transpose(0, 1).contiguous(), _analyse(estimate, size)
    variance = power(speech) + floor * power(cells).mean(1)
    weight = 1 / (variance + 1e-7 * variance.mean(1, keepdim=True) + 1e-12)
    if microphones == 1:
        cells = torch.cat([cells, speech[:, None]], 1)
    groups = zip(cells.split(_BINS_AT_ONCE * size // WINDOW), weight.split(_BINS_AT_ONCE * size // WINDOW), strict=True)
    late = torch.cat([_predict(group, weights, taps, delay) for group, weights in groups])
    return _synthesise((cells - late)[:, :microphones].transpose(0, 1), heard.shape[-1])


def mvdr(heard: Tensor, estimate: Tensor) -> Tensor:
    """The first microphone's speech, beamformed from (microphones, n) samples (Souden et al., 2010)."""
    cells = _analyse(heard).transpose(0, 1)
    mask = (power(_analyse(estimate)) / (power(cells[:, 0]) + 1e-12)).sqrt().clamp_max(1)[:, None]
    speech, rest = ((cells * share.square()) @ cells.mH for share in (mask, 1 - mask))
    ratio = torch.linalg.solve_ex(_loaded(rest, 1e-4), speech).result
    weights = ratio[:, :, :1] / (ratio.diagonal(dim1=1, dim2=2).sum(1).real[:, None, None] + 1e-12)
    return _synthesise((weights.mH @ cells)[:, 0], heard.shape[-1])

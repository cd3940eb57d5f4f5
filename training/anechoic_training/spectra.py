"""The short-time Fourier transform that the network works in."""

import torch
from torch import Tensor
from torch.nn import functional

RATE = 16000
WINDOW = 512
HOP = WINDOW // 2
BINS = WINDOW // 2
"""Bins 0 to 255 are seen by the network. The bin at 8 kHz takes its neighbour's gain."""


def _window(size: int, like: Tensor) -> Tensor:
    return torch.hann_window(size, device=like.device).sqrt()


def analyse(samples: Tensor, size: int = WINDOW) -> Tensor:
    """(..., n) samples to (..., n / hop + 1, size / 2 + 1) cells: square-root Hann, hop size / 2.

    Frame t is centred on sample t * hop, with zeros beyond both ends. Nothing is scaled.
    """
    hop = size // 2
    halves = functional.pad(samples, (hop, hop + -samples.shape[-1] % hop)).unflatten(-1, (-1, hop))
    frames = torch.cat([halves[..., :-1, :], halves[..., 1:, :]], -1)
    return torch.fft.rfft(frames * _window(size, samples))


def synthesise(cells: Tensor) -> Tensor:
    """The inverse of `analyse`, to a whole number of hops."""
    hop = cells.shape[-1] - 1
    frames = torch.fft.irfft(cells) * _window(2 * hop, cells)
    return (frames[..., :-1, hop:] + frames[..., 1:, :hop]).flatten(-2)


def apply_gain(cells: Tensor, gain: Tensor) -> Tensor:
    """(..., frames, 257) cells times a (..., frames, 256) gain."""
    whole = torch.cat([gain, gain[..., -1:]], -1)
    return torch.view_as_complex(torch.view_as_real(cells) * whole[..., None])


def power(cells: Tensor) -> Tensor:
    """Squared magnitude of complex cells."""
    return cells.real.square() + cells.imag.square()


def rms(samples: Tensor) -> Tensor:
    """Root mean square over the last axis, which is kept; never zero."""
    return (samples.square().mean(-1, keepdim=True) + 1e-20).sqrt()


def to_spectrum(samples: Tensor, length: int | None = None) -> Tensor:
    """The real FFT of whole signals. A lone one is sent with a twin, for which MKL plans five times as fast."""
    return torch.fft.rfft(samples.expand(2, -1), length)[0] if samples.ndim == 1 else torch.fft.rfft(samples, length)


def to_samples(spectrum: Tensor) -> Tensor:
    """The inverse of `to_spectrum`."""
    return torch.fft.irfft(spectrum.expand(2, -1))[0] if spectrum.ndim == 1 else torch.fft.irfft(spectrum)

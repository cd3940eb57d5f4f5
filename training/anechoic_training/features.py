"""What the network is shown of each cell. Nothing here depends on the level of the audio."""

import torch
from torch import Tensor
from torch.nn import functional

COUNT = 10
COMPRESSION = 0.3
"""Magnitudes are raised to this power, in the features, the gains and the loss."""
FLOOR = 0.05
"""Added to compressed, levelled magnitudes before a logarithm: 87 dB under the level."""
TINY = 1e-30


def _window_mean(values: Tensor, first: int, last: int) -> Tensor:
    """Mean of (batch, frames, n) values over those of frames t + first ..= t + last that exist; 0 if none does."""
    index = torch.arange(values.shape[1], device=values.device)
    offset = index - index[:, None]
    inside = ((offset >= first) & (offset <= last)).to(values.dtype)
    return (inside / inside.sum(1, keepdim=True).clamp_min(1)) @ values


def _compressed(power: Tensor) -> Tensor:
    return torch.where(power > TINY, (power.clamp_min(TINY).log() * (COMPRESSION / 2)).exp(), 0.0)


def _turn(re: Tensor, im: Tensor, shift: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Each cell times the conjugate of its predecessor, which is zero at the edge."""
    re0, im0 = functional.pad(re, shift), functional.pad(im, shift)
    return re * re0 + im * im0, im * re0 - re * im0


def features(heard: Tensor, filtered: Tensor, past: int, future: int) -> Tensor:
    """(batch, frames, bins, COUNT) features of two (batch, frames, bins, 2) spectra, real and imaginary parts last.

    `heard` is the microphone and `filtered` the linear stage's output, the same in a first pass.
    The level and the mean spectrum are taken over `past` frames before each frame and `future` after it.
    """
    re, im = filtered[..., 0], filtered[..., 1]
    heard_re, heard_im = heard[..., 0], heard[..., 1]
    power = re * re + im * im
    size = _compressed(power)
    scale = 1 / (_window_mean(size.mean(2, keepdim=True), -past, future) + 1e-12)
    size = size * scale
    log = (size + FLOOR).log()
    history = _compressed(_window_mean(power, -9, -2)) * scale
    heard_size = _compressed(heard_re * heard_re + heard_im * heard_im) * scale
    removed = _compressed((heard_re - re).square() + (heard_im - im).square()) * scale

    # Phase counts for less in weak cells. A steady tone at a bin's centre turns by pi * bin in a hop.
    weight = (size.clamp_max(1) / (power + TINY)).sqrt()
    advance = _turn(re * weight, im * weight, (0, 0, 1, -1))
    delay = _turn(re * weight, im * weight, (1, -1))
    sign = 1 - 2 * (torch.arange(re.shape[2], device=re.device) % 2)
    return torch.stack(
        [
            size - 1,
            1.5 * log,
            3 * (log - _window_mean(log, -past, future)),
            2 * (log - (history + FLOOR).log()),
            advance[0] * sign,
            advance[1] * sign,
            delay[0],
            delay[1],
            4 * ((heard_size + FLOOR).log() - log),
            2 * removed / (removed + size + FLOOR),
        ],
        -1,
    )

"""The training loss: compressed spectra after resynthesis, loudness in critical bands, the waveform and the flags."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .features import COMPRESSION
from .mixing import Batch
from .model import Output, expand
from .spectra import BINS, RATE, WINDOW, analyse, synthesise

WINDOWS = (WINDOW // 2, WINDOW, 2 * WINDOW)
WEIGHTS = {"spectra": 1.0, "loudness": 0.025, "waveform": 0.007, "wet": 0.2, "flags": 0.05}
PHASE_WEIGHT = 0.12
BANDS = 48


def _raised(values: Tensor, exponent: float) -> Tensor:
    return (values.log() * exponent).exp()


def _power(cells: Tensor) -> Tensor:
    return cells[..., 0].square() + cells[..., 1].square()


def _root(error: Tensor) -> Tensor:
    """Makes each example count by its relative error, so that nearly clean ones are not drowned by the rest."""
    return (error + 2e-4).sqrt()


def _spectral_error(estimate: Tensor, target: Tensor) -> Tensor:
    """(batch,) squared error of compressed magnitudes, with a little of the phase's and more weight on low bins."""
    bins = estimate.shape[2]
    floor = 1e-7 * bins
    powers = _power(estimate) + floor, _power(target) + floor
    ours, theirs = (_raised(power / bins, COMPRESSION / 2) for power in powers)
    inner = estimate[..., 0] * target[..., 0] + estimate[..., 1] * target[..., 1] + floor
    cosine = inner * (powers[0] * powers[1]).rsqrt()
    error = (ours - theirs).square() + 2 * PHASE_WEIGHT * ours * theirs * (1 - cosine)
    return (error * torch.linspace(1.4, 0.6, bins, device=error.device)).mean((1, 2))


def _waveform_error(estimate: Tensor, target: Tensor) -> Tensor:
    """(batch,) scale-invariant distortion of two spectra, as a natural logarithm above a floor of -35 dB."""
    inner, ours, theirs = (
        (a * b).sum((1, 2, 3)) for a, b in ((estimate, target), (estimate, estimate), (target, target))
    )
    return torch.log1p(3000 * (1 - inner.square() / (ours * theirs + 1)).clamp_min(0))


def _wet_error(gain: Tensor, heard: Tensor, wet: Tensor) -> Tensor:
    ours, theirs = (_raised(_power(cells[:, :, :BINS]) / BINS + 1e-7, COMPRESSION / 2) for cells in (heard, wet))
    return (gain * ours - theirs).square().mean((1, 2))


def _critical_bands() -> Tensor:
    """(257, BANDS): averages bins from 90 Hz up into bands about evenly spaced in Bark."""
    bark = 6 * np.arcsinh(np.linspace(0, RATE / 2, BINS + 1) / 600)
    edges = np.linspace(bark[3], bark[-1], BANDS + 2)
    shares = np.maximum(1 - np.abs(bark[:, None] - edges[1:-1]) / (edges[1] - edges[0]), 0)
    return torch.tensor(shares, dtype=torch.float32)


def _loudness_error(estimate: Tensor, target: Tensor) -> Tensor:
    """(batch,) audible difference of two (batch, frames, BANDS) powers.

    It follows the outline of PESQ (Rix et al., 2001): steady colouring and changes of level are partly forgiven, small
    differences are masked, added sound counts for more than lost sound, and the worst moments count most. Given much
    weight it buys PESQ with a coloured voice, so it is kept small and the waveform term leans against it.
    """
    # In units of the threshold of hearing, some 45 dB under the mean band.
    estimate, target = (x * (3e4 / (x[..., 4:36].mean((1, 2), keepdim=True) + 1e-2)) for x in (estimate, target))
    colour = (estimate.mean(1, keepdim=True) + 300) / (target.mean(1, keepdim=True) + 300)
    target = target * colour.clamp(0.1, 10)
    level = (target.sum(2, keepdim=True) + 2e3) / (estimate.sum(2, keepdim=True) + 2e3)
    estimate = estimate * _raised(level.clamp(0.01, 5), 0.5)
    ours, theirs = (_raised(x + 2, 0.23) for x in (estimate, target))
    audible = functional.relu((ours - theirs).abs() - 0.15 * torch.minimum(ours, theirs))
    added = (estimate + 20) / (target + 20)
    added = (added * torch.sigmoid(3 * (added - 2.5))).clamp_max(12)
    frames = torch.stack([(audible.square().mean(2) + 1e-4).sqrt(), 0.3 * (audible * added).mean(2)])
    syllables = _raised(functional.avg_pool1d(frames**4, 20, 10) + 1e-8, 0.25)
    return syllables.square().mean(2).sqrt().sum(0)


class Loss(nn.Module):
    """Gives each term of WEIGHTS, averaged over the batch."""

    bands: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("bands", _critical_bands())

    def forward(self, output: Output, batch: Batch) -> Tensor:
        estimate = synthesise(torch.view_as_complex(self.masked(output.dry, batch.filtered)))
        estimates, targets = ([torch.view_as_real(analyse(x, size)) for size in WINDOWS] for x in (estimate, batch.dry))
        return self.terms(output, batch, estimates, targets)

    # The two steps below are free of complex numbers, so they can be compiled.

    def masked(self, gain: Tensor, cells: Tensor) -> Tensor:
        return cells * expand(torch.cat([gain, gain[..., -1:]], -1))[..., None]

    def terms(self, output: Output, batch: Batch, estimates: list[Tensor], targets: list[Tensor]) -> Tensor:
        spectra = torch.stack([_spectral_error(ours, theirs) for ours, theirs in zip(estimates, targets)]).mean(0)
        loudness = _loudness_error(_power(estimates[1]) @ self.bands, _power(targets[1]) @ self.bands)
        wet = _wet_error(output.wet, batch.heard, batch.wet)
        flags = functional.binary_cross_entropy_with_logits(output.flags, batch.flags.clamp_min(0), reduction="none")
        scored = batch.scored * (0.4 + 0.6 * batch.speech)
        terms = [
            _root(spectra) * scored,
            loudness * batch.speech,
            _waveform_error(estimates[1], targets[1]) * batch.speech,
            _root(wet) * scored,
            flags * (batch.flags >= 0),
        ]
        return torch.stack([term.mean() for term in terms])


def total(terms: Tensor) -> Tensor:
    return terms @ terms.new_tensor(list(WEIGHTS.values()))

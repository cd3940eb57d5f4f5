"""The linear stage whose output a causal network receives: recursive WPE, as `live` runs it."""

import torch
from torch import Tensor
from torch.nn import functional

from .spectra import BINS, HOP, WINDOW, analyse, power

DELAY = 2
TAPS = 12
"""Frames of each microphone, half a hop apart."""
SPEECH_TAPS = 14
FLOOR = 0.08
LOUDEST_PREDICTION = 4
_BLOCK = 24


def _past(cells: Tensor, nearest: int, count: int) -> Tensor:
    """(..., frames) cells to (..., frames, count): for each frame, those from `nearest` frames before it back."""
    return functional.pad(cells, (nearest + count - 1, -nearest)).unfold(-1, count, 1)


def predict(regressors: Tensor, targets: Tensor, loading: float) -> Tensor:
    """Each of the (bins, frames) targets, predicted from its (bins, frames, n) regressors by least squares on the
    frames before it. A block of frames is solved at once, which gives just what a recursion frame by frame would."""
    bins, _, count = regressors.shape
    inverse = (torch.eye(count, dtype=targets.dtype, device=targets.device) / loading).repeat(bins, 1, 1)
    filters, errors = targets.new_zeros(bins, count, 1), []
    for rows, wanted in zip(regressors.split(_BLOCK, 1), targets[..., None].split(_BLOCK, 1), strict=True):
        spread = rows @ inverse
        covariance = spread @ rows.mH
        covariance.diagonal(dim1=1, dim2=2).add_(1)
        factor = torch.linalg.cholesky_ex(covariance).L
        white = torch.linalg.solve_triangular(factor, torch.cat([spread, wanted - rows @ filters], 2), upper=False)
        errors.append(white[..., -1] * factor.diagonal(dim1=1, dim2=2))
        update = white[..., :-1].mH @ white
        inverse, filters = inverse - update[..., :-1], filters + update[..., -1:]
    return targets - torch.cat(errors, 1)


def late_reverberation(heard: Tensor, speech: Tensor, loading: float) -> Tensor:
    """(frames, 257) cells to take from the first of (microphones, n) samples, given the (frames, 257) cells of its
    estimated `speech`. The estimate weights each frame, and predicts as a further microphone would."""
    window = torch.hann_window(WINDOW, device=heard.device).sqrt()
    fine = torch.stft(heard, WINDOW, HOP // 2, window=window, pad_mode="constant", return_complex=True)[:, :BINS]
    present, speech = analyse(heard[0]).T[:BINS], speech.T[:BINS]
    regressors = torch.cat([*_past(fine, DELAY, TAPS)[:, :, ::2], _past(speech, 1, SPEECH_TAPS)], 2)
    variance = power(speech) + FLOOR * power(present)
    deviation = (variance.maximum(1e-3 * power(regressors).mean(2)) + 1e-12).sqrt()
    late = predict(regressors / deviation[..., None], present / deviation, loading) * deviation
    late = late * (LOUDEST_PREDICTION * power(present) / (power(late) + 1e-30)).sqrt().clamp_max(1)
    return functional.pad(late.T, (0, 1)).nan_to_num(0, 0, 0)

"""Room responses: generated ones, and measured ones varied in size, decay and distance.

A response is (2, LENGTH): the direct sound, to 2.5 ms past its peak at sample ONSET, and all the rest.
"""

import numpy as np
import soxr
import torch
from numpy.typing import NDArray
from torch import Tensor

from .corpus import Collection
from .spectra import RATE, analyse, synthesise

Signal = NDArray[np.float64]

LENGTH = 16384
ONSET = 16
DIRECT = ONSET + RATE // 400
SOUND_SPEED = 343.0
MEASURED_SHARE = 0.18
_SECONDS = np.maximum(np.arange(LENGTH) - ONSET, 0) / RATE


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _pulses(delays: Signal, heights: Signal) -> Signal:
    """Band-limited pulses `delays` seconds after the onset."""
    centres = ONSET + delays[:, None] * RATE
    taps = np.floor(centres).astype(int) + np.arange(-7, 9)
    shapes = np.sinc(taps - centres) * np.cos(np.pi * (taps - centres) / 16) ** 2
    return np.asarray(np.bincount(taps.ravel(), (shapes * heights[:, None]).ravel(), LENGTH)[:LENGTH], np.float64)


def _images(rng: np.random.Generator, until: float) -> Signal:
    """Early reflections of a lossless shoebox (Allen and Berkley, 1979), with unit power on average."""
    size = rng.uniform([3, 2.5, 2.3], [5, 4, 3]) * log_uniform(rng, 1, 3.5) ** np.array([1, 1, 0.6])
    source, microphone = (rng.uniform([0.3, 0.3, 0.7], [size[0] - 0.3, size[1] - 0.3, 1.9]) for _ in range(2))
    direct = np.linalg.norm(source - microphone)
    axes = []
    for side, here, there in zip(size, source, microphone):
        reach = int((direct + until * SOUND_SPEED) / (2 * side)) + 1
        cells = 2 * side * np.arange(-reach, reach + 1)
        axes.append(np.concatenate([cells + here, cells - here]) - there)
    distances = np.sqrt(sum(axis**2 for axis in np.meshgrid(*axes, sparse=True))).ravel()
    distances = distances[(distances > direct + 0.01) & (distances < direct + until * SOUND_SPEED)]
    heights = np.sqrt(size.prod() * RATE / (4 * np.pi * SOUND_SPEED)) / distances
    heights *= rng.uniform(0.4, 1.4, len(heights)) * np.where(rng.random(len(heights)) < distances / 40, -1, 1)
    return _pulses((distances - direct) / SOUND_SPEED, heights)


def _reflections(rng: np.random.Generator) -> Signal:
    """Sparse reflections that give way to dense noise, without decay."""
    mixing = log_uniform(rng, 0.015, 0.09)
    dense = np.clip(rng.uniform(0, 0.4) + (_SECONDS / mixing) ** 2, 0, 1)
    if rng.random() < 0.55:
        sparse = _images(rng, mixing)
    else:
        count = rng.integers(3, 40)
        delays = mixing * rng.random(count) ** 0.7
        sparse = _pulses(delays, rng.standard_normal(count) * np.sqrt(mixing * RATE / count) * log_uniform(rng, 0.7, 2))
    dense *= log_uniform(rng, 0.002, 0.02) < _SECONDS
    return np.asarray(sparse * np.sqrt(1 - dense) + rng.standard_normal(LENGTH) * np.sqrt(dense))


def _decay(reflections: Signal, t60: float, rng: np.random.Generator) -> Signal:
    """Colours the reflections and lets each band die away at its own rate."""
    cells = analyse(torch.tensor(reflections, dtype=torch.float32), 128)
    octaves = np.log2(np.maximum(np.linspace(0, RATE / 2, 65), 62.5) / 1000)
    knots = np.arange(-4, 4)
    slower = rng.uniform(-0.12, 0.05) * knots - rng.uniform(0, 0.15) * np.maximum(knots - 1, 0) ** 1.5
    times = t60 * np.exp(np.interp(octaves, knots, slower + rng.normal(0, 0.1, 8)))
    colour_db = np.interp(octaves, knots, rng.uniform(-1.5, 0.4) * knots + rng.normal(0, 1.5, 8))
    seconds = np.arange(len(cells))[:, None] * 64 / RATE
    # Small rooms and coupled ones fall faster at first.
    early = 1 + (rng.random() < 0.5) * log_uniform(rng, 0.3, 3) * np.exp(-seconds / log_uniform(rng, 0.008, 0.05))
    shape = 10 ** (colour_db / 20) * np.exp(-6.91 * seconds / times) * early
    return np.asarray(synthesise(cells * torch.tensor(shape, dtype=torch.float32)).numpy(), np.float64)


def _split(response: Signal) -> Signal:
    direct = np.arange(LENGTH) < DIRECT
    parts = np.stack([response * direct, response * ~direct * np.minimum(1, np.arange(LENGTH)[::-1] / 2000)])
    return np.asarray(parts / np.linalg.norm(parts[0]))


def _speech_energy(response: Signal) -> float:
    """Energy from 200 Hz to 4 kHz."""
    return float(np.sum(np.abs(np.fft.rfft(response)[LENGTH // 80 : LENGTH // 4]) ** 2)) + 1e-12


def _with_ratio(parts: Signal, direct_db: float) -> Signal:
    """Sets the direct-to-reverberant ratio."""
    parts[1] *= np.sqrt(_speech_energy(parts[0]) / _speech_energy(parts[1])) * 10 ** (-direct_db / 20)
    return parts


def generate(rng: np.random.Generator) -> Signal:
    """T60 from 0.12 to 1.6 s; the direct sound from 11 dB under the reverberation to 18 dB over it."""
    t60 = float(np.clip(0.55 * np.exp(rng.normal(0, 0.55)), 0.12, 1.6))
    near = rng.integers(0, 4)
    delays = np.append(rng.uniform(0, 0.5 / RATE), rng.uniform(0.0002, 0.002, near))
    direct = _pulses(delays, np.append(1, rng.normal(0, 0.2, near)))
    parts = _split(direct)
    parts[1] = _split(direct + _decay(_reflections(rng), t60, rng))[1]
    return _with_ratio(parts, float(np.clip(rng.normal(0.5 - 2 * np.log(t60 / 0.55), 5.5), -11, 18)))


def vary(measured: NDArray[np.int16], rng: np.random.Generator) -> Signal:
    """A measured response as if from a room of another size and absorption, at another distance."""
    response = soxr.resample(measured[: 3 * LENGTH].astype(np.float64), RATE, RATE * log_uniform(rng, 0.75, 1.3))
    arrival = int(np.argmax(np.abs(response) > 0.5 * np.abs(response).max()))
    peak = arrival + int(np.argmax(np.abs(response[arrival : arrival + 16])))
    response = np.pad(response, (ONSET, LENGTH))[peak : peak + LENGTH]
    return _with_ratio(_split(response * np.exp(-_SECONDS * rng.uniform(0, 5))), rng.uniform(-8, 10))


def bank(measured: Collection, count: int, rng: np.random.Generator) -> Tensor:
    """(count, 2, LENGTH) responses."""
    responses = torch.empty(count, 2, LENGTH)
    for response in responses:
        is_measured = len(measured) > 0 and rng.random() < MEASURED_SHARE
        response.copy_(torch.from_numpy(vary(measured.pick(rng), rng) if is_measured else generate(rng)))
    return responses

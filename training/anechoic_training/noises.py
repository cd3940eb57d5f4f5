"""Generated noise, of the kinds that permissively licensed recordings are short of."""

import numpy as np
import torch
from torch import Tensor

from .rooms import Signal, log_uniform
from .spectra import RATE

LENGTH = 65536
_SECONDS = np.arange(LENGTH) / RATE


def wander(rng: np.random.Generator, rate_hz: float, length: int = LENGTH) -> Signal:
    """A random line of about unit spread that turns `rate_hz` times a second."""
    knots = rng.standard_normal(int(length / RATE * rate_hz) + 2)
    return np.asarray(np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots))


def _unit(signal: Signal) -> Signal:
    return np.asarray(signal / (signal.std() + 1e-12))


def _coloured(rng: np.random.Generator, length: int = LENGTH) -> Signal:
    """Noise with a random slope, broad humps and a few resonances."""
    octaves = np.log2(np.maximum(np.fft.rfftfreq(length, 1 / RATE), 20) / 1000)
    shape_db = rng.uniform(-7, 1.5) * octaves + np.interp(octaves, np.linspace(-6, 3, 12), rng.normal(0, 4, 12))
    for _ in range(rng.integers(5)):
        shape_db += rng.uniform(3, 20) / (1 + ((octaves - rng.uniform(-4, 3)) / log_uniform(rng, 0.01, 0.3)) ** 2)
    return _unit(np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * 10 ** (shape_db / 20)))


def _gusts(rng: np.random.Generator) -> Signal:
    """Wind and traffic: layers that swell apart."""
    layers = [_coloured(rng) * np.exp(rng.uniform(0.2, 1) * wander(rng, log_uniform(rng, 0.3, 10))) for _ in range(3)]
    return np.asarray(np.sum(layers, 0))


def _machine(rng: np.random.Generator) -> Signal:
    """Noise that pulses with each turn of a wheel."""
    turns = np.cumsum(log_uniform(rng, 0.8, 40) * (1 + 0.04 * wander(rng, 1))) / RATE
    pulse = (0.5 + 0.5 * np.cos(2 * np.pi * turns)) if rng.random() < 0.5 else 1 - turns % 1
    return np.asarray(_coloured(rng) * pulse ** log_uniform(rng, 1, 12) + log_uniform(rng, 0.03, 0.7) * _coloured(rng))


def _hum(rng: np.random.Generator) -> Signal:
    """Mains hum, or a motor whose pitch drifts, over a bed of noise."""
    mains = rng.random() < 0.4
    pitch = rng.choice([50.0, 60.0, 100.0, 120.0]) if mains else log_uniform(rng, 25, 1500)
    drift = 0 if mains else log_uniform(rng, 0.0005, 0.03)
    turns = np.cumsum(pitch * (1 + drift * wander(rng, 0.7))) / RATE
    orders = np.arange(1, min(int(7000 / pitch), int(rng.integers(3, 100))) + 1)
    heights = orders ** -rng.uniform(0.3, 1.8) * np.exp(rng.normal(0, 1, len(orders)))
    cycle = np.fft.irfft(np.append(0, heights * np.exp(2j * np.pi * rng.random(len(orders)))), 8192)
    return _unit(cycle[(turns * 8192).astype(int) % 8192]) + log_uniform(rng, 0.03, 1) * _coloured(rng)


def _strike(rng: np.random.Generator, low_hz: float, ring: float) -> Signal:
    """One knock, click or clink: a burst of noise and the modes that it excites."""
    seconds = _SECONDS[:4096]
    strike = _coloured(rng, 4096) * np.exp(-seconds / log_uniform(rng, 0.0005, 0.03))
    for _ in range(rng.integers(8)):
        mode = np.sin(2 * np.pi * log_uniform(rng, low_hz, min(12 * low_hz, 7800)) * seconds)
        strike += log_uniform(rng, 0.2, 2) * mode * np.exp(-seconds / (ring * log_uniform(rng, 0.3, 1.5)))
    return np.asarray(strike * np.linspace(1, 0, 4096))


def _clatter(rng: np.random.Generator) -> Signal:
    """Keys, dishes, steps or drops: a few objects struck at random, often in quick runs."""
    low_hz, ring = log_uniform(rng, 80, 3000), log_uniform(rng, 0.003, 0.12)
    objects = [_strike(rng, low_hz, ring) for _ in range(6)]
    clatter = np.zeros(LENGTH + 8192)
    for start in rng.integers(LENGTH, size=int(log_uniform(rng, 3, 120))):
        strike, height = objects[rng.integers(6)], np.exp(rng.normal(0, 0.9))
        for bounce in [0, *rng.integers(4096, size=rng.integers(3))]:
            clatter[start + bounce : start + bounce + 4096] += height * strike * (rng.random() if bounce else 1)
    return _unit(clatter[:LENGTH]) + log_uniform(rng, 0.01, 0.7) * _coloured(rng)


def _beeps(rng: np.random.Generator) -> Signal:
    """Alarms, ringers and squeaks."""
    pitch = log_uniform(rng, 500, 3500) * np.exp(log_uniform(rng, 0.001, 0.1) * wander(rng, log_uniform(rng, 1, 20)))
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    gate = np.clip(20 * (np.sin(2 * np.pi * log_uniform(rng, 0.4, 12) * _SECONDS) - rng.uniform(-0.5, 0.8)), 0, 1)
    return np.asarray(
        (np.sin(phase) + rng.random() * np.sin(2 * phase)) * gate + log_uniform(rng, 0.02, 1) * _coloured(rng)
    )


def bank(count: int, rng: np.random.Generator) -> Tensor:
    """(count, LENGTH) noises of unit power."""
    kinds = (_coloured,) * 4 + (_clatter,) * 6 + (_gusts, _machine, _hum) * 2 + (_beeps,)
    noises = torch.empty(count, LENGTH)
    for index, noise in enumerate(noises):
        noise.copy_(torch.from_numpy(_unit(kinds[index % len(kinds)](rng))))
    return noises

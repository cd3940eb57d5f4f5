"""Random voices and noises, as the spectra of whole clips.

A clip is circular, so resampling, equalising and reverberating it are each a slice or a product. Its start, where
the end's reverberation wraps round, is thrown away by the mixer.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from . import noises, rooms
from .corpus import STORED_RMS, Collection, Samples, excerpt
from .rooms import log_uniform
from .spectra import RATE, analyse, power, synthesise, to_spectrum

_SPEEDS = np.array([48, 50, 54, 56, 60, 64, 70, 72, 75, 80, 84, 90, 96]) / 64
"""Ratios that keep the transforms quick."""


class Sounds:
    """Draws from one split of a prepared corpus and from banks of generated rooms and noises."""

    def __init__(self, cache: Path, validation: bool, variety: int, seed: int, device: torch.device) -> None:
        """`variety` rooms are generated, and a quarter as many noises."""
        self.rng = np.random.default_rng([seed, validation])
        self.device = device
        self.speech, self.recorded, self.tunes, measured = (
            Collection(cache, kind, validation) for kind in ("speech", "noise", "music", "rooms")
        )
        if not self.speech:
            raise ValueError(f"{cache} holds no usable speech: run `prepare` on quiet, dry recordings")
        self.rooms = rooms.bank(measured, variety, self.rng).to(device)
        self.generated = noises.bank(variety // 4 + 1, self.rng).to(device)
        self._octaves: dict[int, Tensor] = {}

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def tensor(self, values: Samples | rooms.Signal) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def line(self, knots: rooms.Signal, length: int) -> Tensor:
        """`length` points on straight lines through evenly spaced knots."""
        return functional.interpolate(self.tensor(knots)[None, None], length, mode="linear", align_corners=True)[0, 0]

    def equaliser(self, length: int, spread_db: float, bass_db: float = 0) -> Tensor:
        """A smooth random gain for each bin of a clip of `length` samples."""
        if length not in self._octaves:
            hertz = torch.fft.rfftfreq(length, 1 / RATE, device=self.device).clamp_min(RATE / 512)
            self._octaves[length] = (torch.log2(hertz / (RATE / 512)) * 128).long()
        octave = np.linspace(0, 8, 13)
        knots = self.rng.normal(0, spread_db, 13) + self.rng.normal(0, spread_db / 3) * (octave - 4)
        knots += bass_db * np.clip((4 - octave) / 2, 0, 1)
        return self.line(10 ** (knots / 20), 1025).index_select(0, self._octaves[length])

    def room(self, length: int) -> Tensor:
        """(2, bins): the direct sound's spectrum and the rest's."""
        return to_spectrum(self.rooms[self.rng.integers(len(self.rooms))], length)

    def _sped(self, length: int, slowest: float, fastest: float) -> int:
        """How many samples to squeeze into `length`."""
        return int(length * self.rng.choice(_SPEEDS[(slowest <= _SPEEDS) & (fastest >= _SPEEDS)]))

    @staticmethod
    def _spectrum(samples: Tensor, length: int) -> Tensor:
        """The spectrum of `samples` once resampled to `length`."""
        spectrum = to_spectrum(samples)
        return functional.pad(spectrum, (0, length // 2 + 1 - len(spectrum)))

    def _whisper(self, speech: Tensor) -> Tensor:
        """Noise under the speech's spectral envelope, without its bass."""
        envelope = functional.avg_pool2d(power(analyse(speech, 256))[None], (1, 5), 1, (0, 2))[0].sqrt()
        breath = analyse(self.tensor(self.rng.standard_normal(len(speech))), 256) / 11
        tilt = (torch.arange(129, device=self.device) / self.rng.uniform(8, 24)).clamp_max(1) ** 2
        return synthesise(breath * envelope * tilt)[: len(speech)]

    def _laugh(self, speech: Tensor) -> Tensor:
        """Breathy speech, chopped four to six times a second."""
        turns = torch.arange(len(speech), device=self.device) * self.rng.uniform(4, 6) / RATE
        burst = 0.5 + 0.5 * torch.cos(2 * np.pi * turns)
        return speech * burst**2 + self._whisper(speech) * (0.2 + 0.5 * burst)

    def voice(self, length: int) -> Tensor:
        """One talker through a random microphone."""
        style = self.rng.random()
        count = (
            self._sped(length, 1.15, 1.5)
            if style < 0.07
            else self._sped(length, 0.87, 1.13)
            if style < 0.45
            else length
        )
        speech = self.tensor(excerpt(self.speech.pick(self.rng), count, self.rng))
        if style < 0.012:
            speech = self._laugh(speech)
        elif style > 0.975:
            speech = self._whisper(speech)
        spectrum = self._spectrum(speech, length)
        if self.chance(0.2):
            return spectrum
        bass_db = self.rng.uniform(2, 12) if self.chance(0.35) else 0
        return spectrum * self.equaliser(length, self.rng.uniform(1, 4), bass_db)

    def _babble(self, count: int) -> Tensor:
        talkers = int(log_uniform(self.rng, 5, 20))
        voices = (excerpt(self.speech.pick(self.rng), count, self.rng) for _ in range(talkers))
        return self.tensor(sum((voice * self.rng.uniform(0.6, 1) for voice in voices), np.zeros(count, np.float32)))

    def _recording(self, count: int) -> Tensor:
        item = self.recorded.pick(self.rng)
        if len(item) > 2 * RATE:
            return self.tensor(excerpt(item, count, self.rng))
        events = np.zeros(count + len(item), np.float32)
        for start in self.rng.integers(count, size=self.rng.integers(3, 14)):
            events[start : start + len(item)] += item * np.float32(self.rng.uniform(0.2, 1) / STORED_RMS)
        return self.tensor(events[:count])

    def _generated(self, count: int) -> Tensor:
        noise = self.generated[self.rng.integers(len(self.generated))].roll(int(self.rng.integers(noises.LENGTH)))
        return noise.repeat(count // noises.LENGTH + 1)[:count]

    def _layer(self, length: int) -> Tensor:
        kind = self.rng.random()
        if kind < 0.17:
            room = self.room(length)
            spectrum = self._spectrum(self._babble(self._sped(length, 0.9, 1.2)), length)
            spectrum = spectrum * (room[1] + room[0] * self.rng.random())
        else:
            count = self._sped(length, 0.75, 1.5) if self.chance(0.3) else self._sped(length, 1, 1.5)
            samples = self._recording(count) if kind < 0.7 and self.recorded else self._generated(count)
            if self.chance(0.2):
                samples = samples * self.line(np.exp(self.rng.normal(0, 0.6, self.rng.integers(2, 14))), count)
            spectrum = self._spectrum(samples, length)
            if self.chance(0.25):
                spectrum = spectrum * self.room(length).sum(0)
        spectrum = spectrum * self.equaliser(length, self.rng.uniform(1, 6))
        # Rumble under 60 Hz is kept, but does not count towards the level.
        audible = torch.view_as_real(spectrum[length * 60 // RATE :])
        return spectrum * (audible.square().mean() + 1e-12).rsqrt()

    def noise(self, length: int) -> Tensor:
        """One to three layers of babble, recordings and generated noise."""
        spectrum = self._layer(length)
        for _ in range(self.rng.choice(3, p=[0.45, 0.4, 0.15])):
            spectrum = spectrum + self._layer(length) * log_uniform(self.rng, 0.15, 1)
        return spectrum

    def music(self, length: int) -> Tensor:
        samples = self.tensor(excerpt(self.tunes.pick(self.rng), self._sped(length, 0.85, 1.25), self.rng))
        if self.chance(0.3):
            samples = torch.tanh(samples * log_uniform(self.rng, 0.2, 1.5))
        spectrum = self._spectrum(samples, length) * self.equaliser(length, 3)
        return spectrum * self.room(length).sum(0) if self.chance(0.4) else spectrum

"""Training examples: voices, rooms and noise mixed afresh for every step."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from . import linear, recursive, rooms
from .model import Network, expand
from .rooms import log_uniform
from .sounds import Sounds
from .spectra import BINS, HOP, RATE, analyse, apply_gain, rms, synthesise, to_samples, to_spectrum

CLIP = 49152
"""Samples in an example: 3.07 s."""
LONG_CLIP = 98304
"""Samples that WPE is given: 6.1 s."""
LEAD = rooms.LENGTH


@dataclass(frozen=True)
class Example:
    """Signals are (n,) samples, scaled so that the direct sound (or, without any, the mixture) has unit power."""

    heard: Tensor
    filtered: Tensor
    """The linear stage's output; `heard` itself in a first pass."""
    dry: Tensor
    wet: Tensor
    music: bool = False
    clean: bool = False
    room: bool = False
    speech: bool = True
    bins: int = BINS + 1
    """Bins from here up are absent, as in a file of a lower rate."""
    late: Tensor | None = None
    """(frames, 257) cells that recursive WPE takes from the spectrum of `filtered`."""

    def cut(self, start: int) -> "Example":
        """`CLIP` samples from the frame `start`."""
        part = slice(start * HOP, start * HOP + CLIP)
        late = None if self.late is None else self.late[start : start + CLIP // HOP + 1]
        heard, filtered, dry, wet = (signal[part] for signal in (self.heard, self.filtered, self.dry, self.wet))
        return replace(self, heard=heard, filtered=filtered, dry=dry, wet=wet, late=late)


@dataclass(frozen=True)
class _Scene:
    """Spectra of a whole clip at the first microphone, before the channel."""

    direct: Tensor
    reflected: Tensor
    noise: Tensor
    source: Tensor
    rest: Tensor | None
    """The room's response after the direct sound, as samples."""
    music: bool
    clean: bool


def _samples(spectrum: Tensor) -> Tensor:
    return to_samples(spectrum)[..., LEAD:]


def _size(spectrum: Tensor) -> Tensor:
    return rms(torch.view_as_real(spectrum[len(spectrum) // 133 :]).flatten())


class Mixer:
    """Makes first-pass examples, and second-pass ones with the help of the network in training."""

    def __init__(self, sounds: Sounds) -> None:
        self.sounds = sounds
        self.rng = sounds.rng

    def _gated(self, spectrum: Tensor, before: float, after: float, turn: int) -> Tensor:
        """Changes the level at knot `turn` of 128."""
        samples = to_samples(spectrum)
        return to_spectrum(samples * self.sounds.line(np.where(np.arange(128) < turn, before, after), len(samples)))

    def _talk(self, length: int) -> Tensor:
        """One talker, who may pause for long; or two, in turn or at once."""
        voice, kind, turn = self.sounds.voice(length), self.rng.random(), int(self.rng.integers(52, 108))
        if kind < 0.05:
            return voice + self.sounds.voice(length) * log_uniform(self.rng, 0.4, 1)
        if kind < 0.13:
            first, second = self.rng.permutation([1, log_uniform(self.rng, 0.02, 1)])
            later = self._gated(self.sounds.voice(length), 0, second, turn + int(self.rng.integers(-4, 10)))
            return self._gated(voice, first, 0, turn) + later
        if kind < 0.2:
            before, after = self.rng.permutation([1.0, 0.0])
            return self._gated(voice, before, after, turn)
        return voice

    def _scene(self, length: int, reverberant: bool, noisy: bool) -> _Scene:
        sounds = self.sounds
        source = direct = self._talk(length)
        reflected, noise, rest, music = torch.zeros_like(source), torch.zeros_like(source), None, False
        if reverberant:
            room = sounds.rooms[self.rng.integers(len(sounds.rooms))]
            direct, reflected = to_spectrum(room, length) * source
            rest = room[1]
        if noisy:
            music = len(sounds.tunes) > 0 and sounds.chance(0.05)
            noise = sounds.music(length) if music else sounds.noise(length)
            low, high = (20, 42) if sounds.chance(0.15) and not music else (2, 26) if reverberant else (-4, 20)
            noise = noise * (_size(direct + reflected) / _size(noise) * 10 ** (-self.rng.uniform(low, high) / 20))
        return _Scene(direct, reflected, noise, source, rest, music, not (reverberant or noisy))

    def _channel(self, spectra: Tensor) -> tuple[Tensor, int]:
        """Samples of (signals, bins) spectra, now and then band-limited, and the bins that their rate has."""
        kind, bins = self.rng.random(), BINS + 1
        if kind < 0.14:
            top = self.rng.uniform(3400, 3900) if kind < 0.06 else self.rng.uniform(4000, 7900)
            bottom = self.rng.uniform(150, 350) if kind < 0.035 else 1.0
            hertz = torch.linspace(0, RATE / 2, spectra.shape[-1], device=spectra.device)
            spectra = spectra * (((top - hertz) / 200).clamp(0, 1) * (hertz / bottom).clamp_max(1) ** 2).square()
            if self.sounds.chance(0.5):
                bins = BINS // 2 + 1 if kind < 0.06 else int(top * 2 * BINS / RATE) + 2
        return _samples(spectra), bins

    def _example(self, scene: _Scene, extra: list[Tensor]) -> tuple[Example, Tensor]:
        """A first-pass example, and the samples of `extra` spectra through the same channel."""
        wet = scene.direct + scene.reflected
        signals, bins = self._channel(torch.stack([wet + scene.noise, scene.direct, wet, *extra]))
        signals = signals / torch.maximum(rms(signals[1]), 0.05 * rms(signals[0]))
        heard, dry, wet = signals[:3]
        example = Example(heard, heard, dry, wet, scene.music, scene.clean, scene.rest is not None, bins=bins)
        return example, signals[3:]

    def _speechless(self) -> Example:
        music = len(self.sounds.tunes) > 0 and self.sounds.chance(0.55)
        spectrum = self.sounds.music(CLIP + LEAD) if music else self.sounds.noise(CLIP + LEAD)
        (heard, _), bins = self._channel(spectrum.expand(2, -1))
        heard, silence = heard / rms(heard), torch.zeros_like(heard)
        return Example(heard, heard, silence, silence, music, speech=False, bins=bins)

    def _damaged(self, example: Example) -> Example:
        """Now and then clips the mixture, quantises it as a telephone does, or mutes a stretch of it."""
        kind, heard = self.rng.random(), example.heard
        peak = heard.abs().max() + 1e-9
        if kind < 0.03:
            limit = peak * log_uniform(self.rng, 0.1, 0.7)
            heard = heard.clamp(-limit, limit)
        elif kind < 0.05:
            steps = torch.round(torch.log1p(heard.abs() / peak * 255) * 23) / 23
            heard = heard.sign() * torch.expm1(steps) * peak / 255
        elif kind < 0.07:
            start = int(self.rng.integers(-CLIP // 4, CLIP))
            index = torch.arange(CLIP, device=heard.device)
            live = (index < start) | (index > start + int(self.rng.integers(CLIP // 2)))
            return replace(
                example, heard=heard * live, filtered=heard * live, dry=example.dry * live, wet=example.wet * live
            )
        else:
            return example
        return replace(example, heard=heard, filtered=heard, clean=False)

    def first_pass(self, room_share: float) -> Example:
        """Of the examples that have something to remove, `room_share` are reverberant."""
        kind = self.rng.random()
        if kind < 0.055:
            return self._speechless()
        reverberant = kind > 0.125 and self.sounds.chance(room_share)
        noisy = kind > 0.125 and (not reverberant or self.sounds.chance(0.65))
        return self._damaged(self._example(self._scene(CLIP + LEAD, reverberant, noisy), [])[0])

    def _elsewhere(self, scene: _Scene, fading: float = 0) -> tuple[Tensor, Tensor]:
        """Reflections and noise with the scene's envelopes but other phases. The first fade by `fading` dB a second."""
        length = 2 * (len(scene.source) - 1)
        noise = to_spectrum(to_samples(scene.noise).roll(int(self.rng.integers(RATE, length - RATE))))
        if scene.rest is None:
            return scene.reflected, noise
        cells = analyse(scene.rest, 64)
        turns = self.sounds.tensor(self.rng.uniform(0, 2 * np.pi, cells.shape))
        seconds = torch.arange(rooms.LENGTH, device=cells.device) / RATE
        rest = synthesise(torch.polar(cells.abs(), turns)) * (seconds > rooms.DIRECT / RATE)
        rest = rest * rms(scene.rest) / rms(rest) * (0.1 + 0.9 * torch.exp(seconds * (-fading / 8.686)))
        return to_spectrum(rest, length) * scene.source, noise

    def array_pass(self) -> Example:
        """A cheap likeness of what WPE and a beamformer leave of several microphones: less room and less noise."""
        scene = self._scene(CLIP + LEAD, self.sounds.chance(0.93), self.sounds.chance(0.85))
        length, strength = CLIP + LEAD, self.rng.uniform(3, 13)
        fading = log_uniform(self.rng, 30, 300)
        reflected, noise = self._elsewhere(scene, fading)
        if scene.rest is not None:
            seconds = torch.arange(rooms.LENGTH, device=noise.device) / RATE
            own = to_spectrum(scene.rest * torch.exp(seconds * (-fading / 8.686)), length) * scene.source
            reflected = 0.75 * own + 0.65 * reflected
        left = reflected + (0.7 * scene.noise + 0.7 * noise) * log_uniform(self.rng, 0.7, 1.8)
        # A small array does least in the bass.
        kept = (self.sounds.equaliser(length, 1.5, strength / 2) * 10 ** (-strength / 20)).clamp_max(1)
        example, (filtered,) = self._example(
            scene, [scene.direct * self.sounds.equaliser(length, 0.6, 0) * self.rng.uniform(0.7, 1) + left * kept]
        )
        return replace(example, filtered=filtered)

    def _second_microphone(self, scene: _Scene) -> Tensor:
        """What a microphone 4 to 25 cm away hears, if the reflections and the noise are diffuse."""
        crossing = log_uniform(self.rng, 0.04, 0.25) / rooms.SOUND_SPEED
        hertz = torch.linspace(0, RATE / 2, len(scene.source), device=scene.source.device)
        coherence = 0.995 * torch.sinc(2 * hertz * crossing)
        delay = torch.polar(torch.ones_like(hertz), 2 * np.pi * hertz * crossing * self.rng.uniform(-1, 1))
        reflected, noise = self._elsewhere(scene)
        diffuse = coherence * (scene.reflected + scene.noise) + (1 - coherence**2).sqrt() * (reflected + noise)
        return scene.direct * delay + diffuse

    @torch.no_grad()
    def second_pass(self, network: Network) -> Example:
        """A long clip put through the stages of `auto`: WPE once or twice, MVDR, or the network's own gains."""
        gains_alone = self.sounds.chance(0.3)
        pair = not gains_alone and self.sounds.chance(0.3)
        noisy = gains_alone or self.sounds.chance(0.85 if pair else 0.65)
        scene = self._scene(LONG_CLIP + LEAD, self.sounds.chance(0.1 if gains_alone else 0.95), noisy)
        example, others = self._example(scene, [self._second_microphone(scene)] if pair else [])
        heard, filtered = example.heard[None], example.heard
        for _ in range(0 if gains_alone else 2 if not pair and self.sounds.chance(0.2) else 1):
            estimate = network.enhance(heard, filtered[None])[0]
            with torch.autocast(heard.device.type, enabled=False):
                taps, floor = int(self.rng.integers(14, 23)), log_uniform(self.rng, 0.015, 0.05)
                outputs = linear.wpe(torch.cat([heard, others]), estimate, taps, floor)
                filtered = linear.mvdr(outputs, estimate) if pair and self.sounds.chance(0.7) else outputs[0]
        if gains_alone or self.sounds.chance(0.35):
            filtered = network.enhance(heard, filtered[None])[0].lerp(filtered, self.rng.uniform(0.15, 0.35))
        return replace(example, filtered=filtered.nan_to_num(0, 0, 0))

    @torch.no_grad()
    def recursive_pass(self, network: Network) -> Example:
        """A long clip put through the recursive WPE of `live`. Some are dry, so that filtering is no sign of a room."""
        reverberant = self.sounds.chance(0.85)
        scene = self._scene(LONG_CLIP + LEAD, reverberant, self.sounds.chance(0.6))
        example, others = self._example(scene, [self._second_microphone(scene)] if self.sounds.chance(0.15) else [])
        cells = analyse(example.heard[None])
        speech = apply_gain(cells, expand(network(*[torch.view_as_real(cells)] * 2).dry))[0]
        with torch.autocast(cells.device.type, enabled=False):
            loading = log_uniform(self.rng, 100, 400)
            late = recursive.late_reverberation(torch.cat([example.heard[None], others]), speech, loading)
        return replace(
            example, late=late * (1 if self.sounds.chance(0.85 if reverberant else 0.4) else self.rng.random())
        )


@dataclass(frozen=True)
class Batch:
    heard: Tensor
    """(batch, frames, 257, 2): a spectrum with its real and imaginary parts last, as are the next two."""
    filtered: Tensor
    wet: Tensor
    dry: Tensor
    """(batch, n) samples."""
    flags: Tensor
    """(batch, frames, 4): the truth of each of the model's flags, or -1 where it has none."""
    scored: Tensor
    """(batch,): 0 for music alone, whose gains nobody uses; else 1."""
    speech: Tensor
    """(batch,): 1 where there is speech."""


def collate(examples: list[Example]) -> Batch:
    signals = torch.stack([signal for e in examples for signal in (e.heard, e.filtered, e.wet)]).unflatten(0, (-1, 3))
    cells = torch.view_as_real(analyse(signals.transpose(0, 1)))
    for index, example in enumerate(examples):
        if example.late is not None:
            # The end frames lie half outside the cut.
            cells[1, index, 1:-1] -= torch.view_as_real(example.late[1:-1])
        cells[:, index, :, example.bins :] = 0
    dry = torch.stack([example.dry for example in examples])
    facts = [(e.music, e.clean, e.room, e.speech or not e.music, e.speech) for e in examples]
    music, clean, room, scored, speech = dry.new_tensor(facts).T

    # Speech is present within 0.13 s of a frame that stands out, and absent only where the talker is silent.
    energy = functional.pad(dry, (HOP // 2, HOP // 2)).unflatten(1, (-1, HOP)).square().mean(2)
    nearby = functional.max_pool1d(energy, 17, 1, 8)
    talking = torch.where(nearby > 0.02, 1.0, torch.where(nearby < 1e-4, 0.0, -1.0))
    room = torch.where(speech > 0, room, -1)
    flags = torch.stack([talking, *(fact[:, None].expand_as(talking) for fact in (music, clean, room))], -1)
    return Batch(cells[0], cells[1], cells[2], dry, flags, scored.contiguous(), speech.contiguous())

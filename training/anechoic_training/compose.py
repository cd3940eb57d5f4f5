"""Random multi-instrument music, rendered by FluidSynth from a General MIDI sound font."""

import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .spectra import RATE

Event = tuple[int, bytes]
"""A time in ticks and a MIDI message."""

BEAT = 96
BAR = 4 * BEAT
DRUMS = 9
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 3, 5, 7, 9, 10), (0, 3, 5, 7, 10))
INSTRUMENTS = (*range(8), *range(24, 32), *range(112))
"""General MIDI programs less the sound effects; pianos and guitars count twice."""


def _note(channel: int, pitch: int, start: int, length: int, velocity: int) -> Iterator[Event]:
    yield start, bytes([0x90 | channel, pitch, velocity])
    yield start + max(length - 1, 1), bytes([0x80 | channel, pitch, 0])


def _part(channel: int, role: str, key: list[int], chords: list[int], rng: np.random.Generator) -> Iterator[Event]:
    """One instrument's notes. `key` lists the scale's pitches, and `chords` each bar's root as an index into it."""
    yield 0, bytes([0xC0 | channel, int(rng.integers(32, 40) if role == "bass" else rng.choice(INSTRUMENTS))])
    yield 0, bytes([0xB0 | channel, 91, int(rng.integers(128))])
    step = int(rng.choice([BAR, BAR // 2, BEAT, BEAT // 2] if role == "chords" else [BEAT, BEAT // 2, BEAT // 4]))
    octave, held, loudness, walk = len(key) // 7, rng.uniform(0.5, 1), rng.integers(60, 105), 0
    for start in range(0, len(chords) * BAR, step):
        if start % BAR and rng.random() < 0.25:
            continue
        root = chords[start // BAR]
        walk = int(np.clip(walk + rng.integers(-2, 3), -5, 8))
        degrees = {
            "bass": [root],
            "chords": [2 * octave + root + third for third in (0, 2, 4)],
            "arpeggio": [2 * octave + root + 2 * (start // step % 4)],
            "melody": [3 * octave + walk],
        }[role]
        for degree in degrees:
            velocity = int(loudness + rng.integers(-15, 15))
            yield from _note(channel, key[degree], start + int(rng.integers(4)), int(step * held), velocity)


def _drums(bars: int, rng: np.random.Generator) -> Iterator[Event]:
    yield 0, bytes([0xC0 | DRUMS, int(rng.choice([0, 8, 16, 24, 25, 32, 40]))])
    for drum, usual in ((36, (0, 8)), (38, (4, 12)), (42, range(0, 16, 2)), (int(rng.integers(37, 71)), ())):
        hits = [slot for slot in range(16) if rng.random() < (0.9 if slot in usual else 0.12)]
        for start in (bar * BAR + slot * BEAT // 4 for bar in range(bars) for slot in hits):
            yield from _note(DRUMS, drum, start, BEAT // 4, int(rng.integers(70, 120)))


def piece(rng: np.random.Generator, seconds: float) -> bytes:
    """A standard MIDI file of one to four instruments, often with drums."""
    tempo = rng.uniform(60, 170)
    bars = round(seconds * tempo / 240)
    tonic, scale = int(rng.integers(31, 43)), SCALES[rng.integers(len(SCALES))]
    key = [tonic + 12 * octave + step for octave in range(7) for step in scale]
    chords = [int(root) for root in rng.integers(len(scale), size=bars)]
    events = [(0, b"\xff\x51\x03" + int(60e6 / tempo).to_bytes(3, "big"))]
    roles = rng.permutation(["bass", "chords", "arpeggio", "melody"])[: rng.integers(1, 5)]
    for channel, role in enumerate(roles):
        events += _part(channel, str(role), key, chords, rng)
    if rng.random() < 0.5:
        events += _drums(bars, rng)
    track, now = b"", 0
    for time, message in sorted(events, key=lambda event: event[0]):
        track += bytes([0x80 | (time - now) >> 7, (time - now) & 0x7F]) + message
        now = time
    track += b"\x00\xff\x2f\x00"
    return b"MThd" + struct.pack(">IHHH", 6, 0, 1, BEAT) + b"MTrk" + struct.pack(">I", len(track)) + track


def render(font: Path, folder: Path, count: int, seed: int) -> None:
    """Writes `count` pieces of about 12 s."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        score = Path(scratch) / "piece.mid"
        for index in range(count):
            score.write_bytes(piece(rng, 12))
            options = ["-niq", "-o", "synth.dynamic-sample-loading=1", "-O", "float", "-r", str(2 * RATE)]
            subprocess.run(["fluidsynth", *options, "-F", folder / f"{index:04}.wav", font, score], check=True)

"""Folders of audio, decoded once into 16 kHz caches, and random excerpts of them."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from .spectra import RATE

Samples = NDArray[np.float32]

KINDS = ("speech", "noise", "music", "rooms")
SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff"}
FRAME = RATE // 100
STORED_RMS = 1500
FOLDER_SECONDS = 900
"""The most speech taken from one folder: more voices are worth more than more hours."""
FILE_SECONDS = 120
LEAST_RANGE_DB = 34
"""Speech whose loud frames stand less than this above its quiet ones is too noisy to be a target."""
LEAST_FALL_DB = 20
"""Speech whose level never falls this far in 50 ms is too reverberant to be a target."""
HELD_OUT = 20
"""One folder of speech, or one file of another kind, in this many is kept for validation."""


def _decode(path: Path, seconds: float) -> Samples:
    with soundfile.SoundFile(path) as file:
        samples = file.read(int(seconds * file.samplerate), dtype="float32", always_2d=True)[:, 0]
        return np.asarray(soxr.resample(np.nan_to_num(samples), file.samplerate, RATE), np.float32)


def _levels(samples: Samples) -> Samples:
    """dB of each 10 ms."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    return np.asarray(10 * np.log10(frames.var(1) + 1e-12), np.float32)


def dryness(speech: Samples) -> tuple[float, float]:
    """The range between loud and quiet frames, and the steepest falls of level in 50 ms, both in dB."""
    quiet, loud = np.percentile(_levels(speech), [5, 95])
    levels = np.maximum(_levels(np.diff(speech)), loud - 70)
    return float(loud - quiet), float(np.percentile(levels[:-5] - levels[5:], 98))


def _trim(samples: Samples, under_db: float, margin: int) -> Samples:
    """Cuts both ends to `margin` frames beyond the part within `under_db` of the loudest."""
    levels = _levels(samples)
    active = np.flatnonzero(levels > levels.max() - under_db)
    return samples[max(active[0] - margin, 0) * FRAME : (active[-1] + 1 + margin) * FRAME]


def _levelled(samples: Samples) -> NDArray[np.int16]:
    gain = min(STORED_RMS / (samples.std() + 1e-12), 32767 / (np.abs(samples).max() + 1e-12))
    return np.round(samples * gain).astype(np.int16)


def _audio_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)


def _talkers(folder: Path) -> Iterator[tuple[Path, NDArray[np.int16]]]:
    """The usable speech of each folder that holds any, end to end."""
    folders = defaultdict(list)
    for path in _audio_files(folder):
        folders[path.parent].append(path)
    for parent, paths in folders.items():
        kept, seconds = [], 0.0
        for path in paths:
            if seconds > FOLDER_SECONDS:
                break
            speech = _decode(path, FOLDER_SECONDS)
            if len(speech) < RATE // 2:
                continue
            speech = _trim(speech, 30, 30)
            span, fall = dryness(speech)
            if span >= LEAST_RANGE_DB and fall >= LEAST_FALL_DB:
                kept.append(_levelled(speech))
                seconds += len(speech) / RATE
        if seconds > 5:
            yield parent, np.concatenate(kept)


def _recordings(folder: Path, kind: str) -> Iterator[tuple[Path, NDArray[np.int16]]]:
    for path in _audio_files(folder):
        samples = _decode(path, FILE_SECONDS)
        if len(samples) < 2 * FRAME or not samples.any():
            continue
        if kind == "rooms":
            yield path, np.round(samples * (32767 / np.abs(samples).max())).astype(np.int16)
        else:
            yield path, _levelled(_trim(samples, 60, 1))


def prepare(folder: Path, kind: str, cache: Path) -> None:
    """Writes `KIND.pcm` and its index `KIND.json` in `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    index, start = [], 0
    with (cache / f"{kind}.pcm").open("wb") as pcm:
        for path, samples in _talkers(folder) if kind == "speech" else _recordings(folder, kind):
            pcm.write(samples.astype("<i2").tobytes())
            index.append({"name": path.relative_to(folder).as_posix(), "start": start, "length": len(samples)})
            start += len(samples)
    (cache / f"{kind}.json").write_text(json.dumps({"version": 1, "items": index}))
    print(f"{kind}: {len(index)} items, {start / RATE / 3600:.2f} h")


class Collection:
    """One split of one kind of audio. A collection too small to split serves both purposes whole."""

    def __init__(self, cache: Path, kind: str, validation: bool) -> None:
        index = cache / f"{kind}.json"
        items = json.loads(index.read_text())["items"] if index.exists() else []
        held = [zlib.crc32(item["name"].encode()) % HELD_OUT == 0 for item in items]
        if any(held) and not all(held):
            items = [item for item, out in zip(items, held) if out == validation]
        pcm = np.asarray(np.memmap(cache / f"{kind}.pcm", "<i2", "r")) if items else np.zeros(0, np.int16)
        self.items = [pcm[item["start"] : item["start"] + item["length"]] for item in items]
        # Long items are drawn more often, but less than in proportion.
        exponent = {"speech": 0.7, "rooms": 0.0}.get(kind, 0.6)
        self.cumulative = np.cumsum([len(item) ** exponent for item in self.items])

    def __len__(self) -> int:
        return len(self.items)

    def pick(self, rng: np.random.Generator) -> NDArray[np.int16]:
        return self.items[int(np.searchsorted(self.cumulative, rng.random() * self.cumulative[-1]))]


def excerpt(item: NDArray[np.int16], length: int, rng: np.random.Generator) -> Samples:
    """`length` samples from a random place, looped if the item is shorter; the whole item's RMS is about 1."""
    if len(item) > length:
        start = rng.integers(len(item) - length)
        cut = item[start : start + length]
    else:
        cut = np.resize(np.roll(item, rng.integers(len(item))), length)
    return cut.astype(np.float32) / np.float32(STORED_RMS)

"""The blind measures of a recording before and after, and the flag for lost speech."""

from typing import Any

import numpy as np

import anechoic

LEVELS = ("level_db", "floor_db")
ANALYSIS = ("t60", "snr_db", "speech_share")

_FRAME_SECONDS = 0.05
# The floor is the level that this share of the frames stays below.
_FLOOR_SHARE = 0.1
# Removing the noise alone costs 3 dB at 0 dB SNR. A larger fall means that the speech was buried, or went with it.
_LARGEST_FALL_DB = 4.0
# The levels are taken in memory, at 4 bytes a sample.
MOST_SAMPLES = 1 << 30


def levels(path: str) -> dict[str, float | None]:
    """The mean power and the floor in dBFS, without offset. The floor leaves out digital silence."""
    audio, rate = anechoic.load(path, threads=1)
    size = max(1, min(round(_FRAME_SECONDS * rate), audio.shape[-1]))
    channels = np.atleast_2d(audio)
    count = channels.shape[1] // size
    powers = np.zeros(count)
    for channel in channels:
        frames = channel[: count * size].reshape(count, size)
        with np.errstate(all="ignore"):
            frames -= frames.mean(axis=1, keepdims=True)
            powers += np.einsum("ij,ij->i", frames, frames) / (size * len(channels))
    powers = powers[np.isfinite(powers)]
    sounding = np.sort(powers[powers > 0])
    if not sounding.size:
        return dict.fromkeys(LEVELS)
    found = (powers.mean(), sounding[int(_FLOOR_SHARE * sounding.size)])
    return {name: round(10 * float(np.log10(power)), 2) for name, power in zip(LEVELS, found, strict=True)}


def compare_levels(heard: str, restored: str) -> dict[str, Any]:
    before, after = levels(heard), levels(restored)
    was, now = before["level_db"], after["level_db"]
    lost = was is not None and (now is None or was - now > _LARGEST_FALL_DB)
    return _paired(before, after, LEVELS) | {"speech_loss": lost}


def compare_analyses(heard: str, restored: str) -> dict[str, Any]:
    return _paired(anechoic.analyze_file(heard, threads=1), anechoic.analyze_file(restored, threads=1), ANALYSIS)


def _paired(before: Any, after: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {f"{name}_{when}": found[name] for name in names for when, found in (("before", before), ("after", after))}

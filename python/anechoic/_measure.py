"""Scores and blind analysis."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from anechoic import _convert, _native
from anechoic._errors import checked

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from anechoic._types import Path, Recording


@checked
def analyze(audio: ArrayLike, rate: int, *, channel: int | None = None, threads: int | None = None) -> dict[str, Any]:
    """Says what is wrong with `audio`, with no reference.

    Args:
        channel: The one whose speech, room and noise are analysed, from 1. By default, the first that is not faint.

    Returns:
        The JSON record of `anechoic analyze`: `t60` in seconds, `snr_db`, `speech_share`, `bandwidth_hz`,
        `loudness_lufs`, `peak_dbfs`, `clipped_share`, `duration`, `rate`, `channels`, `channel`, `dead_channels`,
        `duplicate_channels`, and the `findings` in words. What cannot be told is `None`.
    """
    return _native.analyze(_convert.samples(audio, rate), channel, threads)


@checked
def analyze_file(path: Path, *, channel: int | None = None, threads: int | None = None) -> dict[str, Any]:
    """As `analyze`, with the key `file` too. Memory does not grow with length."""
    return {"file": os.fspath(path)} | _native.analyze(path, channel, threads)


def _names(only: str | Iterable[str]) -> list[str]:
    return only.split(",") if isinstance(only, str) else list(only)


@checked
def score(
    audio: ArrayLike,
    rate: int,
    *,
    ref: Recording | ArrayLike | None = None,
    only: str | Iterable[str] = (),
    channel: int | None = None,
    no_align: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """Measures `audio`, against a clean reference or without one. No score depends on the level.

    Args:
        ref: The clean recording: audio at the same rate, `(audio, rate)` or a path.
        only: The keys of the measures to take. By default, all.
        channel: The one to score, from 1. By default, the first that is not faint.
        no_align: Compare sample by sample, without looking for a delay.

    Returns:
        The JSON record of `anechoic score`: `srmr` and `notes`, and with a reference `stoi`, `estoi`, `si_sdr`, `cd`,
        `llr`, `fwsegsnr` and the `delay` in seconds. A score that has too little sound to go by is `None`.
    """
    reference = None if ref is None else _convert.recording(ref, rate, any_level=True)
    sound = _convert.samples(audio, rate, any_level=True)
    return _native.score(sound, reference, _names(only), channel, not no_align, threads)


@checked
def score_file(
    path: Path,
    *,
    ref: Path | None = None,
    only: str | Iterable[str] = (),
    channel: int | None = None,
    no_align: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """As `score`, with the keys `file` and `reference` too.

    Without a reference, memory does not grow with length. With one, the scored channel of both files is held.
    """
    names = {"file": os.fspath(path)} | ({} if ref is None else {"reference": os.fspath(ref)})
    return names | _native.score(path, ref, _names(only), channel, not no_align, threads)

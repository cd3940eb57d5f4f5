"""Recordings in and out of memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from anechoic import _convert, _native
from anechoic._errors import checked

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from anechoic._types import Path


@checked
def load(path: Path, *, threads: int | None = None) -> tuple[NDArray[np.float32], int]:
    """Reads an audio or video file, and returns its samples and its rate. Nothing is resampled or mixed.

    The samples are float32, as `(samples,)` for one channel and `(channels, samples)` for more. A truncated file is
    read as far as it goes, with a `Note`.
    """
    audio, rate = _native.load(path, threads)
    return _convert.squeezed(audio), rate


@checked
def save(
    path: Path,
    audio: ArrayLike,
    rate: int,
    *,
    bits: int | None = None,
    force: bool = False,
    threads: int | None = None,
) -> None:
    """Writes `audio` in the format that the extension of `path` names. The file appears whole or not at all.

    Args:
        bits: 16, 24 or 32, for integers of that depth in a lossless format. By default integer audio keeps its depth,
            from 16 bits up, and floats are stored as 32-bit floats in WAV and as 24 bits elsewhere. Clipping brings a
            `Note`.
        force: Replace a file that exists.
    """
    given = _convert.array(audio)
    if bits is None and given.dtype.kind != "f":
        bits = max(16, 8 * given.itemsize)
    _native.save(path, _convert.samples(given, rate), bits, force, threads)

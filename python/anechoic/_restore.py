"""Restoring whole recordings."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from anechoic import _convert, _native
from anechoic._errors import checked

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

    from anechoic._types import MethodOptions, Path


@checked
def restore(
    audio: ArrayLike,
    rate: int,
    *,
    method: str = "auto",
    reverb: float | None = None,
    noise: float | None = None,
    array: bool = False,
    channels: str = "auto",
    threads: int | None = None,
    **options: Unpack[MethodOptions],
) -> NDArray[Any]:
    """Takes the room and the noise out of `audio`, which is `(samples,)` or `(channels, samples)`.

    The result is a new array of the same type, shape and timing.

    Args:
        method: A key of `methods()`, which also lists each method's own `options`. One that takes a model takes its
            path or its bytes; one that takes a recording takes a path, `(audio, rate)`, or audio at this `rate`.
        reverb: The most reverberation to remove, in dB; 0 keeps the room.
        noise: The most noise to remove, in dB; 0 keeps the ambience.
        array: The channels are microphones in one room: merge them, into the shape `(1, samples)`.
        channels: `linked` shares the gains, `separate` restores each channel apart, and `auto` chooses.
    """
    heard, rate = _convert.array(audio), _convert.hertz(rate)
    given = dict(options, method=method, reverb=reverb, noise=noise, array=array, channels=channels)
    restored = _native.restore((_convert.channels(heard, any_level=True), rate), _convert.options(given, rate), threads)
    return _convert.like(restored, (heard.dtype, heard.ndim))


@checked
def restore_file(
    input: Path,
    output: Path | None = None,
    *,
    method: str = "auto",
    reverb: float | None = None,
    noise: float | None = None,
    array: bool = False,
    channels: str = "auto",
    start: float | None = None,
    duration: float | None = None,
    residual: Path | None = None,
    force: bool = False,
    threads: int | None = None,
    **options: Unpack[MethodOptions],
) -> dict[str, Any]:
    """Does what `anechoic restore` does with one audio or video file: in constant memory, with its tags and depth.

    The output appears whole or not at all. See `restore` for the other options.

    Args:
        output: A file, whose extension picks the format, or a folder. By default `talk.mp3` becomes
            `talk.restored.flac`. `anechoic.naming` tells such names beforehand.
        start: Begin this many seconds in.
        duration: Restore only this many seconds.
        residual: A file for what was removed.
        force: Replace files that exist.

    Returns:
        The command's JSON record: `file`, `output`, `method`, `layout`, `format`, `rate`, `channels`, `frames`,
        `duration` and `notes`.
    """
    given = dict(options, method=method, reverb=reverb, noise=noise, array=array, channels=channels)
    request = {
        "input": input,
        "output": output,
        "residual": residual,
        "start": start,
        "duration": duration,
        "force": force,
    }
    record, written = _native.restore_file(request, _convert.options(given), threads)
    return record | {"file": os.fspath(input), "output": written}


@checked
def check_options(**options: Any) -> None:
    """Raises what `restore` would raise for these `options`, whatever the audio. Models among them are read."""
    _native.check_options(_convert.options(options))


def methods() -> dict[str, dict[str, Any]]:
    """Every method of `restore`, by name.

    Each has a `summary`; whether it `streams`; its default caps `reverb` and `noise`, which are `None` for what it does
    not remove; and its `options` by name, each with its `help`, what it `takes`, and its `default` as text.
    """
    return _native.methods()

"""What users pass, brought to the forms that the native module takes.

NumPy is imported where it is used, so that the command starts without it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from anechoic._errors import Error, InputError, UsageError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from anechoic._native import Samples, Sound
    from anechoic._types import Model, Recording, Recordings

    # The type of an array of audio, and how many dimensions it has.
    Form = tuple[DTypeLike, int]

# Up to this many rows are channels even if they are shorter than that.
_SURELY_CHANNELS = 8


def array(given: ArrayLike, name: str = "audio", kinds: str = "fiu") -> NDArray[Any]:
    """`given` as an array of numbers of one of NumPy's `kinds`."""
    import numpy as np

    if isinstance(given, str | os.PathLike):
        raise UsageError(f"`{name}` must be an array, not a path; anechoic.load reads a file")
    try:
        numbers = np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"`{name}` is not an array: {error}") from None
    if numbers.dtype.kind not in kinds:
        raise InputError(f"`{name}` must hold {'complex' if kinds == 'c' else 'real'} numbers, not {numbers.dtype}")
    return numbers


def channels(audio: NDArray[Any], *, any_level: bool = False) -> NDArray[Any]:
    """`audio` as channels by samples, in `floats`."""
    if audio.ndim not in (1, 2):
        raise InputError(f"audio must have the shape (samples,) or (channels, samples), not {audio.shape}")
    rows = audio[None] if audio.ndim == 1 else audio
    if len(rows) > max(rows.shape[1], _SURELY_CHANNELS) or not len(rows):
        raise InputError(
            f"the audio looks transposed: its shape is {audio.shape}, and must be (channels, samples); pass audio.T"
        )
    return floats(rows, any_level=any_level)


def floats(audio: NDArray[Any], *, any_level: bool = False) -> NDArray[Any]:
    """`audio` in aligned float32 or float64, with full scale at 1. Such an array is not copied.

    No format has 64-bit integers, so their full scale is unknown. They pass only where `any_level` will do.
    """
    import numpy as np

    if audio.dtype.kind == "f":
        values = audio.astype(np.float32 if audio.itemsize <= 4 else np.float64, copy=False)
        return values if values.flags.aligned else values.copy()
    if audio.itemsize > 4 and not any_level:
        raise InputError(f"{audio.dtype} samples have no usual full scale; convert them to int16, int32 or floats")
    values = np.multiply(audio, 2.0 ** (1 - 8 * audio.itemsize), dtype=np.result_type(audio.dtype, np.float32))
    if audio.dtype.kind == "u":
        values -= 1
    return values


def like(values: NDArray[Any], form: Form) -> NDArray[Any]:
    """Undoes `channels`, and may overwrite `values`. Integers are rounded and clipped."""
    import numpy as np

    dtype = np.dtype(form[0])
    if dtype.kind != "f":
        half = 2.0 ** (8 * dtype.itemsize - 1)
        values = values.astype(np.result_type(values.dtype, dtype), copy=False)
        np.rint(np.multiply(values, half, out=values), out=values)
        lowest = -half
        if dtype.kind == "u":
            values += half
            lowest = 0
        beyond, zero = np.array([lowest + 2 * half, 0], values.dtype)
        np.clip(values, lowest, np.nextafter(beyond, zero), out=values)
    return squeezed(values.astype(dtype, copy=False), form[1] == 1)


def squeezed(rows: NDArray[Any], lone: bool = True) -> NDArray[Any]:
    """Drops the first dimension if it is 1 and a `lone` row needs none."""
    return rows[0] if lone and len(rows) == 1 else rows


def hertz(rate: Any) -> int:
    """A rate, which may be any whole number such as `16e3`."""
    try:
        if rate == int(rate) and 0 <= rate < 2**32:
            return int(rate)
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"the rate must be a whole number of Hz, not {rate!r:.40}")


def samples(audio: ArrayLike, rate: int, *, any_level: bool = False) -> Samples:
    return channels(array(audio), any_level=any_level), hertz(rate)


def _is_pair(given: object) -> bool:
    """Whether it is audio and a rate, rather than two recordings or two channels."""
    return isinstance(given, tuple) and len(given) == 2 and isinstance(_scalar(given[1]), int | float)


def recording(given: Recording | ArrayLike, rate: int | None = None, *, any_level: bool = False) -> Sound:
    """A path, a pair of audio and its rate, or bare audio if there is a `rate` that it shares."""
    if isinstance(given, str | os.PathLike):
        return os.fsdecode(given)
    pair: Any = given if _is_pair(given) else (given, rate)
    if pair[1] is None:
        raise UsageError("a recording is a path or a pair (audio, rate)")
    return samples(*pair, any_level=any_level)


def recordings(given: Recordings) -> list[Sound]:
    """One recording or folder, or any number."""
    is_lone = isinstance(given, str | os.PathLike) or _is_pair(given) or not isinstance(given, Iterable)
    each: Any = [given] if is_lone else given
    return [recording(one) for one in each]


def model(given: Model) -> bytes | str:
    return given if isinstance(given, bytes) else os.fsdecode(given)


def optional_model(given: Model | None) -> bytes | str | None:
    return None if given is None else model(given)


def _scalar(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", None) == 0 else value


def options(given: Mapping[str, Any], rate: int | None = None) -> dict[str, Any]:
    """The options that are not `None`. Bare audio among them has this `rate`."""

    def convert(name: str, value: Any) -> Any:
        try:
            return value if isinstance(value, str | bytes | int | float) else recording(value, rate)
        except Error as error:
            raise UsageError(f"`{name}` cannot take this {type(value).__name__}: {error}") from None

    return {name: convert(name, _scalar(value)) for name, value in given.items() if value is not None}


def spectra(given: NDArray[Any]) -> NDArray[Any]:
    """Channels by frames by bins, in complex64."""
    import numpy as np

    if given.ndim not in (2, 3):
        raise InputError(f"spectra must have the shape (frames, bins) or (channels, frames, bins), not {given.shape}")
    return np.require(given[None] if given.ndim == 2 else given, np.complex64, ["C", "A"])


def grid(given: ArrayLike, name: str) -> NDArray[Any]:
    """Frames by bins, in float32."""
    import numpy as np

    values = array(given, name)
    if values.ndim != 2:
        raise InputError(f"`{name}` must have the shape (frames, bins), not {values.shape}")
    return np.require(values, np.float32, "A")

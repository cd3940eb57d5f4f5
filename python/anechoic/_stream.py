"""Restoring audio as it arrives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from anechoic import _convert, _native
from anechoic._errors import InputError, checked

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

    from anechoic._types import MethodOptions


class Stream:
    """Restores audio as it arrives, with a fixed delay. The output does not depend on how the input is cut."""

    @checked
    def __init__(
        self,
        rate: int,
        *,
        channels: int = 1,
        method: str = _native.STREAM_METHOD,
        reverb: float | None = None,
        noise: float | None = None,
        array: bool = False,
        **options: Unpack[MethodOptions],
    ) -> None:
        """The options are those of `restore`, but for two.

        Args:
            channels: How many each chunk has. They share their gains or, with `array`, are merged into one.
            method: One that `streams`, by `methods()`.
        """
        rate, given = _convert.hertz(rate), dict(options, method=method, reverb=reverb, noise=noise, array=array)
        self._stream = _native.Stream(rate, channels, _convert.options(given, rate))
        self._channels = channels
        usual = _native.methods()[method or _native.STREAM_METHOD]
        self._reverb: float = (usual["reverb"] or 0.0) if reverb is None else float(reverb)
        self._noise: float = (usual["noise"] or 0.0) if noise is None else float(noise)
        self._form: _convert.Form = ("float32", 1 if channels == 1 else 2)

    @checked
    def process(self, chunk: ArrayLike) -> NDArray[Any]:
        """Takes the next `(samples,)` or `(channels, samples)`, of any length, and returns as many of the same type.

        They lag the input by `latency_samples`.
        """
        heard = _convert.array(chunk, "chunk")
        rows = heard[None] if heard.ndim == 1 else heard
        if rows.ndim != 2 or len(rows) != self._channels:
            hint = "; it looks transposed, so pass chunk.T" if heard.shape[1:] == (self._channels,) else ""
            raise InputError(f"a chunk must have the shape ({self._channels}, samples), not {heard.shape}{hint}")
        restored = self._stream.process(_convert.floats(rows).astype("float32", copy=False))
        self._form = heard.dtype, heard.ndim
        return _convert.like(restored, self._form)

    def flush(self) -> NDArray[Any]:
        """Ends the audio: returns its last `latency_samples`, in the form of the last chunk, and resets."""
        return _convert.like(self._stream.flush(), self._form)

    def reset(self) -> None:
        """Forgets all that was heard. The strengths stay."""
        self._stream.reset()

    @property
    def latency_samples(self) -> int:
        """The samples by which the output lags the input. It never changes."""
        return self._stream.latency

    @property
    def reverb(self) -> float:
        """The most reverberation to remove, in dB. It may be set at any time, and the change fades in."""
        return self._reverb

    @reverb.setter
    @checked
    def reverb(self, decibels: float) -> None:
        self._stream.set_reverb(decibels)
        self._reverb = float(decibels)

    @property
    def noise(self) -> float:
        """The most noise to remove, in dB. It may be set at any time, and the change fades in."""
        return self._noise

    @noise.setter
    @checked
    def noise(self, decibels: float) -> None:
        self._stream.set_noise(decibels)
        self._noise = float(decibels)

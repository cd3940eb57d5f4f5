"""Learning models. Each is returned as the bytes of its file, which options take as they take a path."""

from __future__ import annotations

from typing import TYPE_CHECKING

from anechoic import _convert, _native
from anechoic._errors import checked

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from anechoic._types import FeatureOptions, Recordings


@checked
def train_hmm(
    kind: str,
    recordings: Recordings,
    *,
    states: int | None = None,
    mixtures: int = 1,
    iterations: int = 20,
    seed: int = 0,
    threads: int | None = None,
) -> bytes:
    """Returns the file of a hidden Markov model, for `restore(method="hmm")` as `speech_model` or `noise_model`.

    Args:
        kind: What the recordings hold: clean `speech`, or a `noise` alone.
        recordings: Paths, folders or pairs `(audio, rate)`, alone or in a list.
        states: By default 64 for speech and 8 for noise, or fewer for little sound.
        mixtures: Gaussians in each state.
        iterations: The most rounds of Baum-Welch.
        seed: Seeds the first guess.
    """
    request = {"kind": kind, "states": states, "mixtures": mixtures, "iterations": iterations, "seed": seed}
    return _native.train_hmm(_convert.recordings(recordings), request, threads)


@checked
def train_bases(
    recordings: Recordings,
    *,
    rank: int | None = None,
    base_length: int = 1,
    stack: int = 1,
    iterations: int | None = None,
    minutes: float | None = None,
    window: float | None = None,
    overlap: int | None = None,
    power: float | None = None,
    filter_length: float | None = None,
    threads: int | None = None,
) -> bytes:
    """Returns the file of spectral bases of clean speech, for the option `bases` of the NMF methods.

    `None` takes the default of `anechoic train bases`.

    Args:
        recordings: Paths, folders or pairs `(audio, rate)`, alone or in a list.
        rank: The number of bases.
        base_length: Frames in a basis; more than 1 makes bases for `nmfd-conv`.
        stack: Frames that are stacked; more than 1 makes bases for `nmfd-stacked`.
        iterations: Rounds of updates.
        minutes: The most audio to use, taken evenly from the recordings.
        window: The length of an STFT frame, in ms.
        overlap: STFT frames that cover each sample.
        power: Model magnitudes (1), powers (2) or between.
        filter_length: The speech comes from one reverberant room: also fit a filter of this length, in ms.
    """
    request = {
        "rank": rank,
        "base_length": base_length,
        "stack": stack,
        "iterations": iterations,
        "minutes": minutes,
        "window": window,
        "overlap": overlap,
        "power": power,
        "filter_length": filter_length,
    }
    return _native.train_bases(_convert.recordings(recordings), request, threads)


@checked
def train_affine(
    *,
    clean: Recordings,
    degraded: Recordings,
    unpaired: bool = False,
    form: str | None = None,
    threads: int | None = None,
    **options: Unpack[FeatureOptions],
) -> bytes:
    """Returns the file of a map from degraded features to clean ones, for the option `map`.

    Args:
        clean: Speech of many speakers as the models know it: a folder, or a list of paths or pairs `(audio, rate)`.
        degraded: The same speech from the other environment: under the same names in a folder, or in the same order.
        unpaired: The two hold different speech.
        form: What the matrix may be: `full`, `diagonal`, `z-score` or `bias`. By default full, or z-score if unpaired.
        options: As for `features`.
    """
    sounds = _convert.recordings(clean), _convert.recordings(degraded)
    return _native.train_affine(*sounds, unpaired, form, _convert.options(options), threads)

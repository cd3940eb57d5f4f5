"""Speaker recognition."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from anechoic import _convert, _native
from anechoic._errors import UsageError, checked

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

    from anechoic._types import FeatureOptions, Model, Path, Recordings


def _voices(speakers: Path | Mapping[str, Recordings]) -> Path | list[tuple[str, list[_native.Sound]]]:
    if not isinstance(speakers, Mapping):
        return os.fsdecode(speakers)
    if not all(isinstance(name, str) for name in speakers):
        raise UsageError("the names of speakers must be strings")
    return [(name, _convert.recordings(recordings)) for name, recordings in speakers.items()]


class Speakers:
    """Enrolled voices: the database of `anechoic speaker`. It holds models and no audio, and can be pickled.

    This is no means of authentication: a recording or an imitation of a voice passes.
    """

    @checked
    def __init__(self, stored: Model) -> None:
        """Opens a database from its path or its bytes. `enrol` makes a new one."""
        self._database = _native.Speakers(_convert.model(stored))

    @classmethod
    def _around(cls, database: _native.Speakers) -> Speakers:
        speakers = cls.__new__(cls)
        speakers._database = database
        return speakers

    @classmethod
    @checked
    def enrol(
        cls,
        speakers: Path | Mapping[str, Recordings],
        *,
        backend: str = "gmm",
        threads: int | None = None,
        **options: Unpack[FeatureOptions],
    ) -> Speakers:
        """Makes a database. Each speaker needs two seconds of speech.

        Args:
            speakers: A folder with one sub-folder a speaker, or each name's recordings: paths, folders or pairs
                `(audio, rate)`, alone or in a list.
            backend: How a voice is modelled, `gmm` or `vq`.
            options: As for `features`. Without any, the models adapt to each recording's channel and noise.
        """
        return cls._around(_native.Speakers.enrol(_voices(speakers), backend, _convert.options(options), threads))

    @classmethod
    @checked
    def background(
        cls,
        recordings: Recordings,
        *,
        backend: str = "gmm",
        threads: int | None = None,
        **options: Unpack[FeatureOptions],
    ) -> Speakers:
        """Makes a database of no speakers, with a background learnt from clean `recordings` of many voices."""
        sounds = _convert.recordings(recordings)
        return cls._around(_native.Speakers.background(sounds, backend, _convert.options(options), threads))

    @checked
    def add(
        self,
        speakers: Path | Mapping[str, Recordings],
        *,
        map: Model | None = None,
        force: bool = False,
        threads: int | None = None,
    ) -> None:
        """Adds `speakers`, given as to `enrol`: all or none. With `force` they replace their namesakes."""
        self._database = self._database.including(_voices(speakers), _convert.optional_model(map), force, threads)

    @checked
    def remove(self, *names: str) -> None:
        """Forgets speakers: all or none."""
        self._database = self._database.without(list(names))

    @checked
    def identify(
        self,
        audio: ArrayLike,
        rate: int,
        *,
        threshold: float | None = None,
        top: int = 1,
        map: Model | None = None,
        threads: int | None = None,
    ) -> dict[str, Any]:
        """Says which speaker `audio` sounds most like.

        Args:
            threshold: Name nobody unless the best score is above this.
            top: Rank this many speakers.
            map: One from `train_affine`, for the audio's features.

        Returns:
            The command's JSON record: `speaker`, `score`, `ranking` and `speech_seconds`. With too little speech the
            speaker is `None`, and there is a `reason`.
        """
        question = {"map": _convert.optional_model(map), "threshold": threshold, "threads": threads}
        return self._database.identify(_convert.samples(audio, rate), question, top)

    @checked
    def verify(
        self,
        name: str,
        audio: ArrayLike,
        rate: int,
        *,
        threshold: float | None = None,
        map: Model | None = None,
        threads: int | None = None,
    ) -> dict[str, Any]:
        """Says whether `audio` is of the speaker `name`. A higher `threshold` lets fewer strangers pass.

        Returns:
            The command's JSON record: `accepted`, `speaker`, `score`, `threshold` and `speech_seconds`. With too
            little speech nothing is accepted, and there is a `reason`.
        """
        question = {"map": _convert.optional_model(map), "threshold": threshold, "threads": threads}
        return self._database.verify(_convert.samples(audio, rate), question, name)

    @property
    def speakers(self) -> dict[str, float]:
        """The seconds of speech that each name was enrolled on."""
        return self._database.seconds()

    @checked
    def save(self, path: Path, *, force: bool = False) -> None:
        """Writes the database, whole or not at all. A file that exists is replaced only with `force`."""
        self._database.save(path, force)

    def __bytes__(self) -> bytes:
        return self._database.contents()

    def __reduce__(self) -> tuple[type[Speakers], tuple[bytes]]:
        return type(self), (bytes(self),)

    def __repr__(self) -> str:
        return f"<Speakers: {len(self.speakers)} enrolled; {self._database.recipe()}>"

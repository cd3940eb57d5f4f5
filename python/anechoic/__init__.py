"""Takes the room, the noise and the channel out of recorded speech.

    audio, rate = anechoic.load("talk.flac")
    anechoic.save("clean.flac", anechoic.restore(audio, rate), rate)

Audio is an array of `(samples,)` or `(channels, samples)`: floats with full scale at 1, or integers that span their
type. Options are keyword-only and named as on the command line, with `_` for `-`. Calls release the GIL, answer Ctrl-C
and work after `fork`; `threads` is how many threads one may use, by default one a core. Every failure is an `Error`,
and what the command would remark on is a `Note` warning.
"""

from anechoic import naming
from anechoic._errors import (
    Error,
    ExistingFileError,
    FileError,
    InputError,
    LimitError,
    MissingFileError,
    Note,
    UsageError,
)
from anechoic._features import features
from anechoic._files import load, save
from anechoic._measure import analyze, analyze_file, score, score_file
from anechoic._native import VERSION
from anechoic._restore import check_options, methods, restore, restore_file
from anechoic._simulate import Simulation, simulate
from anechoic._speakers import Speakers
from anechoic._spectra import KemdFit, NmfdFit, NmfFit, istft, kemd, nmf, nmfd, stft, wpe
from anechoic._stream import Stream
from anechoic._train import train_affine, train_bases, train_hmm

__version__: str = VERSION

__all__ = [
    "Error",
    "ExistingFileError",
    "FileError",
    "InputError",
    "KemdFit",
    "LimitError",
    "MissingFileError",
    "NmfFit",
    "NmfdFit",
    "Note",
    "Simulation",
    "Speakers",
    "Stream",
    "UsageError",
    "__version__",
    "analyze",
    "analyze_file",
    "check_options",
    "features",
    "istft",
    "kemd",
    "load",
    "methods",
    "naming",
    "nmf",
    "nmfd",
    "restore",
    "restore_file",
    "save",
    "score",
    "score_file",
    "simulate",
    "stft",
    "train_affine",
    "train_bases",
    "train_hmm",
    "wpe",
]

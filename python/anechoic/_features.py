"""Features of speech."""

from __future__ import annotations

from typing import TYPE_CHECKING

from anechoic import _convert, _native
from anechoic._errors import checked

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

    from anechoic._types import FeatureOptions, Model


@checked
def features(
    audio: ArrayLike,
    rate: int,
    *,
    map: Model | None = None,
    threads: int | None = None,
    **options: Unpack[FeatureOptions],
) -> NDArray[np.float32]:
    """Returns `(frames, coefficients)` of the channels' mean. Audio shorter than a frame gives no rows.

    Args:
        map: One from `train_affine`, which also says which features to compute.
        options: Those of `anechoic features`, whose `--rate` is `resample` here. The main ones are `kind` (`mfcc`,
            `logmel`, `lpc`, `lpcc`, `acw` or `f0`), `preset` (`librosa`, `kaldi` or `htk`), `compensation` and `deltas`.
    """
    sound = _convert.samples(audio, rate)
    return _native.features(sound, _convert.options(options), _convert.optional_model(map), threads)

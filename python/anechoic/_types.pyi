"""The types of arguments. `anechoic.methods()` says which options each method takes, and what they mean."""

import os
from collections.abc import Iterable
from typing import Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike

Path: TypeAlias = str | os.PathLike[str]
Recording: TypeAlias = Path | tuple[ArrayLike, int]
Recordings: TypeAlias = Recording | Iterable[Recording]
Model: TypeAlias = Path | bytes

class MethodOptions(TypedDict, total=False):
    arrivals: float | None
    bandwidth: float | None
    base_length: int | None
    bases: Model | None
    carry: float | None
    delay: int | None
    divergence: str | None
    drr: float | None
    filter: str | None
    filter_length: float | None
    filters: str | None
    fixed_variance: bool | None
    free_gain: bool | None
    gain_power: float | None
    harmonic_phase: bool | None
    init: str | None
    iterations: int | None
    loading: float | None
    memory: float | None
    min_snr: float | None
    minimise: str | None
    model: Model | None
    noise_model: Model | None
    noise_sample: Recording | ArrayLike | None
    noise_start: float | None
    overlap: int | None
    pitch_synchronous: bool | None
    power: float | None
    psd_context: int | None
    rank: int | None
    recursive: bool | None
    refinements: int | None
    responses: Recording | ArrayLike | None
    smoothing: float | None
    sparsity: float | None
    speech_model: Model | None
    stack: int | None
    steering: str | None
    synthesis: str | None
    t60: float | None
    taps: int | None
    variance: str | None
    window: float | None

class FeatureOptions(TypedDict, total=False):
    kind: Literal["mfcc", "logmel", "lpc", "lpcc", "acw", "f0"] | None
    preset: Literal["librosa", "kaldi", "htk"] | None
    resample: int | None
    frame: float | None
    hop: float | None
    emphasis: float | None
    bands: int | None
    low: float | None
    high: float | None
    order: int | None
    lpc_method: Literal["autocorrelation", "covariance"] | None
    cepstra: int | None
    c0: bool | None
    lifter: Literal["rectangular", "linear", "band-pass", "inverse-deviation", "postfilter"] | None
    lifter_length: float | None
    compensation: Literal["none", "cms", "running-cms", "pole-filtered", "cmvn"] | None
    pole_radius: float | None
    deltas: int | None

"""What decides an output besides its input: the version, the model and the options."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import anechoic

# How the method table words the kinds of option that are not numbers or names.
FLAG, MODEL, RECORDING = "true or false", "the contents of a model file", "a recording"


class Recipe(NamedTuple):
    """`options` hold the contents of their files, so that a worker needs no access to them."""

    options: dict[str, Any]
    identity: dict[str, Any]


def prepare(given: dict[str, Any]) -> Recipe:
    """Checks the options. Their identity has the defaults filled in, and is the same however they were spelled."""
    options = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in given.items()
        if value is not None
    }
    anechoic.check_options(**options)
    method = anechoic.methods()[options.get("method", "auto")]
    described: dict[str, Any] = {}
    models = []
    for name, about in method["options"].items():
        value = options.get(name, method.get(name, about["default"]))
        if about["takes"] == FLAG:
            described[name] = value in (True, "true")
        elif about["takes"] == MODEL and value is None:
            models.append(f"built-in:{anechoic._native.model_checksum():08x}")
        elif about["takes"] == MODEL:
            options[name] = value if isinstance(value, bytes) else Path(value).read_bytes()
            described[name] = _digest(options[name])
            models.append(described[name])
        elif about["takes"] == RECORDING and value is not None:
            audio, rate = options[name] = anechoic.load(value) if isinstance(value, str) else value
            described[name] = _digest(f"{rate} {np.shape(audio)}".encode() + np.asarray(audio, "<f8").tobytes())
        elif value is not None:
            described[name] = _number(value) if "number" in about["takes"] else value
    model = " ".join(dict.fromkeys(models)) or None
    return Recipe(options, {"version": anechoic.__version__, "model": model, "options": described})


def _digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def _number(value: Any) -> float:
    number = float(value)
    return int(number) if number.is_integer() else number

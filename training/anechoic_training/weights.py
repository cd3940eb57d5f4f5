"""The weights file that anechoic reads, and the fixture that checks its inference against this one."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from .model import Config, Network, expand
from .spectra import RATE, analyse

FORMAT = "anechoic-network"
VERSION = "1"


def parse_config(text: str) -> Config:
    """A configuration from JSON; absent keys keep their defaults."""
    fields = json.loads(text)
    for key in fields.keys() & {"bands", "local", "full"}:
        fields[key] = tuple(map(tuple, fields[key]))
    return Config(**fields)


def export(network: Network, path: Path) -> None:
    """Writes half-precision safetensors, by atomic rename."""
    tensors = {name: tensor.half().cpu().contiguous() for name, tensor in network.state_dict().items()}
    metadata = {"format": FORMAT, "version": VERSION, "config": json.dumps(asdict(network.config))}
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, metadata)
    partial.replace(path)


def load(path: Path) -> Network:
    with safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
        if (metadata.get("format"), metadata.get("version")) != (FORMAT, VERSION):
            raise ValueError(f"{path} is not an {FORMAT} file of version {VERSION}")
        network = Network(parse_config(metadata["config"]))
        network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    return network


@torch.no_grad()
def write_fixture(network: Network, path: Path, seconds: float = 1.0) -> None:
    """Two seeded signals at 16 kHz, and the amplitude gains and flag logits of a second pass over them."""
    rng = np.random.default_rng(0)
    time = np.arange(int(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(140 + 30 * np.sin(7 * time)) / RATE
    voice = sum(np.sin(k * phase) / k for k in range(1, 30)) * np.maximum(np.sin(17 * time), 0)
    noise = rng.standard_normal((2, len(time)))
    signals = torch.tensor(0.1 * voice + [0.01 * noise[0], 0.004 * noise[0] + 0.002 * noise[1]], dtype=torch.float32)
    heard, filtered = torch.view_as_real(analyse(signals))[:, None]
    output = network(heard, filtered)
    tensors = {"heard": signals[0], "filtered": signals[1], "flags": output.flags[0]}
    tensors |= {"dry": expand(output.dry[0]), "wet": expand(output.wet[0])}
    save_file({name: tensor.contiguous().clone() for name, tensor in tensors.items()}, path)

import numpy as np
import pytest
import soundfile
import torch

from anechoic_training import corpus
from anechoic_training.model import Config, Network

RATE = 16000
SMALL = Config(channels=16, squeezed=4, width=32, hidden=64, local=((1,), (2,)), full=((1,),))


def babbling(seed, seconds=8):
    """A gliding buzz in short bursts, with sharp ends and a quiet floor."""
    rng = np.random.default_rng(seed)
    time = np.arange(seconds * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(rng.uniform(100, 200) * (1 + 0.2 * np.sin(5 * time))) / RATE
    buzz = sum(np.sin(k * phase) / k for k in range(1, 30)) + 0.05 * rng.standard_normal(len(time))
    gate = np.repeat(rng.random(seconds * 10) < 0.5, RATE // 10)
    return 0.1 * buzz * gate + 1e-4 * rng.standard_normal(len(time))


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    torch.set_num_threads(1)
    root = tmp_path_factory.mktemp("corpus")
    rng = np.random.default_rng(0)
    files = {f"speech/talker{seed}/a.flac": babbling(seed) for seed in range(3)}
    files["speech/noisy/a.flac"] = babbling(3) + 0.02 * rng.standard_normal(8 * RATE)
    files["noise/hiss.wav"] = 0.1 * rng.standard_normal(3 * RATE)
    files["noise/silence.wav"] = np.zeros(RATE)
    files["music/tone.wav"] = 0.1 * np.sin(np.arange(RATE) * 0.2)
    files["rooms/hall.wav"] = np.append(0.9, 0.05 * rng.standard_normal(8000) * np.exp(-np.arange(8000) / 1000))
    for name, samples in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / name, samples, RATE)
    for kind in corpus.KINDS:
        corpus.prepare(root / kind, kind, root / "cache")
    return root / "cache"


@pytest.fixture
def network():
    torch.manual_seed(0)
    return Network(SMALL)


@pytest.fixture
def voice():
    return torch.tensor(babbling(9), dtype=torch.float32)

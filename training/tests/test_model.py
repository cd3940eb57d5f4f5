from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from anechoic_training import weights
from anechoic_training.model import Config, Network, expand
from anechoic_training.spectra import HOP, analyse, synthesise


def run(network, samples):
    cells = torch.view_as_real(analyse(samples[None]))
    with torch.no_grad():
        return network(cells, cells)


def test_synthesis_inverts_analysis(voice):
    assert torch.allclose(synthesise(analyse(voice[:1001]))[:1001], voice[:1001], atol=1e-6)


def test_level_does_not_matter(network, voice):
    assert torch.allclose(run(network, voice).dry, run(network, voice / 1024).dry, atol=1e-3)


def test_silence_gives_finite_output(network):
    assert all(part.isfinite().all() for part in run(network, torch.zeros(4000)))


def test_a_block_with_its_context_matches_the_whole(network, voice):
    reach = 48 + 48 + 8
    whole, block = run(network, voice).dry, run(network, voice[100 * HOP : 400 * HOP]).dry
    assert torch.allclose(whole[:, 100 + reach : 400 - reach], block[:, reach : 300 - reach], atol=1e-4)


def test_a_causal_network_ignores_the_future(network, voice):
    causal = Network(replace(network.config, causal=True, level_future=0))
    assert torch.allclose(run(causal, voice).dry[:, :100], run(causal, voice[: 100 * HOP]).dry[:, :100], atol=1e-4)


def test_the_gain_can_be_exactly_one(network, voice):
    for head in network.heads:
        torch.nn.init.zeros_(head.weight)
        torch.nn.init.constant_(head.bias, 1.1)
    assert (expand(run(network, voice).dry) == 1).all()


def test_weights_survive_export(network, voice, tmp_path):
    weights.export(network, tmp_path / "w.safetensors")
    loaded = weights.load(tmp_path / "w.safetensors")
    assert loaded.config == network.config
    assert torch.allclose(run(loaded, voice).dry, run(network, voice).dry, atol=5e-3)
    weights.write_fixture(loaded, tmp_path / "fixture.safetensors")
    assert load_file(tmp_path / "fixture.safetensors")["dry"].shape == (64, 256)


def test_the_default_network_fits_its_budget(tmp_path):
    weights.export(Network(Config()), tmp_path / "w.safetensors")
    assert (tmp_path / "w.safetensors").stat().st_size < 4.5e6


def test_other_files_are_refused(tmp_path):
    save_file({"x": torch.zeros(1)}, tmp_path / "other.safetensors")
    with pytest.raises(ValueError, match="not an anechoic-network file"):
        weights.load(tmp_path / "other.safetensors")

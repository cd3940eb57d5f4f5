import copy

import numpy as np
import pytest
import torch

from anechoic_training import linear, loss, recursive, rooms, weights
from anechoic_training.__main__ import main
from anechoic_training.corpus import Collection
from anechoic_training.mixing import Mixer, collate
from anechoic_training.model import looking_back
from anechoic_training.optimiser import orthogonalise
from anechoic_training.sounds import Sounds
from anechoic_training.spectra import rms, to_samples, to_spectrum
from anechoic_training.train import Plan, Trainer


def mixer(cache, seed=0):
    return Mixer(Sounds(cache, False, 20, seed, torch.device("cpu")))


def plan(cache, folder, steps, **options):
    options = {"batch": 2, "variety": 8, "validation_batches": 1, "second_pass_from": 2.0, **options}
    return Plan(cache, folder, steps, bfloat16=False, compile=False, **options)


def test_noisy_speech_and_silent_noise_are_left_out(cache):
    assert "noisy" not in (cache / "speech.json").read_text()
    assert "talker0" in (cache / "speech.json").read_text()
    assert len(Collection(cache, "noise", False)) == 1


def test_a_room_splits_at_the_end_of_the_direct_sound():
    rng = np.random.default_rng(0)
    for direct, rest in (rooms.generate(rng) for _ in range(20)):
        assert np.argmax(abs(direct)) == rooms.ONSET
        assert not direct[rooms.DIRECT :].any()
        assert not rest[: rooms.DIRECT].any()
        assert rest.any()


def test_mixtures_are_seeded_finite_and_truly_labelled(cache):
    ours, again = mixer(cache), mixer(cache)
    assert torch.equal(ours.first_pass(0.5).heard, again.first_pass(0.5).heard)
    examples = [ours.first_pass(0.5) for _ in range(100)]
    assert all(tensor.isfinite().all() for tensor in vars(collate(examples)).values())
    assert {example.clean for example in examples} == {True, False}
    for example in examples:
        assert not example.clean or torch.equal(example.heard, example.dry)
        assert example.room != torch.equal(example.wet, example.dry)
        assert example.speech == bool(example.dry.any())


def test_second_passes_receive_something_closer_to_the_target(cache, network):
    ours = mixer(cache)
    for examples in ([ours.array_pass() for _ in range(8)], [ours.second_pass(network) for _ in range(4)]):
        assert sum(rms(e.filtered - e.dry) / rms(e.heard - e.dry) for e in examples if not e.clean) < 0.97 * len(
            examples
        )


def test_wpe_removes_a_flutter_echo(voice):
    echo = torch.zeros(len(voice))
    echo[1536::1536] = 0.4 ** torch.arange(1, len(echo[::1536]))
    heard = voice + to_samples(to_spectrum(voice) * to_spectrum(echo))
    assert rms(linear.wpe(heard[None], voice, 30, 1e-3)[0] - voice) < 0.3 * rms(heard - voice)


def test_mvdr_keeps_the_talker_and_averages_the_noise(voice):
    heard = voice + 0.02 * torch.randn(4, len(voice), generator=torch.Generator().manual_seed(0))
    assert rms(linear.mvdr(heard, voice) - voice) < 0.7 * rms(heard[0] - voice)


def test_orthogonalising_evens_out_singular_values():
    matrices = torch.randn(2, 24, 64, generator=torch.Generator().manual_seed(0)) * torch.linspace(0.2, 1, 24)[:, None]
    assert torch.allclose(torch.linalg.svdvals(orthogonalise(matrices).float()), torch.ones(2, 24), atol=0.1)


def test_training_lowers_the_validation_loss(cache, network, tmp_path):
    trainer = Trainer(network, plan(cache, tmp_path, 24, rate=0.1))
    before = loss.total(trainer.validate())
    trainer.run()
    assert loss.total(trainer.validate()) < 0.95 * before
    assert (tmp_path / "best.safetensors").exists()


def test_a_resumed_run_ends_as_an_unbroken_one(cache, network, tmp_path):
    unbroken = Trainer(copy.deepcopy(network), plan(cache, tmp_path / "a", 4))
    unbroken.run()
    Trainer(copy.deepcopy(network), plan(cache, tmp_path / "b", 1)).run()
    resumed = Trainer(network, plan(cache, tmp_path / "b", 4))
    resumed.run()
    assert all(torch.equal(a, b) for a, b in zip(unbroken.network.parameters(), resumed.network.parameters()))


def test_training_without_speech_says_so(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["train", str(tmp_path), str(tmp_path / "run"), "--steps", "1", "--no-compile"])
    assert "no usable speech" in capsys.readouterr().err


def test_blocks_of_frames_give_what_least_squares_on_all_earlier_frames_gives():
    torch.manual_seed(0)
    regressors, targets = torch.randn(2, 60, 3, dtype=torch.cdouble), torch.randn(2, 60, dtype=torch.cdouble)
    predicted = recursive.predict(regressors, targets, 5.0)
    for frame in (1, 23, 24, 59):
        past = regressors[:, :frame]
        filters = torch.linalg.solve(past.mH @ past + 5 * torch.eye(3), past.mH @ targets[:, :frame, None])
        assert torch.allclose(predicted[:, frame], (regressors[:, frame, None] @ filters)[:, 0, 0])


def test_a_network_made_causal_trains_on_recursive_passes(cache, network, tmp_path):
    trainer = Trainer(looking_back(network), plan(cache, tmp_path, 6, second_pass_from=0.0))
    trainer.run()
    assert trainer.pool and all(example.late.isfinite().all() for example in trainer.pool)
    assert weights.load(tmp_path / "best.safetensors").config.level_future == 0

"""Measuring, simulating, features, speakers and training, each beside its command."""

import json
import pickle
from pathlib import Path

import anechoic
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def without(record, *keys):
    return {key: value for key, value in record.items() if key not in keys}


def parsed(model):
    """A model's header, whose keys come in any order, and its tensors."""
    contents = model if isinstance(model, bytes) else Path(model).read_bytes()
    end = 8 + int.from_bytes(contents[:8], "little")
    return json.loads(contents[8:end]), contents[end:]


def test_analyze(microphones, command):
    anechoic.save("array.wav", microphones, 16000)
    [expected] = command("analyze array.wav --channel 2 --json")
    assert expected["channel"] == 2
    assert anechoic.analyze_file("array.wav", channel=2) == expected
    assert anechoic.analyze(microphones, 16000, channel=2) == without(expected, "file")


def test_score(speech, microphones, command):
    late = np.pad(microphones[0], (160, 0))
    anechoic.save("late.wav", late, 16000)
    [expected] = command("score late.wav --ref talk.wav --json")
    assert expected["delay"] == 0.01
    assert anechoic.score_file("late.wav", ref="talk.wav") == expected
    for reference in [speech, (speech, 16000), Path("talk.wav")]:
        assert anechoic.score(late, 16000, ref=reference) == without(expected, "file", "reference")
    assert anechoic.score(late, 16000) == {"srmr": expected["srmr"], "notes": []}
    [some] = command("score late.wav --ref talk.wav --only stoi,cd --no-align --json")
    assert anechoic.score_file("late.wav", ref="talk.wav", only=["stoi", "cd"], no_align=True) == some


def test_a_channel_too_long_to_hold_scores_as_one_that_is_held(speech):
    # Both sides of a comparison are held whole. No two blocks are alike, and one sample is damaged.
    audio = np.resize(speech, 17_000_000) * np.linspace(0.1, 1, 17_000_000, dtype=np.float32)
    audio[-1000] = np.nan
    held = anechoic.score(audio, 16000, ref=speech, only="srmr")
    assert anechoic.score(audio, 16000) == {"srmr": pytest.approx(held["srmr"], rel=1e-6), "notes": held["notes"]}


def test_simulate(speech, command):
    scene = "--microphones 2 --distance 3 --radius 0.2 --snr 20 --noise-colour white --channel telephone --noise-after"
    command(f"simulate talk.wav -o heard.wav --ref clean.wav --save-room room.wav --t60 0.4 {scene} --seed 5")
    room = {"t60": 0.4, "microphones": 2, "distance": 3, "radius": 0.2}
    line = {"snr": 20, "noise_colour": "white", "channel": "telephone", "noise_after": True}
    made = anechoic.simulate(speech, 16000, seed=5, **room, **line)
    for audio, name in zip(made, ["heard.wav", "clean.wav", "room.wav"], strict=True):
        assert_array_equal(audio, anechoic.load(name)[0], strict=True)
    command("simulate talk.wav -o again.wav --room room.wav --noise-file clean.wav")
    again = anechoic.simulate(speech, 16000, room=made.room, noise_file="clean.wav")
    assert_array_equal(again.heard, anechoic.load("again.wav")[0])


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({"preset": "kaldi", "deltas": 2}, "--preset kaldi --deltas 2"),
        ({"kind": "lpcc", "resample": 8000, "c0": True, "hop": 5}, "--kind lpcc --rate 8000 --c0 true --hop 5"),
    ],
)
def test_features(options, line, speech, command):
    command(f"features talk.wav -o out.npy {line}")
    assert_array_equal(anechoic.features(speech, 16000, **options), np.load("out.npy"), strict=True)


def test_speakers(repository, command):
    # One voice played at three speeds makes three speakers.
    voice, _ = anechoic.load(repository / "samples/room.flac")
    rates = {"Ada": 16000, "Bo": 12000, "Cy": 20000}
    enrolment, call = np.split(voice, [3 * len(voice) // 4])
    for name, rate in rates.items():
        Path("voices", name).mkdir(parents=True)
        anechoic.save(f"voices/{name}/a.wav", enrolment, rate)
    anechoic.save("call.wav", call, 12000)
    command("speaker enrol voices -o db")
    database = anechoic.Speakers.enrol({name: (enrolment, rate) for name, rate in rates.items()})
    assert parsed(bytes(database)) == parsed(bytes(anechoic.Speakers.enrol("voices"))) == parsed("db")

    [found], [verdict] = (
        command("speaker identify db call.wav --top 2 --json"),
        command("speaker verify db Ada call.wav --json"),
    )
    assert found["speaker"] == "Bo"
    assert pickle.loads(pickle.dumps(database)).identify(call, 12000, top=2) == without(found, "file")
    assert anechoic.Speakers("db").verify("Ada", call, 12000) == without(verdict, "file")
    assert database.identify(np.zeros(16000), 16000)["reason"] == "no speech"

    with pytest.raises(anechoic.Error, match="force=True"):
        database.add({"Di": (enrolment, 14000), "Bo": (enrolment, 14000)})
    database.remove("Bo")
    assert list(database.speakers) == ["Ada", "Cy"]
    database.add({"Bo": ["voices/Bo"]})
    database.save("again")
    assert parsed("again") == parsed("db")


def test_a_background_equals_the_commands(speech, command):
    command(f"speaker background {'talk.wav ' * 4} -o db --kind lpcc --backend vq")
    background = anechoic.Speakers.background([(speech, 16000)] * 4, kind="lpcc", backend="vq")
    assert parsed(bytes(background)) == parsed("db")


def test_train_hmm(speech, command):
    command("train hmm noise talk.wav -o model --states 2 --mixtures 2 --iterations 3 --seed 1")
    model = anechoic.train_hmm("noise", (speech, 16000), states=2, mixtures=2, iterations=3, seed=1)
    assert parsed(model) == parsed("model")
    by_bytes, by_path = (anechoic.restore(speech, 16000, method="hmm", noise_model=one) for one in [model, "model"])
    assert_array_equal(by_bytes, by_path)


def test_train_bases(here, command):
    command("train bases . -o bases --rank 6 --stack 2 --iterations 3 --window 32 --overlap 2 --power 1.5")
    bases = anechoic.train_bases(here, rank=6, stack=2, iterations=3, window=32, overlap=2, power=1.5)
    assert parsed(bases) == parsed("bases")


def test_train_affine(speech, command):
    phone = anechoic.simulate(speech, 16000, channel="telephone").heard
    anechoic.save("phone.wav", phone, 16000)
    command("train affine --clean talk.wav --degraded phone.wav --form diagonal --cepstra 8 -o map")
    command("train affine --clean talk.wav --degraded phone.wav --unpaired -o unpaired")
    command("features phone.wav --map map -o out.npy")
    fitted = anechoic.train_affine(clean=[(speech, 16000)], degraded=[(phone, 16000)], form="diagonal", cepstra=8)
    assert parsed(fitted) == parsed("map")
    assert parsed(anechoic.train_affine(clean="talk.wav", degraded="phone.wav", unpaired=True)) == parsed("unpaired")
    assert_array_equal(anechoic.features(phone, 16000, map=fitted), np.load("out.npy"))

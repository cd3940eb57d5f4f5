import os
import sys
import wave
from pathlib import Path

import anechoic
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def test_integers_are_saved_exactly_as_another_reader_sees_them(here):
    audio = np.random.default_rng(0).integers(-(2**15), 2**15, (2, 5000), np.int16)
    anechoic.save("a.wav", audio, 44100)
    with wave.open("a.wav") as file:
        assert (file.getnchannels(), file.getsampwidth(), file.getframerate()) == (2, 2, 44100)
        assert file.readframes(5001) == audio.T.astype("<i2").tobytes()
    anechoic.save("a.flac", audio, 44100)
    assert_array_equal(anechoic.load("a.flac")[0], audio.astype(np.float32) / 2**15, strict=True)


@pytest.mark.parametrize(
    ("name", "bits", "step"), [("a.wav", None, 0), ("a.flac", None, 2**-23), ("a.wav", 16, 2**-15)]
)
def test_floats_come_back_to_within_a_step(name, bits, step, microphones, here):
    anechoic.save(name, microphones, 48000, bits=bits)
    audio, rate = anechoic.load(name)
    assert rate == 48000
    assert_allclose(audio, microphones, rtol=0, atol=step)
    assert step == 0 or not (audio % step).any()


def test_a_file_is_replaced_only_by_force(speech, here):
    with pytest.raises(anechoic.ExistingFileError):
        anechoic.save("talk.wav", speech[:10], 16000)
    assert_array_equal(anechoic.load("talk.wav")[0], speech)
    anechoic.save("talk.wav", speech[:10], 16000, force=True)
    assert anechoic.load("talk.wav")[0].shape == (10,)
    assert os.listdir() == ["talk.wav"]


def test_clipping_and_truncation_are_noted(speech, here):
    with pytest.warns(anechoic.Note, match="beyond full scale"):
        anechoic.save("loud.flac", [0.5, 1.5], 16000)
    Path("cut.wav").write_bytes(Path("talk.wav").read_bytes()[:-4000])
    with pytest.warns(anechoic.Note, match="cut.wav.*truncated"):
        assert_array_equal(anechoic.load("cut.wav")[0], speech[:-1000])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_need_not_be_utf8(speech, here):
    name = os.fsdecode(b"caf\xe9")
    anechoic.save(f"{name}.wav", speech[:8000], 16000)
    record = anechoic.restore_file(f"{name}.wav", method="wiener")
    assert (record["file"], record["output"]) == (f"{name}.wav", f"{name}.restored.wav")
    assert b"caf\xe9.restored.wav" in os.listdir(b".")

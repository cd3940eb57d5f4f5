import subprocess

import anechoic
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

STREAMING = [name for name, method in anechoic.methods().items() if method["streams"]]


def run(stream, audio, cuts=()):
    chunks = [stream.process(chunk) for chunk in np.split(audio, cuts, axis=-1)]
    return np.concatenate([*chunks, stream.flush()], axis=-1)


@pytest.mark.parametrize("method", STREAMING)
def test_any_chunks_equal_the_command(method, microphones, script):
    heard = microphones[:2, :24000]
    line = f"stream --rate 16000 --channels 2 --format f32 --method {method}"
    piped = subprocess.check_output([script, *line.split()], input=heard.T.tobytes())
    stream = anechoic.Stream(16000, channels=2, method=method)
    for cuts in [[0, 1, 160, 500], []]:
        assert_array_equal(run(stream, heard, cuts), np.frombuffer(piped, "<f4").reshape(-1, 2).T)


def test_the_defaults_are_the_commands(command):
    [info] = command("stream --rate 48000 --info")
    stream, usual = anechoic.Stream(48000), anechoic.methods()[info["method"]]
    assert (stream.latency_samples, stream.noise) == (info["latency_samples"], usual["noise"])
    assert stream.flush().shape == (stream.latency_samples,)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i4"])
def test_with_no_removal_a_stream_is_a_delay(dtype, speech):
    audio = (speech[:8000] * 2**15).astype(dtype)
    stream = anechoic.Stream(16000)
    stream.process(audio)
    stream.reverb = stream.noise = 0
    stream.reset()
    delayed = run(stream, audio, [1000])
    assert (delayed.dtype, stream.reverb, stream.noise) == (dtype, 0, 0)
    assert_allclose(delayed, np.pad(audio, (stream.latency_samples, 0)), atol=0.1)


def test_an_array_is_merged(microphones):
    assert anechoic.Stream(16000, channels=3, array=True).process(microphones[:, :100]).shape == (1, 100)


def test_a_refusal_leaves_the_stream_as_it_was():
    stream = anechoic.Stream(16000, channels=2, noise=9)
    with pytest.raises(anechoic.InputError, match="transposed"):
        stream.process(np.zeros((160, 2)))
    with pytest.raises(anechoic.InputError, match=r"\(2, samples\)"):
        stream.process(np.zeros(160))
    with pytest.raises(anechoic.UsageError, match="0 to 200"):
        stream.noise = -1
    assert stream.noise == 9
    with pytest.raises(anechoic.UsageError, match="whole recording"):
        anechoic.Stream(16000, method="auto")

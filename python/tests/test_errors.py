import os
import pickle
from pathlib import Path

import anechoic as an
import numpy as np
import pytest
from anechoic import InputError, LimitError, MissingFileError, UsageError

SOUND = np.random.default_rng(0).normal(0, 0.1, 4000)
SPECTRA = np.ones((2, 100, 257), np.complex64)

REFUSALS = [
    (InputError, r"transposed.*\(4000, 2\)", lambda: an.restore(np.zeros((4000, 2)), 16000)),
    (InputError, "transposed", lambda: an.save("a.wav", SOUND[:, None], 16000)),
    (InputError, "transposed", lambda: an.score(SOUND, 16000, ref=SOUND[:, None])),
    (InputError, "transposed", lambda: an.wpe(SPECTRA.transpose(2, 0, 1))),
    (InputError, "transposed", lambda: an.istft(SPECTRA[0].T)),
    (InputError, "shape", lambda: an.restore(np.zeros((1, 1, 100)), 16000)),
    (InputError, "real numbers", lambda: an.restore(SOUND + 0j, 16000)),
    (InputError, "real numbers", lambda: an.restore(None, 16000)),
    (InputError, "complex numbers", lambda: an.wpe(abs(SPECTRA))),
    (InputError, "not an array", lambda: an.restore([[0.0, 1.0], [0.0]], 16000)),
    (InputError, "full scale", lambda: an.save("a.wav", np.arange(100, dtype=np.int64), 16000)),
    (InputError, "not finite", lambda: an.kemd(SPECTRA * np.nan)),
    (InputError, "negative", lambda: an.nmf(-np.ones((9, 9)), rank=2)),
    (InputError, "variance", lambda: an.wpe(SPECTRA, taps=2, variance=np.ones((3, 3)))),
    (InputError, "empty.wav", lambda: an.load("empty.wav")),
    (InputError, "talk.wav", lambda: an.check_options(method="hmm", noise_model="talk.wav")),
    (InputError, "database", lambda: an.Speakers(b"nonsense")),
    (LimitError, "100 Hz", lambda: an.restore(SOUND, 100)),
    (LimitError, "65 channels", lambda: an.analyze(np.zeros((65, 100)), 16000)),
    (LimitError, "limit", lambda: an.wpe(SPECTRA.repeat(4, 0), taps=200)),
    (MissingFileError, "gone.wav", lambda: an.restore_file("gone.wav")),
    (MissingFileError, "gone.hmm", lambda: an.restore(SOUND, 16000, method="hmm", noise_model=Path("gone.hmm"))),
    (MissingFileError, "gone", lambda: an.save("gone/a.wav", SOUND, 16000)),
    (UsageError, "not a path", lambda: an.restore("talk.wav", 16000)),
    (UsageError, "folder", lambda: an.restore_file(".")),
    (UsageError, "whole number of Hz", lambda: an.restore(SOUND, 16000.5)),
    (UsageError, "whole number of Hz", lambda: an.restore(SOUND, "16000")),
    (UsageError, "whole number of Hz", lambda: an.restore(SOUND, -1)),
    (UsageError, "positional", lambda: an.restore(SOUND, 16000, "wpe")),
    (UsageError, "one of auto", lambda: an.restore(SOUND, 16000, method="magic")),
    (UsageError, "no option `tap`", lambda: an.restore(SOUND, 16000, tap=3)),
    (UsageError, "not an option of wiener", lambda: an.restore(SOUND, 16000, method="wiener", taps=3)),
    (UsageError, "`noise` takes", lambda: an.restore(SOUND, 16000, noise=float("nan"))),
    (UsageError, "`noise`", lambda: an.restore(SOUND, 16000, noise=SOUND)),
    (UsageError, "`taps`", lambda: an.restore(SOUND, 16000, method="wpe", taps={})),
    (UsageError, "threads", lambda: an.restore(SOUND, 16000, threads=0)),
    (UsageError, "negative", lambda: an.restore(SOUND, 16000, threads=-1)),
    (UsageError, "taps", lambda: an.kemd(SPECTRA, taps=10**9)),
    (UsageError, "^`taps`: .*integer", lambda: an.wpe(SPECTRA, taps="many")),
    (UsageError, "hop", lambda: an.stft(SOUND, hop=0)),
    (UsageError, "length", lambda: an.istft(SPECTRA, length=10**12)),
    (UsageError, "extension", lambda: an.save("a.txt", SOUND, 16000)),
    (UsageError, "16, 24 or 32", lambda: an.save("a.wav", SOUND, 16000, bits=7)),
    (UsageError, "`ref`", lambda: an.score(SOUND, 16000, only="stoi")),
    (UsageError, "`kind`.*mfcc", lambda: an.features(SOUND, 16000, kind="plp")),
    (UsageError, "`low`", lambda: an.features(SOUND, 16000, low=float("nan"))),
    (UsageError, "nothing to simulate", lambda: an.simulate(SOUND, 16000)),
    (UsageError, "need `t60`", lambda: an.simulate(SOUND, 16000, snr=5, microphones=2)),
    (UsageError, r"\(audio, rate\)", lambda: an.train_hmm("noise", SOUND)),
]


@pytest.mark.parametrize(("kind", "words", "call"), REFUSALS, ids=[refusal[1] for refusal in REFUSALS])
def test_a_refusal_is_of_the_family_names_its_cause_and_leaves_nothing(kind, words, call, here):
    Path("empty.wav").touch()
    with pytest.raises(kind, match=words) as raised:
        call()
    assert isinstance(raised.value, an.Error)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy)) == (kind, str(raised.value))
    assert sorted(os.listdir()) == ["empty.wav", "talk.wav"]

"""Threads, fork, Ctrl-C and the installed command."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anechoic
import numpy as np
import pytest
from numpy.testing import assert_array_equal

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

PATIENCE = 30


@pytest.fixture(scope="module")
def minutes(speech):
    return np.tile(speech, 150)


def work(audio):
    restored = anechoic.restore(audio, 16000)
    return restored, anechoic.features(restored, 16000), anechoic.wpe(anechoic.stft(audio), taps=5)


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gives_the_parents_results(speech):
    expected = work(speech[:16000])
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for results in pool.map_async(work, [speech[:16000]] * 2).get(PATIENCE):
            for result, wanted in zip(results, expected, strict=True):
                assert_array_equal(result, wanted)


def test_calls_side_by_side_agree_on_any_number_of_threads(speech):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: anechoic.restore(speech[:16000], 16000, threads=n), [None, None, 1, 3]))
    for result in results[1:]:
        assert_array_equal(result, results[0])


def when(condition, action):
    """Acts from another thread, which runs only if the call that is being tested has released the GIL."""

    def wait():
        deadline = time.monotonic() + PATIENCE
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.005)
        action()

    threading.Thread(target=wait, daemon=True).start()


def is_writing():
    return any(Path().glob(".anechoic-*"))


@posix
def test_ctrl_c_stops_restore_file_and_leaves_nothing(minutes, speech, here):
    anechoic.save("long.wav", minutes, 16000)
    when(is_writing, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        anechoic.restore_file("long.wav", threads=1)
    assert sorted(os.listdir()) == ["long.wav", "talk.wav"]
    assert anechoic.restore_file("talk.wav", method="wiener", threads=1)["frames"] == len(speech)


@posix
@pytest.mark.parametrize(
    "call",
    [
        "anechoic.restore(np.tile(speech, 900), 16000, method='nmfd', iterations=200, threads=1)",
        "anechoic.nmf(np.ones((4000, 513)), rank=512, iterations=10_000, threads=1)",
    ],
)
def test_ctrl_c_ends_a_call_that_would_take_minutes(call, here):
    program = f"""
import os, signal, threading, anechoic, numpy as np
speech, _ = anechoic.load("talk.wav")
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print(len(anechoic.restore(speech, 16000, method="wiener", threads=1)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=PATIENCE).strip() == b"64000"


@posix
def test_ctrl_c_ends_the_command_with_its_status_and_leaves_nothing(minutes, script, here):
    anechoic.save("long.wav", minutes, 16000)
    with subprocess.Popen([script, "restore", "long.wav"]) as process:
        when(is_writing, lambda: process.send_signal(signal.SIGINT))
        assert process.wait(PATIENCE) == 130
    assert sorted(os.listdir()) == ["long.wav", "talk.wav"]


def test_the_command_has_the_binarys_statuses_and_pipes(script, speech, here):
    def run(*arguments, **keywords):
        return subprocess.run([script, *arguments], capture_output=True, check=False, **keywords)

    assert run("--version").stdout.decode().split() == ["anechoic", anechoic.__version__]
    assert [run("restore", "gone.wav").returncode, run("restore", "--nonsense").returncode] == [1, 2]
    Path("piped.wav").write_bytes(run("restore", "-", "-m", "wiener", input=Path("talk.wav").read_bytes()).stdout)
    assert_array_equal(anechoic.load("piped.wav")[0], anechoic.restore(speech, 16000, method="wiener"))
    if sys.platform == "linux":
        assert run("restore", "talk.wav", "-m", "wiener", "-o", b"caf\xe9.wav").returncode == 0
        assert b"caf\xe9.wav" in os.listdir(b".")


def test_importing_needs_nothing_beyond_the_standard_library():
    program = "import sys; old = set(sys.modules); import anechoic; print(*set(sys.modules) - old)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names == {"anechoic"}

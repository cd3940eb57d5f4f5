"""The tests run against the installed package, and compare it with the command that came with it."""

import json
import shutil
import subprocess
import sysconfig
from pathlib import Path

import anechoic
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def repository():
    return ROOT


@pytest.fixture(scope="session")
def speech():
    """Four seconds of a voice in a room, at 16 kHz. Nothing may write to them."""
    audio, rate = anechoic.load(ROOT / "samples/room.flac")
    assert rate == 16000
    audio.flags.writeable = False
    return audio[:64000]


@pytest.fixture(scope="session")
def microphones(speech):
    return anechoic.simulate(speech * 0.5, 16000, t60=0.5, microphones=3, snr=30).heard


@pytest.fixture
def here(tmp_path, monkeypatch, speech):
    """An empty working folder, but for `speech` as talk.wav."""
    monkeypatch.chdir(tmp_path)
    anechoic.save("talk.wav", speech, 16000)
    return tmp_path


@pytest.fixture(scope="session")
def script():
    return shutil.which("anechoic", path=sysconfig.get_path("scripts"))


@pytest.fixture
def command(here, script):
    """Runs a command line that must succeed, and returns its JSON records."""

    def run(line):
        done = subprocess.run([script, *line.split()], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return [json.loads(record) for record in done.stdout.splitlines()]

    return run

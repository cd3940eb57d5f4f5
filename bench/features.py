"""Compares `anechoic features` with librosa and kaldi-native-fbank, in values and CPU time: docs/features.md.

Needs librosa, kaldi-native-fbank and kaldiio.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import kaldi_native_fbank as knf
import kaldiio
import librosa
import numpy as np
import soundfile
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Values = NDArray[np.float32]
Peer = Callable[[Values, int], Values]


def kaldi(kind: str, samples: Values, rate: int) -> Values:
    """Kaldi's features with its defaults, but for dither."""
    options = knf.MfccOptions() if kind == "mfcc" else knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, rate
    online = knf.OnlineMfcc(options) if kind == "mfcc" else knf.OnlineFbank(options)
    online.accept_waveform(rate, (samples * 32768).tolist())
    online.input_finished()
    return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])


def librosa_mfcc(samples: Values, rate: int) -> Values:
    """With librosa's defaults."""
    return np.asarray(librosa.feature.mfcc(y=samples, sr=rate).T)


def librosa_short_mfcc(samples: Values, rate: int) -> Values:
    """With the sizes of the Kaldi preset."""
    mfcc = librosa.feature.mfcc(y=samples, sr=rate, n_mfcc=13, n_fft=512, win_length=400, hop_length=160, n_mels=23)
    return np.asarray(mfcc.T)


def librosa_deltas(samples: Values, rate: int) -> Values:
    """MFCCs, deltas and accelerations."""
    mfcc = librosa_mfcc(samples, rate)
    return np.hstack([mfcc, *(librosa.feature.delta(mfcc, order=order, axis=0) for order in (1, 2))])


def librosa_log_mel(samples: Values, rate: int) -> Values:
    """In dB."""
    return np.asarray(librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=rate)).T)


def librosa_lpc(samples: Values, _: int) -> Values:
    """Order 18 on frames of 30 ms at 16 kHz, by Burg's method, which is librosa's only one."""
    frames = librosa.util.frame(samples, frame_length=480, hop_length=160, axis=0)
    return np.array([librosa.lpc(frame, order=18) for frame in frames * np.hamming(480).astype(np.float32)])


VALUES: dict[str, Peer] = {
    "--kind mfcc --preset librosa": librosa_mfcc,
    "--kind mfcc --preset librosa --deltas 2": librosa_deltas,
    "--kind logmel --preset librosa": librosa_log_mel,
    "--kind mfcc --preset kaldi": partial(kaldi, "mfcc"),
    "--kind logmel --preset kaldi": partial(kaldi, "fbank"),
}
SPEEDS: dict[str, dict[str, Peer]] = {
    "--kind mfcc --preset librosa": {"librosa": librosa_mfcc},
    "--kind mfcc --preset kaldi": {"kaldi-native-fbank": partial(kaldi, "mfcc"), "librosa": librosa_short_mfcc},
    "--kind lpc": {"librosa": librosa_lpc},
}


def ours(command: str, options: str, audio: Path, output: Path) -> float:
    """Runs the command on one thread, and returns its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    arguments = [command, "features", str(audio), "-o", str(output), "--force", "--threads", "1", *options.split()]
    subprocess.run(arguments, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def theirs(peer: Peer, audio: Path, output: Path) -> float:
    """The CPU seconds of reading, computing and saving, in a process that is warm."""
    before = time.process_time()
    np.save(output, peer(*soundfile.read(audio, dtype="float32")))
    return time.process_time() - before


def main() -> None:
    """Prints a table of differences, read back through kaldiio, and one of times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="holds speech/SPEAKER/*.flac and speech48/*.flac")
    parser.add_argument("--command", default="anechoic")
    arguments = parser.parse_args()
    speech = sorted(arguments.data.glob("speech/*/*.flac"))
    compared = [*speech[::40], *sorted(arguments.data.glob("speech48/*.flac"))[::6]]
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        archive, long, array = (Path(scratch, name) for name in ("out.ark", "long.wav", "out.npy"))
        print("| options | largest difference |\n|---|---|")
        for options, peer in VALUES.items():
            differences = []
            for path in compared:
                ours(arguments.command, options, path, archive)
                found = kaldiio.load_scp(str(archive.with_suffix(".scp")))[path.stem]
                differences.append(np.abs(found - peer(*soundfile.read(path, dtype="float32"))).max())
            print(f"| `{options}` | {max(differences):.1g} |", flush=True)

        samples = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in speech[::2]])[: 300 * 16_000]
        soundfile.write(long, samples, 16_000)
        print(f"\n| {len(samples) / 16_000:.0f} s of speech | anechoic | peer | ratio |\n|---|---|---|---|")
        for options, peers in SPEEDS.items():
            own = min(ours(arguments.command, options, long, array) for _ in range(3))
            for name, peer in peers.items():
                other = min(theirs(peer, long, array) for _ in range(3))
                print(f"| `{options}` | {own * 1e3:.0f} ms | {name}, {other * 1e3:.0f} ms | {other / own:.1f} |")


if __name__ == "__main__":
    main()

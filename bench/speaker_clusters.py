"""Plots how a channel shifts clusters of LP cepstra and noise shrinks them: the figure of docs/speaker.md."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.figure import Figure
from scipy.cluster.vq import kmeans2
from speaker_cases import RATE, Samples, degrade, read

TITLES = {"clean": "clean", "channel": "300-3000 Hz", "noise": "white noise at 15 dB", "both": "both"}
COLOURS = ["#0072b2", "#d55e00", "#009e73"]


def cepstra(command: str, samples: Samples) -> Samples:
    """Frames by c0..c12 of the LP cepstrum at 8 kHz, without pre-emphasis."""
    with tempfile.TemporaryDirectory() as folder:
        audio, output = Path(folder, "in.wav"), Path(folder, "out.npy")
        soundfile.write(audio, samples, RATE)
        options = ["--kind", "lpcc", "--rate", "8000", "--emphasis", "0", "--c0", "true"]
        subprocess.run([command, "features", audio, "-o", output, *options], check=True, capture_output=True)
        return np.asarray(np.load(output), dtype=np.float64)


def main() -> None:
    """Clusters one talker's clean frames, and follows the same frames through each condition."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="holds speech/SPEAKER/*.flac")
    parser.add_argument("--command", default="anechoic")
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/images/speaker-clusters.png"))
    arguments = parser.parse_args()
    speech = np.concatenate([read(path) for path in sorted(min(arguments.data.glob("speech/*")).glob("*.flac"))])
    frames = {name: cepstra(arguments.command, degrade(speech, name, 0, [])) for name in TITLES}
    loud = frames["clean"][:, 0] > np.median(frames["clean"][:, 0])
    frames = {name: values[loud, 1:] for name, values in frames.items()}
    centres, labels = kmeans2(frames["clean"][:, :3], len(COLOURS), minit="++", seed=0)

    figure = Figure(figsize=(10, 2.9), layout="constrained")
    panels = figure.subplots(1, len(TITLES), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (name, title) in zip(panels, TITLES.items(), strict=True):
        for label, colour in enumerate(COLOURS):
            points = frames[name][labels == label, :2]
            axes.scatter(*points[::3].T, s=4, color=colour, alpha=0.45, linewidths=0)
            if name != "clean":
                axes.annotate("", points.mean(axis=0), centres[label, :2], arrowprops={"arrowstyle": "->"})
        axes.plot(0, 0, "k+")
        spread = np.sqrt(frames[name].var(axis=0).sum())
        axes.set(title=f"{title}\nspread {spread:.2f}", xlabel="c1")
    panels[0].set_ylabel("c2")
    figure.savefig(arguments.output, dpi=80)


if __name__ == "__main__":
    main()

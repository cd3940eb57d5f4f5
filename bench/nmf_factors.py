"""Draws the bases, activations and room filter that NMFD with NMF finds in one reverberant sentence."""

import json
import subprocess
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import soundfile
import systems
from nmf_rooms import RATE, ROOMS, played

HOP = 0.016
OPTIONS = "--rank 10 --overlap 4 --filter-length 400 --iterations 20"


def fit(command: str, heard: np.ndarray) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(f"{folder}/heard.wav", heard, RATE, subtype="FLOAT")
        outputs = ["-o", f"{folder}/bases", "--factors", f"{folder}/factors"]
        subprocess.run([command, "train", "bases", f"{folder}/heard.wav", *outputs, *OPTIONS.split()], check=True)
        return {name: np.array(value) for name, value in json.loads(Path(folder, "factors").read_text()).items()}


def main() -> None:
    parser = systems.parser(__doc__)
    parser.add_argument("--output", type=Path, default=Path("docs/images/nmf-factors.png"))
    arguments = parser.parse_args()
    fits = {t60: fit(arguments.command, played(arguments.data, room, 1)[0][0]) for t60, room in ROOMS.items()}
    t60, last = list(fits.items())[-1]
    figure, ((bases, activations), (taps, decays)) = plt.subplots(2, 2, figsize=(10, 6.5), layout="constrained")

    def draw(plot: plt.Axes, values: np.ndarray, extent: tuple[float, float, float, float], decibels: int) -> None:
        levels = 20 * np.log10(values / values.max())
        image = plot.imshow(levels, origin="lower", aspect="auto", extent=extent, vmin=-decibels, interpolation="none")
        figure.colorbar(image, label="dB")

    rank = len(last["bases"])
    draw(bases, last["bases"][:, 0].T, (-0.5, rank - 0.5, 0, 8), 70)
    bases.set(title=f"Bases, T60 {t60}", xlabel="basis", ylabel="kHz")
    draw(activations, last["activations"].T, (0, len(last["activations"]) * HOP, -0.5, rank - 0.5), 40)
    activations.set(title=f"Activations, T60 {t60}", xlabel="s", ylabel="basis")
    draw(taps, last["filter"].T, (0, len(last["filter"]) * HOP * 1000, 0, 8), 50)
    taps.set(title=f"Filter, T60 {t60}", xlabel="ms", ylabel="kHz")
    for name, factors in fits.items():
        mean = factors["filter"].mean(axis=1)
        decays.plot(np.arange(len(mean)) * HOP * 1000, 20 * np.log10(mean / mean[0]), label=f"T60 {name}")
    decays.set(title="Filter, mean of the bins", xlabel="ms", ylabel="dB")
    decays.legend()
    figure.savefig(arguments.output, dpi=70)


if __name__ == "__main__":
    main()

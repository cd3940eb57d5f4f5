"""How often the corpus runner's flag is raised, against how much speech was really lost."""

import tempfile
from itertools import product

import anechoic
import numpy as np
import soundfile
import systems
from anechoic.corpus import _measures
from cases import add_noise, load, play

RATE, FRAME = 16000, 800
SNRS = (-15, -10, -5, 0, 5, 10, 15, 20)
LOSSES = {"under 5%": (0, 0.05), "5 to 20%": (0.05, 0.2), "over 20%": (0.2, 2)}


def lost_share(truth: np.ndarray, heard: np.ndarray, restored: np.ndarray) -> float:
    """Of the frames within 20 dB of the loudest, those whose speech was there before and is 12 dB too weak after."""
    energy, before, after = (
        (truth * other)[: len(truth) // FRAME * FRAME].reshape(-1, FRAME).sum(axis=1)
        for other in (truth, heard, restored)
    )
    return float(np.mean(((before > energy / 2) & (after < energy / 4))[energy > energy.max() / 100]))


def main() -> None:
    data = systems.parser(__doc__).parse_args().data
    speech, rooms, noises = (sorted(data.glob(pattern)) for pattern in ("speech/*/*", "rooms/*", "noise/*"))
    rng, found = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        before, after = f"{folder}/before.wav", f"{folder}/after.wav"
        for noise, snr, has_room in product(noises, SNRS, (False, True)):
            truth = load(speech[rng.integers(len(speech))], RATE)[:, 0]
            room = load(rooms[rng.integers(len(rooms))], RATE)[:, :1]
            heard, truth = play(truth, room, RATE) if has_room else (truth[:, None], truth)
            heard = add_noise(heard, load(noise, RATE)[:, 0], room, RATE, snr, rng)[:, 0]
            gain = 0.5 / abs(heard).max()
            soundfile.write(before, gain * heard, RATE, subtype="FLOAT")
            anechoic.restore_file(before, after, force=True)
            loss = lost_share(truth, heard, soundfile.read(after)[0] / gain)
            found.append((loss, _measures.compare_levels(before, after)["speech_loss"]))
    groups = {name: [flag for loss, flag in found if low <= loss < high] for name, (low, high) in LOSSES.items()}
    rows = ([name, str(len(flags)), str(sum(flags))] for name, flags in groups.items())
    systems.print_table(["speech lost", "files", "flagged"], rows)


if __name__ == "__main__":
    main()

"""How closely `wpe` reproduces nara_wpe on real recordings, each cut to one block."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import systems
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import wpe_v8


def rows(command: str, data: Path) -> Iterator[list[str]]:
    for path in sorted((data / "real").iterdir()):
        heard, rate = soundfile.read(path, frames=160_000, always_2d=True)
        size, row = 512 * rate // 16000, [path.name]
        taps = 37 if heard.shape[1] == 1 else 10
        for context in (0, 2):
            spectra = wpe_v8(stft(heard.T, size, size // 4).transpose(2, 0, 1), taps, psd_context=context)
            theirs = istft(spectra[:, 0].T, size, size // 4)[: len(heard)]
            (ours,) = systems.run(command, f"wpe --psd-context {context} --reverb 200", [heard], rate)
            row.append(f"{20 * np.log10(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)):.0f}")
        yield row


def main() -> None:
    arguments = systems.parser(__doc__).parse_args()
    header = ["difference from nara_wpe, dB", "defaults", "`--psd-context 2`"]
    systems.print_table(header, rows(arguments.command, arguments.data))


if __name__ == "__main__":
    main()

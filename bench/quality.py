"""PESQ, ESTOI, SI-SDR, cepstral distance and DNSMOS of every method beside the peers."""

from collections.abc import Iterator

import numpy as np
import systems
from cases import MANY_MICS, ONE_MIC, Case, cases
from reference_scores import score

COLUMNS = {"pesq": "PESQ", "estoi": "ESTOI", "sisdr": "SI-SDR", "cd": "CD", "dnsmos": "DNSMOS", "top_db": "top dB"}
PEERS = ["input", "peer:wpe", "peer:dfn3", "peer:wpe+dfn3"]
DENOISERS = ["peer:rnnoise", "peer:logmmse", "peer:noisereduce"]


def rows(command: str, chosen: list[str], every: list[Case], keys: list[str]) -> Iterator[list[str]]:
    rate = every[0].rate
    for system in chosen:
        results = systems.run(command, system, [case.heard for case in every], rate)
        scores = [
            score(case.truth, result, rate, "dnsmos" in keys) for case, result in zip(every, results, strict=True)
        ]
        means = {key: np.mean([own[key] for own in scores]) for key in keys}
        yield [systems.label(system), *(f"{mean:.{3 if key == 'estoi' else 2}f}" for key, mean in means.items())]


def main() -> None:
    parser = systems.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=ONE_MIC + MANY_MICS)
    parser.add_argument("--systems", nargs="+", help="by default, all that suit the set")
    parser.add_argument("--no-mos", action="store_true", help="leave out DNSMOS, which takes the longest")
    arguments = parser.parse_args()
    for kind in arguments.sets:
        every = list(cases(arguments.data, kind))
        suited = systems.SEVERAL_MICROPHONES if kind in MANY_MICS else DENOISERS + systems.ONE_MICROPHONE
        left_out = {"dnsmos": arguments.no_mos, "top_db": every[0].rate <= 32000}
        keys = [key for key in COLUMNS if not left_out.get(key)]
        table = rows(arguments.command, arguments.systems or PEERS + suited, every, keys)
        systems.print_table([kind, *(COLUMNS[key] for key in keys)], table)


if __name__ == "__main__":
    main()

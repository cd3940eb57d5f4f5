"""Plots the NMF methods' gains against rank, filter length, stack size and base length."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from nmf_rooms import MEASURES, ROOMS, Experiment, parser

SWEEPS = {
    "nmfd-nmf --rank": [10, 30, 96, 200],
    "nmfd-nmf --filter-length": [128, 256, 400, 640],
    "nmfd-stacked --stack": [1, 2, 3, 5],
    "nmfd-conv --base-length": [1, 2, 3, 6],
}


def main() -> None:
    own = parser(__doc__, talkers=3)
    own.add_argument("--output", type=Path, default=Path("docs/images/nmf-sweeps.png"))
    arguments = own.parse_args()
    experiment = Experiment(arguments.data, arguments.command, arguments.talkers)
    figure, axes = plt.subplots(len(MEASURES), len(SWEEPS), figsize=(11, 7), sharex="col", sharey="row")
    for column, (option, values) in zip(axes.T, SWEEPS.items(), strict=True):
        gains = np.array([experiment.gains(f"{option} {value}") for value in values])
        print(option, values, "mean PESQ gain", gains[:, :, 0].mean(axis=1).round(3), flush=True)
        for measure, plot in enumerate(column):
            plot.plot(values, gains[:, :, measure], "o-", label=[f"T60 {t60}" for t60 in ROOMS])
            plot.grid(alpha=0.3)
        column[-1].set(xlabel=option, xticks=values)
    for plot, name in zip(axes[:, 0], MEASURES, strict=True):
        plot.set_ylabel(name)
    axes[0, 0].legend()
    figure.tight_layout()
    figure.savefig(arguments.output, dpi=80, bbox_inches="tight")


if __name__ == "__main__":
    main()

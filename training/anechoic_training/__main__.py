"""The command line: `python -m anechoic_training COMMAND`."""

import argparse
from dataclasses import fields
from datetime import datetime
from pathlib import Path

import torch

from . import compose, corpus, weights
from .model import Network, looking_back
from .train import Plan, Trainer


def _prepare(options: argparse.Namespace) -> None:
    for kind in corpus.KINDS:
        if folder := getattr(options, kind):
            if not folder.is_dir():
                raise ValueError(f"{folder} is not a folder")
            corpus.prepare(folder, kind, options.cache)


def _compose(options: argparse.Namespace) -> None:
    compose.render(options.font, options.folder, options.count, options.seed)


def _train(options: argparse.Namespace) -> None:
    if options.threads:
        torch.set_num_threads(options.threads)
    torch.manual_seed(options.seed)
    network = weights.load(options.start) if options.start else Network(weights.parse_config(options.config))
    network = looking_back(network) if options.causal else network
    Trainer(network, Plan(**{field.name: getattr(options, field.name) for field in fields(Plan)})).run()


def _fixture(options: argparse.Namespace) -> None:
    weights.write_fixture(weights.load(options.weights), options.output, options.seconds)


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _add_training_options(train: argparse.ArgumentParser) -> None:
    train.add_argument("cache", type=Path, help="what `prepare` wrote")
    train.add_argument("folder", type=Path, help="for the checkpoint and the weights; a run found here is resumed")
    length = train.add_mutually_exclusive_group(required=True)
    length.add_argument("--steps", type=_count, help="how many steps the whole run takes")
    length.add_argument("--until", dest="deadline", type=_moment, help="when it ends, such as 2030-01-31T07:00")
    origin = train.add_mutually_exclusive_group()
    origin.add_argument("--start", type=Path, help="weights to fine-tune")
    origin.add_argument("--config", default="{}", help="JSON that overrides the network's sizes")
    train.add_argument("--causal", action="store_true", help="make the network look only back, as `live` needs")
    train.add_argument("--threads", type=_count)
    for name, kind, purpose in (
        ("batch", _count, "examples in a step"),
        ("rate", float, "the highest learning rate"),
        ("second_pass_from", float, "the share of the run after which examples go through WPE"),
        ("seed", int, "for the first weights and every mixture"),
        ("variety", _count, "how many rooms to generate"),
        ("validation_batches", _count, "the size of the validation set"),
        ("save_every", _count, "steps between checkpoints"),
        ("device", str, "cpu or cuda"),
    ):
        flag = "--" + name.replace("_", "-")
        train.add_argument(flag, type=kind, default=getattr(Plan, name), help=purpose + " (default: %(default)s)")
    train.add_argument("--no-bfloat16", dest="bfloat16", action="store_false", help="for processors that lack it")
    train.add_argument("--no-compile", dest="compile", action="store_false", help="slower, but needs no C++ compiler")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m anechoic_training", description="Trains anechoic's speech model.")
    commands = parser.add_subparsers(required=True)

    prepare = commands.add_parser("prepare", help="decode folders of audio into a cache")
    prepare.add_argument("cache", type=Path)
    for kind in corpus.KINDS:
        prepare.add_argument(f"--{kind}", type=Path, metavar="FOLDER")
    prepare.set_defaults(run=_prepare)

    music = commands.add_parser("compose", help="render random music with FluidSynth")
    music.add_argument("font", type=Path, help="a General MIDI sound font")
    music.add_argument("folder", type=Path)
    music.add_argument("--count", type=_count, default=200)
    music.add_argument("--seed", type=int, default=0)
    music.set_defaults(run=_compose)

    train = commands.add_parser("train", help="train, resume or fine-tune")
    _add_training_options(train)
    train.set_defaults(run=_train)

    fixture = commands.add_parser("fixture", help="write inputs and outputs for checking another implementation")
    fixture.add_argument("weights", type=Path)
    fixture.add_argument("output", type=Path)
    fixture.add_argument("--seconds", type=float, default=1.0)
    fixture.set_defaults(run=_fixture)

    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()

"""The word error rate of openai/whisper-base, before and after each method."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import jiwer
import numpy as np
import systems
import torch
from cases import MANY_MICS, Case, cases
from transformers import WhisperForConditionalGeneration, WhisperProcessor

MODEL = "openai/whisper-base"
RATE = 16000


class Recogniser:
    """Greedy decoding of English, with Whisper's own normalisation of spellings and numbers."""

    def __init__(self) -> None:
        self.processor = WhisperProcessor.from_pretrained(MODEL)
        self.model = WhisperForConditionalGeneration.from_pretrained(MODEL, dtype=torch.bfloat16)

    def normalise(self, text: str) -> str:
        return re.sub(r"\s+", " ", self.processor.tokenizer.normalize(text)).strip()

    def transcribe(self, clips: list[np.ndarray]) -> list[str]:
        """Each clip is brought to one level first. A runaway transcript is cut at 60 tokens."""
        levelled = [clip * 0.05 / (clip.std() + 1e-12) for clip in clips]
        features = self.processor(levelled, sampling_rate=RATE, return_tensors="pt").input_features
        tokens = self.model.generate(features.to(self.model.dtype), language="en", max_new_tokens=60)
        return [self.normalise(text) for text in self.processor.batch_decode(tokens, skip_special_tokens=True)]


def transcripts(data: Path) -> dict[str, str]:
    with (data / "transcripts.tsv").open(encoding="utf-8", newline="") as file:
        return {Path(row[0]).stem: row[-1] for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)}


def rows(command: str, chosen: list[str], sets: dict[str, list[Case]], texts: dict[str, str]) -> Iterator[list[str]]:
    recogniser = Recogniser()
    said = {kind: [recogniser.normalise(texts[case.utterance]) for case in every] for kind, every in sets.items()}
    yield ["words", *(str(len(" ".join(lines).split())) for lines in said.values())]
    for system in chosen:
        row = [systems.label(system)]
        for kind, every in sets.items():
            suited = systems.SEVERAL_MICROPHONES if kind in MANY_MICS else systems.ONE_MICROPHONE
            if system != "input" and not system.startswith("peer:") and system.split()[0] not in suited:
                row.append("")
                continue
            clips = systems.run(command, system, [case.heard for case in every], RATE)
            row.append(f"{100 * jiwer.wer(said[kind], recogniser.transcribe(clips)):.1f}")
        yield row


def main() -> None:
    parser = systems.parser(__doc__)
    methods = dict.fromkeys(systems.ONE_MICROPHONE + systems.SEVERAL_MICROPHONES)
    parser.add_argument("--sets", nargs="+", default=["room", "both", "array"])
    parser.add_argument("--systems", nargs="+", default=["input", "peer:wpe+dfn3", *methods])
    arguments = parser.parse_args()
    sets = {kind: list(cases(arguments.data, kind)) for kind in arguments.sets}
    table = rows(arguments.command, arguments.systems, sets, transcripts(arguments.data))
    systems.print_table(["word errors, %", *sets], table)


if __name__ == "__main__":
    main()

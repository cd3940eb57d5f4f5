"""Makes every table and plot in the docs, by running each benchmark in turn. Tables are printed as Markdown."""

import subprocess
import sys
from pathlib import Path

import systems

BENCHMARKS = {
    "docs/benchmarks.md": ["quality", "kept", "words", "speed", "live", "agreement"],
    "docs/methods/nmf.md": ["nmf_rooms", "nmf_sweeps", "nmf_factors", "nmf_speed"],
    "docs/methods/hmm.md": ["hmm", "hmm_pitch", "hmm_speed"],
    "docs/methods/wpe.md": ["recursive_speed"],
    "docs/python.md": ["python_speed"],
    "docs/corpus.md": ["corpus_speed", "corpus_flag"],
    "docs/measuring.md": ["scores", "t60"],
    "docs/features.md": ["features"],
    "docs/speaker.md": ["speaker", "speaker_clusters"],
}


def main() -> None:
    arguments = systems.parser(__doc__).parse_args()
    failed = []
    for page, names in BENCHMARKS.items():
        for name in names:
            print(f"\n## {page}: {name}\n", flush=True)
            script = Path(__file__).with_name(f"{name}.py")
            if subprocess.call([sys.executable, script, arguments.data, "--command", arguments.command]):
                failed.append(name)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

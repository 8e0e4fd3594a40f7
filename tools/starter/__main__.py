"""Write the starter suite's synthetic clips, and a manifest for `rig fixtures import`."""

import argparse
import csv
from importlib.util import find_spec
from pathlib import Path

from rich.progress import track

from rig.audio.samples import write_wav
from tools.starter.render import Speak, quiet_part_s, render, treatment
from tools.starter.script import IMPACTS, Clip, load_script
from tools.starter.voices import MODELS, speak


def manifest_row(clip: Clip, speak: Speak) -> dict[str, str]:
    voice = f"synthetic Piper voice {MODELS[clip.voice]}; " if clip.voice else ""
    return {
        "id": clip.id,
        "audio": f"{clip.id}.wav",
        "reference": clip.reference,
        "speaker": f"piper-{clip.voice}" if clip.voice else "none",
        "slice": clip.slice,
        "help_phrase": clip.help_phrase,
        "help_phrase_s": quiet_part_s(clip, speak),
        "entities": "|".join(clip.entities),
        "max_wer": "",
        "intent": clip.intent,
        "impact": IMPACTS[clip.intent],
        "synthetic": "yes",
        "source": voice + treatment(clip),
    }


def generate(clips: list[Clip], out_dir: Path, speak: Speak) -> None:
    out_dir.mkdir(parents=True, exist_ok=True)
    rows = [manifest_row(clip, speak) for clip in clips]
    for clip, row in track(list(zip(clips, rows, strict=True)), "Synthesising"):
        write_wav(out_dir / row["audio"], render(clip, speak), durable=False)
    with (out_dir / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.starter", description=__doc__)
    parser.add_argument("out_dir", type=Path, metavar="OUT_DIR", help="a new or empty directory")
    out_dir: Path = parser.parse_args().out_dir
    if out_dir.exists() and (not out_dir.is_dir() or any(out_dir.iterdir())):
        parser.error(f"{out_dir} is in use, and fixtures are never overwritten. Name a new directory.")
    if not find_spec("piper"):
        parser.error("Piper is not installed. Run: pip install -e '.[starter]'")
    clips = load_script()
    generate(clips, out_dir, speak)
    print(f"Wrote {len(clips)} synthetic clips and {out_dir / 'manifest.csv'}")


if __name__ == "__main__":
    main()

"""Timing whole processes, for the parts of benchmarks.speed."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

RIG = [sys.executable, "-m", "rig"]
Rows = Iterator[tuple[str, str, str]]  # the work, the result and the target
# A child's peak memory starts at its parent's, so a small process stands between the two.
_STOPWATCH = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\0", [os.waitstatus_to_exitcode(status), time.perf_counter() - began, usage.ru_maxrss])
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_mb: float
    out: str


def timed(*words: object, environment: dict[str, str] | None = None) -> Timed:
    command = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, words)]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | (environment or {}), check=True
    )
    out, _, figures = done.stdout.rpartition("\0")
    code, seconds, peak_kb = json.loads(figures)
    if code not in (0, 1):  # hard clips may fail a gate
        sys.exit(f"{words} exited with {code}:\n{out}")
    return Timed(seconds, peak_kb / 1024, out)


def real_speech(
    folder: Path, choose: Callable[[list[dict[str, str]]], list[dict[str, str]]], gates: str = "format: 1"
) -> Path:
    speech = Path(os.environ["RIG_TEST_DATA"]).resolve() / "speech"
    with (speech / "manifest.csv").open(encoding="utf-8") as file:
        rows = [row | {"audio": str(speech / row["audio"])} for row in choose(list(csv.DictReader(file)))]
    timed(*RIG, "init", folder, "--empty")
    with (folder / "list.csv").open("w", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    timed(*RIG, "-C", folder, "fixtures", "import", folder / "list.csv", "--consent", "public", "--public")
    (folder / "gates.yaml").write_text(gates)
    return folder


def run_once(suite: Path, *more: object, environment: dict[str, str] | None = None) -> Timed:
    return timed(*RIG, "-C", suite, "run", "--runs", 1, "--out", "out", *more, environment=environment)

"""A resume and a merge of shards go by what the pipeline does to audio, not by its name."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from support.running import edit, journal, rig, run

from rig.records import Step
from rig.runs.sequence import SequencePlayer

pytestmark = pytest.mark.slow

SCRIPT = """\
import array, random, sys
x = array.array("h", sys.stdin.buffer.read())
sys.stdout.buffer.write(array.array("h", eval(open("settings").read())))
"""
DSP = ("--pipeline", f"{shlex.quote(sys.executable)} -S dsp.py", "--runs", 1)
PLAIN, DITHER = "x", "[v + (r & 15) - 8 for v, r in zip(x, random.randbytes(len(x)))]"
CHANGES = [
    (PLAIN, "[int(v * 0.98) for v in x]"),
    (PLAIN, "[v if abs(v) > 20 else 0 for v in x]"),
    (PLAIN, DITHER),
    (DITHER, DITHER.replace("v +", "v // 2 +")),
]


@pytest.fixture(autouse=True)
def dsp(plain_suite):
    Path("dsp.py").write_text(SCRIPT)


def set_to(expression):
    """In a file that the command does not name."""
    Path("settings").write_text(expression)


def cut_short():
    run(*DSP, "--only", "toilet", "--only", "light", code=0)
    lines = Path("out/journal.jsonl").read_text().splitlines(keepends=True)
    first = next(number for number, line in enumerate(lines) if '"attempt"' in line)
    Path("out/journal.jsonl").write_text("".join(lines[: first + 1]))


def shards(first, second, code):
    for number, expression in enumerate((first, second), 1):
        set_to(expression)
        run(*DSP, "--only", "toilet", "--only", "light", "--shard", f"{number}/2", out=f"s{number}", code=0)
    return rig("judge", "s1", "s2", code=code).out


@pytest.mark.parametrize(("before", "after"), CHANGES)
def test_a_resume_is_refused_when_a_file_that_the_pipeline_reads_has_changed(before, after):
    set_to(before)
    cut_short()
    kept = journal()
    set_to(after)
    assert "the effect of the device on audio changed" in run("--resume", code=2).out
    assert journal() == kept


@pytest.mark.parametrize(("before", "after"), CHANGES[:2])
def test_shards_are_refused_likewise(before, after):
    assert "they differ in effect of the device on audio" in shards(before, after, code=2)


@pytest.mark.parametrize("expression", [PLAIN, DITHER])
def test_a_pipeline_that_sounds_the_same_merges_and_resumes(expression):
    shards(expression, expression, code=0)
    cut_short()
    run("--resume", code=0)


def test_two_builds_are_never_one_run_even_where_the_probe_shows_nothing():
    set_to(PLAIN)
    for number in (1, 2):
        Path("dsp.py").write_text(SCRIPT + "#" * number)
        run(*DSP, "--only", "toilet", "--only", "light", "--shard", f"{number}/2", out=f"s{number}", code=0)
    assert "they differ in firmware" in rig("judge", "s1", "s2", code=2).out
    assert "the firmware changed" in run("--resume", out="s1", code=2).out


def test_a_crash_while_it_is_checked_fails_the_run():
    set_to(PLAIN)
    cut_short()
    set_to("x if __import__('os').path.exists('crashed') else open('crashed', 'w') and sys.exit(3)")
    assert "while it was probed" in run("--resume", code=1).out


def without_the_last_reading(**header):
    first, *rest = journal()
    last = max(at for at, line in enumerate(rest) if line["type"] == "reading")
    lines = [first | header, *rest[:last], *rest[last + 1 :]]
    Path("out/journal.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.mark.parametrize(
    ("header", "after"),
    [
        ({}, "x[:240_000] + x[240_160:]"),  # 15 s into a stream, which is after the probe has ended
        ({"probe": None}, "x[:30_000] + x[30_160:]"),
    ],
)
def test_a_resume_is_no_pass_for_a_fault_that_no_probe_has_heard(header, after):
    set_to(PLAIN)
    run(*DSP, "--only", "toilet", code=0)
    without_the_last_reading(**header)
    set_to(after)
    assert [each["fault"] for each in run("--resume", code=1).report["findings"]] == ["lost"]


def test_a_resume_never_plays_a_recording_whose_consent_has_expired_since():
    run("--tier", "full", "--runs", 1, code=0)
    first = journal()[0]
    Path("out/journal.jsonl").write_text(json.dumps(first) + "\n")
    last = first["plan"][-1][0]
    edit("fixtures/fixtures.yaml", f"id: {last}", f"id: {last}\n    consent_expires: 2020-01-01")
    assert "the plan changed" in run("--resume", code=2).out
    assert journal() == [first]


def test_a_resume_whose_unbroken_sequence_is_lost_on_the_link_is_no_pass(monkeypatch):
    set_to(PLAIN)
    run(*DSP, "--only", "toilet", code=0)
    without_the_last_reading()
    with monkeypatch.context() as patch:
        patch.setattr(SequencePlayer, "_play_steps", lambda *_: (Step(name="first", status="invalid"),))
        assert "did not carry the unbroken sequence" in run("--resume", code=2).out
    run("--resume", code=0)

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.running import append, edit, run
from support.stand_in import hearing

from rig.judging.report import Report
from rig.reports import markdown
from rig.reports.html import render_html

HOSTILE = '=1+1 </script><img src=x onerror="document.title=1"> [bold]x[/] | `a` @all \x1b[2J\x07\u202e ]]> https://a.example'


@pytest.fixture
def hostile(plain_suite):
    """A failing run with markup in a transcript, the device's log, an expected text and a gate's why."""
    Path("log").write_text(HOSTILE)
    edit(
        "fixtures/fixtures.yaml",
        "text: I need to go to the toilet.",
        f"text: {json.dumps(HOSTILE + ' and more words')}",
    )
    append("gates.yaml", f"gates: [{{name: '<b>|x', kind: ceiling, why: {json.dumps(HOSTILE)}}}]\n")
    return run(
        "--runs",
        1,
        "--no-cache",
        "--pipeline",
        "cat log >&2; cat",
        code=1,
        recogniser=hearing(lambda *_: HOSTILE),
    )


def test_the_terminal_markdown_and_junit_show_it_as_text(hostile):
    page, junit = Path("out/report.md").read_text(), Path("out/junit.xml").read_text()
    for output in (hostile.out, page, junit):
        assert not re.search("[\x1b\x07\u202e]", output)
    assert "[bold]x[/]" in hostile.out
    prose = re.sub(r"(`+) .*? \1", "", page)
    assert not re.search(r"(?<!\\)<(?!br>)|@all|https://", prose)
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in page.splitlines() if row.startswith("|")} == {4, 5}
    assert "<img src=x" in " ".join(ElementTree.fromstring(junit).itertext())
    assert hostile.report["trials"][0]["transcript"] == HOSTILE


@pytest.mark.xdist_group("browser")
@pytest.mark.slow
def test_the_page_shows_it_as_text(hostile, visit):
    page = visit()
    page.locator(".clip button").first.click()
    page.locator("#summary summary", has_text="<b>|x").click()
    assert page.locator("img[src=x]").count() == 0
    assert page.title().startswith("FAIL")
    for part in ("#trial", "#log", "#summary"):
        assert "<img src=x" in page.inner_text(part)


def enlarged(report, copies):
    clips = [
        clip.model_copy(update={"clip": f"{clip.clip}-{n}"}) for n in range(copies) for clip in report.clips
    ]
    trials = [
        type(t)(**vars(t) | {"fixture": f"{t.fixture}-{n}"}) for n in range(copies) for t in report.trials
    ]
    return report.model_copy(
        update={"clips": tuple(clips), "trials": tuple(trials), "gates": report.gates * (copies // 10)}
    )


@pytest.mark.xdist_group("browser")
@pytest.mark.slow
def test_6000_trials_make_a_small_page_and_a_comment_that_fits(suite, visit):
    report = enlarged(Report(**run("--runs", 2, "--fault", "mute", code=1).report), 750)
    Path("big.html").write_text(render_html(report, []))
    assert Path("big.html").stat().st_size < 4e6
    assert visit("big.html").locator(".clip button").count() == 6_000
    assert len(markdown.render_markdown(report)) < 65_536


@pytest.mark.parametrize(
    ("arguments", "code"), [([], 0), (["--fault", "mute"], 1), (["--pipeline", "./none"], 2)]
)
def test_junit_keeps_failures_apart_from_errors(suite, arguments, code):
    run("--only", "call", "--runs", 1, *arguments, code=code)
    totals = ElementTree.parse("out/junit.xml").getroot().attrib
    assert (int(totals["failures"]) > 0, int(totals["errors"]) > 0) == (code == 1, code == 2)


def pytest_on_the_suite(*arguments):
    """With no other plugin, since loading them takes longer than the rest."""
    words = [sys.executable, "-m", "pytest", "-q", "-rA", "-p", "rig.pytest_plugin", *arguments]
    alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(words, capture_output=True, text=True, env=alone)


@pytest.mark.slow
def test_the_pytest_plugin_gives_a_test_for_each_gate_and_fixture(suite, whisper_models):
    gates = re.sub("quorum: .*", "", Path("gates.yaml").read_text())
    quick = "quorum: {runs: 1, need: 1, help_runs: 1}\nrecogniser: {model: openai/whisper-tiny.en}\n"
    Path("gates.yaml").write_text(quick + gates)
    append("gates.yaml", "  - {name: raised, kind: alert, deadline_s: 1, why: Staff have to come.}\n")
    out = pytest_on_the_suite("--rig-path", "loopback", "--rig-pipeline", "head -c 110000").stdout
    assert re.search("SKIPPED .* does not apply over loopback", out)
    assert "FAILED gates.yaml::gate[signal]" in out
    assert "FAILED gates.yaml::fixture[call]" in out
    assert "PASSED gates.yaml::fixture[susan]" in out
    Path("bench.yaml").write_text("reconnect_s: 0.1\n")
    out = pytest_on_the_suite("--rig-path", "inject", "--rig-port", "nowhere").stdout
    assert re.match(r"\d+ errors in", out.splitlines()[-1])


def test_the_pytest_plugin_has_a_test_for_each_gate_of_the_reference_recogniser_too(suite):
    append("gates.yaml", "recogniser: {command: cat, reference: whisper}\n")
    collected = re.findall(r"gate\[(.*)]", pytest_on_the_suite("--collect-only", "gates.yaml").stdout)
    assert "quorum (reference)" in collected
    edit("gates.yaml", "command: cat", "command: echo words")
    collected.remove("frame_time")  # the virtual device gives it nothing to check
    assert collected == [gate["name"] for gate in run("--only", "call", "--runs", 1).report["gates"]]


def test_the_pytest_plugin_refuses_to_pass_when_it_collected_no_suite(suite):
    Path("test_other.py").write_text("def test_it(): assert 1")
    done = pytest_on_the_suite("--rig-pipeline", "cat", "test_other.py")
    assert (done.returncode, "collected no gates.yaml" in done.stderr) == (pytest.ExitCode.USAGE_ERROR, True)


def test_the_pytest_plugin_costs_other_runs_nothing(suite):
    Path("test_other.py").write_text(
        "import sys\ndef test_it():\n    assert [m for m in sys.modules if m.startswith(('rig.', "
        "'numpy'))] == ['rig.pytest_plugin']"
    )
    assert (
        "1 passed"
        in subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True).stdout
    )

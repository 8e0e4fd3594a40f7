import json
import os
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from support.running import append, edit, rig, run
from support.stand_in import StandIn, hearing

from rig import invocation
from rig.gates.registry import KINDS
from rig.judging.report import Report
from rig.reports import wording
from rig.reports.terminal import show_report


def rows_taken(out, columns):
    return sum(max(-(-len(line) // columns), 1) for line in out.strip("\n").split("\n"))


def test_a_failure_fits_one_screen_and_a_taller_one_shows_more(suite, monkeypatch, capsys):
    report = Report(**run("--tier", "full", "--runs", 2, "--fault", "mute", code=1).report)
    report = report.replaced(warnings=tuple(f"warning {n} " * 12 for n in range(30)))
    for columns, rows in ((80, 24), (120, 30), (200, 100)):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("LINES", str(rows))
        show_report(report, Path("out"), show_restricted=False)
        out = capsys.readouterr().out
        assert rows_taken(out, columns) < rows
        for words in (
            "A call for help was missed.",
            "Likely cause (mute)",
            "Reproduce: ",
            "FAIL: help_phrase",
        ):
            assert words in out
        assert all(f"\n{gate.name}: " in out for gate in report.gates if gate.status == "fail")
        assert ("warning 29" in out) == (rows == 100)


def test_the_reproduce_line_and_the_reports_path_work_from_where_the_user_stands(suite, monkeypatch):
    monkeypatch.chdir(suite.parent)
    Path("suite").rename("my suite")
    first = rig("-C", "my suite", "run", "--only", "call", "--runs", 1, "--fault", "mute", code=1).out
    assert Path(re.search("Report: (.*)", first)[1]).is_file()
    program, *words = shlex.split(re.search("Reproduce: (.*)", first)[1])
    assert (program, "A call for help was missed" in rig(*words, code=1).out) == ("rig", True)
    Path("my suite/baseline/loopback.json").unlink()
    assert (
        "`rig -C 'my suite' baseline update"
        in rig("-C", "my suite", "run", "--only", "hum", "--runs", 1, code=2).out
    )


def test_the_reproduce_line_starts_the_rig_as_the_user_did(tmp_path, monkeypatch):
    (program := tmp_path / "rig").touch(0o755)
    invocation.enter(None)
    monkeypatch.setattr(sys, "orig_argv", ["python3", "-m", "rig"])
    for started, folder, typed in (
        (str(program), tmp_path, "rig run"),
        (".venv/bin/rig", os.devnull, ".venv/bin/rig run"),
        (".venv/bin/rig", tmp_path, ".venv/bin/rig run"),  # the one on the PATH is another
        ("/lib/rig/__main__.py", tmp_path, "python3 -m rig run"),
    ):
        monkeypatch.setenv("PATH", str(folder))
        monkeypatch.setattr(sys, "argv", [started])
        assert invocation.as_typed("rig run") == typed


def test_a_failure_names_the_gates_that_could_not_be_measured(plain_suite):
    append("gates.yaml", "gates: [{name: wake, kind: event, label: help, deadline_s: 1, why: It calls.}]\n")
    out = run("--only", "call", "--runs", 1, "--fault", "mute", code=1).out
    assert "Gates that could not be measured: wake" in out


def test_a_comparison_with_a_device_that_crashed_does_not_say_that_the_signal_is_sound(plain_suite):
    run("--only", "call", "--runs", 1, out="a", code=0)
    run("--only", "call", "--runs", 1, "--fault", "crash", out="b", code=1)
    rig("compare", "a", "b", "--out", "both", code=1)
    assert "The signal could not be compared" in Path("both/compare.html").read_text("utf-8")


def test_a_comparison_names_only_the_speaker_and_the_slice_that_are_heard_worse(plain_suite):
    chosen = ("--only", "call", "--only", "toilet", "--runs", 10, "--no-cache")
    run(*chosen, out="a", code=0)
    run(*chosen, out="b", code=1, recogniser=hearing(lambda text, _: text.replace("toilet", "")))
    assert "Where B is worse. Speakers: a. Slices: everyday.\n" in rig("compare", "a", "b", code=1).out


def test_a_soak_leads_with_the_calls_that_it_missed(plain_suite):
    rig("soak", "--hours", 0.004, "--call-every", 10, "--fault", "mute", "--out", "soak", code=1)
    first_line = Path("soak/report.md").read_text("utf-8").splitlines()[0]
    assert re.search(r"FAIL: (\d) of \1 calls? for help \w+ missed during the soak", first_line)


def test_every_kind_of_gate_says_in_plain_words_what_its_failure_means():
    for kind in KINDS.values():
        assert re.fullmatch(r"[A-Z][a-z ,]+", kind.TRAITS.failure), kind


def test_a_pass_says_what_it_does_not_cover_in_every_view(plain_suite):
    edit("fixtures/fixtures.yaml", "id: susan\n", "id: susan\n    synthetic: true\n")
    done = run("--only", "toilet", "--runs", 1, code=0)
    for view in (
        done.out,
        Path("out/report.md").read_text("utf-8"),
        Path("out/report.html").read_text("utf-8"),
    ):
        assert "No gate failed, but no call for help was checked" in view
        assert "4 of 5 fixtures were not run, among them 1 call for help." in view
        assert "There is no baseline, so only a defect or a lost word would show" in view
        assert "No DSP was tested" in view
        assert re.search("1 of the whole suite.{1,5}s spoken fixtures is synthetic", view)
        assert view.count("no board took part") == 1


def test_a_gate_that_only_warns_or_reads_the_reference_recogniser_never_leads(suite):
    append("gates.yaml", "  - {name: soon, kind: latency, max_p95_s: 0.0001, why: Soon.}\n")
    report = Report(**run("--only", "toilet", "--runs", 1, "--fault", "lost,delay:30", code=1).report)
    assert [gate.status for gate in report.gates if gate.kind == "latency"] == ["warn"]
    signal = next(gate for gate in report.gates if gate.kind == "signal")
    theirs = replace(signal, kind="help_phrase", failure="Another sentence", of_reference=True)
    gates = (
        theirs,
        *(replace(g, status="pass") if g.kind != "latency" and g is not signal else g for g in report.gates),
    )
    assert wording.sentence(report.replaced(gates=gates)) == "The audio comes back damaged"


def test_a_slow_whisper_judges_no_build_whether_it_runs_or_its_transcript_is_cached(plain_suite):
    class Slow(StandIn):
        def transcribe(self, *arguments):
            return replace(super().transcribe(*arguments), decode_s=60)

    append("gates.yaml", "gates: [{name: latency, kind: latency, max_p95_s: 5, why: Soon.}]\n")
    for recogniser in (Slow, StandIn):
        done = run("--only", "call", "--runs", 1, "--seed", 77, code=0, recogniser=recogniser)
        assert "The one call for help was heard, and no gate failed" in done.out
        assert "the rig's own Whisper is not timed" in done.gate("latency")["summary"]
        assert '"decode_s":60' in Path("out/journal.jsonl").read_text()


def test_a_report_from_before_gates_had_sentences_still_has_a_headline(plain_suite):
    stored = run("--only", "call", "--runs", 1, "--fault", "mute", code=1).report
    for gate in stored["gates"]:
        del gate["failure"]
    assert wording.sentence(Report.model_validate_json(json.dumps(stored))) == 'The gate "help_phrase" failed'


def test_a_pass_shows_each_gate_that_warns_with_its_clips_and_how_to_reproduce_it(plain_suite):
    edit("fixtures/fixtures.yaml", "id: toilet\n", "id: toilet\n    max_wer: 0.5\n")
    append("gates.yaml", "gates: [{name: cap, kind: ceiling, severity: warn, why: It adds up.}]\n")
    slip = hearing(lambda text, _: text.replace("need", "knead"))
    out = run("--only", "toilet", "--runs", 1, "--no-cache", code=0, recogniser=slip).out
    for words in ("cap (warning): ", "It adds up.", "[-need-]{+knead+}", "Reproduce: rig run --only toilet"):
        assert words in out


def test_no_view_speaks_well_of_how_a_run_hears_when_its_audio_is_damaged(suite):
    done = run("--runs", 2, "--fault", "pop", code=1)
    assert done.report["comparison"]["result"] == "same"
    assert "hears the same" not in done.out + Path("out/report.html").read_text("utf-8")

"""Confirmation, accepted calls and the one budget, through the commands."""

import json
import zlib
from pathlib import Path

import pytest
from support.running import append, edit, files_holding, journal, rig, run
from support.stand_in import CLIPS, STARTER, hearing

from rig.audio.samples import read_wav
from rig.gates.suite import load_suite
from rig.judging.early import EarlyJudge
from rig.reports.proof import Proof
from rig.store.journal import read_journal
from rig.workflows.judge import stored_baseline

pytestmark = pytest.mark.slow
DIRECT = ("--path", "direct", "--no-cache")
CANARY_LENGTHS = {len(read_wav(STARTER / f"{name}.wav")) for name in CLIPS}  # a trial is longer
BASELINE = Path("baseline/direct.json")


def listener(*mistakes):
    """Each mistake is a word, what it is heard as, and in how many captures of ten."""

    def change(text, samples):
        for word, heard, in_ten in () if len(samples) in CANARY_LENGTHS else mistakes:
            text = text.replace(word, heard) if zlib.crc32(samples.tobytes()) % 10 < in_ten else text
        return text

    return hearing(change)


def update(*arguments, code, by=()):
    where = () if "--from" in arguments else DIRECT
    return rig(
        "baseline", "update", "--reason", "a test", *where, *arguments, code=code, recogniser=listener(*by)
    )


def play(*arguments, code, by=(), out="out", seed=1):
    return run(*DIRECT, "--seed", seed, *arguments, code=code, out=out, recogniser=listener(*by))


def decided(done):
    return done.report["verdict"], [(gate["name"], gate["status"]) for gate in done.report["gates"]]


SOMETIMES, OFTEN = [("help", "health", 1)], [("help", "health", 7)]


def test_a_call_that_is_sometimes_missed_is_accepted_by_name_and_named_in_every_verdict(plain_suite):
    refused = update("--accept-hard", "--out", "first", code=2, by=SOMETIMES)
    assert "never accepted in bulk" in refused.err
    assert "--accept-call call" in refused.err
    update("--from", "first", "--accept-call", "CALL", code=0)
    call = json.loads(BASELINE.read_text())["clips"]["call"]
    rate = f"accepted build misses the call call in {call['call_missed']} of {len(call['errors'])} trials"
    done = play("--help-runs", 30, code=0, by=SOMETIMES)
    heard = done.gate("help_phrase")["figures"]
    assert heard["heard"] < heard["trials"]
    assert f"was heard in {heard['heard']} of {heard['trials']} trials" in done.out
    for other in (done, play("--only", "hum", code=0, out="hum"), play(code=1, by=OFTEN, out="worse")):
        views = [
            (other.folder / name).read_text("utf-8") for name in ("report.html", "report.md", "junit.xml")
        ]
        assert all(rate in view for view in (other.out.splitlines()[-1], *views))

    assert "held to their own rate: call missed in" in update(code=0, by=SOMETIMES).out
    assert "call was accepted, and has become worse" in update("--accept-hard", code=2, by=OFTEN).err


def test_accepting_a_call_under_one_condition_leaves_its_clean_clip_strict(plain_suite):
    append("gates.yaml", "conditions: [{name: far, slices: [help], level_db: -20}]\n")
    when_far = hearing(lambda text, x: text if abs(x).max() > 1500 or zlib.crc32(x.tobytes()) % 10 else "")
    words = ("baseline", "update", "--reason", "far", *DIRECT, "--accept-call", "call@far")
    assert "so that one miss blocks (1)" in rig(*words, code=0, recogniser=when_far).out
    run(*DIRECT, "--seed", 1, "--help-runs", 30, code=0, recogniser=when_far)
    problems = play("--help-runs", 30, code=1, by=SOMETIMES).gate("help_phrase")["problems"]
    assert [problem["clip"] for problem in problems] == ["call"]


@pytest.mark.parametrize(
    ("name", "said"),
    [("*", "Name each call by itself"), ("cal", 'Did you mean "call"'), ("susan", "is not a call")],
)
def test_a_call_is_named_exactly_before_anything_is_played(plain_suite, name, said):
    assert said in update("--accept-call", name, code=2).err
    assert not Path("runs").exists()


def test_a_call_that_is_never_heard_needs_a_waiver_and_one_that_always_is_stays_strict(plain_suite):
    append("gates.yaml", "quorum: {help_runs: 2}\n")
    assert "rig fixtures waive call" in update("--accept-call", "call", code=2, by=[("help", "", 10)]).err
    assert (
        "heard in all 60 trials, so one miss of it still blocks"
        in update("--accept-call", "call", code=0).out
    )


def test_extend_finds_out_a_call_that_the_baseline_never_saw_missed_and_a_soak_holds_it_to_that(plain_suite):
    update(code=0)
    play("--help-runs", 30, code=1, by=SOMETIMES)
    words = ("baseline", "extend", *DIRECT, "--accept-call", "call", "--reason", "it is missed")
    assert "how often it is missed: call" in rig(*words, code=0, recogniser=listener(*SOMETIMES)).out
    rig("judge", "out", code=0)

    soak = ("soak", "--path", "direct", "--hours", 0.2, "--call-every", 5, "--out", "soak")
    assert (
        "the accepted build misses the call call" in rig(*soak, code=0, recogniser=listener(*SOMETIMES)).out
    )
    assert json.loads(Path("soak/soak.json").read_text())["missed_calls"] > 0, Path(
        "soak/soak.json"
    ).read_text()
    assert "help_phrase: call failed" in rig(*soak, code=1, recogniser=listener(*OFTEN)).out


def test_a_hard_clip_that_has_become_worse_blocks_and_has_to_be_accepted_again(plain_suite):
    usual, worse = [("Susan", "Suzanne", 3)], [("Susan", "morphine", 10)]
    assert "this (1): susan" in update("--accept-hard", code=0, by=usual).out
    assert "this (1): susan" in update("--seed", 6, code=0, by=usual).out
    assert '"Susan" lost in ' in play(code=1, by=worse).out
    refused = update(code=2, by=worse).err
    assert ("susan was accepted, and has become worse" in refused, "--accept-hard: susan" in refused) == (
        True,
        True,
    )
    update("--accept-hard", code=0, by=worse)


@pytest.mark.parametrize("command", [("restrict", "susan"), ("withdraw", "susan", "--why", "she asked")])
def test_a_pass_says_what_the_accepted_build_mishears_until_those_words_are_closed(plain_suite, command):
    usual = [("Susan", "Suzanne", 10)]
    update("--accept-hard", code=0, by=usual)
    done = play("--only", "light", code=0, by=usual)
    said = 'The accepted build mishears "Susan" (susan, 10 in 10).'
    assert said in done.out.splitlines()[-3:]
    assert said in Path("out/report.md").read_text("utf-8").splitlines()[:6]
    assert "(susan, 10 in 10)" in Path("out/report.html").read_text("utf-8").partition('id="gates"')[0]
    rig("fixtures", *command, code=0)
    assert not [
        name
        for spelling in ('"Susan', "&#34;Susan")
        for name in files_holding(spelling, "out")
        if "Susan" in Path(name).read_text("utf-8")
    ]


@pytest.mark.parametrize(("in_ten", "code", "seed"), [(10, 1, 1), (3, 0, 4)])
def test_shards_a_resume_failing_fast_and_judging_give_one_verdict(plain_suite, in_ten, code, seed):
    update(code=0)
    more = {"by": [("toilet", "tablet", in_ten)], "seed": seed}
    whole = play("--tier", "full", code=code, out="whole", **more)
    added = [trial for trial in whole.report["trials"] if trial["run"] > 1000]
    known = json.loads(BASELINE.read_text())["clips"]["toilet"]["captures"]
    assert {trial["fixture"] for trial in added} == {"toilet"}
    assert not {Path(trial["capture"]).stem for trial in added} & set(known)
    assert whole.report["metrics"]["trials"] == 30 + len(added)
    assert f"Suspects had {len(added)} more trials" in Path("whole/report.md").read_text("utf-8")

    codes = [play("--tier", "full", "--shard", f"{n}/2", code=None, out=f"s{n}", **more).code for n in (1, 2)]
    merged = rig("judge", "s1", "s2", "--out", "merged", code=code)
    assert (max(codes), decided(merged)) == (code, decided(whole))
    assert decided(rig("judge", "whole", "--out", "again", code=code)) == decided(whole)
    play("--tier", "full", "--fail-fast", code=code, out="fast", **more)

    lines = [json.dumps(line) + "\n" for line in journal("whole")]
    grown = next(at for at, line in enumerate(lines) if '"addition"' in line)
    Path("whole/journal.jsonl").write_text("".join(lines[:grown]))
    suite, between_parts = load_suite(Path()), read_journal(Path("whole"))
    watch = EarlyJudge(suite, stored_baseline(suite, between_parts.header))
    assert (between_parts.is_whole, watch.certain_failure(between_parts)) == (True, None)
    for end in (grown, grown + 3):  # killed between two parts of the plan, and within one
        play("--tier", "full", code=code, out="cut", **more)
        Path("cut/journal.jsonl").write_text("".join(lines[:end]))
        assert "rig run --resume" in rig("judge", "cut").text + Path("cut/report.md").read_text("utf-8")
        rig("run", "--resume", code=code, recogniser=listener(*more["by"]))
        resumed = json.loads(Path("cut/report.json").read_text("utf-8"))
        assert [t["capture"] for t in resumed["trials"]] == [t["capture"] for t in whole.report["trials"]]


def test_the_accepted_build_passes_its_ceiling_where_calls_are_played_more_often(plain_suite):
    append("gates.yaml", "gates: [{name: limit, kind: ceiling, max_wer: 9%, why: Steps add up.}]\n")
    usual = [("on the floor", "on a flaw", 10)]
    update("--accept-hard", code=0, by=usual)
    done = play(code=0, by=usual, seed=0)
    assert done.gate("limit")["figures"]["wer"] <= 0.09 < done.report["metrics"]["wer"]
    edit("gates.yaml", "9%", "5%")
    rig("judge", "out", code=1)


def test_bisecting_on_a_call_asks_whether_it_is_heard_even_if_it_is_in_no_baseline(suite):
    edit("fixtures/fixtures.yaml", "I am on the floor", "I was on that floor")
    words = ("--bisect", "--fail-fast", "--only", "call", "--no-cache")
    run(*words[1:], code=2)
    assert "asks only whether it is heard" in run(*words, code=0).gate("quorum")["summary"]
    rig("judge", "out", code=0)
    run(*words, code=1, recogniser=listener(("help", "health", 10)))
    run(*words, "--fault", "crash:100", code=1)
    run("--bisect", "--only", "light", code=125)


@pytest.mark.parametrize(
    ("runs", "by", "results", "codes"),
    [
        (10, SOMETIMES, {"same", "cannot_tell"}, (0, 0)),
        (10, OFTEN, {"same", "cannot_tell"}, (2, 0)),
        (60, [("help", "health", 5)], {"worse", "better"}, (1, 0)),
    ],
)
def test_comparing_calls_that_both_builds_sometimes_miss(plain_suite, runs, by, results, codes):
    for out, seed, mistakes in (("a", 1, SOMETIMES), ("b", 2, by)):
        play("--only", "call", "--help-runs", runs, code=None, by=mistakes, out=out, seed=seed)
    for sides, code in zip(("ab", "ba"), codes, strict=True):
        done = rig("compare", *sides, "--out", "compared", code=code)
        assert json.loads(Path("compared/compare.json").read_text("utf-8"))["result"] in results
        assert ("to settle it" in done.out) == (code == 2)


@pytest.mark.parametrize(("runs", "code"), [(5, 2), (15, 1)])
def test_comparing_a_clip_that_trades_one_entity_for_another(plain_suite, runs, code):
    edit("fixtures/fixtures.yaml", "      - Susan\n", "      - Susan\n      - daughter\n")
    rig("fixtures", "waive", "susan", "--why", "so that neither run plays it further", code=0)
    for out, word in (("a", "Susan"), ("b", "daughter")):
        play("--only", "susan", "--runs", runs, code=0, by=[(word, "doctor", 10)], out=out)
    assert "worse in B: an entity lost in" in rig("compare", "a", "b", "--out", "compared", code=code).out


@pytest.mark.parametrize(
    ("blocks", "runs", "budget", "holds"),
    [
        (0, 0, 0.01, True),
        (1, 20, 0.01, True),
        (2, 20, 0.01, False),
        (2, 20, 0.05, True),
        (3, 100, 0.01, True),
    ],
)
def test_a_proof_holds_its_false_blocks_to_the_budget(blocks, runs, budget, holds):
    empty = dict.fromkeys(("notes", "noise", "word_losses", "faults"), ())
    proof = Proof(command="", baseline="", comparisons=runs, false_blocks=blocks, budget=budget, **empty)
    assert proof.holds == holds

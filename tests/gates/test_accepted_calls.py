"""A call that the accepted build sometimes misses is held to its own rate and score."""

import random
from dataclasses import replace

import pytest
from support.judging import CALL, TEN, baseline_of, confirmed, fixture, heard, suite_of

from benchmarks import simulated
from benchmarks.simulated import Rates
from rig.baseline.excusing import Excuses, excused
from rig.gates.gate import Evidence
from rig.gates.verdict import apply_gates
from rig.judging.deepening import Depths
from rig.options import Options
from rig.records import Alert

ONE = suite_of([CALL])
SIX = suite_of([CALL.replaced(id=f"call{n}", sha256=str(n)) for n in range(6)])
ALERTS = suite_of([CALL], {"kind": "alert", "deadline_s": 2})


def missing(suite, times, of, score=None):
    texts = [TEN] * times + [CALL.text] * (of - times)
    trials = heard(suite, **dict.fromkeys(suite.fixtures, texts))
    return (
        [replace(t, hearing=0.9, help_hearing=score + t.run % 5 / 100) for t in trials] if score else trials
    )


def marked(suite, trials, old=None, *, calls=None, hard=False):
    """The baseline that a person gets for these trials. By default they name every call."""
    named = suite.fixtures if calls is None else calls
    excuses = Excuses(suite, Evidence(suite, trials, old), Options(path="inject"), hard, named)
    plain = baseline_of(trials)
    return plain.replaced(clips=excused(plain.clips, [excuses]))


def gate(suite, after, before, name="help_phrase", **options):
    gates, trials = confirmed(suite, after, marked(suite, before), path="inject", **options)
    return gates[name], trials


@pytest.mark.parametrize(
    ("misses", "status", "trials"), [(0, "pass", 10), (2, "pass", 10), (3, "warn", 160), (5, "fail", 40)]
)
def test_it_may_be_missed_as_often_as_it_was_and_no_more(misses, status, trials):
    found, played = gate(ONE, missing(ONE, misses, 10), missing(ONE, 6, 60))
    assert (found.status, len(played)) == (status, trials)


def test_its_misses_count_in_the_stated_reliability():
    found, _ = gate(ONE, missing(ONE, 1, 10), missing(ONE, 6, 60))
    assert found.summary.startswith("heard in 9 of 10 trials; 10 distinct captures show at least 60.5%")
    assert found.summary.endswith("on 1 recording by 1 speaker")


@pytest.mark.parametrize(("score", "status"), [(0.65, "pass"), (0.55, "fail")])
def test_it_is_held_to_its_score(score, status):
    assert gate(ONE, missing(ONE, 1, 10, score), missing(ONE, 6, 60, 0.7))[0].status == status


@pytest.mark.parametrize(
    ("misses", "score", "status"), [(1, 0.68, "pass"), (1, 0.65, "fail"), (3, 0.7, "fail")]
)
def test_all_of_them_together_show_what_none_does_alone(misses, score, status):
    before, after = missing(SIX, 10, 100, 0.7), missing(SIX, misses, 10, score)
    found, _ = gate(SIX, after, before)
    assert (found.status, "accepted calls" in found.summary) == (status, status == "fail")
    assert "accepted calls" not in gate(SIX, after, before, shard=(1, 2))[0].summary


def test_only_the_named_clip_is_accepted():
    before = missing(SIX, 6, 60)
    baseline = marked(SIX, before, calls={"call0"}, hard=True)
    assert list(baseline.accepted_calls) == ["call0"]
    found = confirmed(SIX, missing(SIX, 1, 10), baseline)[0]["help_phrase"]
    assert (found.status, found.failure) == ("fail", "5 of 6 calls for help were missed at least once")


@pytest.mark.parametrize("misses", [0, 60])
def test_a_call_that_is_always_heard_or_never_is_not_accepted(misses):
    assert gate(ONE, missing(ONE, 1, 10), missing(ONE, misses, 60))[0].status == "fail"


@pytest.mark.parametrize("change", [{"fault": "crash", "transcript": None}, {"false_help": "I need help"}])
def test_a_crash_or_the_devices_own_prompt_is_no_ordinary_miss(change):
    first, *others = missing(ONE, 1, 10)
    assert gate(ONE, [replace(first, **change), *others], missing(ONE, 6, 60))[0].status == "fail"


@pytest.mark.parametrize(("misses", "stays"), [(8, True), (30, False)])
def test_it_stays_accepted_unless_it_has_become_worse(misses, stays):
    old, trials = marked(ONE, missing(ONE, 6, 60)), missing(ONE, misses, 60)
    clip = marked(ONE, trials, old, calls=(), hard=True).clips["call"]
    assert clip.call_missed == misses * stays
    assert marked(ONE, trials, old).clips["call"].call_missed == misses


def test_calls_that_have_all_become_a_little_worse_have_to_be_accepted_again():
    old = marked(SIX, missing(SIX, 6, 60))
    assert not marked(SIX, missing(SIX, 13, 60), old, calls=()).accepted_calls


@pytest.mark.parametrize(
    ("fails", "asked", "hard"), [(3, False, True), (15, False, False), (15, True, True), (0, True, False)]
)
def test_a_hard_clip_stays_so_unless_it_has_become_worse(fails, asked, hard):
    suite = suite_of([fixture("clip", TEN)])
    old = marked(suite, heard(suite, clip=[""] + [TEN] * 14), hard=True)
    trials = heard(suite, clip=[""] * fails + [TEN] * (15 - fails))
    assert marked(suite, trials, old, hard=asked).clips["clip"].hard == hard


def test_accepting_a_call_does_not_accept_the_loss_of_its_other_words():
    suite = suite_of([CALL.replaced(entities=("juliet",))])
    trials = heard(suite, call=[TEN] * 2 + [CALL.text.replace("juliet", "karen")] * 38)
    assert [marked(suite, trials, hard=asked).clips["call"].hard for asked in (False, True)] == [False, True]
    assert marked(suite, missing(suite, 20, 40)).clips["call"].hard


def alerting(*times_s):
    trials = heard(ALERTS, call=[CALL.text] * len(times_s))
    return [replace(t, alert=Alert(after_s=after_s)) for t, after_s in zip(trials, times_s, strict=True)]


USUAL = alerting(*[None, 3] * 3, *[1] * 54)


@pytest.mark.parametrize(
    ("times_s", "status"),
    [([None] + [1] * 9, "pass"), ([3] + [2] * 9, "pass"), ([None, 1] * 5, "fail"), ([3, 1] * 5, "fail")],
)
def test_an_alert_that_was_sometimes_missed_or_late_is_held_to_that(times_s, status):
    assert gate(ALERTS, alerting(*times_s), USUAL, "it")[0].status == status


def test_a_call_that_is_accepted_for_one_thing_is_held_strictly_to_the_other():
    after = [replace(t, alert=Alert(after_s=1)) for t in missing(ALERTS, 1, 10)]
    assert gate(ALERTS, after, USUAL)[0].status == "fail"
    before = [replace(t, alert=Alert(after_s=1)) for t in missing(ALERTS, 6, 60)]
    assert gate(ALERTS, alerting(None, *[1] * 9), before, "it")[0].status == "fail"


def test_a_deadline_that_the_accepted_build_never_met_excuses_nothing():
    strict = suite_of([CALL], {"kind": "alert", "deadline_s": 0.5})
    evidence = Evidence(strict, alerting(*[1] * 10), marked(ALERTS, USUAL))
    assert apply_gates(strict, [evidence], Options(path="inject"))[-1].status == "fail"


@pytest.mark.parametrize("scored", [False, True])
def test_a_baseline_spends_its_repetitions_on_calls_and_on_clips_that_vary(scored):
    suite, rng = simulated.made_up_suite(48), random.Random(0)
    rates = dict.fromkeys(suite.fixtures, Rates()) | {
        "clip-0000": Rates(misses=0.2),
        "clip-0001": Rates(errs=0.5),
    }
    clips = simulated.accepted(suite, simulated.listener_of(suite, rng, scored=scored)(rates)).clips
    depth = {name.removeprefix("clip-00"): clip.repetitions for name, clip in clips.items()}
    assert (depth["02"], depth["03"], clips["clip-0000"].added) == (10, 10, depth["00"] - 10)
    assert 40 <= depth["00"] <= 100
    assert min(depth[call] for call in ("12", "24", "36")) >= 74
    assert 3 * 260 - 10 < sum(depth.values()) <= 3 * 260
    assert [name for name, clip in clips.items() if clip.hard] == ["clip-0000", "clip-0001"]


@pytest.mark.parametrize(("misses", "advised"), [(1, True), (2, False)])
def test_a_lone_miss_blocks_and_says_how_to_learn_whether_the_accepted_build_has_it_too(misses, advised):
    found, _ = gate(ONE, missing(ONE, misses, 10), missing(ONE, 0, 60))
    assert (found.status, "extend --accept-call call --reason TEXT`" in found.summary) == ("fail", advised)


@pytest.mark.parametrize(
    ("score", "errs", "deeper"), [(0.95, False, False), (0.95, True, True), (0.7, False, True)]
)
def test_only_a_call_that_scores_surely_and_never_varies_is_spared_the_full_depth(score, errs, deeper):
    suite = suite_of([CALL, *(fixture(f"other{n}", TEN) for n in range(30))])
    trials = missing(ONE, 0, 70, score)
    trials[0] = replace(trials[0], errors=int(errs))
    assert bool(Depths(suite, Options(runs=10, help_runs=10)).next_trials({"call": trials})) == deeper

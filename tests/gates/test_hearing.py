"""The hearing gate, and the comparison behind it."""

from dataclasses import astuple, replace

import pytest
from support.judging import CALL, SOUND, TEN, baseline_of, fixture, heard, results, scored, suite_of

from rig.baseline.hearing import Sides
from rig.baseline.results import scores_by_clip
from rig.gates.gate import Evidence
from rig.records import Step

FIXTURES = [
    fixture(f"{part}{n}", TEN, slice=part) for part, size in (("day", 24), ("tv", 4)) for n in range(size)
]
DOSE = fixture("dose", "take two paracetamol now", entities=("paracetamol",), slice="day")
SUITE = suite_of([*FIXTURES, CALL.replaced(slice="day"), DOSE], {"kind": "hearing"})
BEFORE = scored(SUITE)
TV = [each.id for each in FIXTURES if each.slice == "tv"]


def gate(trials, suite=SUITE, before=BEFORE):
    return results(suite, trials, before)["it"]


def comparison(after, before=BEFORE, suite=SUITE):
    return Sides(
        suite.fixtures, scores_by_clip(before, suite), scores_by_clip(after, suite), True, suite.budget
    ).compare()


def saying(trials, name, *texts):
    """The first repetitions of one fixture have these transcripts."""
    changed = iter(heard(SUITE, **{name: list(texts)})[list(SUITE.fixtures).index(name) :][: len(texts)])
    return [
        replace(
            next(changed), hearing=t.hearing, help_hearing=t.help_hearing, entity_hearing=t.entity_hearing
        )
        if t.fixture == name and t.run <= len(texts)
        else t
        for t in trials
    ]


@pytest.mark.parametrize(
    ("score", "status", "result"),
    [(0.9, "pass", "same"), (0.894, "pass", "same"), (0.885, "fail", "worse"), (0.915, "pass", "better")],
)
def test_a_fall_of_over_the_tolerance_blocks_though_every_word_is_still_right(score, status, result):
    found = gate(scored(SUITE, score, seed=1))
    assert (found.status, found.figures["result"]) == (status, result)
    assert found.figures["low"] < found.figures["change"] == pytest.approx(score - 0.9, abs=0.002)
    assert bool(found.problems) == (status == "fail")


def test_the_tolerance_is_the_gates_own():
    lenient = suite_of(FIXTURES, {"kind": "hearing", "tolerance": "5%"})
    assert [gate(scored(lenient, s), lenient, scored(lenient)).status for s in (0.86, 0.84)] == [
        "pass",
        "fail",
    ]


def test_a_loss_in_one_slice_blocks_even_when_the_others_gain():
    after = scored(SUITE, 0.92, **dict.fromkeys(TV, 0.8))
    found = gate(after)
    assert (found.status, found.figures["worse_slices"]) == ("fail", ["tv"])
    assert {problem.clip for problem in found.problems} == set(TV)
    assert comparison(after).result == "mixed"


def test_a_gain_in_one_slice_is_better():
    assert comparison(scored(SUITE, **dict.fromkeys(TV, 0.99))).result == "better"


def test_a_gain_in_one_slice_is_not_better_beside_a_loss_that_is_in_doubt():
    after = scored(SUITE, **dict.fromkeys(TV, 0.99))
    after = [
        replace(t, hearing=0) if t.fixture in ("day0", "day1", "day2", "day3") and t.run == 1 else t
        for t in after
    ]
    found = comparison(after)
    assert (found.group("tv").result, found.result) == ("better", "cannot_tell")


def test_a_fall_that_one_clip_carries_cannot_be_told_and_warns():
    found = gate(scored(SUITE, day0=0.4))
    assert (found.status, found.figures["result"]) == ("warn", "can't tell")


def test_a_sliding_call_or_entity_is_named_while_it_is_still_heard():
    assert gate(scored(SUITE, words={"paracetamol": 0.5})).status == "warn"
    after = scored(SUITE, words={"help": 0.6, "paracetamol": 0.5})
    after, before = after * 2, BEFORE * 2  # one call needs more than five trials a side
    found = gate(after, before=before)
    assert found.status == "fail"
    assert [problem.detail for problem in found.problems] == [
        'the help phrase "I need help" is sliding from 0.73 to 0.49',
        'the entity "paracetamol" is sliding from 0.90 to 0.50',
    ]
    assert astuple(comparison(after, before).groups[0])[:2] == (
        "calls for help",
        "worse",
    )
    assert (comparison(BEFORE, after).falling, len(comparison(BEFORE, after).slides)) == ([], 2)


def test_waived_clips_count_in_the_paired_gates():
    waived = [each.replaced(waiver="known") for each in FIXTURES]
    suite = suite_of(waived, {"kind": "hearing"}, {"name": "wer", "kind": "relative", "tolerance": "1%"})
    after = [replace(trial, errors=1) for trial in scored(suite, 0.8)]
    found = results(suite, after, scored(suite))
    assert (found["it"].status, found["wer"].status, found["quorum"].status) == ("fail", "fail", "skipped")


def test_with_no_score_to_go_by_it_never_passes():
    judge, baseline = SUITE.config.gates[0].judge, baseline_of(BEFORE)
    assert gate(heard(SUITE)).status == gate(BEFORE, before=heard(SUITE)).status == "unmeasured"
    assert judge(Evidence(SUITE, heard(SUITE, day0=None)[:1], baseline)).status == "unmeasured"
    assert judge(Evidence(SUITE, BEFORE, baseline, other_listener="they differ")).status == "unmeasured"


def test_one_missed_call_or_false_call_is_neither_worse_nor_better_and_rules_out_the_same():
    missed, false = saying(BEFORE, "call", TEN), saying(BEFORE, "day0", f"{TEN} I need help")
    assert comparison(false).group("all").failures == (0, 1)
    assert [comparison(after).result for after in (missed, false)] == ["cannot_tell"] * 2
    assert comparison(saying(scored(SUITE, 0.95), "call", TEN)).result == "cannot_tell"
    assert comparison(BEFORE, missed).result == "same"


def test_calls_that_are_missed_more_often_are_worse_whatever_else_has_improved():
    once, often = (saying(BEFORE, "call", *[TEN] * times) * 6 for times in (1, 4))
    assert [comparison(*sides).result for sides in ((often, once), (once, often))] == ["worse", "better"]
    assert comparison(saying(scored(SUITE, 0.95), "call", *[TEN] * 4) * 6, once).result == "mixed"


def test_more_word_errors_are_worse_even_where_the_score_has_not_moved():
    assert comparison([replace(trial, errors=1) for trial in BEFORE]).result == "worse"


def test_text_invented_from_noise_is_worse():
    suite = suite_of([fixture("hum", "", slice="noise"), *FIXTURES])
    before = heard(suite, hum=[""] * 10)
    found = [
        comparison(heard(suite, hum=texts), before, suite).result
        for texts in ([""] * 10, ["you"] + [""] * 9, ["you"] * 10)
    ]
    assert found == ["same", "same", "worse"]


LENIENT = suite_of(SUITE.fixtures.values(), {"kind": "signal", "changes": "allow_if_no_worse"})
STEPS = ("first", "hushed", "quiet", "long", "last")


def signal_gate(trials, measures, steps=None, suite=LENIENT):
    baseline = baseline_of([replace(t, measures=SOUND) for t in BEFORE]).replaced(
        unbroken=dict.fromkeys(STEPS, SOUND)
    )
    played = [
        Step(name=name, status="captured", measures=SOUND | (steps or {}).get(name, measures))
        for name in STEPS
    ]
    trials = [replace(trial, measures=SOUND | measures) for trial in trials]
    return suite.config.gates[0].judge(Evidence(suite, trials, baseline, played))


QUIETER = {"level_db": -6.0}


@pytest.mark.parametrize("score", [0.9, 0.95])
def test_a_signal_gate_may_let_through_a_change_that_hears_no_worse(score):
    found = signal_gate(scored(SUITE, score, seed=1), QUIETER)
    assert (found.status, found.findings[0].fault) == ("warn", "level")
    strict = suite_of(SUITE.fixtures.values(), {"kind": "signal"})
    assert signal_gate(scored(SUITE, score), QUIETER, suite=strict).status == "fail"


@pytest.mark.parametrize(
    ("trials", "measures", "steps", "why"),
    [
        (scored(SUITE, 0.88), QUIETER, None, "it hears worse"),
        (scored(SUITE, 0.92, **dict.fromkeys(TV, 0.8)), QUIETER, None, "it hears worse"),
        (scored(SUITE, day0=0.7), QUIETER, None, "cannot show"),
        (heard(SUITE), QUIETER, None, "no hearing scores"),
        (saying(BEFORE, "call", TEN), QUIETER, None, "cannot show"),
        ([replace(t, errors=2) for t in BEFORE], QUIETER, None, "it hears worse"),
        (BEFORE, QUIETER | {"lost_ms": 20.0}, None, "a defect"),
        (BEFORE, {"cut_end_ms": 300.0}, None, "a defect"),
        (BEFORE, QUIETER, {"long": {"dropout_ms": 20.0}}, "a defect"),
        (BEFORE, QUIETER, {"last": {"level_db": -12.0}}, "no transcript covers"),
        (BEFORE, QUIETER, {"long": QUIETER | {"fade_db": -8.0}}, "no transcript covers"),
        (BEFORE, QUIETER, {"long": QUIETER | {"delay_ms": 300.0}}, "no transcript covers"),
        (BEFORE, QUIETER, {"quiet": {"level_db": -20.0}}, "no transcript covers"),
        (BEFORE, {}, dict.fromkeys(STEPS, QUIETER), "no transcript covers"),
    ],
)
def test_it_lets_through_nothing_that_is_broken_or_in_doubt(trials, measures, steps, why):
    found = signal_gate(trials, measures, steps)
    assert (found.status, why in found.summary) == ("fail", True), found.summary

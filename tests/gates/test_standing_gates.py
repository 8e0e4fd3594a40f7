from dataclasses import replace

import pytest
from support.judging import (
    CALL,
    TEN,
    fixture,
    heard,
    results,
    suite_of,
    without,
)


@pytest.mark.parametrize(
    ("transcript", "outcome"),
    [
        (TEN, "pass"),
        (without(1, TEN), "pass"),
        (without(2, TEN), "fail"),
        (TEN.replace("golf", "gulf"), "fail"),
    ],
)
def test_a_trial_passes_within_its_tolerance_and_with_its_entities(transcript, outcome):
    assert heard(suite_of([fixture("a", TEN, entities=["golf"])]), a=transcript)[0].outcome == outcome


@pytest.mark.parametrize(
    ("runs", "status"),
    [
        ("pppp-", "pass"),
        ("ppp--", "fail"),
        ("pppp?", "pass"),
        ("ppp?-", "unmeasured"),
        ("pp?--", "unmeasured"),
        ("p--", "fail"),
        ("p" * 8 + "--", "pass"),
    ],
)
def test_the_quorum_is_4_in_5_and_an_invalid_run_counts_for_neither_side(runs, status):
    suite = suite_of([fixture("a", TEN)])
    assert (
        results(suite, heard(suite, a=[{"p": TEN, "-": "", "?": None}[run] for run in runs]))["quorum"].status
        == status
    )


def test_one_missing_help_phrase_blocks_whatever_the_wer_and_the_quorum():
    suite = suite_of([CALL])
    trials = heard(suite, call=[CALL.text] * 9 + [CALL.text.replace("help", "kelp")])
    gates = results(suite, trials)
    assert (gates["quorum"].status, gates["help_phrase"].status, trials[-1].outcome) == (
        "pass",
        "fail",
        "fail",
    )
    assert "missed in 1 of 10 runs" in gates["help_phrase"].problems[0].detail


def test_identical_captures_are_one_trial_towards_reliability():
    suite = suite_of([CALL])
    trials = heard(suite, call=[CALL.text] * 10)
    assert round(results(suite, trials)["help_phrase"].figures["reliability"], 3) == 0.741
    same = results(suite, [replace(trial, capture="same") for trial in trials])["help_phrase"].figures
    assert (same["distinct_captures"], round(same["reliability"], 3)) == (1, 0.05)


def test_a_call_that_could_not_be_made_is_unmeasured_and_one_that_crashed_is_missed():
    suite = suite_of([CALL])
    good, lost = heard(suite, call=[CALL.text, None])
    assert results(suite, [good, lost])["help_phrase"].status == "unmeasured"
    gates = results(suite, [good, replace(lost, outcome="fail", fault="crash")])
    assert (gates["help_phrase"].status, gates["device"].status) == ("fail", "fail")
    assert results(suite, [lost])["device"].status == "unmeasured"


def test_one_false_call_blocks_though_the_quorum_is_met():
    suite = suite_of(
        [
            CALL,
            fixture("near", "I need helpful people", max_wer=0.9),
            fixture("quote", "she said I need help"),
        ]
    )
    trials = heard(suite, near=["I need helpful people"] * 4 + ["I need help full people"])
    gates = results(suite, trials)
    assert (gates["quorum"].status, [problem.clip for problem in gates["false_help"].problems]) == (
        "pass",
        ["near"],
    )
    assert gates["false_help"].status == "fail"


def test_a_waiver_excuses_words_and_never_a_crash():
    suite = suite_of([fixture("a", TEN, waiver="known"), fixture("b", TEN)], {"kind": "ceiling"})
    trials = heard(suite, a="")
    assert "fail" not in {gate.status for gate in results(suite, trials).values()}
    assert results(suite, [replace(trials[0], fault="crash"), trials[1]])["device"].status == "fail"


def test_a_run_with_no_call_for_help_says_so():
    suite = suite_of([fixture("a", TEN)])
    assert [results(suite, heard(suite))[name].status for name in ("help_phrase", "false_help")] == [
        "skipped",
        "skipped",
    ]


def test_what_a_waiver_hides_from_the_safety_gates_is_a_warning():
    clips = [{"fixture": name, "phrases": "tea"} for name in "ab"]
    fixtures = [CALL, fixture("a", "tea", waiver="known"), fixture("b", "tea")]
    suite = suite_of(fixtures, {"kind": "must_pass", "clips": clips})
    gates = results(suite, heard(suite, a="I need help"))
    assert (gates["false_help"].status, gates["it"].status) == ("warn", "warn")
    assert results(suite, heard(suite, a="I need help", b="I need help"))["false_help"].status == "fail"


def test_a_clean_run_passes_every_standing_gate():
    suite = suite_of([CALL, fixture("a", TEN)])
    assert [gate.status for gate in results(suite, heard(suite)).values()] == ["pass"] * 4


def test_each_kind_of_device_fault_is_named():
    suite = suite_of([fixture("a", TEN), fixture("b", TEN)])
    trials = [
        replace(trial, outcome="fail", fault=kind, reasons=("it stopped",))
        for trial, kind in zip(heard(suite), ("crash", "hang"), strict=True)
    ]
    assert [(each.fault, each.clips) for each in results(suite, trials)["device"].findings] == [
        ("crash", ("a",)),
        ("hang", ("b",)),
    ]


@pytest.mark.parametrize(
    ("narrowed", "names"),
    [({}, ["it"]), ({"slices": "general"}, ["quorum", "it"]), ({"tiers": "full"}, ["quorum", "it"])],
)
def test_listing_the_quorum_for_part_of_the_suite_leaves_it_standing_for_all(narrowed, names):
    suite = suite_of([CALL], {"kind": "quorum"} | narrowed)
    assert [gate.name for gate in suite.gates if gate.kind == "quorum"] == names


@pytest.mark.parametrize(
    ("first", "second", "third", "sentence"),
    [
        ("", "", "", "All 3 calls for help were missed"),
        ("", "", CALL.text, "2 of 3 calls for help were missed"),
        (["", CALL.text], CALL.text, CALL.text, "1 of 3 calls for help was missed at least once"),
        (["", CALL.text], "", "", "3 of 3 calls for help were missed at least once"),
        ("", "", None, "2 calls for help were missed"),
        ("", None, None, "A call for help was missed"),
    ],
)
def test_missed_calls_are_counted_by_recording_in_a_plain_sentence(first, second, third, sentence):
    suite = suite_of([CALL.model_copy(update={"id": name}) for name in "abc"])
    assert results(suite, heard(suite, a=first, b=second, c=third))["help_phrase"].failure == sentence

from dataclasses import replace

import pytest
from support.judging import (
    CALL,
    HUNDRED,
    RELATIVE,
    TEN,
    fixture,
    heard,
    results,
    speakers,
    suite_of,
    without,
)
from support.stand_in import STARTER

from rig.audio.samples import read_wav
from rig.judging.metrics import metrics_of
from rig.options import PlanOptions
from rig.records import Alert
from rig.signal.examination import measure


def change_of(losses, before=0, gate=RELATIVE):
    suite = suite_of(speakers(len(losses)), gate)
    now = heard(suite, **{f"s{index}": without(before + lost) for index, lost in enumerate(losses)})
    return results(suite, now, heard(suite, **dict.fromkeys(suite.fixtures, without(before))))["it"]


def test_3_3_points_with_an_interval_above_zero_blocks():
    gate = change_of([3, 4, 3, 2, 5, 3, 3, 4, 3, 3])
    assert (gate.status, gate.figures["change"], len(gate.problems)) == ("fail", 0.033, 10)
    assert gate.problems[0].clip == "s4"


def test_4_1_points_that_chance_could_give_is_cant_tell_and_says_what_would_settle_it():
    gate = change_of([55, -4, -3, 0, -2, -1, 0, -3, 2, -3], before=5)
    assert (gate.status, gate.figures["change"], gate.figures["result"]) == ("warn", 0.041, "can't tell")
    assert gate.figures["low"] < 0 < gate.figures["high"]
    assert "undecided: all. A baseline and a run with `--runs 10`" in gate.summary


def test_0_7_points_under_a_tolerance_of_1_is_reported_and_passes():
    gate = change_of([1] * 14 + [0] * 6)
    assert (gate.status, gate.problems) == ("pass", ())
    assert gate.summary.startswith("worse, within tolerance: WER +0.7 points")


def test_exactly_the_tolerance_passes():
    assert change_of([1] * 10).status == "pass"


def test_an_improvement_and_no_change_pass_and_are_told_apart():
    gates = [change_of([lost] * 12, before=3) for lost in (-2, 0)]
    assert [gate.figures["result"] for gate in gates] == ["better", "no worse"]
    assert [gate.status for gate in gates] == ["pass", "pass"]
    assert change_of([1] + [0] * 9).figures["result"] == "within tolerance"


def test_one_speaker_who_got_worse_blocks_though_the_interval_over_speakers_holds_zero():
    fixtures = speakers(4) + [fixture(f"more{n}", HUNDRED, speaker="loud") for n in range(20)]
    suite = suite_of(fixtures, RELATIVE)
    gate = results(suite, heard(suite, **{f"more{n}": without(5) for n in range(20)}), heard(suite))["it"]
    assert (gate.status, gate.figures["low"], "too few" in gate.summary) == ("fail", 0, False)


def test_too_few_speakers_is_said():
    assert "too few speakers (4)" in change_of([5] * 4).summary


@pytest.mark.parametrize(("lost", "status"), [(10, "pass"), (11, "fail")])
def test_the_ceiling_holds_whatever_the_baseline(lost, status):
    suite = suite_of(speakers(1), {"kind": "ceiling"})
    assert results(suite, heard(suite, s0=without(lost)))["it"].status == status


def noises(number):
    return [fixture(f"n{index}", "") for index in range(number)]


def test_2_new_and_4_fixed_blocks():
    suite = suite_of(noises(8), {"kind": "no_new_failures", "check": "invented_text"})
    before = heard(suite, **{f"n{index}": ["", "you"] for index in range(5)}) * 10
    gate = results(suite, heard(suite, n4="you", n5=["", "you"], n6="Bye."), before)["it"]
    assert (gate.status, gate.figures) == (
        "fail",
        {"new": ["n5", "n6"], "fixed": ["n0", "n1", "n2", "n3"], "known": ["n4"]},
    )
    assert results(suite, heard(suite, n4=["you", ""]), before)["it"].status == "pass"


def test_thank_you_on_every_non_speech_clip_leaves_wer_unmoved_and_blocks():
    suite = suite_of(
        speakers(5) + noises(3),
        {"kind": "no_new_failures", "check": "invented_text"},
        RELATIVE | {"name": "wer"},
    )
    trials = heard(suite, n0="Thank you.", n1="Thank you.", n2="Thank you.")
    gates = results(suite, trials, heard(suite) * 5)
    assert (gates["it"].status, gates["wer"].figures["change"], metrics_of(trials).wer) == ("fail", 0, 0)


def test_new_non_english_output_blocks():
    suite = suite_of(speakers(1), {"kind": "no_new_failures", "check": "non_english"})
    gate = results(suite, heard(suite, s0="Gracias por ver"), heard(suite) * 5)["it"]
    assert (gate.status, gate.summary) == ("fail", "s0 failed, as more trials confirmed")
    assert gate.problems[0].detail.startswith("non-English output in 20 of 20 runs, against 0 of 5")


@pytest.mark.parametrize(("clips", "status"), [(1, "warn"), (8, "fail")])
def test_text_that_is_now_invented_once_in_five_is_named_and_blocks_if_many_clips_do_so(clips, status):
    suite = suite_of(noises(8), {"kind": "no_new_failures", "check": "invented_text"})
    trials = heard(suite, **{f"n{n}": ["you" * (n < clips)] + [""] * 4 for n in range(8)})
    assert results(suite, trials, heard(suite) * 10)["it"].status == status


@pytest.mark.parametrize(("second", "status"), [("my chest hurts", "pass"), ("my chestnut hurts", "fail")])
def test_must_pass_needs_whole_words_in_every_run(second, status):
    suite = suite_of(
        [fixture("a", "my chest hurts"), fixture("b", "tea")],
        {"kind": "must_pass", "clips": [{"fixture": "a", "phrases": "chest"}]},
    )
    assert results(suite, heard(suite, a=["my chest", second]))["it"].status == status


@pytest.mark.parametrize(("slow", "status"), [(4, "pass"), (6, "warn")])
def test_p95_latency_only_warns_by_default(slow, status):
    suite = suite_of(speakers(1), {"kind": "latency", "max_p95_s": 2})
    trials = [
        replace(trial, latency_s=9 if trial.run <= slow else 2) for trial in heard(suite, s0=[""] * 100)
    ]
    assert results(suite, trials)["it"].status == status


@pytest.mark.parametrize(
    ("call", "other", "status"),
    [
        (Alert(after_s=2), Alert(), "pass"),
        (Alert(after_s=-1), Alert(), "pass"),
        (Alert(after_s=2.1), Alert(), "fail"),
        (Alert(), Alert(), "fail"),
        (Alert(after_s=1), Alert(after_s=9), "fail"),
        (None, Alert(), "unmeasured"),
    ],
)
def test_the_alert_comes_in_time_for_a_call_and_for_nothing_else(call, other, status):
    suite = suite_of([CALL, fixture("a", TEN)], {"kind": "alert", "deadline_s": 2})
    trials = [replace(trial, alert=alert) for trial, alert in zip(heard(suite), (call, other), strict=True)]
    assert results(suite, trials, path="inject")["it"].status == status
    assert results(suite, trials, path="loopback")["it"].status == "skipped"


def test_a_gate_that_only_warns_does_not_fail():
    assert change_of([5] * 6, gate=RELATIVE | {"severity": "warn"}).status == "warn"


def test_a_passing_alert_gate_counts_calls_and_other_trials_apart():
    suite = suite_of([CALL, fixture("a", TEN)], {"kind": "alert", "deadline_s": 2})
    trials = [
        replace(trial, alert=Alert(after_s=1) if trial.fixture == "call" else Alert())
        for trial in heard(suite, a=[TEN] * 3)
    ]
    summary = results(suite, trials, path="inject")["it"].summary
    assert (
        summary == "1 of 1 raised within 2 s; none false in 3 other trials; response +1.00 s, slowest +1.00 s"
    )


def test_the_signal_gate_shows_the_clip_in_which_it_found_the_fault():
    suite = suite_of(speakers(3), {"kind": "signal"})
    speech = read_wav(STARTER / "everyday-03.wav")
    holed = speech.copy()
    holed[12_000:16_000] = 0
    clean = measure(speech, speech)
    trials = [
        replace(trial, measures=measure(speech, holed) if trial.fixture == "s2" else clean)
        for trial in heard(suite)
    ]
    gate = results(suite, trials, [replace(trial, measures=clean) for trial in trials])["it"]
    assert (gate.status, {problem.clip for problem in gate.problems}) == ("fail", {"s2"})


@pytest.mark.parametrize(
    ("gate", "selected"),
    [
        ({"kind": "asr_ifr"}, ["task"]),
        ({"kind": "must_pass", "clips": [{"fixture": "words", "phrases": "tea"}]}, ["words"]),
        ({"kind": "no_new_failures", "check": "invented_text"}, ["noise"]),
        ({"kind": "no_new_failures", "check": "non_english"}, ["task", "words", "noise"]),
    ],
)
def test_a_gate_selects_only_the_fixtures_of_its_slices_that_it_can_judge(gate, selected):
    fixtures = [fixture("task", "tea", intent="drink"), fixture("words", "tea"), fixture("noise", "")]
    others = [each.replaced(id=f"other-{each.id}", slice="other") for each in fixtures]
    (own,) = suite_of(fixtures + others, gate | {"slices": "general"}).config.gates
    assert [each.id for each in fixtures + others if own.selects(each)] == selected


def test_a_known_failure_that_still_happens_at_times_is_not_called_fixed():
    suite = suite_of(noises(1), {"kind": "no_new_failures", "check": "invented_text"})
    gate = results(suite, heard(suite, n0=["", "you"]), heard(suite, n0="you"))["it"]
    assert gate.figures == {"new": [], "fixed": [], "known": ["n0"]}


def test_a_trial_waits_for_the_longest_deadline_and_only_where_an_alert_is_gated():
    suite = suite_of([CALL], *({"name": f"in {s}", "kind": "alert", "deadline_s": s} for s in (2, 5)))
    assert [suite.alert_deadline_s(PlanOptions(path=path)) for path in ("inject", "loopback")] == [5, None]

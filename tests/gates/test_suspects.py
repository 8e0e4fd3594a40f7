"""Screen and confirm, for single clips: steady ones, hard ones, and those with no baseline."""

from dataclasses import replace

import pytest
from support.judging import (
    CALL,
    TEN,
    baseline_of,
    confirmed,
    fixture,
    heard,
    results,
    scored,
    suite_of,
    without,
)

from rig.baseline.losses import Loss, entity_misses
from rig.baseline.results import scores_of
from rig.baseline.suspects import at_one_look, in_looks, to_settle
from rig.gates.gate import Evidence
from rig.gates.quorum import status_of
from rig.gates.verdict import apply_gates
from rig.judging.confirming import trials_wanted
from rig.judging.word_loss import smallest_word_loss
from rig.options import Options
from rig.scoring.chance import Pair
from rig.trial import by_clip

CLIP = fixture("clip", TEN, entities=("juliet", "india"))
SUITE = suite_of([CLIP])
DOSE = fixture("clip", "ask Susan for five milligrams of warfarin", entities=("Susan", "5 mg", "warfarin"))


def losing(*words):
    return heard(SUITE, clip=[None if n is None else without(n, TEN) for n in words])


def judged(after, before, *, hard=True, suite=SUITE):
    """The quorum gate, and all the trials that it took."""
    gates, trials = confirmed(suite, after, before and baseline_of(before, {"clip"} if hard else (), suite))
    return gates["quorum"], trials


def then_added(planned, *words):
    return [*planned, *(replace(trial, run=1000 + trial.run) for trial in losing(*words))]


def once(trials, before, *, hard=False, **more):
    """With nothing more played."""
    evidence = Evidence(
        SUITE, trials, before and baseline_of(before, {"clip"} if hard else (), SUITE), **more
    )
    return next(gate for gate in apply_gates(SUITE, [evidence], Options()) if gate.kind == "quorum"), evidence


@pytest.mark.parametrize(
    ("before", "after", "status", "trials"),
    [
        ([2] * 10, [2] * 5, "pass", 5),
        ([2] * 10, [0] * 5, "pass", 5),
        ([2] * 10, [2, 2, 2, 2, 8], "pass", 5),
        ([2] * 10, [3] * 5, "fail", 10),
        ([2] * 5, [3] * 5, "fail", 20),
        ([2] * 10, [10], "fail", 10),
        ([2] * 5, [10], "fail", 20),
        ([0, 2] * 5, [2, 2, 2, 0, 2], "pass", 5),
        ([0, 2] * 5, [10] * 5, "fail", 10),
        ([0] * 14 + [2], [2] * 5, "fail", 10),
        ([2] * 10, [2, 2, 2, 2, None], "unmeasured", 5),
    ],
)
def test_a_hard_clip_is_held_to_its_own_record(before, after, status, trials):
    gate, played = judged(losing(*after), losing(*before))
    assert (gate.status, len(played)) == (status, trials)
    assert [trial.run for trial in played[len(after) :]] == list(range(1001, 1001 + trials - len(after)))


@pytest.mark.parametrize("text", ["ask Susan for fifty milligrams of morphine", ""])
def test_a_hard_clip_that_loses_its_dose_blocks_with_no_score_to_go_by(text):
    suite = suite_of([DOSE])
    gate, _ = judged(
        heard(suite, clip=[text] * 5), heard(suite, clip=[DOSE.text] * 14 + ["ask"]), suite=suite
    )
    assert (gate.status, gate.failure) == ("fail", "1 of 1 clip was misheard too often")


@pytest.mark.parametrize("keeps", ["names", "transcripts"])
def test_an_entity_that_is_now_heard_does_not_pay_for_another(keeps):
    suite, was = suite_of([DOSE]), DOSE.text.replace("Susan", "Suzanne")
    baseline = baseline_of(heard(suite, clip=[was] * 5), {"clip"}, suite)
    if keeps == "transcripts":  # as 0.1.0 stored it
        baseline.clips["clip"] = baseline.clips["clip"].replaced(entity_missed=(), transcripts=(was,) * 5)
    gates, _ = confirmed(suite, heard(suite, clip=[DOSE.text.replace("warfarin", "morphine")] * 5), baseline)
    assert gates["quorum"].problems[0].detail == '"warfarin" lost in 20 of 20 runs, against 0 of 5'
    assert "warfarin" not in repr(gates["quorum"].suspects)


@pytest.mark.parametrize(
    ("lost", "runs", "status"), [(1, 1, "fail"), (12, 5, "fail"), (19, 5, "warn"), (20, 5, "pass")]
)
def test_an_entity_that_was_sometimes_lost_is_played_on_while_it_always_is(lost, runs, status):
    wrong = TEN.replace("juliet", "karen")
    before = heard(SUITE, clip=[wrong] * lost + [TEN.replace("alpha", "karen")] * (20 - lost))
    assert judged(heard(SUITE, clip=[wrong] * runs), before)[0].status == status


def test_with_only_their_number_kept_one_more_lost_entity_still_blocks():
    before, after = (heard(SUITE, clip=[text] * 5) for text in (without(1, TEN)[:-7], TEN[:-13]))
    assert confirmed(SUITE, after, baseline_of(before, {"clip"}))[0]["quorum"].status == "fail"


def test_with_neither_names_nor_transcripts_any_entity_may_have_been_the_one():
    assert entity_misses(scores_of(heard(SUITE, clip=["", TEN, "india"])), CLIP) == [2, 2]


def test_a_hard_clip_may_not_trade_an_error_for_a_negation():
    suite = suite_of([fixture("clip", "I can get up")])
    before, after = (heard(suite, clip=[text] * 5) for text in ("I can get it", "I can't get up"))
    assert judged(after, before, suite=suite)[0].problems[0].detail.startswith("a negation added or lost")
    assert judged(after, after, suite=suite)[0].status == "pass"


@pytest.mark.parametrize(
    ("errors", "score", "status"), [(2, 0.7, "fail"), (2, 0.89, "pass"), (0, 0.7, "pass")]
)
def test_the_score_shows_that_a_clip_which_fails_more_often_is_worse(errors, score, status):
    def with_scores(trials, score):
        return [replace(t, hearing=s.hearing) for t, s in zip(trials, scored(SUITE, score), strict=True)]

    before, after = with_scores(losing(0, 0, 0, 2, 2), 0.9), with_scores(losing(0, 0, errors, 2, 2), score)
    assert judged(after, before)[0].status == status
    assert once(after, before, hard=True, other_listener="they differ")[0].status == "pass"


def test_a_steady_clip_that_meets_its_quorum_is_no_suspect():
    gate, trials = judged(losing(0, 0, 0, 0, 9), losing(*[0] * 10), hard=False)
    assert (gate.status, gate.suspects, len(trials)) == ("pass", (), 5)


def test_a_suspect_is_cleared_only_by_all_of_its_trials_together():
    before, planned = losing(*[0] * 10), losing(0, 0, 0, 2, 2)
    waiting, evidence = once(planned, before)
    assert (waiting.status, waiting.suspects[0].wanted, status_of(planned, evidence)) == (
        "unmeasured",
        10,
        "unmeasured",
    )
    cleared, evidence = once(then_added(planned, 0, 0, 0, 0, 0), before)
    assert (cleared.status, status_of(evidence.trials, evidence)) == ("pass", "pass")
    assert cleared.summary == "1 clip met the quorum; 1 suspect cleared by more trials"
    # These five would meet the quorum by themselves.
    doubted, _ = once(then_added(planned, 0, 0, 0, 0, 2), before)
    assert (doubted.status, doubted.suspects[0].result) == ("warn", "undecided")
    assert doubted.summary.startswith("0 clips met the quorum; undecided: clip. A baseline with `--runs 50`")


def test_a_look_waits_for_all_of_its_trials():
    for added in ([9] * 4, [9] * 4 + [None]):
        assert once(then_added(losing(*[9] * 5), *added), losing(*[0] * 10))[0].status == "unmeasured"
    gate, evidence = once(then_added(losing(*[9] * 5), *[9] * 5), losing(*[0] * 10))
    assert (gate.status, status_of(evidence.trials, evidence)) == ("fail", "fail")


def test_a_suspect_that_five_repetitions_cannot_decide_is_named_with_what_would():
    many = suite_of([CLIP, *(fixture(f"other{n}", TEN) for n in range(119))])
    after, before = heard(many, clip=[TEN] + [without(2, TEN)] * 4), heard(many, clip=[TEN] * 5)
    gate, trials = judged(after, before, hard=False, suite=many)
    (suspect,) = gate.suspects
    assert (gate.status, suspect.result, suspect.trials, len(trials)) == ("warn", "undecided", 160, 279)
    assert f"undecided: clip. A baseline with `--runs {suspect.repetitions}`" in gate.summary
    enough = heard(many, clip=[TEN] * suspect.repetitions)
    assert judged(after, enough, hard=False, suite=many)[0].status == "fail"


@pytest.mark.parametrize("words", [[2] * 10, [1] * 10])
def test_failures_that_nobody_accepted_excuse_nothing(words):
    """As when a waiver is lifted, or max_wer is lowered."""
    strict = suite_of([CLIP.replaced(max_wer=0.0)])
    after = heard(strict, clip=[without(words[0], TEN)] * 5)
    assert (
        judged(after, losing(*words), hard=False, suite=strict)[0]
        .problems[0]
        .detail.startswith("0 of 10 runs")
    )


@pytest.mark.parametrize(
    ("after", "status", "trials"),
    [([9] * 5, "fail", 10), ([0, 0, 0, 2, 2], "fail", 80), ([0, 0, 0, 2], "pass", 5)],
)
def test_with_no_baseline_a_suspect_is_held_to_the_quorums_share(after, status, trials):
    gate, played = judged(losing(*after), None)
    assert (gate.status, len(played)) == (status, trials)


def test_with_no_baseline_one_just_under_the_quorum_stays_undecided():
    gate, _ = once(then_added(losing(0, 0, 0, 2, 2), *([0, 0, 0, 2] * 39)[:155]), None)
    assert (gate.status, gate.summary.endswith("A baseline would settle that")) == ("warn", True)


@pytest.mark.parametrize("change", [{"fault": "crash"}, {"false_help": "help"}, {"help_heard": False}])
def test_a_clip_on_which_the_run_has_failed_anyway_is_not_played_further(change):
    gate, trials = judged([replace(t, **change) for t in losing(2, 2)], losing(*[2] * 5))
    assert (gate.status, len(trials)) == ("fail", 2)


def test_a_hard_call_still_has_to_be_heard_every_time():
    suite = suite_of([CALL.replaced(max_wer=0.0)])
    before = heard(suite, call=["I need help"] * 5)
    found = results(suite, heard(suite, call=["I need help"] * 4 + ["I need health"]), before, hard={"call"})
    assert found["help_phrase"].status == "fail"


def test_a_broken_build_is_confirmed_on_a_few_clips_and_the_rest_are_named():
    suite = suite_of([fixture(f"clip{n}", TEN) for n in range(30)])
    after = heard(suite, **{name: [""] * 5 for name in suite.fixtures})
    gates, trials = confirmed(suite, after, baseline_of(heard(suite) * 10))
    assert (len(trials), len(gates["quorum"].problems)) == (150 + 8 * 15, 30)
    assert gates["quorum"].failure == "At least 8 of 30 clips were misheard too often"
    assert gates["quorum"].summary.endswith("22 other suspects not played further")
    assert not trials_wanted(list(gates.values()), by_clip(trials))


def test_the_share_of_a_clip_goes_by_the_suite_and_its_gates():
    fixtures = [fixture(f"clip{n}", TEN, slice="ab"[n % 2]) for n in range(10)]
    assert suite_of(fixtures).budget.for_clip(4) == pytest.approx(0.01 / 3 / 10)
    noisy = {"name": "noisy", "slices": ["a"], "level_db": -6}
    wider = suite_of(fixtures, {"kind": "ceiling"}, false_blocks="5%", conditions=[noisy]).budget
    assert (wider.part, wider.clips) == (pytest.approx(0.05 / 13), 15)
    two = suite_of(fixtures, recogniser={"command": "listen", "reference": "whisper"}).budget
    assert two.part == pytest.approx(0.01 / 22)
    assert two.for_groups(2, 0) == (2 * two.part, 0)
    whole, each = two.for_groups(2, 4)
    assert (whole + 4 * each, whole / each) == pytest.approx((2 * two.part, 8))


def test_the_looks_and_the_losses_of_a_clip_share_its_risk():
    trials = then_added(losing(*[9] * 5), *[9] * 5)

    def result(risk, others):
        def losses(own):
            return [
                Loss("errors", Pair([0] * 5, [t.errors for t in own])),
                Loss("same", Pair([1], [1])),
                *others,
            ]

        return in_looks(trials, losses, risk, 0.1).result

    enough = 315 / 10 / 3003  # the second look has 10 parts of 315, and this result has one chance in 3,003
    assert [result(enough * times, []) for times in (1.01, 0.99)] == ["worse", "open"]
    assert [result(enough * times, [Loss("other", Pair([1], [0]))]) for times in (2.02, 1.98)] == [
        "worse",
        "open",
    ]


@pytest.mark.parametrize(
    ("before", "after", "bar", "result"),
    [
        ([0] * 10, [1] * 10, 0, "worse"),
        ([0] * 4, [1] * 4, 0, "undecided"),
        ([0] * 3, [1] * 4, 0, None),
        ([0] * 4, [1, 1, 1, 0], 0.07, None),
        ([0] * 4, [1, 1, 1, 0], 0.08, "undecided"),
        ([0, 0, 0, 1], [2] * 4, 0, None),
        ([1] * 4, [0] * 4, 0.9, None),
    ],
)
def test_where_nothing_more_can_be_played_a_plain_or_unlikely_change_stays_undecided(
    before, after, bar, result
):
    found = at_one_look("clip", [Loss("errors", Pair(before, after))], 0.001, bar)
    assert (found and found.result) == result


def test_what_would_settle_it_is_more_and_can_be_asked_for():
    assert [to_settle(5, 0.002, 0.001), to_settle(5, 0.9, 0.001), to_settle(300, 0.5, 0.001)] == [
        10,
        50,
        1000,
    ]


def test_the_stated_sensitivity_allows_for_confirmation_and_for_a_clip_whose_errors_vary():
    quorum = [gate for gate in SUITE.gates if gate.kind == "quorum"]
    steady, varying = losing(*[0] * 5), losing(2, 2, 2, 6, 6)
    assert smallest_word_loss(SUITE, steady, quorum, baseline_of(steady)) == 0.3
    assert smallest_word_loss(SUITE, varying, quorum, baseline_of(varying, {"clip"})) == 0.5


def test_a_look_with_one_trial_missing_clears_nobody():
    gate, _ = once(then_added(losing(0, 0, 0, 2, 2), 0, 0, 0, 0, None), losing(*[0] * 10))
    assert [each.result for each in gate.suspects] == ["open"]


def test_a_baseline_that_just_met_the_quorum_at_its_max_wer_is_what_a_clip_is_held_to():
    gate, _ = once(losing(*[3] * 5), losing(1, 1, 1, 1, 2))
    assert gate.suspects[0].detail == "word errors 3.0 over 5 runs, against 1.2"


def test_one_crash_is_enough_to_leave_nothing_to_confirm():
    first, *others = losing(*[2] * 5)
    assert once([replace(first, fault="crash"), *others], losing(*[2] * 5), hard=True)[0].status == "fail"

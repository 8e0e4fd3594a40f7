from dataclasses import replace

import pytest
from support.judging import CALL, TEN, baseline_of, fixture, heard, results, scored, suite_of, without

from rig.baseline.results import scores_of
from rig.gates.hard import how_worse, is_hard
from rig.judging.word_loss import smallest_word_loss
from rig.scoring.attribution import Task

HARD = fixture("hard", TEN, entities=("india", "juliet"))
SUITE = suite_of([HARD])


def losing(*words, suite=SUITE):
    return heard(suite, hard=[None if n is None else without(n, TEN) for n in words])


def quorum(after, before):
    return results(SUITE, after, before, hard={"hard"})["quorum"]


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ([2] * 5, [2] * 5, "pass"),
        ([2] * 5, [0, 2, 3, 3, 3], "pass"),
        ([2] * 5, [3] * 5, "fail"),
        ([2] * 5, [3] * 4, "fail"),
        ([2] * 5, [3] * 3, "pass"),
        ([2] * 5, [2, 2, 2, 2, 8], "pass"),
        ([2] * 5, [2, 2, 2, 5, 5], "fail"),
        ([2] * 5, [2, 2, 2, 4, 4], "pass"),
        ([2] * 5, [5], "fail"),
        ([0, 0, 0, 0, 2], [0, 2, 2, 2, 0], "pass"),
        ([0] * 5, [2] * 5, "fail"),
        ([0, 0, 0, 0, 2], [3] * 5, "pass"),
        ([0, 0, 0, 0, 2], [8], "pass"),
        ([0, 0, 0, 0, 2], [9], "fail"),
        ([2] * 5, [2, 2, 2, 2, None], "unmeasured"),
    ],
)
def test_a_hard_clip_is_held_to_no_worse_than_it_was_and_its_scatter_raises_no_alarm(before, after, status):
    assert quorum(losing(*after), losing(*before)).status == status


def test_only_a_clip_that_was_accepted_as_hard_is_held_so():
    assert results(SUITE, losing(*[2] * 5), losing(*[2] * 5))["quorum"].status == "fail"


def test_a_hard_clip_may_not_trade_a_word_for_an_entity():
    before = heard(SUITE, hard=[without(2, TEN)] * 5)
    found = quorum(heard(SUITE, hard=[TEN.replace("india juliet", "")] * 5), before)
    assert (found.status, "entities" in found.problems[0].detail) == ("fail", True)


@pytest.mark.parametrize(
    ("errors", "score", "status"), [(2, 0.7, "fail"), (2, 0.89, "pass"), (0, 0.7, "pass")]
)
def test_a_marginal_clip_that_fails_more_often_is_worse_once_its_hearing_has_fallen_too(
    errors, score, status
):
    def with_scores(trials, score):
        return [replace(t, hearing=s.hearing) for t, s in zip(trials, scored(SUITE, score), strict=True)]

    before, after = with_scores(losing(0, 0, 0, 2, 2), 0.9), with_scores(losing(0, 0, errors, 2, 2), score)
    assert quorum(after, before).status == status


@pytest.mark.parametrize(("score", "status"), [(0.08, "fail"), (0.25, "pass")])
def test_an_entity_that_passed_with_doubt_may_not_slip_away(score, status):
    texts = [TEN] + [TEN.replace("juliet", "karen")] * 4
    after = [
        replace(t, hearing=0.9, entity_hearing=s.entity_hearing)
        for t, s in zip(heard(SUITE, hard=texts), scored(SUITE, words={"juliet": score}, seed=1), strict=True)
    ]
    assert quorum(after, scored(SUITE, words={"juliet": 0.25})).status == status


def test_a_crash_is_no_pass_for_a_hard_clip():
    crashed = [replace(t, outcome="fail", fault="crash", reasons=("it crashed",)) for t in losing(None, None)]
    assert quorum(crashed, losing(*[2] * 5)).status == "fail"


def test_a_hard_call_still_has_to_be_heard_every_time():
    suite = suite_of([CALL.replaced(max_wer=0.0)])
    before = heard(suite, call=["I need help"] * 5)
    found = results(suite, heard(suite, call=["I need help"] * 4 + ["I need health"]), before, hard={"call"})
    assert (found["quorum"].status, found["help_phrase"].status) == ("pass", "fail")


@pytest.mark.parametrize(
    ("words", "hard"),
    [({}, False), ({"alpha": 0.2}, False), ({"alpha": 0.2, "bravo": 0.2}, True), ({"india": 0.2}, True)],
)
def test_a_clip_that_passes_is_marginal_when_more_words_are_in_doubt_than_it_can_lose(words, hard):
    assert is_hard(scored(SUITE, words=words), HARD) == hard
    assert is_hard(losing(0, 0, 0, 0, 2), HARD)


def test_the_chance_failures_of_hard_clips_do_not_block_the_tasks():
    suite = suite_of([HARD], {"kind": "asr_ifr"})

    def failing(times):
        tasks = [Task(True, number >= times) for number in range(5)]
        return [
            replace(t, task=task, attribution=task.attribution)
            for t, task in zip(losing(*[0] * 5), tasks, strict=True)
        ]

    found = [
        results(suite, failing(now), failing(then), hard={"hard"})["it"].status
        for then, now in ((1, 3), (0, 5))
    ]
    assert found == ["warn", "fail"]
    assert results(suite, failing(3), failing(1))["it"].status == "fail"


def test_reliability_says_how_many_recordings_and_speakers_are_behind_it():
    suite = suite_of([CALL, CALL.replaced(id="again", sha256="other")])
    found = results(suite, heard(suite, call=[CALL.text] * 10, again=[CALL.text] * 10))["help_phrase"]
    assert found.summary.endswith("on 2 recordings by 1 speaker")
    assert (found.figures["recordings"], found.figures["speakers"]) == (2, 1)


@pytest.mark.parametrize(("word", "hard"), [("aspirin", True), ("5", True), ("nothing", False)])
def test_a_word_whose_score_scatters_could_fail_another_time(word, hard):
    dose = fixture("dose", "five milligrams of aspirin")
    trials = [scored(suite_of([dose]), words={word: score})[0] for score in (0.95, 0.9, 0.6, 0.9, 0.7)]
    assert is_hard(trials, dose) == hard


def test_many_hard_clips_share_one_allowance_for_false_alarms():
    def with_scores(trials, middle):
        return [replace(trial, hearing=middle + 0.01 * number) for number, trial in enumerate(trials)]

    before, after = scores_of(with_scores(losing(2, 2, 2, 2, 3), 0.8)), with_scores(losing(*[3] * 5), 0.75)
    found = [how_worse(after, before, SUITE.config.quorum, among=n, same_listener=True) for n in (1, 100)]
    assert found == ["it has more word errors, and its hearing fell from 0.82 to 0.77", None]


def test_doubt_alone_does_not_make_a_call_hard():
    assert not is_hard(scored(suite_of([CALL]), 0.2), CALL)


def test_doubt_about_how_to_write_a_dose_does_not_make_a_clip_hard():
    dose = fixture("dose", "five milligrams of aspirin", entities=("5 mg",))
    assert not is_hard(scored(suite_of([dose]), words={"5": 0.4, "mg": 0.4}), dose)


def test_the_stated_sensitivity_allows_for_a_hard_clip_whose_errors_vary():
    trials = losing(2, 2, 2, 3, 3)
    hard = baseline_of(trials, {"hard"})
    quorum = [gate for gate in SUITE.gates if gate.kind == "quorum"]
    assert smallest_word_loss(SUITE, trials, quorum, hard) is None
    assert smallest_word_loss(SUITE, losing(0), quorum, baseline_of(losing(0))) == 0.3


def test_the_scatter_of_hard_clips_does_not_block_on_wer():
    names = [f"clip{number}" for number in range(6)]
    suite = suite_of([fixture(name, TEN) for name in names], {"kind": "relative", "tolerance": "1%"})

    def each_losing(*words):
        return heard(suite, **{name: [without(n, TEN) for n in words] for name in names})

    before = each_losing(0, 0, 0, 2, 3)
    assert [results(suite, each_losing(n), before, hard=names)["it"].status for n in (2, 3)] == [
        "warn",
        "fail",
    ]
    assert results(suite, each_losing(2), before)["it"].status == "fail"

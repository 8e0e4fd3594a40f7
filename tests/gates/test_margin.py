"""The gate's planning and judging, on a made-up listener whose edges are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.dealt_margins import baseline_of, run_against
from rig.gates.margin import MarginGate
from rig.gates.suite import GatedSuite, GatesFile
from rig.options import Options
from rig.reports import margins as wording
from rig.suite.fixtures import Fixture
from rig.trial import Trial
from rig.yamlfile import Source

EDGES_DB = {"c0": 34, "c1": 37, "c2": 39, "c3": 40, "c4": 41, "c5": 43, "c6": 46, "c7": 52}
FULL = Options(tier="full")


def suite_with(scenes=("quiet",), **keys):
    facts = {
        "text": "please help me",
        "help_phrase": "help me",
        "consent": "-",
        "duration_s": 1,
        "sha256": "",
    }
    calls = [
        Fixture(id=name, speaker=f"r-{number // 2}", tags={"age": 63 + 4 * number}, **facts)
        for number, name in enumerate(EDGES_DB)
    ]
    others = [calls[0].replaced(id=f"o{number}", help_phrase=None, smoke=True) for number in range(39)]
    gate = MarginGate(name="margin", kind="margin", why="-", scenes=scenes, **keys)
    return GatedSuite(Path(), GatesFile(gates=(gate,)), {f.id: f for f in (*calls, *others)}, Source(Path()))


def listener(seed, loss_db=0, *, only=None, scored=True):
    """`only` is the scene or the call that has the loss."""
    rng = np.random.default_rng(seed)

    def trial(key):
        lost = loss_db if only in (None, key.fixture, key.rung.scene) else 0
        above_db = key.rung.level_db - EDGES_DB[key.fixture] - lost + rng.normal(0, 2.5)
        score = float(1 / (1 + np.exp(-above_db / 4)))
        scores = {"hearing": score, "help_word_hearing": score} if scored else {}
        return Trial(*key, "pass", transcript="", help_heard=bool(above_db + rng.normal(0, 2) > 0), **scores)

    return lambda keys: list(map(trial, keys))


@pytest.fixture(scope="module")
def baseline():
    return baseline_of(suite_with(("quiet", "television", "day_room")), listener(0))


def test_the_baseline_finds_and_freezes_each_edge(baseline):
    found = {name: clip.edges["television"].edge_db for name, clip in baseline.clips.items()}
    assert found == pytest.approx(EDGES_DB, abs=3)


@pytest.mark.parametrize("loss_db", [3, -3, 12, -14])
def test_a_shift_reads_as_itself_even_far_from_the_frozen_edges(baseline, loss_db):
    outcome = run_against(suite_with(), FULL, listener(1, loss_db), baseline)
    (margin,) = outcome.margins
    assert margin.change_db == pytest.approx(-loss_db, abs=1)
    assert margin.threshold_db == pytest.approx(40.7 + loss_db, abs=1.5)
    assert margin.margin_db == pytest.approx(60 - margin.threshold_db)
    assert (outcome.status, margin.result) == (("fail", "worse") if loss_db > 0 else ("pass", "better"))


def test_a_listener_with_no_score_is_measured_by_what_it_hears():
    before = baseline_of(suite_with(), listener(2, scored=False))
    outcome = run_against(suite_with(), FULL, listener(3, 4, scored=False), before)
    assert outcome.status == "fail"
    assert outcome.margins[0].change_db == pytest.approx(-4, abs=1.5)


def test_the_smoke_tier_blocks_a_loss_in_one_scene_and_names_only_that(baseline):
    suite = suite_with(("quiet", "television", "day_room"))
    outcomes = [
        run_against(suite, Options(seed=n), listener(n, 3, only="television"), baseline) for n in range(10)
    ]
    named = [{each.name.split("@")[-1] for each in o.suspects if each.result == "worse"} for o in outcomes]
    assert named.count({"television"}) >= 9
    assert named.count(set()) + named.count({"television"}) == 10


def test_an_unchanged_build_passes_for_under_three_tenths_more_trials(baseline):
    suite = suite_with(("quiet", "television", "day_room"))
    outcomes = [run_against(suite, Options(seed=n), listener(100 + n), baseline) for n in range(15)]
    assert {each.status for each in outcomes} == {"pass"}
    assert np.mean([sum(m.trials for m in each.margins) for each in outcomes]) < 0.3 * (8 * 10 + 39 * 5)


def test_a_loss_within_the_tolerance_passes(baseline):
    assert run_against(suite_with(tolerance_db=5), FULL, listener(4, 3), baseline).status == "pass"


def test_one_call_that_is_lost_blocks_although_the_others_gain(baseline):
    gain, loss = listener(5, -2), listener(5, 60)
    outcome = run_against(
        suite_with(),
        FULL,
        lambda keys: [(loss if key.fixture == "c1" else gain)([key])[0] for key in keys],
        baseline,
    )
    assert outcome.status == "fail"
    assert [each.name for each in outcome.suspects] == ["c1@quiet"]
    assert list(wording.without_a_number(outcome.margins)) == ["Never heard in quiet: c1."]


@pytest.mark.parametrize(("min_db", "status"), [(17, "pass"), (22, "fail")])
def test_the_floor_holds_with_no_baseline(min_db, status):
    outcome = run_against(suite_with(min_db=min_db), Options(), listener(6), None)
    assert (outcome.status, outcome.margins[0].change_db) == (status, None)


def test_a_device_that_hears_nothing_fails_and_gets_no_number(baseline):
    outcome = run_against(suite_with(), FULL, listener(7, 200), baseline)
    (margin,) = outcome.margins
    assert (outcome.status, margin.heard) == ("fail", "never")
    assert margin.threshold_db is margin.margin_db is margin.change_db is margin.distance_m is None


@pytest.mark.parametrize(("keys", "status"), [({}, "warn"), ({"min_db": 10}, "unmeasured")])
def test_a_listener_that_hears_an_inaudible_call_meets_no_floor(keys, status):
    outcome = run_against(suite_with(**keys), FULL, listener(8, -200), None)
    assert (outcome.status, outcome.margins[0].heard, outcome.margins[0].margin_db) == (
        status,
        "always",
        None,
    )


def test_speakers_and_ages_are_ranked_and_the_sentence_names_the_worst(baseline):
    (margin,) = run_against(suite_with(), FULL, listener(9, 3), baseline).margins
    assert [each.name for each in margin.ranked("speaker")] == ["r-3", "r-2", "r-1", "r-0"]
    assert [each.name for each in margin.ranked("tag")] == ["age=90s", "age=80s", "age=70s", "age=60s"]
    assert all(each.interval[0] < each.margin_db < each.interval[1] for each in margin.served)
    exact = {"threshold_db": 47, "nine_in_ten_db": 53, "distance_m": 2.2, "change_interval": (-2.8, -1.4)}
    assert wording.sentence(margin.replaced(scene="television", change_db=-2.1, **exact)) == (
        "With the television on, half of the calls are heard down to 47 dB, and 9 in 10 down to 53 dB: "
        "an ordinary voice from about 2.2 m. That is 2.1 dB (1.4 to 2.8) worse than the baseline. "
        "Worst served: speaker r-3."
    )


def test_every_call_is_played_even_where_there_are_more_calls_than_a_smoke_run_would_have_trials(baseline):
    suite, played = suite_with(), set()
    calls = {f"c{n}": suite.fixtures["c0"].replaced(id=f"c{n}") for n in range(40)}
    suite = replace(suite, fixtures=calls)
    before = baseline.replaced(clips=dict.fromkeys(calls, baseline.clips["c0"]))

    def play(keys):
        played.update(key.fixture for key in keys)
        trials = listener(10)([key._replace(fixture="c0") for key in keys])
        return [replace(trial, fixture=key.fixture) for trial, key in zip(trials, keys, strict=True)]

    run_against(suite, Options(), play, before)
    assert played == set(calls)

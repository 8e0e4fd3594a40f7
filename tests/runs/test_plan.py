"""A plan that grows while it runs."""

from pathlib import Path

import pytest
from support.running import journal
from support.stand_in import StandIn

from rig.errors import RigError
from rig.gates.suite import load_suite
from rig.judging.trials import score_trials
from rig.records import Key
from rig.runs.job import Job
from rig.runs.plan import More, Plan
from rig.runs.runner import perform
from rig.store.journal import read_journal
from rig.suite.config import Condition

pytestmark = pytest.mark.usefixtures("plain_suite")

FIRST = Key("light", "", 1)


def play(grow, earlier=None):
    (folder := Path("out")).mkdir(exist_ok=True)
    plan = Plan((FIRST,), sequences=0, grow=grow)
    return perform(Job(Path(), make_recogniser=StandIn), load_suite(Path()), plan, folder, earlier=earlier)


def quieter_until_lost(run):
    while score_trials(run, load_suite(Path()))[-1].outcome == "pass":
        step = len(run.header.plan)
        condition = Condition(name=f"down-{step}", level_db=-30 * step)
        yield More([Key("light", condition.name, 1)], conditions=[condition])


def test_it_grows_by_what_was_heard_and_the_journal_has_all_of_it():
    run = play(quieter_until_lost)
    assert [trial.outcome for trial in score_trials(run, load_suite(Path()))] == ["pass", "pass", "fail"]
    assert read_journal(Path("out")).header == run.header
    assert set(run.header.stimuli) == {"light", "light@down-1", "light@down-2"}


def test_a_resume_plays_what_had_been_added_and_grows_on():
    def three_times(run):
        while len(run.header.plan) < 3:
            yield More([FIRST._replace(repetition=len(run.header.plan) + 1)])

    play(three_times)
    lines = Path("out/journal.jsonl").read_text().splitlines(keepends=True)
    added = [entry["type"] for entry in journal()].index("addition")
    Path("out/journal.jsonl").write_text("".join(lines[: added + 1]))
    assert not (earlier := read_journal(Path("out"))).is_whole
    assert play(three_times, earlier).is_whole
    assert [entry["key"][2] for entry in journal() if entry["type"] == "attempt"] == [1, 2, 3]


def test_an_error_in_growing_stops_the_run_and_keeps_its_trials():
    def failing(_):
        raise RigError("It cannot grow.")

    run = play(failing)
    assert (run.stopped, run.finished(FIRST)) == ("It cannot grow.", True)


def test_it_cannot_bring_in_a_fixture_that_privacy_did_not_know_of():
    run = play(lambda _: [More([Key("susan", "", 1)])])
    assert (list(run.attempts), "a plan names what it may add" in run.stopped) == ([FIRST], True)

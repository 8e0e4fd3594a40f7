"""When a run may be held against a baseline, and the signal gate's three results."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from support.judging import fixture, heard, results, suite_of

from rig.asr.recogniser import Canary
from rig.asr.settings import RecogniserIdentity
from rig.baseline import fit
from rig.baseline.acceptance import Approval, make_baseline
from rig.baseline.results import scores_of
from rig.downstream.contract import Answer
from rig.gates.gate import Evidence
from rig.gates.verdict import apply_gates
from rig.judging.assessment import assess
from rig.judging.trials import score_trials
from rig.options import Options
from rig.recorded_run import Run
from rig.records import Analysis, Attempt, Canaries, Header, Key, Start, System
from rig.sameness import circumstances, differing
from rig.signal.measures import DEFAULT_TOLERANCES

RECOGNISER = RecogniserIdentity("model", "weights", "short", 1, "auto", "libraries")
TEA, CAKE = fixture("tea", "tea for Susan", intent="drink", entities=["Susan"]), fixture("cake", "cake")
SUITE = suite_of([TEA, CAKE], {"kind": "signal"}, calls_for_help="none")
RIGHT = Answer(intent="Drink", entities=("susan",))
MEASURES = dict.fromkeys(DEFAULT_TOLERANCES, 0.0) | {
    "stimulus_dbfs": -26,
    "capture_dbfs": -26,
    "match_db": 40,
    "rate_match_db": 40,
}


def a_run(*, logprob=-0.25, speaker_db=-10.0, measures=MEASURES, audio=RIGHT, **changes):
    keys = tuple(Key(name, "", 1) for name in SUITE.fixtures)
    facts = {
        "system": System(path="acoustic"),
        "recogniser": RECOGNISER,
        "stimuli": {name: name for name in SUITE.fixtures},
    }
    fixed = {
        "id": "",
        "started": datetime.now(UTC),
        "options": Options(),
        "downstream": None,
        "suite_fingerprint": "",
    }
    run = Run(Header(**fixed, plan=keys, **facts | changes))
    run.add(Canaries(machine="here", clips={"tea": Canary(text_sha256="", logprob=logprob)}))
    for key in keys:
        own = SUITE.fixtures[key.fixture]
        run.add(Attempt(key=key, status="invalid", problem="a damaged frame"))
        run.add(Attempt(key=key, status="captured", capture="0" * 64, reference_level_db=speaker_db))
        answers = {"control": RIGHT, "audio": audio} if own.has_task else {}
        run.add(
            Analysis(
                key=key,
                transcript=own.text,
                decode_s=0.5,
                answer_hash=own.answer_hash,
                measures=measures,
                **answers,
            )
        )
    return run


BASELINE = make_baseline(SUITE, a_run(), score_trials(a_run(), SUITE), Approval("a test"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, ""),
        ({"logprob": -0.26, "speaker_db": -12}, ""),
        ({"speaker_db": None}, ""),
        ({"logprob": -0.3}, "does not transcribe as"),
        ({"logprob": -0.3, "recogniser": replace(RECOGNISER, model="b", weights_sha256="other")}, ""),
        ({"recogniser": replace(RECOGNISER, weights_sha256="other")}, "model has other weights here"),
        ({"recogniser": replace(RECOGNISER, model="in/model", weights_sha256="other")}, "has other weights"),
        ({"logprob": -0.3, "recogniser": replace(RECOGNISER, libraries="newer")}, "does not transcribe as"),
        ({"recogniser": replace(RECOGNISER, decoder=9)}, ""),  # only the canaries can tell
        ({"logprob": -0.3, "recogniser": replace(RECOGNISER, decoder=9)}, "rig baseline update"),
        ({"speaker_db": -12.1}, "hears the loudspeaker -2.1 dB"),
        ({"system": System(path="acoustic", speech_db_spl=60)}, "its loudspeaker level is uncalibrated"),
        ({"system": System(path="inject")}, "its path is acoustic"),
        ({"stimuli": {"tea": "other"}}, "audio changed: tea."),
        ({"stimuli": {"tea@noisy": "x"}}, "added since: tea@noisy."),
    ],
)
def test_what_stops_a_comparison(changes, message):
    found = " ".join(assess(SUITE, a_run(**changes), BASELINE).problems)
    assert message in found if message else not found


@pytest.mark.parametrize(
    ("fixtures", "message"),
    [
        ([TEA], "removed since: cake."),
        ([TEA, fixture("cake", "bun")], "expected answer changed: cake."),
        ([TEA, fixture("cake", "cake", sha256="other")], "audio changed: cake."),
        ([TEA, CAKE, fixture("soup", "soup")], "added since: soup."),
    ],
)
def test_a_change_outside_the_run_stops_it_too(fixtures, message):
    assert message in fit.misfit(BASELINE, a_run(stimuli={"tea": "tea"}).header, suite_of(fixtures))


def test_a_machine_whose_canaries_never_ran_is_unchecked():
    assert "unchecked" in assess(SUITE, replace(a_run(), canaries=[]), BASELINE).problems[0]


@pytest.mark.parametrize(
    ("measures", "status"),
    [
        (MEASURES, "pass"),
        (MEASURES | {"top_db": None}, "fail"),  # the baseline could measure it
        (MEASURES | {"level_db": -6.0, "capture_dbfs": -32}, "fail"),
        ({}, "unmeasured"),
    ],
)
def test_the_signal_gate(measures, status):
    assert (
        apply_gates(
            SUITE, [Evidence(SUITE, score_trials(a_run(measures=measures), SUITE), BASELINE)], Options()
        )[-1].status
        == status
    )


def test_a_signal_that_the_baseline_never_measured_is_not_a_pass():
    trials = [replace(trial, measures=MEASURES) for trial in heard(SUITE)]
    assert results(SUITE, trials, heard(SUITE))["it"].status == "unmeasured"


def test_a_tolerance_needs_a_measure():
    def mistakes(**tolerances):
        suite = suite_of([TEA], {"kind": "signal", "tolerances": tolerances})
        return list(suite.config.gates[0].mistakes(suite, lambda *_: "it"))

    assert mistakes(level_db=1) == []
    assert mistakes(level=1) == ['it has no tolerance "level". Did you mean "level_db"?']


@pytest.mark.parametrize(
    ("audio", "attribution"),
    [
        (RIGHT, "HEALTHY"),
        (Answer(intent="food", entities=("Susan",)), "SPEECH_ATTRIBUTABLE"),
        (Answer(intent="drink"), "SPEECH_ATTRIBUTABLE"),
    ],
)
def test_a_task_needs_its_intent_and_its_entities(audio, attribution):
    assert [trial.attribution for trial in score_trials(a_run(audio=audio), SUITE)] == [attribution, None]


@pytest.mark.parametrize(
    ("recogniser", "latency_s"),
    [(RECOGNISER, 0.25), (RecogniserIdentity.of_own("ours", "command", ()), 0.75)],
)
def test_latency_is_the_paths_delay_and_the_time_of_a_teams_own_recogniser(recogniser, latency_s):
    made = a_run(measures=MEASURES | {"delay_ms": 250}, recogniser=recogniser)
    assert score_trials(made, SUITE)[0].latency_s == latency_s


def test_a_trial_is_its_first_valid_attempt():
    run, (tea, cake) = a_run(), a_run().header.plan
    run.attempts[tea].insert(1, Attempt(key=tea, status="fault", fault="crash", problem="it panicked"))
    run.attempts[cake].pop()
    assert [(t.outcome, t.reasons, t.transcript) for t in score_trials(run, SUITE)] == [
        ("fail", ("it panicked",), None),
        ("invalid", ("a damaged frame",), None),
    ]


def test_a_trial_names_the_file_of_its_capture():
    assert score_trials(a_run(), SUITE)[0].capture == f"captures/{'0' * 32}.wav"


@pytest.mark.parametrize(("path", "flag"), [("loopback", ""), ("acoustic", " --path acoustic")])
def test_the_advice_updates_the_baseline_of_that_path(path, flag):
    assert f"`rig baseline update{flag} --reason TEXT`" in fit.update_advice(System(path=path))


def test_a_reset_and_a_restart_are_the_same_circumstances_and_a_lead_in_is_not():
    starts = Start(method="restart"), Start(method="reset"), Start(method="reset", lead_in_s=3)
    restarted, reset, led_in = (circumstances(System(path="loopback", start=each)) for each in starts)
    assert (differing(restarted, reset), differing(reset, led_in)) == ([], ["start of each trial"])


def test_a_baseline_counts_the_runs_that_passed():
    assert scores_of(heard(SUITE, cake=["cake", "cake", "lake"])[1:]).passed == 2

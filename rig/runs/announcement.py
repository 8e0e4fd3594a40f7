"""The line that says what a run is about to do, and how long that will take."""

from collections.abc import Sequence

from rig.asr.machine import cores
from rig.gates.suite import GatedSuite
from rig.options import HARDWARE_PATHS, PlanOptions
from rig.recorded_run import Run
from rig.records import Key
from rig.runs.resources import Resources
from rig.runs.sequence import steps_for
from rig.runs.stimulus import ALONE_S, LEAD_S, LEARNING_S, OFFSET_S, TAIL_S
from rig.runs.trials import needs_prompt_check
from rig.text import count

_BENCH_TIME_PER_AUDIO = 1.1  # a bench also waits for the sound card and the device's lag in each trial


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def padding_s(suite: GatedSuite, options: PlanOptions, lag_s: float = 0) -> float:
    """Roughly how much audio a trial has beside its fixture's, with the wait for events."""
    watch = suite.event_watch(options)
    return LEAD_S + OFFSET_S / 2 + max(TAIL_S + lag_s, watch.listen_s if watch else 0)


def _audio_s(suite: GatedSuite, resources: Resources, run: Run, keys: Sequence[Key]) -> float:
    """Roughly, with the waits for alerts and events, and any unbroken sequence that is due."""
    options, system = run.header.options, run.header.system
    more_s = padding_s(suite, options) + (suite.alert_deadline_s(options) or 0)
    more_s += system.start.lead_in_s if system.start else 0
    before_s = {
        c.name: c.pause_s + c.after_s * bool(c.after) + (LEARNING_S + ALONE_S) * bool(c.playback)
        for c in suite.config.conditions
    }
    return run.sequences_due * sum(steps_for(system).values()) + sum(
        (suite.fixtures[key.fixture].duration_s + more_s + before_s.get(key.condition, 0))
        * (2 if needs_prompt_check(resources, key) else 1)
        for key in keys
    )


def announcement(suite: GatedSuite, resources: Resources, run: Run, keys: Sequence[Key]) -> str:
    """`keys` are the trials that `run` still lacks."""
    path, recogniser = run.header.options.path, run.header.recogniser
    audio_s = _audio_s(suite, resources, run, keys)
    if path in HARDWARE_PATHS:
        cost = f"expect about {_duration(_BENCH_TIME_PER_AUDIO * audio_s)}"
    else:
        at_once = f"on {count(cores(), 'core')}" if recogniser.is_pinned else f"to {recogniser.model}"
        cost = f"{_duration(audio_s)} of audio {at_once}"
    fixtures = count(len({key.fixture for key in keys}), "fixture")
    return f"{count(len(keys), 'trial')} of {fixtures} over {path}: {cost}"

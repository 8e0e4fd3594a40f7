"""The line that says what a run is about to do, and how long that will take."""

from collections.abc import Sequence

from rig.asr.machine import cores
from rig.gates.suite import GatedSuite
from rig.options import HARDWARE_PATHS, PlanOptions
from rig.recorded_run import Run
from rig.records import Key
from rig.runs.late_calls import PAUSE_S
from rig.runs.resources import Resources
from rig.runs.sequence import steps_for
from rig.runs.stimulus import ALONE_S, LEAD_S, LEARNING_S, OFFSET_S, SETTLING_S, TAIL_S
from rig.runs.trials import needs_prompt_check
from rig.text import count, names

_BENCH_TIME_PER_AUDIO = 1.1  # a bench also waits for the sound card and the device's lag in each trial


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def padding_s(suite: GatedSuite, options: PlanOptions, lag_s: float = 0) -> float:
    """Roughly how much audio a trial has beside its fixture's, with the wait for events."""
    watch = suite.event_watch(options)
    return LEAD_S + OFFSET_S / 2 + max(TAIL_S + lag_s, watch.listen_s if watch else 0)


def _audio_s(suite: GatedSuite, resources: Resources, run: Run, keys: Sequence[Key]) -> float:
    """Roughly, with the waits for alerts and events."""
    options, system = run.header.options, run.header.system
    more_s = padding_s(suite, options) + (suite.alert_deadline_s(options) or 0)
    more_s += system.start.lead_in_s if system.start else 0

    def before_s(key: Key) -> float:
        own = resources.stimuli.condition(key)
        settling_s = SETTLING_S * bool(key.rung and own.noise)
        return (
            own.pause_s
            + own.after_s * bool(own.after)
            + (LEARNING_S + ALONE_S) * bool(own.playback)
            + settling_s
        )

    return sum(
        (suite.fixtures[key.fixture].duration_s + more_s + before_s(key))
        * (2 if needs_prompt_check(resources, key) else 1)
        for key in keys
    )


def _cost(run: Run, audio_s: float) -> str:
    on_a_bench = run.header.options.path in HARDWARE_PATHS
    return (
        f"expect about {_duration(_BENCH_TIME_PER_AUDIO * audio_s)}"
        if on_a_bench
        else f"{_duration(audio_s)} of audio"
    )


def announcement(suite: GatedSuite, resources: Resources, run: Run, keys: Sequence[Key]) -> str:
    """`keys` are the trials that `run` still lacks."""
    path, recogniser = run.header.options.path, run.header.recogniser
    sequences_s = run.sequences_due * sum(steps_for(run.header.system).values())
    late = [Key(name, "", 1) for name in run.header.late_calls if run.sequences_due]
    cost = _cost(run, sequences_s + PAUSE_S * len(late) + _audio_s(suite, resources, run, [*keys, *late]))
    if path not in HARDWARE_PATHS:
        cost += f" on {count(cores(), 'core')}" if recogniser.is_pinned else f" to {recogniser.model}"
    fixtures = count(len({key.fixture for key in keys}), "fixture")
    return f"{count(len(keys), 'trial')} of {fixtures} over {path}: {cost}"


def of_margins(
    suite: GatedSuite, resources: Resources, run: Run, keys: Sequence[Key], trials: tuple[int, int]
) -> str:
    """`keys` have one of each call in each scene. `trials` are the fewest and the most."""
    own = [key for key in keys if key.rung]
    scenes, (fewest, most) = list(dict.fromkeys(key.rung.scene for key in own if key.rung)), trials
    cost = _cost(run, fewest * _audio_s(suite, resources, run, own) / len(own))
    what = f"{count(fewest, 'trial')} for the margin in {names(scenes)}"
    return f"Then {what}: {cost}. Where that leaves a doubt, up to about {most:,}"

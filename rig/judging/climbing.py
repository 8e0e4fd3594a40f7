"""The trials that a run adds to its plan, to measure its margins."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from rig.baseline import rungs
from rig.baseline.file import Baseline
from rig.baseline.margins import frozen
from rig.baseline.summary import ClipSummary, Ladder
from rig.errors import RigError
from rig.gates.device import device_failures
from rig.gates.gate import Evidence
from rig.gates.looks import sizes
from rig.gates.margin import margin_gates, scenes_of
from rig.gates.scenes import Setting
from rig.gates.suite import GatedSuite
from rig.judging.assessment import evidence_of
from rig.judging.confirming import confirming
from rig.judging.trials import Scorer, score_every_trial
from rig.options import PlanOptions
from rig.recorded_run import Run
from rig.records import Header, Key, Rung
from rig.runs.plan import More, Plan
from rig.runs.stimulus import Stimuli

BaselineOf = Callable[[Header], Baseline | RigError | None]


def settings_of(suite: GatedSuite, options: PlanOptions) -> list[Setting]:
    """A scene is confirmed as a whole, so each belongs to one shard."""
    settings = [each for gate in margin_gates(suite, options) for each in gate.settings(suite, options)]
    index, shards = options.shard or (1, 1)
    own = sorted({each.scene.name for each in settings})[index - 1 :: shards]
    return [each for each in settings if each.scene.name in own]


def calls_without_edges(suite: GatedSuite, options: PlanOptions, baseline: Baseline) -> set[str]:
    """In some scene that these options play."""
    found = set[str]()
    for setting in settings_of(suite, options):
        keys = (Key(*setting.clip(call), 1) for call in setting.calls)
        stimuli = Stimuli(suite, baseline.seed).identities(keys)
        found |= set(setting.calls) - setting.stored(baseline.clips, stimuli).keys()
    return found


def _next_trials(suite: GatedSuite, run: Run, evidence: Evidence, width: int) -> list[Key]:
    """Two gates may ask for one trial."""
    wanted = Counter[tuple[str, str]]()
    for each in scenes_of(suite, evidence):
        own = replace(each, width=width).next_trials()
        wanted |= Counter((call, Rung(each.setting.scene.name, rung).name) for call, rung in own)
    played = Counter((key.fixture, key.condition) for key in run.header.plan)
    keys = (
        Key(*clip, played[clip] + number) for clip, times in wanted.items() for number in range(1, times + 1)
    )
    return sorted(keys, key=lambda key: key.repetition)


def climbing(plan: Plan, suite: GatedSuite, options: PlanOptions, baseline_of: BaselineOf | None) -> Plan:
    """With no `baseline_of`, the plan is a baseline's own: it finds the edges of its calls afresh."""
    settings, planned = settings_of(suite, options), {key.clip for key in plan.trials}
    clips = [each.clip(call) for each in settings for call in each.calls if baseline_of or call in planned]
    if not clips:
        return plan

    def forecast(header: Header) -> tuple[int, int]:
        is_known, least, most = bool(baseline_of and baseline_of(header)), 0.0, 0.0
        for each in settings:
            looks = sizes(suite, options, len(each.calls))
            share = sum(each.clip(call) in clips for call in each.calls) / len(each.calls)
            search = 0 if is_known else rungs.SEARCH * len(each.calls)
            least, most = least + share * max(looks[0], search), most + share * (looks[-1] + search)
        return round(least), round(most)

    def grow(run: Run) -> Iterator[More]:
        yield from plan.grow(run)
        scorer, baseline = Scorer(suite), baseline_of(run.header) if baseline_of else None
        width, why = rungs.FOR_A_RUN if baseline_of else rungs.FOR_A_BASELINE, "Measuring the margin"
        while run.is_whole and not device_failures(run):
            evidence, *_ = evidence_of(suite, run, baseline, scorer.every_trial(run))
            if not (keys := _next_trials(suite, run, evidence, width)):
                if scenes := sorted({each.name for each in settings} - {*run.header.finished_scenes}):
                    yield More(finished_scenes=scenes)
                return
            yield More(keys, why=why)
            why = ""

    return replace(plan, grow=grow, may_add=[*plan.may_add, *clips], forecast=forecast)


def growing(plan: Plan, suite: GatedSuite, options: PlanOptions, baseline_of: BaselineOf) -> Plan:
    """As a run's plan grows: first to confirm its suspects, and then to measure its margins."""
    return climbing(confirming(plan, suite, baseline_of), suite, options, baseline_of)


def with_edges(clips: Mapping[str, ClipSummary], suite: GatedSuite, run: Run) -> dict[str, ClipSummary]:
    """For a baseline that is made from the run."""
    edges, trials = defaultdict[str, dict[str, Ladder]](dict), score_every_trial(run, suite)
    for setting in settings_of(suite, run.header.options):
        for call, ladder in frozen(setting.ladders(trials, suite, run.header.stimuli)).items():
            edges[call][setting.name] = ladder
    return {name: clip.replaced(edges=edges[name]) for name, clip in clips.items()}

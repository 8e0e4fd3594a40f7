"""The margin gate's own planning and judging, on trials that a function makes up or deals out."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from rig.asr.settings import RecogniserIdentity
from rig.baseline import rungs
from rig.baseline.margins import frozen
from rig.baseline.summary import ClipSummary, Summary
from rig.gates.gate import Evidence, Outcome
from rig.gates.margin import margin_gates
from rig.gates.suite import GatedSuite
from rig.judging.climbing import settings_of
from rig.options import Options
from rig.records import Canaries, Header, Key, Rung, System
from rig.trial import Trial

Play = Callable[[list[Key]], list[Trial]]
_SETUP = {
    "system": System(path="loopback"),
    "recogniser": RecogniserIdentity("dealt", "dealt", "", 0, "", ""),
    "downstream": None,
}


def _climbed(suite: GatedSuite, options: Options, play: Play, before: Summary | None, width: int) -> Evidence:
    stimuli = {each.clip(call).name: "" for each in settings_of(suite, options) for call in each.calls}
    facts = {"id": "", "started": datetime.now(UTC), "suite_fingerprint": "", "plan": ()}
    header = Header.model_validate(_SETUP | facts | {"options": options, "stimuli": stimuli})
    (gate,), played = margin_gates(suite, options), Counter[tuple[str, str]]()
    evidence = Evidence(suite, [], before, stored=before, header=header)
    while True:
        keys = []
        for each in gate.looks(evidence):
            for call, level_db in replace(each, width=width).next_trials():
                played[clip := (call, Rung(each.setting.scene.name, level_db).name)] += 1
                keys.append(Key(*clip, played[clip]))
        if not keys:
            finished = tuple(each.name for each in settings_of(suite, options))
            return replace(evidence, header=header.replaced(finished_scenes=finished))
        evidence = replace(evidence, on_rungs=[*evidence.on_rungs, *play(keys)])


def baseline_of(suite: GatedSuite, play: Play) -> Summary:
    """It has nothing but edges."""
    options = Options(tier="full", runs=2 * suite.config.quorum.runs)
    trials = _climbed(suite, options, play, None, rungs.FOR_A_BASELINE).on_rungs
    ladders = {each.name: frozen(each.ladders(trials, suite, {})) for each in settings_of(suite, options)}
    clips = {
        call: ClipSummary(
            stimulus="",
            answer_hash="",
            words=0,
            errors=(),
            passed=0,
            signal={},
            edges={scene: own[call] for scene, own in ladders.items()},
        )
        for call in next(iter(ladders.values()))
    }
    return Summary.model_validate(_SETUP | {"canaries": Canaries.of("", [{}]), "seed": 0, "clips": clips})


def run_against(suite: GatedSuite, options: Options, play: Play, baseline: Summary | None) -> Outcome:
    (gate,) = margin_gates(suite, options)
    return gate.judge(_climbed(suite, options, play, baseline, rungs.FOR_A_RUN))

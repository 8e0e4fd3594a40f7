"""Screen, and confirm, for the margin in one scene.

It is looked at each time that its trials have doubled, and plays on while a loss is in doubt. In the full
tier it also plays on until the change is known closely.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

from rig.audio.levels import ORDINARY_DB
from rig.baseline import rungs
from rig.baseline.hearing import Result
from rig.baseline.margins import Margin, Scene
from rig.baseline.summary import Ladder
from rig.baseline.suspects import Suspect
from rig.gates.gate import Evidence
from rig.gates.scenes import Setting
from rig.options import PlanOptions
from rig.records import Clip, Header
from rig.suite.suite import Suite

# Trials of a scene at each look, for each repetition that the run has. The last is only for a doubt.
_LOOKS = (3, 8, 16, 32, 64)
_SMOKE_SHARE = 0.06  # of the tier's other trials, at most. Three scenes and their doubts then add under 30%
_FEWEST = 8
_CLOSE_DB, _USUAL_RUNS = 0.8, 5  # either way, with 95% confidence, at that many repetitions
_PLAIN_DB = 2  # past the tolerance: a loss that the smoke tier has to rule out
_FOR_THE_SCENE = 2 / 3  # of its risk. Its calls share the rest
# A loss past the tolerance is in doubt if its chance is under the screen, which tightens at each look.
_SCREEN, _TIGHTENING = 0.25, 2


def sizes(suite: Suite, options: PlanOptions, calls: int) -> list[int]:
    """Of a scene's looks. They follow from the suite alone, so a shard has the same."""
    quorum = suite.config.quorum
    runs = options.runs or quorum.runs
    looks = [runs * each for each in _LOOKS]
    if options.tier == "full":
        first = max(looks[1], runs * calls, _FEWEST)
    else:
        in_tier = (f for f in suite.fixtures.values() if f.in_tier("smoke") and not f.unavailable)
        others = sum(options.runs or (quorum.help_runs if f.is_call else runs) for f in in_tier)
        first = max(min(looks[0], int(_SMOKE_SHARE * others)), calls, _FEWEST)
    return [first, *(each for each in looks if each > 1.25 * first)]


@dataclass(frozen=True, eq=False)
class SceneLooks:
    setting: Setting
    evidence: Evidence
    header: Header
    tolerance_db: float
    min_db: float | None
    risk: float
    width: int = rungs.FOR_A_RUN

    @cached_property
    def _frozen(self) -> dict[str, Ladder]:
        """Nothing unless the baseline has every call. The run then finds edges of its own."""
        baseline = self.evidence.baseline
        found = self.setting.stored(baseline.clips, self.header.stimuli) if baseline else {}
        return found if len(found) == len(self.setting.calls) else {}

    @cached_property
    def scene(self) -> Scene:
        after = self.setting.ladders(self.evidence.on_rungs, self.evidence.suite, self.header.stimuli)
        return Scene(self._frozen, after, not self.evidence.other_listener)

    @property
    def was_planned(self) -> bool:
        return all(self.setting.clip(call).name in self.header.stimuli for call in self.setting.calls)

    @property
    def lacks_edges(self) -> bool:
        return self.evidence.stored is not None and not self._frozen

    @cached_property
    def sizes(self) -> list[int]:
        return sizes(self.evidence.suite, self.header.options, len(self.setting.calls))

    @cached_property
    def is_stuck(self) -> bool:
        """Whether a trial has no result, so that no more should be planned on it."""
        own = self.setting.own(self.evidence.on_rungs)
        return len(own) > self.scene.trials

    @property
    def is_measured(self) -> bool:
        return self.setting.name in self.header.finished_scenes and self.was_planned and not self.is_stuck

    def _lacking(self, look: int) -> list[tuple[str, int]]:
        """A run that adds some calls to a baseline gives those the share that they would have had."""
        wanted = rungs.quotas(self.setting.calls, self.sizes[look], self.header.options.seed)
        here = {call: n for call, n in wanted.items() if self.setting.clip(call).name in self.header.stimuli}
        return rungs.lacking(self.scene, here, self.width)

    @cached_property
    def _look(self) -> int:
        """The last that has all its trials, or else the first."""
        short = (look for look in range(1, len(self.sizes)) if self._lacking(look))
        return next(short, len(self.sizes)) - 1

    @property
    def _share(self) -> float:
        """Where nothing more can be played, there is only one look."""
        return self.risk * (self.sizes[self._look] / sum(self.sizes) if self.evidence.grows else 1)

    @cached_property
    def suspects(self) -> list[Suspect]:
        found = list(self._suspects()) if self.scene.whole else []
        return [each for each in found if each.result == "worse"] or found

    def _suspects(self) -> Iterator[Suspect]:
        """One call that is lost moves the mean of many too little, so each is looked at by itself too."""
        scene, screen = self.scene, _SCREEN / _TIGHTENING**self._look
        groups = [(self.setting.name, scene.whole, _FOR_THE_SCENE, screen, scene.trials)]
        for call, ladder in scene.after.items() if len(scene.after) > 1 else ():
            part, name = (1 - _FOR_THE_SCENE) / len(self.setting.calls), Clip(call, self.setting.name).name
            groups.append((name, scene.offset([call]), part, screen * part / _TIGHTENING, ladder.trials))
        for name, offset, part, bar, trials in groups:
            if offset and offset.value < -self.tolerance_db and offset.interval(bar).high < 0:
                detail = f"lost {-offset.value:.1f} dB"
                if offset.interval(self._share * part).high < 0:
                    yield Suspect(name, "worse", detail, trials)
                else:
                    yield Suspect(
                        name, "open" if self._look + 1 < len(self.sizes) else "undecided", detail, trials
                    )

    @property
    def is_open(self) -> bool:
        """Whether a loss is in doubt, and more trials would tell."""
        if self.suspects or self._look + 1 == len(self.sizes):
            return any(each.result == "open" for each in self.suspects)
        change = self.scene.change if self.header.options.tier != "full" and self._has_edge else None
        return change is not None and change.low < -self.tolerance_db - _PLAIN_DB

    @property
    def _has_edge(self) -> bool:
        return self.scene.edges.level_for(0.5) is not None

    @cached_property
    def _gain_db(self) -> float:
        return (self.header.system.speech_db_spl or ORDINARY_DB) - ORDINARY_DB

    @property
    def _is_calibrated(self) -> bool:
        return not self.header.system.room or self.header.system.speech_db_spl is not None

    def _is_near_the_floor(self) -> bool:
        found = self.scene.edges.threshold() if self.min_db is not None and self._is_calibrated else None
        return bool(found and found.low < ORDINARY_DB - self._gain_db - (self.min_db or 0) < found.high)

    def _is_rough(self) -> bool:
        """With no earlier trials, its own stand for them."""
        options, scene = self.header.options, self.scene
        runs = options.runs or self.evidence.suite.config.quorum.runs
        if options.tier != "full" or self.sizes[self._look] >= runs * _LOOKS[-2]:
            return False
        change = (scene if scene.before else Scene(scene.after, scene.after)).change
        close_db = _CLOSE_DB * sqrt(_USUAL_RUNS / runs)
        return self._has_edge and change is not None and change.high - change.low > 2 * close_db

    def next_trials(self) -> list[tuple[str, int]]:
        """A call and a rung for each."""
        if self.is_stuck:
            return []
        if (first := self._lacking(0)) or self._look + 1 == len(self.sizes):
            return first
        plays_on = self.is_open or self._is_rough() or self._is_near_the_floor()
        return self._lacking(self._look + 1) if plays_on else []

    @property
    def _result(self) -> Result:
        usual = self.scene.whole.interval()
        if any(each.result == "worse" for each in self.suspects):
            return "worse"
        if usual.value > self.tolerance_db and self.scene.whole.interval(self.risk).low > 0:
            return "better"
        return "same" if max(-usual.low, usual.high) <= self.tolerance_db else "cannot_tell"

    @cached_property
    def margin(self) -> Margin:
        scene, system, before = self.scene, self.header.system, self.evidence.baseline
        background_db, firmware = self.setting.scene.background_db, before and before.system.firmware
        name = f"{firmware.project} {firmware.version}" if firmware else ""
        return scene.margin(
            self.evidence.suite.fixtures,
            self._gain_db,
            scene=self.setting.scene.name,
            listener=self.setting.listener,
            background_db=None if background_db is None else background_db + self._gain_db,
            result=self._result if scene.whole else None,
            against=name if firmware and firmware != system.firmware else "the baseline",
            calibrated=self._is_calibrated,
        )

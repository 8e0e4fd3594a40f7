"""How quiet a call may be in each scene, against the baseline and against a floor."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, cast

from pydantic import Field

from rig.baseline import budget
from rig.baseline.fit import advice_for
from rig.baseline.margins import Listener, Margin
from rig.baseline.suspects import Suspect
from rig.errors import did_you_mean
from rig.gates.gate import NO_BASELINE, Evidence, Gate, GateStatus, Outcome, Traits
from rig.gates.looks import SceneLooks
from rig.gates.scenes import Setting, event_gates_on
from rig.options import PlanOptions
from rig.schema import Name
from rig.suite.config import SCENES
from rig.suite.suite import Suite
from rig.text import names

if TYPE_CHECKING:
    from rig.gates.suite import GatedSuite

TOLERANCE_DB = 1.0


def _said(margin: Margin) -> str:
    if margin.margin_db is None:
        return f"{margin.scene} {margin.heard} heard"
    change = "" if margin.change_db is None else f" ({margin.change_db:+.1f})"
    return f"{margin.scene} {margin.margin_db:.1f} dB{change}"


def _what_is_lacking(scenes: Sequence[SceneLooks]) -> str | None:
    if unplanned := [each.setting.name for each in scenes if not each.was_planned]:
        return f"this run was made before it had its calls in {names(unplanned)}. Run again"
    for each in scenes:
        if each.is_stuck and each.setting.name in each.header.finished_scenes and each.setting.event_gates:
            why = each.setting.event_gates[0].why_unwatched(each.setting.own(each.evidence.on_rungs))
            return f"{why}. With `listener: words` the margin goes by the recogniser instead"
    if unknown := [each.setting.name for each in scenes if each.lacks_edges]:
        advice = advice_for(scenes[0].header.options, scenes[0].evidence.suite)
        fits = scenes[0].evidence.baseline
        return (
            f"the baseline has no edges for {names(unknown)}, which {advice} finds" if fits else NO_BASELINE
        )
    if unplayed := [each.setting.name for each in scenes if not each.is_measured or each.is_open]:
        return f"it lacks trials in {names(unplayed)}, which `rig run --resume` plays"
    return None


class MarginGate(Gate):
    TRAITS = Traits(
        reads="margin",
        failure="Calls for help have to be louder to be heard",
        pooled=True,
        spends=budget.SCORES,
    )
    kind: Literal["margin"]
    scenes: Annotated[tuple[Name, ...], Field(min_length=1)] = tuple(each.name for each in SCENES)
    tolerance_db: Annotated[float, Field(ge=0, le=30)] = TOLERANCE_DB
    min_db: Annotated[float, Field(ge=-9, le=54)] | None = None
    listener: Listener | None = None  # by default the device's event, where a blocking gate asks for one

    def mistakes(self, suite: Suite, where: Callable[..., str]) -> Iterator[str]:
        known = suite.config.all_scenes
        for name in self.scenes:
            if name.casefold() not in known:
                yield f'{where("scenes")} has scene "{name}". {did_you_mean(name, known)}'
            elif not (self.in_tier("full") and known[name.casefold()].in_tier("full")):
                yield f'{where()} has to play "{name}" in the full tier too, where a baseline finds edges.'
        if self.listener == "event" and not event_gates_on(None, cast("GatedSuite", suite).gates):
            yield f"{where('listener')} listens for an event, and needs an event gate on every tier."

    def why_not_played(self, options: PlanOptions) -> str | None:
        """A shard plays some of its scenes, although it judges none."""
        if options.only:
            return "it needs all of its calls, and --only leaves some out"
        if options.purpose == "proof":
            return "a proof measures no margin"
        return super().why_not_applied(options.replaced(shard=None))

    def why_not_applied(self, options: PlanOptions) -> str | None:
        return self.why_not_played(options) or super().why_not_applied(options)

    def settings(self, suite: Suite, options: PlanOptions) -> list[Setting]:
        """One for each of its scenes that has a call to play."""
        gates = (
            [] if self.listener == "words" else event_gates_on(options.path, cast("GatedSuite", suite).gates)
        )
        gates = [gate for gate in gates if self.listener or gate.severity == "block"]
        here = [f for f in suite.fixtures.values() if self.selects(f) and not f.unavailable]
        here = sorted((f for f in here if f.in_tier(options.tier)), key=lambda fixture: fixture.id)
        due = [f for f in here if any(gate.selects(f) and gate.due(f) for gate in gates)]
        calls = due if due or self.listener == "event" else [f for f in here if f.help_phrase]
        scenes = (suite.config.all_scenes[name] for name in dict.fromkeys(map(str.casefold, self.scenes)))
        return [
            Setting(scene, own, gates if due else [])
            for scene in scenes
            if scene.in_tier(options.tier) and (not scene.paths or options.path in scene.paths)
            if (own := [fixture.id for fixture in calls if scene.selects(fixture)])
        ]

    def looks(self, evidence: Evidence) -> list[SceneLooks]:
        if not evidence.header:
            return []
        settings = self.settings(evidence.suite, evidence.header.options)
        risk = evidence.suite.budget.for_gate(budget.SCORES) / len(self.scenes)
        return [
            SceneLooks(each, evidence, evidence.header, self.tolerance_db, self.min_db, risk)
            for each in settings
        ]

    def judge(self, evidence: Evidence) -> Outcome:
        if not (scenes := self.looks(evidence)):
            return Outcome("skipped", "it has no call for help to play in any of its scenes")
        margins = [each.margin for each in scenes if each.is_measured]
        suspects = [suspect for each in scenes if each.is_measured for suspect in each.suspects]
        status, remarks, failure = self._standing(margins, suspects)
        if status != "fail" and (lack := _what_is_lacking(scenes)):
            status, remarks = "unmeasured", [lack]
        summary = "; ".join(filter(None, [*remarks, ", ".join(map(_said, margins))]))
        return Outcome(status, summary, failure=failure, suspects=suspects, margins=margins)

    def _standing(self, margins: list[Margin], suspects: list[Suspect]) -> tuple[GateStatus, list[str], str]:
        """With what to say of it, and any sentence in place of the usual one for a failure."""
        if worse := [f"{each.name} {each.detail}" for each in suspects if each.result == "worse"]:
            return "fail", [f"{names(worse, 3)}, tolerance {self.tolerance_db:g} dB"], ""
        if (floor := self.min_db) is not None:
            if not all(each.calibrated for each in margins):
                return "unmeasured", ["min_db needs a calibrated loudspeaker: run `rig calibrate`"], ""
            low = [
                m for m in margins if m.heard == "never" or (m.margin_db is not None and m.margin_db < floor)
            ]
            if low:
                said = f"under {floor:g} dB in {names([each.scene for each in low])}"
                return "fail", [said], "Calls for help are not heard with the margin that is required"
            if always := [each.scene for each in margins if each.heard == "always"]:
                return "unmeasured", [f"in {names(always)} even an inaudible call counts as heard"], ""
        doubts = [f"undecided: {each.name} {each.detail}" for each in suspects if each.result == "undecided"]
        return "warn" if doubts or any(each.margin_db is None for each in margins) else "pass", doubts[:3], ""


def margin_gates(suite: "GatedSuite", options: PlanOptions) -> list[MarginGate]:
    """Those whose trials a run of these options plays."""
    return [g for g in suite.gates if isinstance(g, MarginGate) and not g.why_not_played(options)]


def scenes_of(suite: "GatedSuite", evidence: Evidence) -> list[SceneLooks]:
    gates = margin_gates(suite, evidence.header.options) if evidence.header else []
    return [each for gate in gates for each in gate.looks(evidence)]

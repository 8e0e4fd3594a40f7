"""What a margin gate plays in one scene, and who listens."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rig.audio.levels import RUNGS_DB
from rig.baseline.margins import Listener, name_of
from rig.baseline.summary import ClipSummary, Ladder
from rig.gates.event import EventGate, event_gates
from rig.gates.gate import Gate
from rig.records import Clip, Rung
from rig.suite.config import Condition
from rig.suite.suite import Suite
from rig.trial import Trial

_DIGITS = 3


def event_gates_on(path: str | None, gates: Iterable[Gate]) -> list[EventGate]:
    """Those that every run over this path listens for, or over any path."""
    return [
        gate
        for gate in event_gates(gates)
        if not gate.tiers and (path is None or path in (gate.paths or gate.TRAITS.paths))
    ]


def _score(trial: Trial) -> float | None:
    """Half is the phrase's. Its other words make the score steadier, as they are more."""
    if trial.hearing is None or trial.help_word_hearing is None:
        return None
    by_playback = trial.false_help  # the device itself said the phrase
    return 0 if by_playback else round((trial.hearing + trial.help_word_hearing) / 2, _DIGITS)


@dataclass(frozen=True)
class Setting:
    scene: Condition
    calls: Sequence[str]
    event_gates: Sequence[EventGate]  # none if it is the recogniser that listens

    @property
    def listener(self) -> Listener:
        return "event" if self.event_gates else "words"

    @property
    def name(self) -> str:
        return name_of(self.scene.name, self.listener)

    def clip(self, call: str) -> Clip:
        """The one by which a journal knows what all of this call's rungs are made from."""
        return Clip(call, Rung(self.scene.name, RUNGS_DB[0]).name)

    def heard(self, trial: Trial, suite: Suite) -> bool | None:
        """None for a trial with no result. An event that the background raised as well is no answer."""
        if trial.transcript is None:
            return None
        if not self.event_gates:
            return trial.help_heard
        gates = [gate for gate in self.event_gates if gate.selects(suite.fixtures[trial.fixture])]
        return (
            None
            if not all(g.made(trial, suite) for g in gates)
            else not any(g.wrong(trial, suite) for g in gates)
        )

    def own(self, trials: Iterable[Trial]) -> list[Trial]:
        calls = set(self.calls)
        return [t for t in trials if t.fixture in calls and (r := t.key.rung) and r.scene == self.scene.name]

    def ladders(self, trials: Iterable[Trial], suite: Suite, stimuli: Mapping[str, str]) -> dict[str, Ladder]:
        """By call, of those that have a result."""
        found = defaultdict[str, dict[int, list[Trial]]](lambda: defaultdict(list))
        for trial in sorted(self.own(trials), key=lambda t: (t.fixture, t.key.rung, t.run)):
            if self.heard(trial, suite) is not None and (rung := trial.key.rung):
                found[trial.fixture][rung.level_db].append(trial)
        ladders = {}
        for call, rungs in found.items():
            by_words = not self.event_gates
            scores = {rung: list(map(_score, own)) for rung, own in rungs.items() if by_words}
            ladders[call] = Ladder(
                stimulus=stimuli.get(self.clip(call).name, ""),
                heard={
                    rung: tuple(int(bool(self.heard(t, suite))) for t in own) for rung, own in rungs.items()
                },
                scores={} if any(None in own for own in scores.values()) else scores,
            )
        return ladders

    def stored(self, clips: Mapping[str, ClipSummary], stimuli: Mapping[str, str]) -> dict[str, Ladder]:
        """Those of a baseline that were made from the same audio."""
        found = {call: clips[call].edges.get(self.name) for call in self.calls if call in clips}
        return {
            c: each for c, each in found.items() if each and each.stimulus == stimuli.get(self.clip(c).name)
        }

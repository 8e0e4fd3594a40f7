"""A suite with its gates, and reading one. The layers below this one need no gates, and take a `Suite`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field

from rig import yamlfile
from rig.capture import EventWatch
from rig.errors import RigError
from rig.gates.event import event_gates, event_watch
from rig.gates.gate import Gate
from rig.gates.registry import KINDS
from rig.options import PlanOptions
from rig.privacy.consent import left_behind
from rig.privacy.keys import refusal_of
from rig.scoring.language import ENGLISH
from rig.suite.config import Config
from rig.suite.fixtures import GATES, INDEX, Fixture, load_index
from rig.suite.suite import Suite, condition_mistakes, require_suite, selection_mistakes
from rig.text import names
from rig.trial import Trial


def _lower_kind(gate: Any) -> Any:
    if isinstance(gate, dict) and isinstance(gate.get("kind"), str):
        return gate | {"kind": gate["kind"].lower()}
    return gate


if TYPE_CHECKING:
    AnyGate = Gate
else:
    AnyGate = Annotated[
        reduce(or_, KINDS.values()), Field(discriminator="kind"), BeforeValidator(_lower_kind)
    ]


class GatesFile(Config):
    gates: tuple[AnyGate, ...] = ()


@dataclass(frozen=True)
class GatedSuite(Suite):
    config: GatesFile

    @cached_property
    def gates(self) -> tuple[Gate, ...]:
        """The listed ones, after each standing gate whose kind does not cover every slice and tier."""
        listed = self.config.gates
        covered = {gate.kind for gate in listed if not gate.slices and not gate.tiers}
        taken = {gate.name for gate in listed}
        standing = (
            each(name=f"{kind} (all)" if kind in taken else kind, kind=kind, why=why, **keys)
            for kind, each in KINDS.items()
            if (why := each.TRAITS.standing_why) and kind not in covered
            for keys in [each.TRAITS.where_it_can or {}]
        )
        return (*standing, *listed)

    def _spenders(self) -> Iterator[int]:
        for gate in self.gates:
            listeners = len(self.config.recogniser.listeners) if gate.TRAITS.reads_words else 1
            yield gate.TRAITS.spends * listeners

    def is_optional(self, gate: Gate) -> bool:
        """Whether a run that gives it nothing to check goes without it. One that is listed has to be met."""
        return gate.TRAITS.where_it_can is not None and gate not in self.config.gates

    def required_for(self, options: PlanOptions) -> list[Gate]:
        return [gate for gate in self.gates_for(options) if not self.is_optional(gate)]

    def slices_with_gate(self, kind: str) -> set[str]:
        return {name.casefold() for gate in self.gates if gate.kind == kind for name in gate.slices}

    def is_call(self, fixture: Fixture) -> bool:
        return fixture.is_call or any(gate.insists_on(fixture) for gate in event_gates(self.gates))

    def device_decides(self, fixture: Fixture, options: PlanOptions) -> bool:
        return any(gate.decides(fixture) for gate in event_gates(self.gates_for(options)))

    def call_heard(self, trial: Trial) -> bool | None:
        fixture = self.fixtures[trial.fixture]
        gates = (gate for gate in event_gates(self.gates) if trial.device_decides and gate.decides(fixture))
        missed = {gate.missed(trial, self) for gate in gates} - {None}
        return not any(missed) if missed else trial.help_heard

    def gates_for(self, options: PlanOptions) -> list[Gate]:
        return [gate for gate in self.gates if not gate.why_not_applied(options)]

    def alert_deadline_s(self, options: PlanOptions) -> float | None:
        """How long each trial has to wait for the product's alert, if any gate asks for it."""
        return max(gate.alert_deadline_s for gate in self.gates_for(options)) or None

    def event_watch(self, options: PlanOptions) -> EventWatch | None:
        return event_watch(self.gates_for(options), self)

    def with_config(self, **changes: object) -> Self:
        return replace(self, config=self.config.replaced(**changes))


def load_config(root: Path) -> tuple[GatesFile, yamlfile.Source]:
    require_suite(root)
    return yamlfile.load(root / GATES, GatesFile)


def load_suite(root: Path) -> GatedSuite:
    config, source = load_config(root)
    index = load_index(root)
    suite = GatedSuite(root, config, index.by_id, source, withdrawn=index.withdrawn)
    if not suite.fixtures:
        raise RigError(
            "The suite has no fixtures. Add some with `rig fixtures add` or `rig fixtures import`."
        )
    mistakes = [each for position in range(len(config.gates)) for each in _gate_mistakes(suite, position)]
    calls = [fixture.id for fixture in suite.fixtures.values() if fixture.help_phrase]
    if calls and config.calls_for_help == "none":
        mistakes.append(
            f"{source.at('calls_for_help')}: calls_for_help is none, but {names(calls)} "
            "has a help phrase. Remove this line."
        )
    mistakes += _keys_in_commands(suite)
    other = [fixture.id for fixture in suite.fixtures.values() if fixture.language != ENGLISH]
    if other and any(each.is_whisper and each.model.endswith(".en") for each in suite.recogniser.listeners):
        mistakes.append(
            f"{source.at('recogniser')}: this model knows only English, and {names(other)} is in another "
            "language. Take the model's name out, and the rig chooses a multilingual one."
        )
    if mistakes := [*mistakes, *condition_mistakes(suite), *_unchecked(suite), *left_behind(index)]:
        raise RigError("\n".join(mistakes))
    return suite


def _keys_in_commands(suite: GatedSuite) -> Iterator[str]:
    """Not refused by the file's model, so that a withdrawal and an older bundle can still read it."""
    for section in ("recogniser", "downstream", "under_test"):
        for key in ("command", "build", "device", "pipeline"):
            command = getattr(getattr(suite.config, section), key, None)
            if refusal := refusal_of(f"{section}.{key}", command):
                yield f"{suite.source.at(section, key)}: {refusal}"


def _unchecked(suite: GatedSuite) -> Iterator[str]:
    """Fixtures that look like a test of something, which no run would make."""
    fixtures, listening = suite.fixtures.values(), event_gates(suite.gates)
    if unclaimed := [each.id for each in fixtures if each.unclaimed_phrase(suite.help_phrases)]:
        yield (
            f"{suite.root / INDEX}: {names(unclaimed)} holds one of the suite's help phrases, "
            "and has none of its own. If it is a call, give it a help_phrase. "
            "If it is not, write `near_miss: true` in its entry."
        )
    if unheard := [f.id for f in fixtures if f.expected_event and not any(g.selects(f) for g in listening)]:
        yield (
            f"{suite.root / INDEX}: {names(unheard)} has an expected_event that no gate checks. "
            f"Add a gate of kind event to {GATES}, or take the expected_event out."
        )


def _gate_mistakes(suite: GatedSuite, index: int) -> Iterator[str]:
    gate, at = suite.config.gates[index], partial(suite.source.at, "gates", index)
    owner = f'gate "{gate.name}"'
    if any(earlier.name == gate.name for earlier in suite.config.gates[:index]):
        yield f"{at()}: there is already a {owner}."
    own = list(gate.mistakes(suite, lambda *keys: f"{at(*keys)}: {owner}"))
    yield from own or selection_mistakes(suite, "gates", index, gate, owner)

"""What a gate makes of its suspects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from rig.baseline.hearing import WORTH_NAMING, group_suspect
from rig.baseline.losses import Loss
from rig.baseline.suspects import CALL_SCREEN, Suspect, at_one_look, in_looks
from rig.gates.gate import Evidence, Outcome, Problem
from rig.scoring.chance import Shift
from rig.text import count, names
from rig.trial import Trial

ACCEPTED_CALLS = "accepted calls"


def _with_result(suspects: Iterable[Suspect], result: str) -> list[Suspect]:
    return [each for each in suspects if each.result == result]


def what_would_settle(suspects: Iterable[Suspect], *, of_groups: bool = True) -> str:
    """To follow a gate's summary. A single clip lacks only earlier trials, since a run adds its own."""
    if not (undecided := _with_result(suspects, "undecided")):
        return ""
    said = f"; undecided: {names([each.name for each in undecided], 3)}"
    if not (runs := max(each.repetitions for each in undecided)):
        return f"{said}. A baseline would settle that"
    return f"{said}. A baseline {'and a run ' * of_groups}with `--runs {runs}` should settle that"


def _problem(suspect: Suspect, trials: Sequence[Trial], evidence: Evidence) -> Problem:
    detail, entities = suspect.detail, sorted(evidence.suite.fixtures[trials[0].fixture].entities)
    entity = None if suspect.entity is None else entities[suspect.entity]
    shown = max(trials, key=lambda t: (entity in t.entities_missing, t.outcome == "fail", t.errors))
    if entity:
        detail = detail.replace("an entity", f'"{entity}"')
    elif shown.outcome == "fail" and "help phrase" not in detail:
        detail += f": {'; '.join(shown.reasons)}"
    lead = {"open": "a suspect, not played further: ", "undecided": "undecided: "}.get(suspect.result, "")
    return evidence.problem(shown, lead + detail)


def with_suspects(
    otherwise: Outcome,
    suspects: Sequence[Suspect],
    clips: Mapping[str, Sequence[Trial]],
    evidence: Evidence,
    failure: str = "",
) -> Outcome:
    """`otherwise` is the gate's outcome without them. No suspect ever improves it."""
    worse, unplayed, undecided = (_with_result(suspects, each) for each in ("worse", "open", "undecided"))
    problems = [
        _problem(each, clips[each.name], evidence)
        for each in (*worse, *undecided, *unplayed)
        if each.name in clips
    ]
    found = replace(otherwise, problems=[*otherwise.problems, *problems], suspects=suspects)
    if otherwise.status == "fail":
        return found
    if worse:
        groups = "".join(f" ({each.detail})" for each in worse if each.name not in clips)
        more = f"; {count(len(unplayed), 'other suspect')} not played further" if unplayed else ""
        played_on = any(clips[each.name][-1].is_added for each in worse if each.name in clips)
        confirmed = ", as more trials confirmed" if played_on else ""
        summary = f"{names([each.name for each in worse], 3)} failed{groups}{confirmed}{more}"
        return replace(found, status="fail", summary=summary, failure=failure)
    if otherwise.status == "unmeasured":
        return found
    if unplayed:
        which = names([each.name for each in unplayed], 3)
        summary = f"{which} may be worse, and `rig run --resume` plays the trials that would tell"
        return replace(found, status="unmeasured", summary=summary)
    cleared = _with_result(suspects, "cleared")
    summary = otherwise.summary + (
        f"; {count(len(cleared), 'suspect')} cleared by more trials" if cleared else ""
    )
    return replace(
        found,
        status="warn" if undecided else found.status,
        summary=summary + what_would_settle(suspects, of_groups=any(e.name not in clips for e in undecided)),
    )


def of_accepted_calls(
    calls: Mapping[str, Sequence[Trial]],
    losses: Callable[[str, Sequence[Trial]], Sequence[Loss]],
    evidence: Evidence,
    parts: float,
    tolerance_together: float = 0,
) -> list[Suspect]:
    """Each against its own record, and all of them together. `tolerance_together` is for a score."""
    if evidence.is_part and not evidence.grows:  # a window of a soak, which is judged on all of them
        return []
    accepted = max(sum(bool(each.call_missed) for each in evidence.known.values()), len(calls))
    risk = evidence.suite.budget.for_gate(parts) / (2 if accepted > 1 else 1)
    whole = {clip: own for clip, own in calls.items() if all(t.transcript is not None for t in own)}
    found = [
        in_looks(own, partial(losses, clip), risk / accepted, CALL_SCREEN)
        if evidence.grows
        else clip in whole
        and at_one_look(clip, losses(clip, own), risk / accepted, CALL_SCREEN / 2 / accepted)
        for clip, own in calls.items()
    ]
    if len(whole) > 1 and not evidence.is_part:
        planned = {c: [t for t in own if not (evidence.grows and t.is_added)] for c, own in whole.items()}
        each_loss = [loss for clip, own in planned.items() for loss in losses(clip, own)]
        kinds = dict.fromkeys(loss.what for loss in each_loss)
        for what in kinds:
            own = [loss for loss in each_loss if loss.what == what]
            shift = Shift([loss.pair for loss in own])
            before, after = abs(shift.before), abs(shift.before + shift.value)
            form, tolerance = (own[0].form, tolerance_together) if own[0].form else (".0%", 0)
            detail = f"{what}: {after:{form}}, against {before:{form}}"
            found.append(
                group_suspect(
                    ACCEPTED_CALLS, shift, tolerance, risk / len(kinds), detail=detail, bar=WORTH_NAMING
                )
            )
    return [each for each in found if each]

"""What a run does not cover, so that nobody reads a pass as more than it is."""

from collections.abc import Iterator, Mapping

from rig.baseline.fit import advice_for
from rig.gates.registry import traits_of
from rig.gates.suite import GatedSuite
from rig.judging.assessment import Assessment
from rig.judging.notes import NO_BOARD, ONE_SHARD
from rig.judging.report import Audit
from rig.records import Header
from rig.suite.fixtures import GATES
from rig.text import count, names, was


def _not_run(suite: GatedSuite, header: Header) -> Iterator[str]:
    planned, options = {key.fixture for key in header.plan if not key.rung}, header.options
    if not (left_out := [fixture for name, fixture in suite.fixtures.items() if name not in planned]):
        return
    calls = sum(fixture.is_call for fixture in left_out)
    among = f", among them {calls:,} {'call' if calls == 1 else 'calls'} for help" if calls else ""
    by_tier = options.tier != "full" and not (options.only or options.shard)
    remedy = " `--tier full` runs the whole suite." if by_tier else ""
    share = f"{len(left_out):,} of {len(suite.fixtures):,} fixtures"
    yield f"{share} {was(len(left_out))} not run{among}.{remedy}"


def _hardware(header: Header) -> Iterator[str]:
    firmware = header.system.firmware
    if not firmware:
        yield "No device or firmware took part: the audio went straight to the recogniser."
    elif firmware.virtual:
        yield NO_BOARD
        if not header.system.has_dsp:
            yield f"No DSP was tested. Name yours with under_test in {GATES}."
    elif not header.system.room:
        yield "The microphones were not tested: the audio was injected behind them."


def _hard(found: Assessment) -> Iterator[str]:
    if hard := {trial.clip for trial in found.evidence.unwaived if found.evidence.is_hard(trial.clip)}:
        yield f"{count(len(hard), 'hard clip')} only had to be heard as well as in the baseline."


def _unchecked(suite: GatedSuite, header: Header, found: Assessment) -> Iterator[str]:
    if not found.baseline:
        yield (
            "There is no baseline, so only a defect or a lost word would show, and not a change in the "
            f"sound. Record one with {advice_for(header.options, suite)}."
        )
    for_margins = [gate for gate in found.gates if traits_of(gate.kind).reads == "margin"]
    if not found.margins:
        why = for_margins[0].summary if for_margins else f"{GATES} has no margin gate"
        yield f"No margin was measured, so nothing says how quiet or far a call may be: {why}."
    if skipped := [
        gate.name
        for gate in found.gates
        if not gate.was_applied and (found.margins or gate not in for_margins)
    ]:
        yield f"{count(len(skipped), 'gate')} {was(len(skipped))} not applied: {names(skipped)}."


def not_covered(
    suite: GatedSuite, header: Header, found: Assessment, audit: Mapping[str, Audit]
) -> Iterator[str]:
    """Only for a pass. Any other verdict has more pressing things to say."""
    if found.verdict != "pass":
        return
    if header.options.shard:
        yield ONE_SHARD
    yield from _not_run(suite, header)
    yield from _hardware(header)
    yield from filter(None, [audit["distribution"].details.get("upper_bound")])
    yield from _hard(found)
    yield from _unchecked(suite, header, found)

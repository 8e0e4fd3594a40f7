"""What a reader has to know before trusting a verdict."""

from collections.abc import Iterator, Mapping, Sequence

from rig.baseline.file import Baseline
from rig.baseline.fit import update_advice
from rig.gates.frame_time import NOT_A_CHIP
from rig.gates.registry import traits_of
from rig.gates.verdict import GateResult
from rig.judging.report import Audit
from rig.recorded_run import Run
from rig.records import Header
from rig.signal import double_talk, wiring
from rig.signal.measures import has_playback
from rig.suite.suite import Suite
from rig.trial import Trial

ONE_SHARD = "A shard is held only to the gates on single clips. `rig judge` on all shards gives the verdict."
NO_BOARD = "The device is virtual: no board took part, so this cannot qualify firmware."


def notes(
    header: Header, baseline: Baseline | None, gates: Sequence[GateResult], audit: Mapping[str, Audit]
) -> Iterator[str]:
    system, options = header.system, header.options
    if options.shard:
        yield ONE_SHARD
    if options.fault_note:
        yield options.fault_note
    if system.firmware and system.firmware.virtual:
        yield NO_BOARD
    if system.virtual and any("share" in gate.figures for gate in gates):
        yield NOT_A_CHIP
    if (start := system.start) and (start.lead_in_s or start.method == "reset"):
        doubt = (
            "" if start.settles else " The path remembers for longer, so the order of trials still matters."
        )
        yield f"Each trial started from {start}.{doubt}"
    if not header.recogniser.is_pinned:
        yield f"The recogniser {header.recogniser} gives no probabilities, so it has no hearing score."
    if system.calibration:
        yield f"Loudspeaker level: {system.calibration}."
    if rate_hz := system.playback_rate_hz:
        then_hz = baseline and baseline.system.playback_rate_hz
        then = f", and at {then_hz:,} Hz for the baseline" if then_hz and then_hz != rate_hz else ""
        yield f"The sound card played at {rate_hz:,} Hz{then}."
    failed = any(gate.status == "fail" and traits_of(gate.kind).reads != "device" for gate in gates)
    if system.path == "acoustic" and failed and not system.reference_microphone:
        yield (
            "With no reference microphone, the loudspeaker or the firmware could be at fault: "
            "it could be either."
        )
    if bound := audit["distribution"].details.get("upper_bound"):
        yield bound
    if baseline:
        yield from _candidates(header, baseline)
        if baseline.accepted_defects:
            yield f"Defects that were accepted into the baseline: {', '.join(baseline.accepted_defects)}."


def _candidates(header: Header, baseline: Baseline) -> Iterator[str]:
    then, now = baseline.system.firmware, header.system.firmware
    if then and now and then.elf_sha256 != now.elf_sha256:
        yield f"The baseline's firmware was {then}."
    if then and now and (then.mic_gain_db, then.mic_mask) != (now.mic_gain_db, now.mic_mask):
        yield (
            f"The microphone is set to {now.mic_gain_db:g} dB, mask {now.mic_mask}; "
            f"in the baseline it was {then.mic_gain_db:g} dB, mask {then.mic_mask}."
        )
    if not header.recogniser.should_agree_with(baseline.recogniser):
        yield (
            f"The recogniser is {header.recogniser}, and the baseline's was {baseline.recogniser}. "
            "It is judged as a candidate, and the canary clips cannot check this machine."
        )
    if header.downstream != baseline.downstream:
        yield f"The downstream is {header.downstream}; the baseline's was {baseline.downstream}."


def warnings(suite: Suite, audit: Mapping[str, Audit]) -> Iterator[str]:
    yield from suite.what_is_lacking
    for name in ("overlap", "evaluation_count"):
        if audit[name].status == "found":
            yield audit[name].summary
    yield from (problem for each in audit.values() if (problem := each.details.get("problem")))


def of_channels(run: Run, trials: Sequence[Trial], baseline: Baseline | None) -> Iterator[str]:
    system = run.header.system
    if system.firmware and (levels := run.channel_check):
        yield f"Channels {system.firmware.channels}: {wiring.describe(levels)}."
        if baseline and not set(levels) <= set(baseline.channel_check):
            yield f"The baseline has fewer channels. To gate the new ones: {update_advice(system)}."
    with_playback = [trial for trial in trials if has_playback(trial.measures) and system.firmware]
    for name in dict.fromkeys(trial.condition for trial in with_playback):
        own = [trial.measures for trial in with_playback if trial.condition == name]
        yield f'In the middle trial under "{name}", {double_talk.describe(own)}.'
    if with_playback and not system.room and "R" not in system.injected_channels:
        yield "The firmware declares no echo reference, so it had nothing to cancel the echo with."


def miswired(run: Run) -> Iterator[str]:
    """Whatever the baseline holds."""
    if found := list(wiring.suspicions(run.channel_check or {})):
        yield f"Check the firmware's channels: {'; '.join(found)}."

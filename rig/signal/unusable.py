"""Trials whose capture holds nothing to measure: silence, swapped bytes, or other audio."""

from dataclasses import dataclass, replace

import numpy as np

from rig.signal.columns import TrialColumns
from rig.signal.findings import UNNAMED, Finding, finding
from rig.signal.frames import Flags
from rig.signal.measures import GATED

_SILENT, _GARBLED = "the capture is silent", "the stimulus cannot be found in the capture"
SCRAMBLED = "scrambled"
_WHOLLY_SWAPPED_PERCENT = 50  # a logical shift looks like swapped bytes, but only where samples change sign
_MOSTLY_GARBLED = 0.85  # of the trials; beyond that, what the measures say is not about the stimulus
_MUTED_DB = 20  # a capture this far below the baseline's, with no stimulus in it, is only hiss
_DEAD_DB = 70
# Faults that can leave nothing to recognise in a quiet clip.
_CAN_SILENCE = ("level", "bit_depth")

# The stimulus is found from 17 dB. A clip that only just gets there, such as a dial tone in a noisy
# room, will miss it by chance on another day. The rate needs more margin: music offers rival answers.
_DEPENDABLE_DB = {"match_db": 24.0, "rate_match_db": 30.0}
_SEVERAL_CLIPS = 4


@dataclass(frozen=True)
class Unusable:
    swapped: Flags
    silent: Flags
    garbled: Flags  # there is sound, but the stimulus cannot be found in it
    unmeasured: dict[str, Flags]  # nothing that the baseline could measure may pass unmeasured

    def any(self) -> bool:
        """A garbled trial is among the unmeasured."""
        return bool(self.swapped.any() or self.silent.any() or self.unmeasured)


def find_unusable(trials: TrialColumns, swapped_tolerance: float) -> Unusable:
    swapped = trials.now("swapped_percent") - trials.before("swapped_percent") > swapped_tolerance
    gone = (_gone(trials, "level_db") | _gone(trials, "lost_ms")) & ~swapped
    level = trials.now("capture_dbfs")
    faint = np.isnan(level) | (level < trials.before("capture_dbfs") - _MUTED_DB)
    unmeasured = {name: which for name in GATED if (which := _gone(trials, name)).any()}
    dead = trials.changes("level_db") < -_DEAD_DB  # as when a high-pass filter is given one value
    return Unusable(swapped, (gone & faint) | dead, gone & ~faint & ~dead, unmeasured)


def explain_unusable(trials: TrialColumns, unusable: Unusable, causes: list[Finding]) -> list[Finding]:
    """Findings for these trials, and then `causes`. A cause that explains such trials takes them in."""
    findings, causes = [], list(causes)
    if unusable.swapped.any():
        fault, detail = "swapped_bytes", "the bytes of each sample are swapped"
        if np.median(trials.now("swapped_percent")[unusable.swapped]) < _WHOLLY_SWAPPED_PERCENT:
            fault, detail = (
                SCRAMBLED,
                "some samples are wildly out, as from a wrong shift, sign or byte order",
            )
        at_s = float(trials.now("swapped_at_s")[unusable.swapped][0])
        findings.append(finding(trials, fault, detail, unusable.swapped, None if np.isnan(at_s) else at_s))
    if unusable.garbled.any():
        first = causes[0].fault if causes else UNNAMED
        if first == "frozen" or (causes and unusable.garbled.mean() <= _MOSTLY_GARBLED):
            causes[0] = _taking_in(causes[0], trials, _GARBLED, unusable.garbled)
        else:
            findings.append(finding(trials, "garbled", _GARBLED, unusable.garbled))
            causes = [cause for cause in causes if not set(cause.clips) <= set(findings[-1].clips)]
    if unusable.silent.any():
        first = causes[0].fault if causes else UNNAMED
        if first == "gated" or (first in _CAN_SILENCE and _only_quiet_clips(trials, unusable.silent)):
            causes[0] = _taking_in(causes[0], trials, _SILENT, unusable.silent)
        elif causes and len(causes[0].clips) > 2 * len(trials.clips_of(unusable.silent)):
            causes.insert(1, _silence(trials, unusable.silent))
        else:
            findings.append(_silence(trials, unusable.silent))
    return findings + causes


def _taking_in(cause: Finding, trials: TrialColumns, symptom: str, which: Flags) -> Finding:
    detail = f"{cause.detail}; {symptom} in {np.count_nonzero(which)} of {len(which)} trials"
    return replace(cause, detail=detail, clips=tuple(dict.fromkeys(cause.clips + trials.clips_of(which))))


def _silence(trials: TrialColumns, which: Flags) -> Finding:
    if not np.isnan(held := trials.now("constant_percent")[which]).any():
        return finding(trials, "constant", f"every sample is {held[0]:.3g}% of full scale", which)
    if _only_quiet_clips(trials, which):
        return finding(trials, "gated", "the quietest clips come back silent", which)
    if _only_later_trials(trials, which):
        sound = np.count_nonzero(~which)
        detail = f"sound in the first {'stream' if sound == 1 else f'{sound} streams'}, then only silence"
        return finding(trials, "once_per_boot", detail, which)
    return finding(trials, "mute", _SILENT, which)


def explain_unmeasured(trials: TrialColumns, unusable: Unusable) -> list[Finding]:
    if not (gone := unusable.unmeasured):
        return []
    detail = f"{', '.join(gone)} could be measured in the baseline and cannot be now"
    return [finding(trials, "garbled", detail, np.logical_or.reduce(list(gone.values())))]


def _gone(trials: TrialColumns, name: str) -> Flags:
    """The trials that lack a measure which their baseline has, unless chance explains it."""
    had = ~np.isnan(trials.before(name))
    gone: Flags = had & np.isnan(trials.now(name)) & (not GATED[name].optional)
    if not GATED[name].needs_match:
        return gone
    if len(trials.clips_of(gone)) >= _SEVERAL_CLIPS and gone[had].mean() > 0.5:
        return gone
    match = "rate_match_db" if name == "rate_ppm" else "match_db"
    return gone & (trials.before(match) >= _DEPENDABLE_DB[match])


def _only_quiet_clips(trials: TrialColumns, which: Flags) -> bool:
    levels = trials.before("capture_dbfs")
    return bool(which.mean() < 0.5 and levels[which].max() < np.median(levels[~which]) - 6)


def _only_later_trials(trials: TrialColumns, which: Flags) -> bool:
    """Whether they all came last, as they were timed, or else clip by clip or round by round."""
    by_round, by_time = (
        which[np.argsort(each, kind="stable")] for each in (trials.repetition_of, trials.now("began_s"))
    )
    in_order = any(
        not order[0] and order[int(order.argmax()) :].all() for order in (which, by_round, by_time)
    )
    return in_order and int(np.count_nonzero(which)) >= min(2, len(which) - 1)

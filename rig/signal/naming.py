"""From what moved to what moved it. Nothing here can change whether the gate blocks.

What moved is a table of measures against trials. A cause accounts for its own measures and their usual
symptoms, but only in the trials in which it shows, so a stray one cannot explain away the others. A wrong
cause is worse than none, so where the evidence is thin, the finding only says what moved.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rig.signal.causes import CAUSES, FLOORS, IMPURE, LEVEL, TONE, Case, Cause
from rig.signal.columns import TrialColumns
from rig.signal.findings import UNNAMED, Finding, finding, what_moved
from rig.signal.frames import Flags
from rig.signal.measures import DEFECTS, TRACES, time_of
from rig.signal.shifts import Shift

Cells = dict[str, Flags]  # by measure: trials

_WIDESPREAD = 0.7  # of the trials: a symptom comes and goes with the audio, and a change of gain does not
_FLOOR_FOLLOWS_DB = 6  # how much further than the level a floor may rise, and still be only the gain
_ROUNDS_TO_ZERO_DB = 20
_ALIKE_DB = 3  # a change of gain is much the same in every trial
_STRAY = 0.25  # of the trials that the widest cause shows in
_MOST_LISTED = 4


@dataclass(frozen=True)
class _Claim:
    cause: Cause
    which: Flags
    cells: Cells

    @property
    def is_defect(self) -> bool:
        return self.cause.shown_by[0] in DEFECTS

    @property
    def trials(self) -> int:
        return int(np.count_nonzero(self.which))


def _size(cells: Cells) -> int:
    return sum(int(np.count_nonzero(which)) for which in cells.values())


def _claim(case: Case, cause: Cause, unexplained: Cells) -> _Claim:
    which = np.logical_or.reduce([unexplained[name] for name in cause.shown_by])
    which = which & cause.only_where(case) if which.any() else which
    cells = {name: unexplained[name] & which for name in (*cause.shown_by, *cause.symptoms, *IMPURE)}
    for name in cause.if_smaller:
        own, other = (case.shifts[each].changes for each in (cause.shown_by[0], name))
        cells[name] = cells[name] & (other < own / 2)
    if cause is LEVEL:
        gain_db = case.shifts["level_db"].changes
        for name in FLOORS:
            cells[name] = (
                unexplained[name] & which & (case.shifts[name].changes < gain_db + _FLOOR_FOLLOWS_DB)
            )
        # Less gain rounds the faintest sound to zero. More gain, by a shift, leaves the low bits empty.
        cells["silenced_percent"] = unexplained["silenced_percent"] & which & (gain_db < 0)
        cells["unused_bits"] = unexplained["unused_bits"] & which & (gain_db > 12)
        for name in ("cut_start_ms", "cut_end_ms"):
            cells[name] = unexplained[name] & which & (gain_db < -_ROUNDS_TO_ZERO_DB)
    return _Claim(cause, which, cells)


def _gain_first(case: Case, unexplained: Cells) -> _Claim | None:
    """A change of gain may come beside any other fault. It is set aside, but for what may be another's."""
    level = _claim(case, LEVEL, unexplained)
    measured = np.count_nonzero(~np.isnan(case.shifts["level_db"].changes))
    by_a_filter = case.down("bass_db") & case.down("level_db")  # a high-pass takes power with it
    if not level.trials or np.count_nonzero(level.which & ~by_a_filter) < _WIDESPREAD * measured:
        return None
    if np.ptp(np.quantile(case.shifts["level_db"].changes[level.which], (0.25, 0.75))) > _ALIKE_DB:
        return None
    if case.is_wrecked:
        return None
    shared = {*LEVEL.symptoms, *IMPURE} - {"level_db"}
    own = {name: cells for name, cells in level.cells.items() if name not in shared}
    return _Claim(LEVEL, level.which, own)


def _take(unexplained: Cells, claim: _Claim) -> None:
    for name, which in claim.cells.items():
        unexplained[name] = unexplained[name] & ~which


def _is_thin(case: Case, claim: _Claim, unexplained: Cells) -> bool:
    """A trace of something before the DSP is better evidence than what else it may have upset."""
    traces = (unexplained[name] & ~claim.cells.get(name, np.False_) for name in TRACES)
    if not claim.is_defect and 2 * max(map(np.count_nonzero, traces)) >= claim.trials:
        return True
    # A capture that no filter explains can seem to have any tone, as an adaptive path's can.
    is_bent = claim.cause.shown_by[0] in TONE and bool(case.up("distortion_db").all())
    may_mislead = case.trials.adaptive or case.trials.steps or is_bent
    return may_mislead and not claim.cause.is_plain(case, claim.which)


def _next(case: Case, unexplained: Cells, widest: int) -> _Claim | None:
    """The cause that accounts for most of what is left, or else any defect.

    If the evidence for that cause is thin, a lesser one would be only its side effect.
    """
    claims = [claim for cause in CAUSES if (claim := _claim(case, cause, unexplained)).trials]
    left, only_defects = _size(unexplained), False
    for claim in sorted(claims, key=lambda claim: -_size(claim.cells)):
        if _is_thin(case, claim, unexplained):
            only_defects = True
        elif claim.is_defect or (
            not only_defects and _size(claim.cells) > left / 2 and claim.trials > widest * _STRAY
        ):
            return claim
    return None


def _finding(case: Case, claim: _Claim) -> Finding:
    detail, at_s = claim.cause.describe(case, claim.which), None
    if claim.is_defect:
        first = int(claim.which.argmax())
        if not np.isnan(at := float(case.trials.now(time_of(claim.cause.shown_by[0]))[first])):
            at_s = at
    return finding(case.trials, claim.cause.name, detail, claim.which, at_s)


def _plainly(case: Case, unexplained: Cells) -> Finding:
    names = sorted(
        (n for n in unexplained if unexplained[n].any()),
        key=lambda n: (n not in TRACES, -unexplained[n].sum()),
    )
    parts = [what_moved(name, case.shifts[name], unexplained[name]) for name in names[:_MOST_LISTED]]
    parts += [f"also {', '.join(names[_MOST_LISTED:])}"] if names[_MOST_LISTED:] else []
    return Finding(
        UNNAMED, "; ".join(parts), case.trials.clips_of(np.logical_or.reduce(list(unexplained.values())))
    )


def name_causes(trials: TrialColumns, shifts: Mapping[str, Shift]) -> list[Finding]:
    """The main cause first, a change of gain after any other, and last what none accounts for.

    That comes first if it is in far more trials than any cause.
    """
    case, named = Case(trials, shifts), list[_Claim]()
    unexplained = {name: shift.beyond & (name != "swapped_percent") for name, shift in shifts.items()}
    if gain := _gain_first(case, unexplained):
        _take(unexplained, gain)
    while claim := _next(case, unexplained, max((each.trials for each in (*named, gain) if each), default=0)):
        _take(unexplained, claim)
        named.append(claim)
    if gain:
        _take(
            unexplained,
            _Claim(LEVEL, gain.which, dict.fromkeys([*LEVEL.symptoms, *IMPURE], gain.which)),
        )
        clips = any(each.cause.name == "clipping" and each.trials >= gain.trials / 2 for each in named)
        # That finding gives a rise itself, and a ceiling alone lowers the level of the loud clips.
        if not clips or (case.change("level_db", gain.which) < 0 and gain.which.all()):
            named.append(gain)
    by_name: dict[str, _Claim] = {}
    for claim in named:  # a fault that shows in two ways is one finding
        first = by_name.setdefault(claim.cause.name, claim)
        by_name[claim.cause.name] = replace(first, which=first.which | claim.which)
    findings = [_finding(case, claim) for claim in by_name.values()]
    if not any(
        each.any() for name, each in unexplained.items() if not (findings and name == "disturbance_db")
    ):
        return findings
    has_trace = any(unexplained[name].any() for name in TRACES)  # which says more than a change of gain
    widest = max((c.trials for c in by_name.values() if not (has_trace and c.cause is LEVEL)), default=0)
    is_wider = any(each.sum() > 2 * widest for name, each in unexplained.items() if name not in IMPURE)
    return [_plainly(case, unexplained), *findings] if is_wider else [*findings, _plainly(case, unexplained)]

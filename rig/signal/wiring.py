"""What the channel check shows: which inputs reach the output, and whether the echo reference works."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from rig.signal.findings import Finding
from rig.signal.measures import NO_TALK_DB, Measures

# The names of its steps, as baselines hold them. Each has one measure:
# `talk_db` for speech, and `echo_dbfs` for playback.
PREFIX = "channel check: "
REFERENCE, NO_REFERENCE = "reference", "echo with no reference"
# An AGC can take hold of a faint echo and raise it by 30 dB, so the best of several counts.
ON_TIME = tuple(f"echo {number}" for number in (1, 2, 3))
EARLY = {ms: f"echo with the reference {ms} ms early" for ms in (160, 80, 40)}
_MICROPHONE = "microphone "

_LOST_DB = 15  # of an input's gain
_WEAK_DB = 3  # against the other microphones, which a change of gain moves too
_AS_A_MICROPHONE_DB = 10  # how near to the best microphone the echo reference has to come out
_ECHO_DB = 10
_CANCELS_DB = 6  # the least that a working echo reference takes off
_NO_EFFECT_DB = 2
_COMES_OUT = "speech on the echo reference comes out, as if it were a microphone"
_CANCELS_NOTHING = "an echo reference is declared, and it cancels nothing"

# The findings that no sound firmware has. More echo for another reason is only a change.
FAULTS = ("dead_microphone", "weak_microphone", "swapped_reference", "dead_reference", "late_reference")

Levels = Mapping[str, float]  # by step


def microphone(number: int) -> str:
    return f"{_MICROPHONE}{number}"


def steps(roles: str) -> list[str]:
    """Those that firmware with these injected channels has."""
    microphones = [microphone(number + 1) for number in range(roles.count("M") * (len(roles) > 1))]
    return microphones + [REFERENCE, NO_REFERENCE, *EARLY.values(), *ON_TIME] * ("R" in roles)


def levels_of(playings: Mapping[str, Sequence[Measures]]) -> dict[str, float]:
    """The middle of each step's playings."""
    return {
        name: round(median(value for each in own for value in each.values() if value is not None), 2)
        for name, own in playings.items()
    }


@dataclass(frozen=True)
class _Check:
    levels: Levels

    @property
    def microphones(self) -> dict[str, float]:
        return {name: level for name, level in self.levels.items() if name.startswith(_MICROPHONE)}

    @property
    def has_echo_reference(self) -> bool:
        return REFERENCE in self.levels

    @property
    def echo_reference_comes_out(self) -> bool:
        least_db = max(NO_TALK_DB, max(self.microphones.values(), default=0) - _AS_A_MICROPHONE_DB)
        return self.levels.get(REFERENCE, NO_TALK_DB) > least_db

    @property
    def echo_dbfs(self) -> float:
        return min(self.levels[name] for name in ON_TIME)

    @property
    def cancelled_db(self) -> float:
        return max(map(self.cancelled_in, ON_TIME))

    def cancelled_in(self, step: str) -> float:
        return self.levels[NO_REFERENCE] - self.levels[step]


def used_microphones(levels: Levels) -> list[int]:
    """The numbers of those that reach the output."""
    used = (name for name, level in _Check(levels).microphones.items() if level > NO_TALK_DB)
    return [int(name.removeprefix(_MICROPHONE)) for name in used]


def describe(levels: Levels) -> str:
    """For every report on firmware that has channels."""
    check = _Check(levels)
    parts = [
        f"{name} reaches the output at {level:+z.0f} dB"
        if level > NO_TALK_DB
        else f"{name} does not reach it"
        for name, level in check.microphones.items()
    ]
    if check.has_echo_reference:
        parts.append(f"the echo reference takes {check.cancelled_db:z.0f} dB off the echo")
    return ", ".join(parts)


def suspicions(levels: Levels) -> Iterator[str]:
    """For every report, since a baseline that was accepted like this would hide them for good."""
    check = _Check(levels)
    for name, level in check.microphones.items():
        if level <= NO_TALK_DB:
            yield f"{name} is declared, and nothing from it reaches the output"
    if check.echo_reference_comes_out:
        yield _COMES_OUT
    elif check.has_echo_reference and check.cancelled_db < _CANCELS_DB:
        yield _CANCELS_NOTHING


def defects_of(levels: Levels) -> list[Finding]:
    """Those that need nothing to compare with. An unused microphone may be meant."""
    check = _Check(levels)
    if check.echo_reference_comes_out:
        return [Finding("swapped_reference", _COMES_OUT, ())]
    if check.has_echo_reference and check.cancelled_db < _NO_EFFECT_DB:
        return [Finding("dead_reference", _CANCELS_NOTHING, ())]
    return []


def compare_wiring(before: Levels | None, now: Levels | None) -> list[Finding]:
    """The main cause first. Either is empty for mono firmware, and None if it is not known."""
    if not before or now is None:
        return []
    then, check = _Check(before), _Check(now)
    found = list(_of_microphones(then, check))
    if then.has_echo_reference and not check.has_echo_reference:
        found.append(("dead_reference", "the firmware no longer declares an echo reference"))
    elif then.has_echo_reference and not any(fault == "swapped_reference" for fault, _ in found):
        found += _of_echo_reference(then, check)
    return [Finding(fault, detail, ()) for fault, detail in found]


def _of_microphones(then: _Check, now: _Check) -> Iterator[tuple[str, str]]:
    used = {name: level for name, level in then.microphones.items() if level > NO_TALK_DB}
    changes = {name: now.levels[name] - level for name, level in used.items() if name in now.levels}
    for name in used:
        if name not in changes and name != microphone(1):  # mono firmware still has that one
            yield "dead_microphone", f"the firmware no longer declares {name}"
    lost = [name for name in changes if changes[name] < -_LOST_DB or now.levels[name] <= NO_TALK_DB]
    if then.has_echo_reference and now.echo_reference_comes_out and not then.echo_reference_comes_out:
        if lost:
            detail = "speech on the echo reference comes out, and speech on the microphone does not"
            yield "swapped_reference", f"{lost[0]} is swapped with the echo reference: {detail}"
        else:
            yield "swapped_reference", _COMES_OUT
    elif len(lost) < len(changes):  # if all are lost, the trials name what silenced them
        for name, change in changes.items():
            if name in lost:
                yield "dead_microphone", f"{name} is dead: nothing from it reaches the output"
            elif (behind_db := max(changes.values()) - change) > _WEAK_DB:
                yield "weak_microphone", f"{name} has lost {behind_db:.1f} dB against the others"


def _of_echo_reference(then: _Check, now: _Check) -> Iterator[tuple[str, str]]:
    rise_db = now.echo_dbfs - then.echo_dbfs
    stopped = [
        n for n in ON_TIME if then.cancelled_in(n) > _CANCELS_DB and now.cancelled_in(n) < _NO_EFFECT_DB
    ]
    if stopped and rise_db <= _ECHO_DB and now.cancelled_db > _CANCELS_DB:
        yield "dead_reference", f"no echo is cancelled in {len(stopped)} of {len(ON_TIME)} starts"
        return
    if rise_db <= _ECHO_DB and not stopped:
        return
    echo = f"the echo that is left is up {rise_db:z.0f} dB, to {now.echo_dbfs:.0f} dBFS"
    gains = {ms: now.echo_dbfs - now.levels[name] for ms, name in EARLY.items()}
    if (best_db := max(gains.values())) > max(rise_db / 2, _CANCELS_DB):
        early_ms = min(ms for ms, gain_db in gains.items() if gain_db > best_db - _CANCELS_DB)
        yield (
            "late_reference",
            f"the echo reference comes late: {echo}, and sending it {early_ms} ms early mends that",
        )
    elif stopped or now.cancelled_db < _NO_EFFECT_DB <= then.cancelled_db:
        dead = f"the echo reference is dead, or over {max(EARLY)} ms late"
        yield "dead_reference", f"{dead}: {echo}, the same as with none at all"
    else:
        yield "echo", f"in the channel check, {echo}"

"""The doctor's check of each input channel, before the DSP can mix a bad one away."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from firmware_bridge.board import Board
from rig.audio.samples import RATE_HZ, Samples, level_dbfs, to_wave
from rig.bench.checks import Check, broken, check, firmware_fails
from rig.bench.devices import capture_stream
from rig.bench.room import Room, find_start
from rig.capture import Capture, Stimulus, retried
from rig.errors import RigError
from rig.signal.examination import measure

QUIET_SAMPLES = RATE_HZ // 2
AT_ONCE = 2  # channels on the link, whose throughput on a board is not known
# Microphones of one model differ by 1 or 2 dB, and a room adds little to that over a few centimetres.
FAR_QUIETER_DB = 10
# This far under the loudest channel, the loudspeaker's sound may have leaked inside the codec.
CROSSTALK_DB = 30

_ROLES = {"M": "microphone", "R": "echo reference", "N": "unused"}
_CHECK_HARDWARE = "Check its opening in the case, its gain, and that the firmware selects it in the ES7210."
_MEND_LAYOUT = "Declare the channels in the codec's order. A CoreS3's four should be MRMN."


def describe_layout(layout: str) -> str:
    """
    >>> describe_layout("MR")
    'MR: 1 microphone, 2 echo reference'
    """
    return f"{layout}: " + ", ".join(f"{at} {_ROLES[role]}" for at, role in enumerate(layout, 1))


@dataclass
class _Findings:
    """Channels count from 0 here, and from 1 in what is shown."""

    quiet: dict[int, Samples] = field(default_factory=dict)
    heard_db: dict[int, float] = field(default_factory=dict)  # against the level sent, of those that hear it
    copies: set[tuple[int, ...]] = field(default_factory=set)
    one_by_one: bool = False  # the link did not carry two

    def hears(self, channel: int) -> bool:
        loudest_db = max(self.heard_db.values(), default=0)
        return channel in self.heard_db and self.heard_db[channel] > loudest_db - CROSSTALK_DB

    def is_stuck(self, channel: int) -> bool:
        return not np.ptp(self.quiet[channel].astype(int)) and channel not in self.heard_db

    def floor_dbfs(self, channel: int) -> float:
        wave = to_wave(self.quiet[channel])
        return level_dbfs(wave - wave.mean())


class _Lost(Exception):
    def __init__(self, capture: Capture) -> None:
        self.capture = capture


def examine_channels(board: Board, room: Room | None, sound: Stimulus, *, audible: bool) -> Iterator[Check]:
    """`sound` is played in the room, if there is a loudspeaker. `audible` says that it is known to work."""
    layout, found = board.hello.channels, _Findings()
    microphones = [at for at, role in enumerate(layout) if role == "M"]

    def in_quiet(group: Sequence[int]) -> Capture:
        return capture_stream(board, lambda link: link.listen_raw(group, lambda got: got >= QUIET_SAMPLES))

    try:
        for group in combinations(microphones, min(AT_ONCE, len(microphones))):
            found.quiet |= _record(in_quiet, group, found)
        if room:
            others = [at for at in range(len(layout)) if at not in microphones]
            _play_to_each(room, sound, [*microphones, *others], found)
    except _Lost as lost:
        yield broken("channels", lost.capture)
        return
    except RigError as error:
        yield check("channels", False, error.cause, error.remedy)
        return
    sounded = audible or bool(found.heard_db)
    yield from (_microphone(at, microphones, found, sounded=sounded) for at in microphones)
    if len(microphones) > 1:
        yield _copies(found)
    yield _order(layout, found, sounded=sounded)


def _play_to_each(room: Room, sound: Stimulus, channels: Sequence[int], found: _Findings) -> None:
    for start in range(0, len(channels), AT_ONCE):
        group = sorted(channels[start : start + AT_ONCE])
        for at, samples in _record(partial(room.play_to_channels, sound), group, found).items():
            if find_start(sound, samples) is not None:
                found.heard_db[at] = measure(sound.samples, samples)["level_db"] or 0


def _record(
    listen: Callable[[Sequence[int]], Capture], group: Sequence[int], found: _Findings
) -> dict[int, Samples]:
    if len(group) == 1 or not found.one_by_one:
        # A lost frame of several channels may only show a slow link, so those are tried one by one instead.
        capture = retried(partial(listen, group)) if len(group) == 1 else listen(group)
        if capture.samples is not None:
            if len(group) > 1 and np.array_equal(*capture.samples.T) and len(np.unique(capture.samples)) > 1:
                found.copies.add(tuple(group))
            return dict(zip(group, capture.samples.T, strict=True))
        # A link that is too slow loses frames, or holds the firmware up until it overruns.
        if len(group) == 1 or capture.fault not in (None, "overrun"):
            raise _Lost(capture)
        found.one_by_one = True
    return {at: _record(listen, [at], found)[at] for at in group}


def _microphone(at: int, microphones: Sequence[int], found: _Findings, *, sounded: bool) -> Check:
    name = f"channel {at + 1}"
    if found.is_stuck(at):
        value = found.quiet[at][0]
        detail = f"is stuck at {value}" if value else "is dead: every sample is zero"
        return check(name, False, f"this microphone {detail}", _CHECK_HARDWARE)
    if sounded and at not in found.heard_db:
        return check(name, False, "this microphone does not hear the loudspeaker", _CHECK_HARDWARE)
    levels_db = (
        {each: found.heard_db[each] for each in microphones if each in found.heard_db}
        if sounded
        else {each: found.floor_dbfs(each) for each in microphones}
    )
    loudest = max(levels_db, key=levels_db.__getitem__)
    if (under_db := levels_db[loudest] - levels_db[at]) > FAR_QUIETER_DB:
        detail = f"this microphone is {under_db:.0f} dB quieter than channel {loudest + 1}"
        if sounded:
            return check(name, False, detail, _CHECK_HARDWARE)
        # The other one may only be noisy.
        return check(
            name, False, f"{detail}, in quiet", f"{_CHECK_HARDWARE} A loudspeaker tells more.", "warn"
        )
    if sounded:
        return check(name, True, f"hears the loudspeaker, {levels_db[at]:+.1f} dB from the level sent")
    return check(name, True, f"its samples move, at {levels_db[at]:.0f} dBFS")


def _numbers(channels: Sequence[int]) -> str:
    return " and ".join(str(at + 1) for at in channels)


def _copies(found: _Findings) -> Check:
    if found.copies:
        pairs = ", as are ".join(map(_numbers, sorted(found.copies)))
        remedy = "The firmware reads one I2S slot twice. Check its slot mask and channel count."
        return firmware_fails("copies", f"channels {pairs} are the same, bit for bit", remedy)
    if found.one_by_one:
        remedy = "Plug the board in directly, and lower the firmware's log level. On a UART, raise baud."
        return check("copies", False, "not looked for: the link lost two channels at once", remedy, "warn")
    return check("copies", True, "no microphone is a copy of another")


def _order(layout: str, found: _Findings, *, sounded: bool) -> Check:
    """Injection takes the layout on trust, so only a real sound can show that it is wrong."""
    if not sounded:
        remedy = "Only a loudspeaker shows that the declared order is the real one."
        return check("order", False, "no channel heard a loudspeaker", remedy, "not checked")
    hearing = [at for at in range(len(layout)) if found.hears(at)]
    detail = f"the loudspeaker is on channel {_numbers(hearing)}" if hearing else "no channel hears it"
    if (echo_reference := layout.find("R")) in hearing:
        wrong = f"channel {echo_reference + 1} is declared as the echo reference, and is a microphone"
        return firmware_fails("order", f"{wrong}: {detail}", _MEND_LAYOUT)
    fits = all(at in found.heard_db for at, role in enumerate(layout) if role == "M")
    remedy = f"A microphone is deaf, or {layout} is not the real order. {_MEND_LAYOUT}"
    return check("order", fits, detail, remedy)

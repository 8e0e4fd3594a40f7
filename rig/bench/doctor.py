"""The bench's self-test, from the port to the loudspeaker. Each check that fails gives its remedy."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np

from firmware_bridge.board import Board
from firmware_bridge.link import Link
from firmware_bridge.protocol import Flags, Source
from firmware_bridge.transport import PortLost
from rig.audio.samples import FULL_SCALE, RATE_HZ, Samples, gain, level_dbfs, to_samples, to_wave
from rig.bench import ports
from rig.bench.alerts import Watcher
from rig.bench.bench import Bench
from rig.bench.calibration import calibration_noise
from rig.bench.checks import Check, CheckStatus, broken, check, exit_code, firmware_fails
from rig.bench.devices import capture_stream, connect_board, firmware_of
from rig.bench.microphones import describe_layout, examine_channels
from rig.bench.room import Room, find_start
from rig.capture import Capture, Stimulus, retried
from rig.errors import FirmwareCrash, RigError
from rig.records import AttemptStatus
from rig.signal.examination import measure
from rig.text import Say

__all__ = ["Check", "examine", "exit_code"]

ECHO_S, LISTEN_S, NOISE_S = 3, 4, 1.5
INJECTED_S, INJECTED_DBFS = 2, -50
NEEDED_SPEED = 1.2  # times real time, each way
PACED_SPEED = 0.9  # through the DSP, which a board's microphone holds to just under real time
RATE_TOLERANCE = 0.03  # by the host's clock, over a few seconds
LOUDEST_FLOOR_DBFS = -45
CLIPPED_SHARE = 0.001
_THE_BENCH = "The bench is at fault, not the firmware."


def examine(
    bench: Bench, port: str | None, path: str | None, say: Say, *, alerts_gated: bool = False
) -> Iterator[Check]:
    """`path` is what the bench has to be fit for. With none, whatever it has is checked.

    Trouble with the broker only warns, unless a gate needs the product's alerts.
    """
    with bench.lock("rig doctor", say):
        try:
            yield from _device(bench, port, path)
        except RigError as error:  # it has gone, perhaps for a crash that a check has already shown
            yield check("device", False, error.cause, error.remedy)
        if bench.settings.mqtt and bench.settings.mqtt.alert:
            yield _alerts(bench, "fail" if alerts_gated else "warn")


def _device(bench: Bench, port: str | None, path: str | None) -> Iterator[Check]:
    try:
        found = ports.find_port(port, bench.settings)
    except PortLost as lost:
        yield check("port", False, str(lost), ports.remedy(lost.obstacle, port, bench.settings))
        return
    yield check("port", True, found)
    if ports.is_file(found):
        allowed = ports.may_use(found)
        detail = f"this user {'may' if allowed else 'may not'} use it"
        yield check("permissions", allowed, detail, ports.REMEDIES["no_permission"])
        if not allowed:
            return
    try:
        board = connect_board(port, bench.settings)
    except FirmwareCrash as crash:
        yield firmware_fails("hello", crash.cause, crash.remedy)
        return
    except RigError as error:
        yield check("hello", False, error.cause, error.remedy)
        return
    with closing(board):
        firmware = firmware_of(board.hello)
        detail = f"{firmware} on {firmware.board}, microphone gain {firmware.mic_gain_db:g} dB"
        yield check("hello", True, detail)
        if len(firmware.channels) > 1:
            yield check("channels", True, describe_layout(firmware.channels))
        yield from _link(board)
        if path != "inject":
            needed = path == "acoustic" or bench.settings.speaker.device is not None
            yield from _sound(board, bench, absent="fail" if needed else "not checked")


def _alerts(bench: Bench, unusable: CheckStatus) -> Check:
    try:
        with closing(Watcher(bench)) as watcher:
            watcher.require_reception()
    except RigError as error:
        return check("alerts", False, error.cause, error.remedy, unusable)
    topic = f'"{watcher.settings.topic}"'
    if watcher.has_received:
        proof = "a probe came back" if watcher.probe_came_back else "a message came"
        return check("alerts", True, f"{proof} on {topic}")
    why = "the broker took no probe" if watcher.settings.probe else "the probe is off"
    remedy = (
        "Until a message comes, a run cannot hold a missing alert against the firmware, and exits 2 for it. "
        "Keep a retained message on the topic. Or, if nothing takes every message there for an alert, "
        "set mqtt.alert.probe: true, and let this account write to it."
    )
    return check("alerts", False, f"nothing shows that {topic} reaches the rig: {why}", remedy, "warn")


class _Timed(NamedTuple):
    capture: Capture
    took_s: float

    @property
    def status(self) -> AttemptStatus:
        return self.capture.status


def _stream(board: Board, stream: Callable[[Link], Samples]) -> _Timed:
    """With the attempts that a trial gets."""

    def attempt() -> _Timed:
        began = time.perf_counter()  # on Windows, the monotonic clock may not tick in so short a time
        return _Timed(capture_stream(board, stream), time.perf_counter() - began)

    return retried(attempt)


def _link(board: Board) -> Iterator[Check]:
    sent = np.random.default_rng(0).integers(-FULL_SCALE, FULL_SCALE, ECHO_S * RATE_HZ, np.int16)
    capture, took_s = _stream(board, lambda link: link.inject(sent, Source.ECHO))
    speed = ECHO_S / took_s
    if capture.samples is None:
        yield broken("echo", capture)
        return
    exact = np.array_equal(capture.samples, sent)
    detail = f"{len(sent):,} samples came back {'bit for bit' if exact else 'changed'}"
    yield check("echo", exact, detail, "The bridge itself alters audio. Build it from this rig's sources.")
    detail = f"{speed * RATE_HZ * 2 / 1000:,.0f} kB/s each way, {speed:.1f} times real time"
    remedy = (
        "Plug the board in directly, and lower the firmware's log level. "
        "A UART needs 460800 baud or more, in the firmware and in bench.yaml."
    )
    yield check("throughput", speed >= NEEDED_SPEED, detail, remedy)
    if len(board.hello.injected_channels) > 1:
        yield _interleaved(board, len(board.hello.injected_channels))


def _interleaved(board: Board, channels: int) -> Check:
    """Through the DSP, as a run injects. The device waits for it, so a slow link loses nothing."""
    noise = np.random.default_rng(0).normal(0, gain(INJECTED_DBFS), (INJECTED_S * RATE_HZ, channels))
    capture, took_s = _stream(board, lambda link: link.inject(to_samples(noise)))
    speed = INJECTED_S / took_s
    if capture.samples is None:
        return broken("throughput", capture)
    kb_per_s = speed * channels * RATE_HZ * 2 / 1000
    detail = f"{channels} channels are injected at {speed:.2f} times real time ({kb_per_s:,.0f} kB/s)"
    remedy = "Inject runs lose nothing, but take longer than their audio. The link or the DSP is slow."
    return check("throughput", speed >= PACED_SPEED, detail, remedy, "warn")


def _sound(board: Board, bench: Bench, absent: CheckStatus) -> Iterator[Check]:
    """`absent` is the status of a part that the bench lacks."""
    if not board.hello.flags & Flags.MICROPHONE:
        remedy = "Only --path inject will work. See `rig device --mic`."
        yield check("microphone", False, "the device has none", remedy, absent)
        return
    counts: list[tuple[float, int]] = []

    def enough(received: int) -> bool:
        counts.append((time.monotonic(), received))
        return counts[-1][0] - counts[0][0] > LISTEN_S

    def listen(link: Link) -> Samples:
        counts.clear()
        return link.listen(enough)

    quiet = _stream(board, listen).capture
    if quiet.samples is None:
        yield broken("microphone", quiet)
        return
    times, received = np.array(counts[len(counts) // 8 :]).T
    rate_hz = float(np.polyfit(times - times[0], received, 1)[0])
    remedy = "Check the I2S clock and slot settings: stereo read as mono doubles the rate."
    detail = f"{rate_hz:,.0f} Hz by this computer's clock"
    yield check("sample rate", abs(rate_hz / RATE_HZ - 1) <= RATE_TOLERANCE, detail, remedy)
    sound = Stimulus(np.pad(calibration_noise(NOISE_S), RATE_HZ // 4))
    with ExitStack() as stack:
        try:
            room: Room | None = stack.enter_context(closing(opened := Room(board, bench)))
            speaker = list(_speaker(opened, sound))
            was_lost = speaker[0].remedy == _THE_BENCH
        except RigError as error:
            room, speaker = None, [check("speaker", False, error.cause, error.remedy, absent)]
            was_lost = absent == "fail"
        audible = speaker[0].status == "pass"
        yield from _microphone(quiet.samples, hears_speaker=None if was_lost else audible)
        yield from speaker
        if len(board.hello.channels) > 1:
            yield from examine_channels(board, room, sound, audible=audible)


def _microphone(quiet: Samples, *, hears_speaker: bool | None) -> Iterator[Check]:
    """`hears_speaker` is None where the bench failed to play."""
    wave = to_wave(quiet)
    if len(wave) and np.ptp(wave):
        floor_dbfs, clipped = level_dbfs(wave - wave.mean()), float(np.mean(np.abs(wave) > 0.999))
        yield check("microphone", True, "its samples move")
        remedy = "Quieten the room, move fans and power supplies away, or lower the gain."
        quiet_enough = floor_dbfs <= LOUDEST_FLOOR_DBFS
        yield check("noise floor", quiet_enough, f"{floor_dbfs:.0f} dBFS", remedy, "warn")
        yield _clipping(clipped, "in quiet", "Lower the microphone's gain.")
    elif hears_speaker:
        detail = "digital silence in quiet, yet it hears the loudspeaker"
        yield check("microphone", False, detail, "Expected only of a noise gate or a virtual device.", "warn")
    elif hears_speaker is None and not wave.any():
        detail = "digital silence in quiet, as from a noise gate, and the loudspeaker did not play"
        yield check("microphone", False, detail, "Mend the loudspeaker first.", "not checked")
    else:
        detail = f"stuck at {quiet[0]}" if wave.any() else "silent: every sample is zero"
        yield check("microphone", False, detail, "Check the ES7210's power rail, its gain and the I2S pins.")


def _clipping(share: float, when: str, remedy: str) -> Check:
    return check("clipping", share <= CLIPPED_SHARE, f"{share:.1%} of samples, {when}", remedy)


def _speaker(room: Room, stimulus: Stimulus) -> Iterator[Check]:
    capture, nearby = retried(lambda: room.play(stimulus))
    if capture.samples is None:
        yield broken("speaker", capture, _THE_BENCH)
    elif find_start(stimulus, capture.samples) is not None:
        heard = measure(stimulus.samples, capture.samples)
        yield check(
            "speaker", True, f"the device hears it, {heard['level_db'] or 0:+.1f} dB from the level sent"
        )
        remedy = "Turn the loudspeaker down, or lower the microphone's gain."
        yield _clipping((heard["clipped_percent"] or 0) / 100, "at the level of speech", remedy)
        if room.has_reference:
            detail = f"it {'does not hear' if nearby is None else 'hears'} the loudspeaker"
            remedy = "Check its cable, power and gain, or take reference_microphone out of bench.yaml."
            yield check("reference microphone", nearby is not None, detail, remedy)
    elif nearby is not None:
        detail = "the reference microphone hears it, and the device does not"
        yield firmware_fails("speaker", detail, "The firmware is deaf.")
    else:
        remedy = (
            "It could be either a dead loudspeaker or deaf firmware. "
            "A reference_microphone in bench.yaml tells which."
        )
        yield check("speaker", False, "the device does not hear it", remedy)
    level, remedy = room.level, "Run `rig calibrate` with a sound meter."
    detail = "; ".join(filter(None, (level.description, f"playing at {room.card.rate_hz:,} Hz", level.doubt)))
    yield check("calibration", level.calibrated and not level.doubt, detail, remedy, "warn")

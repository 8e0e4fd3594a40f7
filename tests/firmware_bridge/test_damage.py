"""The host's end of the link, on a wire that cannot be trusted."""

from collections import Counter

import numpy as np
import pytest

from firmware_bridge import protocol as wire
from firmware_bridge.board import Board, BoardLost
from firmware_bridge.complaints import PIPELINE_FAILED, PIPELINE_HUNG, Complaint
from firmware_bridge.console import Console
from firmware_bridge.link import DeviceFault, LinkDamage
from firmware_bridge.transport import LoopbackTransport, PortLost
from firmware_bridge.virtual import RESET_PANIC, RESET_POWERON, RESET_USB, VirtualDevice

SAMPLES = np.random.default_rng(0).integers(-30_000, 30_000, 3_000, np.int16)


class Wire(LoopbackTransport):
    """Passes each direction through a function."""

    def __init__(self, device, down=bytes, up=bytes):
        super().__init__(device)
        self.device, self.down, self.up = device, down, up

    def write(self, data):
        super().write(self.down(data))

    def read(self, timeout_s):
        return self.up(super().read(timeout_s))


def connect(**settings):
    transport = Wire(VirtualDevice())
    return Board(lambda _: transport, **{"timeout_s": 0.5, "reconnect_s": 0.2} | settings), transport


def inject(board):
    return board.run(lambda link: link.inject(SAMPLES))


def test_in_1000_damaged_trials_every_capture_is_exact_or_invalid():
    (board, transport), outcomes = connect(timeout_s=0.4), Counter()
    for seed in range(1_000):
        rng = np.random.default_rng(seed)
        wounds = sorted(rng.integers(0, 12_800, rng.integers(1, 4)), reverse=True)
        passed = [0]

        def damage(data, rng=rng, wounds=wounds, passed=passed):
            data, passed[0] = bytearray(data), passed[0] + len(data)
            while wounds and wounds[-1] < passed[0] and data:
                at, size = wounds.pop() % len(data), int(rng.choice([1, 1, 2, 64]))
                flipped = bytes([data[at] ^ 1 << rng.integers(8)]) + data[at + 1 : at + size]
                data[at : at + size] = [b"", flipped, rng.bytes(size) + data[at : at + size]][rng.integers(3)]
            return bytes(data)

        transport.down = transport.up = damage
        try:
            assert np.array_equal(inject(board), SAMPLES), seed
            outcomes["exact"] += 1
        except LinkDamage:
            outcomes["invalid"] += 1
    transport.down = transport.up = bytes
    assert outcomes["invalid"] > 800
    assert np.array_equal(inject(board), SAMPLES)


def test_logs_between_frames_are_kept_and_cost_no_sample():
    board, transport = connect()
    transport.up = lambda data: data and b"\x1b[0;32mI (10) afe: caf\xc3\xa9\x1b[0m\r\n" + data
    assert np.array_equal(inject(board), SAMPLES)
    assert "I (10) afe: café\n" in board.console.text


def test_stale_frames_from_an_earlier_host_are_ignored():
    device = VirtualDevice()
    device.receive(
        wire.encode(wire.Start(7, wire.Source.INJECT)) + wire.encode(wire.AudioIn(7, 0, b"\1\2" * 99))[:-9]
    )
    assert np.array_equal(inject(Board(lambda _: Wire(device))), SAMPLES)


@pytest.mark.parametrize(
    "words", ["E (9) task_wdt: Task watchdog got triggered.", "Brownout detector was triggered"]
)
def test_a_complaint_fails_the_trial_in_the_devices_own_words(words):
    board, transport = connect()
    transport.device.log(words)
    with pytest.raises(DeviceFault) as fault:
        inject(board)
    assert words in fault.value.words
    assert words not in str(fault.value)
    assert np.array_equal(inject(board), SAMPLES)


def test_the_device_is_not_reset_between_trials_and_a_silent_reboot_is_noticed():
    board, transport = connect()
    boot_id = board.hello.boot_id
    for _ in range(3):
        inject(board)
    assert board.run(lambda link: link.hello(1)).boot_id == boot_id
    transport.device.boot(RESET_PANIC)
    with pytest.raises(DeviceFault, match=r"rebooted \(panic\)"):
        inject(board)


@pytest.mark.parametrize(
    ("reason", "error"),
    [(None, LinkDamage), *((reason, DeviceFault) for reason in (RESET_POWERON, RESET_USB, RESET_PANIC))],
)
def test_a_lost_port_is_the_cable_unless_the_device_comes_back_from_a_boot(reason, error):
    board, transport = connect()

    def pull(_):
        transport.up = bytes
        if reason:
            transport.device.boot(reason)
        raise PortLost("gone")

    transport.up = pull
    with pytest.raises(error):
        inject(board)
    assert np.array_equal(inject(board), SAMPLES)


def test_a_device_that_is_slow_to_come_back_has_still_rebooted():
    board, transport = connect()

    def gone(_):
        raise PortLost("gone")

    transport.up = gone
    with pytest.raises(LinkDamage):
        inject(board)
    transport.up = bytes
    transport.device.boot(RESET_POWERON)
    with pytest.raises(DeviceFault, match=r"rebooted \(power-on\)"):
        inject(board)
    assert np.array_equal(inject(board), SAMPLES)


def test_a_device_that_a_reset_does_not_wake_is_power_cycled(tmp_path):
    cycled = tmp_path / "cycled"
    board, transport = connect(timeout_s=0.2, power_cycle=f"touch {cycled}")
    transport.up = lambda data: data if cycled.exists() else b""
    with pytest.raises(DeviceFault, match="hung"):
        inject(board)
    assert np.array_equal(inject(board), SAMPLES)


def test_a_device_that_never_comes_back_is_lost():
    board, transport = connect(timeout_s=0.2)
    transport.up = lambda _: b""
    with pytest.raises(DeviceFault):
        inject(board)
    with pytest.raises(BoardLost, match="even after a reset"):
        inject(board)


def test_a_device_that_babbles_without_end_has_hung_and_its_log_is_bounded():
    board, transport = connect(timeout_s=0.3)
    transport.up = lambda _: b"W (1) wifi: retrying\n" * 200
    with pytest.raises(DeviceFault, match="hung"):
        inject(board)
    assert len(board.console.text) < 40_000


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (f"{PIPELINE_HUNG} no output for 10 s", "hang"),
        (f"{PIPELINE_FAILED} it exited with status 1: it hung: says the program", "crash"),
        ("assert failed: feed.c:12 (it hung: again)", "crash"),
    ],
)
def test_a_failure_is_told_by_its_sign_and_not_by_the_words_that_follow(line, kind):
    console = Console()
    console.add(f"I (1) boot\n{line}\nmore\n".encode())
    assert console.complaint == Complaint(kind, line)

"""A device across trials: connecting, telling its faults from the link's, and bringing it back."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, TypeVar

from firmware_bridge.child import Child, ChildFailed
from firmware_bridge.console import Console, DeviceError, reset_reason_name
from firmware_bridge.link import DeviceFault, Link, LinkDamage, NoAnswer, Reports, Unsuitable
from firmware_bridge.protocol import RATE_HZ, Hello, is_layout
from firmware_bridge.startup import diagnose
from firmware_bridge.transport import DeviceExited, Obstacle, PortLost, Transport

_POWER_CYCLE_TIMEOUT_S = 60
_STALE_S = 0.25  # what comes this soon after the port first opens may have been waiting in it
_DROPS_IN_A_LOOP = 2

Opener = Callable[[Callable[[bytes], None]], Transport]  # given where to put console text of its own
T = TypeVar("T")


class BoardLost(DeviceError):
    """No device answers, and nothing that the rig can do has brought it back."""

    def __init__(self, detail: str, obstacle: Obstacle = "unknown", words: str = "") -> None:
        super().__init__(detail, words)
        self.obstacle = obstacle


class Board:
    """With `absent_s`, the port may be away for that long at first, and then come and go, as in a boot loop.

    `just_booted` says that no text can be left from before.
    """

    def __init__(
        self,
        opener: Opener,
        *,
        timeout_s: float = 5,
        reconnect_s: float = 15,
        power_cycle: str | None = None,
        absent_s: float = 0,
        just_booted: bool = False,
    ) -> None:
        self._opener, self._power_cycle = opener, power_cycle
        self._timeout_s, self._reconnect_s = timeout_s, reconnect_s
        self.console = Console()
        self._link: Link | None = None
        self._faulty_boot: int | None = None
        self._afresh: Literal["reset", "restart"] | None = None
        self._last_exit: DeviceExited | None = None
        self._may_be_stale = not just_booted
        try:
            self.hello = self._meet_first(absent_s)
        except BaseException:
            self.close()
            raise
        self.console = Console()  # what was waiting in the port belongs to no trial

    @property
    def free_heap_bytes(self) -> int | None:
        return self._link.free_heap_bytes if self._link else None

    @property
    def reports(self) -> Reports | None:
        return self._link.reports if self._link else None

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def start_afresh(self, how: Literal["reset", "restart"]) -> None:
        """Before the next stream: by the reset of its DSP that the firmware offers, or by a boot."""
        self._afresh = how

    def run(self, stream: Callable[[Link], T]) -> T:
        """Run one stream, with `console` holding its text. Raises DeviceFault, LinkDamage or BoardLost."""
        afresh, self._afresh = self._afresh, None
        try:
            self._make_ready(restart=afresh == "restart")
        except BoardLost as lost:
            if lost.obstacle != "crashing" or self._faulty_boot is not None:
                raise
            self._faulty_boot = self.hello.boot_id  # no trial has failed for this yet
            raise DeviceFault("crash", str(lost), lost.words) from None
        assert self._link
        self.console = Console()
        if afresh == "reset":
            self._link.reset_before_next_stream()
        try:
            result = stream(self._link)
        except DeviceFault as fault:
            raise self._blame(fault) from None
        except DeviceExited as exit_:
            raise self._blame(DeviceFault("crash", str(exit_))) from None
        except PortLost as lost:
            raise self._explain_loss(lost) from None
        except LinkDamage:
            if not self.console.complaint:
                raise
        if self.console.complaint:  # the task watchdog, for one, complains and carries on
            raise self._blame(DeviceFault("crash", "the device reported a fault"))
        return result

    def _make_ready(self, *, restart: bool) -> None:
        if self._faulty_boot is not None:
            self._recover()
        elif self._link is None:  # the port went away, and the device has not yet said why
            boot_id = self.hello.boot_id
            self._recover()
            if self.hello.boot_id != boot_id:
                raise self._rebooted()
        if restart:
            self._restart()

    def _blame(self, fault: DeviceFault) -> DeviceFault:
        kind, detail = fault.kind, str(fault)
        if kind != "overrun":
            self._faulty_boot = self.hello.boot_id
        if kind == "reboot":
            with suppress(BoardLost):
                detail += f" ({reset_reason_name(self._greet(self._timeout_s).reset_reason)})"
        if complaint := self.console.complaint:
            return DeviceFault(complaint.kind, detail, complaint.words)
        return DeviceFault(kind, detail)

    def _explain_loss(self, lost: PortLost) -> Exception:
        """A crash can take the USB port down with it, so ask the device what happened."""
        self.close()
        boot_id = self.hello.boot_id
        with suppress(BoardLost):
            self._meet_again(self._reconnect_s)
        if self.hello.boot_id != boot_id:
            return self._rebooted()
        if self.console.complaint:
            return self._blame(DeviceFault("crash", "the device dropped off the bus"))
        return LinkDamage(f"the port went away ({lost})")

    def _rebooted(self) -> DeviceFault:
        """Whatever reason the chip gives: firmware that cuts its own power comes back as from power-on."""
        reason = reset_reason_name(self.hello.reset_reason)
        words = self.console.words_of_complaint
        return DeviceFault("reboot", f"the device dropped off the bus and rebooted ({reason})", words)

    def _recover(self) -> None:
        """Until it has booted afresh: on its own, by reset, then by the bench's power cycle."""
        trouble: BoardLost | None = None
        for remedy in (None, self._reset, self._cycle_power if self._power_cycle else None):
            if remedy:
                remedy()
            elif trouble:
                continue
            try:
                self._meet_again(self._reconnect_s if remedy else min(1.0, self._timeout_s))
                trouble = None
            except BoardLost as lost:
                trouble = lost
            if not trouble and self.hello.boot_id != self._faulty_boot:
                break
        if trouble:
            tried = "a reset and a power cycle" if self._power_cycle else "a reset"
            raise BoardLost(f"{trouble}, even after {tried}", trouble.obstacle, trouble.words)
        self._faulty_boot = None

    def _restart(self) -> None:
        """With a new link, so that no half of a frame is left from the last boot."""
        self._reset()
        assert self._link
        self._link = Link(self._link.transport, lambda: self.console, self._timeout_s)
        self._last_exit = None
        self.console = Console()
        self._meet_again(self._reconnect_s)
        if self._last_exit:
            raise DeviceFault("crash", f"{self._last_exit} as it started", self.console.words_of_complaint)

    def _reset(self) -> None:
        if self._link:
            self._link.transport.reset()

    def _cycle_power(self) -> None:
        assert self._power_cycle
        self.close()
        child = Child(self._power_cycle, whole_input=b"")
        try:
            child.require_success(_POWER_CYCLE_TIMEOUT_S)
        except ChildFailed as failure:
            child.close()
            errors = failure.errors.decode(errors="replace").strip()
            raise BoardLost(f"the power_cycle command {failure}: {errors}") from None

    def _meet_again(self, patience_s: float) -> Hello:
        hello = self._greet(patience_s)
        if (hello.elf_sha256, hello.board) != (self.hello.elf_sha256, self.hello.board):
            self.close()
            raise Unsuitable(f"another board or firmware ({hello.project} {hello.version}) now answers")
        self.hello = hello
        return hello

    def _meet_first(self, absent_s: float) -> Hello:
        try:
            return self._greet(self._timeout_s, absent_s)
        except BoardLost as lost:
            if lost.obstacle != "crashed_earlier":
                raise
        self._reset()  # only a new boot shows whether that crash was of this firmware
        return self._greet(self._timeout_s, absent_s)

    def _greet(self, patience_s: float, absent_s: float | None = None) -> Hello:
        began, drops, fresh = time.monotonic(), 0, self.console.from_now()
        while True:
            try:
                if not self._link:
                    transport = self._opener(lambda text: self.console.add(text))
                    self._link = Link(transport, lambda: self.console, self._timeout_s)
                if self._may_be_stale:
                    try:
                        with suppress(NoAnswer):
                            return _usable(self._link.hello(_STALE_S))
                    finally:
                        self._may_be_stale, fresh = False, self.console.from_now()
                return _usable(self._link.hello(max(began + patience_s - time.monotonic(), 0.5)))
            except NoAnswer:
                raise BoardLost(*(diagnose(fresh) or self._silence(fresh))) from None
            except (PortLost, DeviceExited) as lost:
                drops += self._link is not None
                self.close()
                self._last_exit = lost if isinstance(lost, DeviceExited) else self._last_exit
                wait_s = patience_s if absent_s is None or (absent_s and drops) else absent_s
                if time.monotonic() >= began + wait_s:
                    raise BoardLost(*self._loss(lost, fresh, drops)) from None
                time.sleep(0.1)

    def _silence(self, fresh: Console) -> tuple[str, Obstacle, str]:
        console = self.console
        if console.complaint and "rst:0x" not in fresh.text and not console.in_download_mode:
            return "no answer to hello since it crashed", "crashed_earlier", console.complaint.words
        last = "".join(console.text.strip().splitlines()[-1:])[:120]
        return "no answer to hello", "download_mode" if console.in_download_mode else "silent", last

    def _loss(self, lost: PortLost | DeviceExited, fresh: Console, drops: int) -> tuple[str, Obstacle, str]:
        words = self.console.words_of_complaint or self.console.text[-300:]
        if isinstance(lost, DeviceExited):
            crashed = lost.crashed or fresh.complaint
            return f"{lost} as it started", "crashing" if crashed else "unknown", words
        if found := diagnose(fresh):
            return found
        if drops >= _DROPS_IN_A_LOOP:
            return f"the port keeps going away ({lost})", "dropping", words
        return str(lost), lost.obstacle, words


def _usable(hello: Hello) -> Hello:
    if hello.rate_hz != RATE_HZ or not hello.window_samples:
        raise Unsuitable(f"it runs at {hello.rate_hz} Hz with a window of {hello.window_samples}")
    if hello.channels and not is_layout(hello.channels):
        raise Unsuitable(f"it declares the channels {hello.channels!r}, which is no layout of M, R and N")
    return hello

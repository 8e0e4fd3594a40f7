"""One result of the doctor's, and whose fault a set of them shows."""

from collections.abc import Sequence
from typing import Literal, Self

from rig.capture import Capture
from rig.privacy.quotes import quoting
from rig.privacy.text import Message, shown
from rig.schema import Record

CheckStatus = Literal["pass", "warn", "fail", "not checked"]


class Check(Record):
    name: str
    status: CheckStatus
    detail: Message
    remedy: Message = ""
    firmware_at_fault: bool = False

    def as_shown(self, *, allowed: bool) -> Self:
        """With the device's own words, if that is `allowed`."""
        return self.replaced(
            **{key: shown(getattr(self, key), allowed=allowed) for key in ("detail", "remedy")}
        )


def exit_code(checks: Sequence[Check]) -> int:
    """1 only where the bench is known to be sound, and the firmware is not."""
    failed = [each for each in checks if each.status == "fail"]
    return 0 if not failed else 1 if any(each.firmware_at_fault for each in failed) else 2


def check(
    name: str, good: object, detail: Message, remedy: str = "", otherwise: CheckStatus = "fail"
) -> Check:
    return Check(
        name=name, status="pass" if good else otherwise, detail=detail, remedy="" if good else remedy
    )


def firmware_fails(name: str, detail: Message, remedy: Message) -> Check:
    return Check(name=name, status="fail", detail=detail, remedy=remedy, firmware_at_fault=True)


def broken(name: str, capture: Capture, remedy: str = "Try another cable, and no hub.") -> Check:
    """`remedy` is for a capture that was lost with no fault of the device."""
    if capture.fault:
        log = quoting(" Its log ends", capture.log[-300:]) + "." if capture.log.strip() else ""
        return firmware_fails(name, capture.problem or "", "The firmware failed." + log)
    return check(name, False, capture.problem or "", remedy)

"""Finding the reason for a crash in a console's text. The forms are those of ESP-IDF 5.5's source."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

Failure = Literal["crash", "hang", "reboot", "overrun", "flood"]

# The virtual device prints these for a pipeline. Its console is all that protocol version 1 can tell them by.
PIPELINE_FAILED = "Pipeline failed:"
PIPELINE_HUNG = f"{PIPELINE_FAILED} it hung:"
BROWNOUT = "Brownout detector was triggered"

_PANIC, _ABORT, _ERROR_CHECK = "Guru Meditation Error", "abort() was called", "ESP_ERROR_CHECK failed:"
_TASK_WATCHDOG, _BACKTRACE, _REBOOTING = "Task watchdog got triggered", "Backtrace:", "Rebooting..."
_CRASH_SIGNS = (
    _PANIC, _ABORT, _ERROR_CHECK, "assert failed:", _BACKTRACE, _REBOOTING, "A stack overflow in task",
    "Stack canary watchpoint", "CORRUPT HEAP", "Interrupt wdt timeout", _TASK_WATCHDOG, BROWNOUT,
    PIPELINE_FAILED, "ERROR: AddressSanitizer", "runtime error:",
)  # fmt: skip
_SIGNS: dict[str, Failure] = {PIPELINE_HUNG: "hang", **dict.fromkeys(_CRASH_SIGNS, "crash")}
ANY_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))

ERROR_LOG = re.compile(r"E \([\d:.]+\) ")
_LOG_OR_REGISTERS = re.compile(r"[EWIDV] \([\d:.]+\) |[A-Z0-9]+ *: 0x[0-9a-f]{8}")
# The lines after a sign that say where or why.
_CONTINUATIONS = {
    _PANIC: re.compile(r"(?!Core +\d|Memory dump|Backtrace:)(.+)"),
    _ERROR_CHECK: re.compile(r"((?:file|func|expression): .*)"),
    _TASK_WATCHDOG: re.compile(r".*task_wdt: +((?:- |Tasks |CPU ).*)"),
}
_LEAD_CHARACTERS = 80  # of a line, before its sign
_QUOTED_CHARACTERS = 400

_WHOLE, _CUT_SHORT, _NO_REASON = range(3)


@dataclass(frozen=True)
class Complaint:
    kind: Failure
    words: str  # the device's own


def find_complaint(text: str) -> Complaint | None:
    r"""The first failure whose reason is whole. A port that opens in a boot loop gets the end of one first.

    >>> find_complaint("Rebooting...\nI (31) boot\n\nno codec\n\nBacktrace: 0x4037:0x3fc9\n").words
    'no codec'
    """
    best = min(_reasons(text.split("\n")), key=lambda found: found[0], default=None)
    return Complaint(best[1], best[2][:_QUOTED_CHARACTERS]) if best else None


def _reasons(lines: Sequence[str]) -> Iterator[tuple[int, Failure, str]]:
    """For each sign: how much of its reason there is, its kind, and the reason."""
    before, before_at = "", 0
    for at, line in enumerate(lines):
        if found := ANY_SIGN.search(line):
            sign, words = found[0], line[max(found.start() - _LEAD_CHARACTERS, 0) :].strip()
            if sign == _BACKTRACE and before and not _LOG_OR_REGISTERS.match(before):
                # esp_system_abort() prints only the caller's message.
                yield _WHOLE if before_at else _CUT_SHORT, "crash", before
            elif sign in (_BACKTRACE, _REBOOTING):
                yield _NO_REASON, "crash", words
            elif sign == _ABORT and ERROR_LOG.match(before):
                yield _WHOLE, "crash", f"{before} {words}"
            elif sign == _ABORT and before.startswith("expression: "):
                yield _CUT_SHORT, "crash", f"{before} {words}"
            else:
                yield _WHOLE, _SIGNS[sign], " ".join([words, *_continuation(sign, lines[at + 1 :])])
        if line.strip():
            before, before_at = line.strip(), at


def _continuation(sign: str, lines: Sequence[str]) -> list[str]:
    if not (form := _CONTINUATIONS.get(sign)):
        return []
    return [found[1] for found in takewhile(bool, (form.match(line.strip()) for line in lines)) if found]

"""The doctor's checks, and the catalogue of faults, on the terminal."""

from collections.abc import Iterable

from firmware_bridge.faults import CHANNEL_FAULTS, FAULTS
from rig.bench import doctor
from rig.bench.doctor import Check
from rig.reports.screen import say, status, table, text


def show_checks(checks: Iterable[Check]) -> int:
    """Each as soon as it is made. Returns the exit code."""
    shown = []
    for check in checks:
        say(status(check.status) + text(f"{'':{12 - len(check.status)}}{check.name:13}{check.detail}"))
        if check.remedy:
            say(f"{'':25}{check.remedy}", "bold")
        shown.append(check)
    code = doctor.exit_code(shown)
    meaning = ("No check failed.", "The firmware is at fault.", "The bench is not fit to measure.")[code]
    say(f"{meaning} (exit {code})")
    return code


def show_faults() -> None:
    kinds = (FAULTS | CHANNEL_FAULTS).values()
    rows = ((k.name, k.summary, f"{k.default:g} {k.unit}" if k.unit else "") for k in kinds)
    table(("fault", "what it does", "default SIZE"), rows)

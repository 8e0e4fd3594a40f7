"""The trend in words, for every view."""

import re
from collections.abc import Iterator, Sequence

from rig.judging.report import Drift, Release, Trend
from rig.reports.margins import span
from rig.reports.screen import say, say_each, table, warn
from rig.reports.wording import percent, score
from rig.scoring.chance import says_nothing
from rig.signal.measures import COMPARED
from rig.text import count

COLUMNS = (
    "label", "date", "firmware", "clips", "passed", "median call's margin, dB", "hearing", "weakest call",
    "level", "result", "by",
)  # fmt: skip


def row(release: Release) -> list[str]:
    return [
        release.decision or "-",
        f"{release.date:%Y-%m-%d}",
        release.firmware,
        f"{release.clips:,}",
        percent(release.passed_share),
        ", ".join(f"{scene} {margin_db:.1f}" for scene, margin_db in sorted(release.margins.items())) or "-",
        score(release.hearing),
        score(release.help_hearing),
        "-" if release.level_db is None else f"{release.level_db:+.1f} dB",
        release.verdict.replace("_", " "),
        release.by or "-",
    ]


def heading(drift: Drift) -> str:
    return (
        f'Since "{drift.since}", of {drift.date:%Y-%m-%d}, on the {count(drift.clips, "clip")} that both have'
    )


def changes(drift: Drift) -> Iterator[str]:
    """In brackets is the range that repetition alone leaves possible."""
    for name, found, form in (("Hearing score", drift.hearing, ".3f"), ("Word error rate", drift.wer, ".1%")):
        if found:
            by = found.change
            reach = "too few trials" if says_nothing(by) else f"{by.low:+{form}} to {by.high:+{form}}"
            yield f"{name}: {found.before:{form}} to {found.after:{form}}, or {by.value:+{form}} ({reach})"
    for scene, by in drift.margins.items():
        yield f"Margin in {scene}: {by.value:+.1f} dB ({span((by.low, by.high), '+.1f')})"
    for name, amount in drift.signal.items():
        what, unit = re.split(r"[;.] ", COMPARED[name].meaning)[0], COMPARED[name].unit.replace("dBFS", "dB")
        yield f"{what}: {amount:+g} {unit} ({name})"
    if not drift.signal:
        yield "No measure of the sound has moved past its tolerance"


def show_trends(trends: Sequence[Trend], warnings: Sequence[str]) -> None:
    for trend in trends:
        say(trend.title, "bold")
        table(COLUMNS, map(row, trend.releases), range(3, 9))
        if trend.drift:
            say(f"{heading(trend.drift)}:")
            say_each(changes(trend.drift), before="  ")
        warn(trend.warnings)
        say("")
    warn(warnings)

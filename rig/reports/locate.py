"""The result of `rig locate`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from rig.reports.screen import diff, say, say_each, status, text
from rig.schema import Record


class Stage(Record):
    name: str
    result: Literal["kept", "lost", "not tried"]
    detail: str
    evidence: tuple[str, ...] = ()
    words: str | None = Field(default=None, exclude=True)  # a diff, for the terminal only


class Location(Record):
    format: Literal[1] = 1
    fixture: str
    stage: str | None
    cause: str | None
    stages: tuple[Stage, ...]
    notes: tuple[str, ...]
    needs_event: bool = Field(default=False, exclude=True)  # it is a cry

    @property
    def untried(self) -> list[str]:
        return [stage.name for stage in self.stages if stage.result == "not tried"]

    def exit_code(self, *, port_given: bool) -> int:
        """A recording that met none of the team's code has not been shown to survive it."""
        asked_for = "inject" in self.untried and (port_given or "loopback" in self.untried)
        asked_for |= self.needs_event and "event" in self.untried
        return 1 if self.cause else 2 if asked_for else 0


def show_location(location: Location, file: Path, *, hide_words: bool) -> None:
    say("")
    for stage in location.stages:
        padding = " " * (11 - len(stage.result))
        say(text(f"{stage.name:10}") + status(stage.result) + text(padding + stage.detail))
        if stage.name == location.stage:
            for line in ([stage.words] if stage.words and not hide_words else []) + list(stage.evidence):
                say(diff(f"{'':21}{line}"))
    say("")
    say_each((*location.notes, f"Wrote {file}"), "dim")
    if location.cause:
        say(f"First lost at {location.stage}: the {location.cause}.", "bold red")
    elif location.needs_event and "event" in location.untried:
        say("Cannot tell: a cry needs an event gate, and a device that reports its events.", "bold")
    else:
        untried = f" Not tried: {', '.join(location.untried)}." if location.untried else ""
        say(f"No stage that was tried loses it.{untried}", "bold")

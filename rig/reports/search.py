"""The result of `rig locate` on a long recording. All of it is restricted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from rig.privacy.text import HIDDEN
from rig.reports.pages import template
from rig.reports.players import Sound, players
from rig.reports.screen import say, say_each, table
from rig.schema import Record
from rig.text import clock, count


class OnDevice(Record):
    """One trial of a candidate, through the team's DSP."""

    text: str | None  # None if the device failed
    help_heard: bool | None  # None if there was no phrase to lose
    events: tuple[str, ...] | None  # None if nothing listened for them
    problem: str = ""

    @property
    def summary(self) -> str:
        """It quotes nobody."""
        if self.text is None:
            return "failed"
        words = {
            True: "phrase kept",
            False: "phrase lost",
            None: "gave words" if self.text else "gave no words",
        }
        events = [] if self.events is None else [f"raised {', '.join(self.events) or 'no event'}"]
        return ", ".join([words[self.help_heard], *events])


class Candidate(Record):
    start_s: float
    end_s: float
    text: str
    why: str
    device: OnDevice | None = None
    command: str  # that makes a fixture of it


class Search(Record):
    format: Literal[1] = 1
    file: str
    searched_s: float
    candidates: tuple[Candidate, ...]  # the best first
    notes: tuple[str, ...]
    exit_code: int  # 1 if the device crashed or hung, and 2 if one was named and could not be tried

    @property
    def headline(self) -> str:
        found = count(len(self.candidates), "candidate") if self.candidates else "No candidate"
        return f"{found} in {clock(self.searched_s)} of audio"


def render_search(search: Search, sounds: Sequence[Sequence[Sound]]) -> str:
    sides = [list(players(own)) for own in sounds]
    return template("locate.html").render(search=search, sides=sides, clock=clock)


def show_search(search: Search, page: Path, *, hide_words: bool) -> None:
    rows = [
        (
            number,
            clock(c.start_s),
            c.why,
            c.device.summary if c.device else "",
            HIDDEN if hide_words else c.text,
        )
        for number, c in enumerate(search.candidates, 1)
    ]
    if rows:
        table(("", "at", "why", "on the device" * any(c.device for c in search.candidates), "heard"), rows)
    say_each(search.notes, "dim")
    say(f"{search.headline}. To listen, and for the command that adds each, open {page}", "bold")

"""The templates of report.html and compare.html, and the filters that they share."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from rig.errors import printable
from rig.reports import charts, margins, trend, wording
from rig.signal.measures import COMPARED
from rig.text import count

Words = list[tuple[str, bool]]  # each stretch of words, and whether the other side differs there
_CHANGES = re.compile(r"\[-(.*?)-\]|\{\+(.*?)\+\}")
_RATES = re.compile(r"\b(WER|ASR-IFR)\b")


def both_sides(diff: str) -> tuple[Words, Words]:
    """What was sent and what came back, apart, so that 15 heard as 50 can never read as 1550.

    >>> both_sides("take [-15-]{+50+} mg")
    ([('take', False), ('15', True), ('mg', False)], [('take', False), ('50', True), ('mg', False)])
    """
    parts = _CHANGES.split(diff)  # the same words, then lost ones, then added ones, and so on
    sent, back = (
        [
            (part.strip(), at % 3 == own)
            for at, part in enumerate(parts)
            if at % 3 in (0, own) and part and part.strip()
        ]
        for own in (1, 2)
    )
    return sent, back


def _explained(words: str) -> Markup:
    parts = enumerate(_RATES.split(words))
    link = Markup('<a class="term" href="#term-{}">{}</a>')
    return Markup().join(link.format(part.lower(), part) if at % 2 else escape(part) for at, part in parts)


def prose(message: str) -> Markup:
    """One of the rig's own messages: its commands become code, and its rates link to what they mean."""
    parts = enumerate(wording.COMMAND.split(printable(message)))
    return Markup().join(Markup("<code>{}</code>").format(p) if at % 2 else _explained(p) for at, p in parts)


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def template(name: str) -> Template:
    pages = Environment(
        loader=PackageLoader("rig.reports"), autoescape=True, undefined=StrictUndefined, finalize=_as_text,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    pages.filters |= {"percent": wording.percent, "score": wording.score, "count": count}
    pages.filters |= {"both_sides": both_sides, "prose": prose, "first_upper": lambda s: s[0].upper() + s[1:]}
    pages.globals |= {"wording": wording, "charts": charts, "margins": margins, "trend": trend}
    pages.globals["measures"] = COMPARED
    return pages.get_template(name)

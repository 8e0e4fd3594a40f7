"""`rig fixtures import`: a table of recordings, added whole or not at all."""

from pathlib import Path

from rig.audio.decode import read_recording, seconds_of
from rig.errors import RigError, withholding
from rig.privacy.consent import Sharing
from rig.schema import validated
from rig.suite.editing import Added
from rig.suite.fixtures import MAX_FIXTURE_S, Expectation
from rig.tables import Columns, read_table, refuse_rows, split_cell
from rig.workflows.add import Batch, adding

_TAG_COLUMNS = ("age", "sex", "gender", "accent", "dialect")
_COLUMNS = Columns(
    ("id", "audio", "reference", "speaker"),
    (
        "slice", "help_phrase", "entities", "max_wer", "intent", "impact", "synthetic", "source", "licence",
        "restricted", "public", "consent_expires", "start", "end", "duration", "expected_event", "near_miss",
        "language", "track",
    ),
    aliases={
        "text": "reference", "license": "licence", "offset": "start", "offset_s": "start", "start_s": "start",
        "end_s": "end", "duration_s": "duration", "expected_events": "expected_event", "tag": "tags",
        "lang": "language", "locale": "language",
    },
    lookalikes={
        "help_phrase": "help|phrase",
        "restricted": "restrict|priva|confidential|sensitive",
        "consent_expires": "expir|until|consent_?(end|to)",
        "entities": "(^|_)entit",
        "expected_event": "expect.*event|event.*(label|expect)",
        "max_wer": "(max|limit|allowed).*wer|wer.*(max|limit)",
        "start": "^(start|begin|offset|from$)",
        "end": "^(end(_|time|$)|stop|to$)",
        "duration": "^(dur|length)",
    },
    only_with={"duration": "start"},  # alone, it only describes the whole file
    incidental=("help_phrase_s", "tags", *_TAG_COLUMNS),
)  # fmt: skip


def import_fixtures(
    root: Path, manifest: Path, consent: str, flags: Sharing
) -> tuple[list[Added], list[str]]:
    """With warnings about the table. --public is for the rows that do not say, and --restricted for all."""
    table, problems, any_private = read_table(manifest, _COLUMNS), [], False
    with adding(root, manifest) as batch:
        batch.help_phrases |= {phrase for row in table.rows if (phrase := row.cells.get("help_phrase"))}
        for row in table.rows:
            cells = {name: cell for name, cell in row.cells.items() if cell}
            private = True  # until the row is known to be public
            try:
                if row.problem:
                    raise RigError(row.problem)
                own = {name: cells.pop(name) for name in Sharing.model_fields if name in cells}
                said = validated(Sharing, **{"public": flags.public} | own)
                private = flags.restricted or said.is_restricted
                decided = {"consent": consent, "synthetic": said.synthetic, "restricted": private}
                _add_row(batch, cells, manifest.parent, decided)
            except RigError as error:
                problems.append((row.line, f"{row.cells['id'] or 'this row'}: {error}"))
            any_private |= private
        with withholding("Nothing was imported.", manifest, when=any_private):
            refuse_rows(
                manifest, problems, f"Nothing was imported. Mend these {len(problems)} row(s) and run again."
            )
    return batch.added, table.warnings


def _take_span(cells: dict[str, str]) -> tuple[float, float | None]:
    start_s, end_s, duration_s = (
        seconds_of(name, cells.pop(name)) if name in cells else None for name in ("start", "end", "duration")
    )
    by_duration = None if duration_s is None else (start_s or 0) + duration_s
    if end_s is not None and by_duration is not None and abs(end_s - by_duration) > 0.05:
        raise RigError(f"it ends at {end_s:g} s, but its start and duration give {by_duration:g} s.")
    return start_s or 0, by_duration if end_s is None else end_s


def _take_track(cells: dict[str, str]) -> int | None:
    if not (given := cells.pop("track", "")):
        return None
    if not (digits := given.removesuffix(".0")).isdecimal():
        raise RigError(f'track is "{given}". Write its number, counting from 1.')
    return int(digits)


def _add_row(batch: Batch, cells: dict[str, str], folder: Path, decided: dict[str, object]) -> None:
    if "audio" not in cells:
        raise RigError('"audio" is missing.')
    audio, (start_s, end_s) = folder / cells.pop("audio").replace("\\", "/"), _take_span(cells)
    source = ", ".join(filter(None, [cells.pop("source", audio.name), cells.pop("licence", "")]))
    text, entities = cells.pop("reference", ""), split_cell(cells.pop("entities", ""))
    events = split_cell(cells.pop("expected_event", ""))
    tags = [{name: cells.pop(name, "") for name in _TAG_COLUMNS}, *cells.pop("tags", "").split(",")]
    track = _take_track(cells)
    cells.setdefault("language", batch.language)
    expected = validated(
        Expectation, **cells | decided, text=text, entities=entities, expected_event=events, tags=tags
    )
    recording = read_recording(audio, start_s=start_s, end_s=end_s, track=track, max_s=MAX_FIXTURE_S)
    batch.add(expected, recording, source)

"""Scoring a table of expected texts and transcripts that were made elsewhere."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from rig.errors import RigError
from rig.scoring import normalise
from rig.scoring.align import Alignment, align
from rig.scoring.attribution import IMPACT_WEIGHTS, Task, entity_errors, task_rates
from rig.scoring.language import ENGLISH, code_of
from rig.scoring.negation import conveys
from rig.scoring.phrases import has_entity
from rig.tables import Columns, Row, read_table, refuse_rows, split_cell

MAX_WORDS = 20_000
_CONTROL, _OUTCOME = "text_control_pass", "audio_task_success"
_EXPECTED, _PREDICTED = "expected_entities_json", "predicted_entities_json"
_COLUMNS = Columns(
    ("id", "reference", "hypothesis"),
    (
        "help_phrase",
        "entities",
        "condition",
        "language",
        _CONTROL,
        _OUTCOME,
        _EXPECTED,
        _PREDICTED,
        "impact_level",
    ),
    aliases={
        "test_id": "id",
        "reference_text": "reference",
        "asr_transcript": "hypothesis",
        "lang": "language",
    },
    lookalikes={"help_phrase": "help.?phrase"},
)
_TRUTH = dict.fromkeys(("1", "1.0", "true", "yes", "y", "pass"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n", "fail"), False
)


@dataclass(frozen=True)
class ScoredRow:
    id: str
    condition: str
    alignment: Alignment
    help_heard: bool | None
    entities_missing: tuple[str, ...]
    task: Task | None


def score_pairs(path: Path, *, plain: bool) -> tuple[list[ScoredRow], list[str]]:
    """With warnings."""
    table, rows, problems = read_table(path, _COLUMNS), [], []
    first_line: dict[tuple[str, str], int] = {}
    for row in table.rows:
        try:
            scored = _score(row, plain)
            if (line := first_line.setdefault((scored.id, scored.condition), row.line)) != row.line:
                raise RigError(f'the id "{scored.id}" is already on line {line}.')
            rows.append(scored)
        except RigError as error:
            problems.append((row.line, str(error)))
    refuse_rows(path, problems, "Nothing was scored.")
    return rows, table.warnings


def _score(row: Row, plain: bool) -> ScoredRow:
    cells = row.cells
    if row.problem or not cells["id"]:
        raise RigError(row.problem or '"id" is missing.')
    expected, heard, phrase = cells["reference"], cells["hypothesis"], cells.get("help_phrase")
    try:
        language = code_of(cells.get("language") or ENGLISH)
    except ValueError as error:
        raise RigError(f'language is "{cells["language"]}": {error}.') from None
    if max(len(normalise.plain(text)) for text in (heard, expected)) > MAX_WORDS:
        raise RigError(f"it is over the limit of {MAX_WORDS:,} words. Split it.")
    return ScoredRow(
        cells["id"],
        cells.get("condition", ""),
        align(expected, heard, language, plain_text=plain),
        conveys(heard, phrase, expected, language) if phrase else None,
        tuple(
            each for each in split_cell(cells.get("entities", "")) if not has_entity(heard, each, language)
        ),
        _task(cells) if _CONTROL in cells or _OUTCOME in cells else None,
    )


def _task(cells: dict[str, str]) -> Task:
    for column in (_CONTROL, _OUTCOME):
        if cells.get(column, "").lower() not in _TRUTH:
            raise RigError(f'{column} is "{cells.get(column, "")}". Write 1 or 0.')
    impact = cells.get("impact_level", "").upper() or None
    if impact and impact not in IMPACT_WEIGHTS:
        raise RigError(f'impact_level is "{impact}". Write L0 to L4.')
    expected, predicted = (_entity_values(cells, column) for column in (_EXPECTED, _PREDICTED))
    control, outcome = (_TRUTH[cells[column].lower()] for column in (_CONTROL, _OUTCOME))
    return Task(control, outcome, len(expected), entity_errors(expected, predicted), impact)


def _entity_values(cells: dict[str, str], column: str) -> list[tuple[str, str]]:
    try:
        return [
            (kind, str(value).casefold().removesuffix(".0"))
            for kind, values in json.loads(cells.get(column) or "{}").items()
            for value in (values if isinstance(values, list) else [values])
        ]
    except (ValueError, AttributeError, RecursionError):
        raise RigError(f'{column} is not a JSON object such as {{"amount": [500]}}.') from None


def _totals(rows: Sequence[ScoredRow]) -> dict[str, Any]:
    errors, words = sum(each.alignment.errors for each in rows), sum(each.alignment.words for each in rows)
    totals = {
        "errors": errors,
        "words": words,
        "wer": errors / max(words, 1),
        "mean_wer": fmean(scored.alignment.wer for scored in rows),
    }
    tasks = [scored.task for scored in rows if scored.task]
    return totals | (asdict(task_rates(tasks)) if tasks else {})


def summarise(rows: Sequence[ScoredRow], *, plain: bool) -> dict[str, Any]:
    """What `rig score --json` prints."""
    summary = {"format": 1, "normaliser": "plain" if plain else normalise.VERSION, **_totals(rows)}
    by_condition = defaultdict(list)
    for scored in rows:
        by_condition[scored.condition].append(scored)
    if rows[0].task or list(by_condition) != [""]:
        summary["conditions"] = {name: _totals(group) for name, group in by_condition.items()}
    summary["rows"] = [
        {
            "id": scored.id,
            **({"condition": scored.condition} if scored.condition else {}),
            "errors": scored.alignment.errors,
            "words": scored.alignment.words,
            "help_heard": scored.help_heard,
            "entities_missing": list(scored.entities_missing),
            **({"attribution": scored.task.attribution} if scored.task else {}),
        }
        for scored in rows
    ]
    return summary

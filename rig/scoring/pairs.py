"""Scoring a table of references and transcripts that were made elsewhere."""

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
from rig.scoring.negation import conveys
from rig.scoring.phrases import missing_entities
from rig.tables import Columns, Row, read_table, refuse_rows, split_cell

MAX_WORDS = 20_000
_CONTROL, _OUTCOME = "text_control_pass", "audio_task_success"
_EXPECTED, _PREDICTED = "expected_entities_json", "predicted_entities_json"
_COLUMNS = Columns(
    ("id", "reference", "hypothesis"),
    ("help_phrase", "entities", "condition", _CONTROL, _OUTCOME, _EXPECTED, _PREDICTED, "impact_level"),
    aliases={"test_id": "id", "reference_text": "reference", "asr_transcript": "hypothesis"},
    lookalikes={"help_phrase": "help.?phrase"},
)
_TRUTH = dict.fromkeys(("1", "1.0", "true", "yes", "y", "pass"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n", "fail"), False
)


@dataclass(frozen=True)
class Pair:
    id: str
    condition: str
    alignment: Alignment
    help_heard: bool | None
    entities_missing: tuple[str, ...]
    task: Task | None


def score_pairs(path: Path, *, plain: bool) -> tuple[list[Pair], list[str]]:
    """With warnings."""
    table, pairs, problems = read_table(path, _COLUMNS), [], []
    first_line: dict[tuple[str, str], int] = {}
    for row in table.rows:
        try:
            pair = _score(row, plain)
            if (line := first_line.setdefault((pair.id, pair.condition), row.line)) != row.line:
                raise RigError(f'the id "{pair.id}" is already on line {line}.')
            pairs.append(pair)
        except RigError as error:
            problems.append((row.line, str(error)))
    refuse_rows(path, problems, "Nothing was scored.")
    return pairs, table.warnings


def _score(row: Row, plain: bool) -> Pair:
    cells = row.cells
    if row.problem or not cells["id"]:
        raise RigError(row.problem or '"id" is missing.')
    heard, phrase = cells["hypothesis"], cells.get("help_phrase")
    if max(len(heard.split()), len(cells["reference"].split())) > MAX_WORDS:
        raise RigError(f"it is over the limit of {MAX_WORDS:,} words. Split it.")
    return Pair(
        cells["id"],
        cells.get("condition", ""),
        align(cells["reference"], heard, plain_text=plain),
        conveys(heard, phrase, cells["reference"]) if phrase else None,
        missing_entities(heard, split_cell(cells.get("entities", ""))),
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


def _totals(pairs: Sequence[Pair]) -> dict[str, Any]:
    errors, words = sum(p.alignment.errors for p in pairs), sum(p.alignment.words for p in pairs)
    totals = {
        "errors": errors,
        "words": words,
        "wer": errors / max(words, 1),
        "mean_wer": fmean(pair.alignment.wer for pair in pairs),
    }
    tasks = [pair.task for pair in pairs if pair.task]
    return totals | (asdict(task_rates(tasks)) if tasks else {})


def summarise(pairs: Sequence[Pair], *, plain: bool) -> dict[str, Any]:
    """What `rig score --json` prints."""
    summary = {"format": 1, "normaliser": "plain" if plain else normalise.VERSION, **_totals(pairs)}
    by_condition = defaultdict(list)
    for pair in pairs:
        by_condition[pair.condition].append(pair)
    if pairs[0].task or list(by_condition) != [""]:
        summary["conditions"] = {name: _totals(group) for name, group in by_condition.items()}
    summary["rows"] = [
        {
            "id": pair.id,
            **({"condition": pair.condition} if pair.condition else {}),
            "errors": pair.alignment.errors,
            "words": pair.alignment.words,
            "help_heard": pair.help_heard,
            "entities_missing": list(pair.entities_missing),
            **({"attribution": pair.task.attribution} if pair.task else {}),
        }
        for pair in pairs
    ]
    return summary

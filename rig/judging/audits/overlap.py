"""Fixtures that the system may have been tuned or trained on, and fixtures that are there twice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rig.audio.decode import read_recording
from rig.audio.samples import RATE_HZ, sample_hash
from rig.errors import RigError
from rig.files import read_text
from rig.judging.audits.material import files_at, is_audio, once_per_file
from rig.judging.metrics import metrics_of
from rig.judging.report import Audit
from rig.scoring.normalise import Words, normalise
from rig.suite.fixtures import MAX_FIXTURE_S
from rig.suite.suite import Suite
from rig.tables import MAX_BYTES, Columns, read_table
from rig.text import count, names
from rig.trial import Trial

LONG, SHORT = 13, 5
SAME_DURATION_S = 0.1  # a lossy copy is padded by up to this
_TEXT_SUFFIXES = (".txt", ".md", ".json", ".jsonl", ".yaml", ".yml", ".lab")
_COLUMNS = Columns(
    ("reference",),
    ("audio",),
    {"text": "reference", "transcript": "reference", "sentence": "reference", "path": "audio"},
)


def _sequences(words: Words, length: int) -> Iterator[Words]:
    return (words[start : start + length] for start in range(len(words) - length + 1))


def _sound(path: Path) -> tuple[str, float]:
    """The hash of its decoded samples, and its duration."""

    def read() -> tuple[str, float]:
        samples = read_recording(path, max_s=30 * MAX_FIXTURE_S).samples
        return sample_hash(samples), len(samples) / RATE_HZ

    return once_per_file(path, "sound", read)


class OverlapSearch:
    def __init__(self, suite: Suite) -> None:
        self.found: dict[str, dict[str, str]] = defaultdict(dict)  # fixture: kind of match: file
        self.read: list[str] = []
        self.unread: list[str] = []
        self._fixtures = suite.fixtures
        self._by_hash: dict[str, list[str]] = defaultdict(list)
        self._by_text: dict[Words, list[str]] = defaultdict(list)
        self._by_sequence: dict[Words, list[str]] = defaultdict(list)
        for name, fixture in suite.fixtures.items():
            words = normalise(fixture.text)
            self._by_hash[fixture.sha256].append(name)
            self._by_text[words] += [name] if words else []
            for sequence in _sequences(words, LONG if len(words) >= LONG else SHORT):
                self._by_sequence[sequence].append(name)
        for name in suite.config.audit.training:
            for path in files_at(suite.root, name):
                self._look_in(path)

    def duplicates(self) -> list[list[str]]:
        """The same samples, or the same speaker, words and length."""
        groups = [group for group in self._by_hash.values() if len(group) > 1]
        for group in self._by_text.values():
            for at, first in enumerate(self._fixtures[name] for name in group):
                groups += [
                    [first.id, second.id]
                    for second in (self._fixtures[name] for name in group[at + 1 :])
                    if (first.speaker, first.duration_s) == (second.speaker, second.duration_s)
                    and first.sha256 != second.sha256
                    and not (first.derived_from or second.derived_from)
                ]
        return groups

    def _look_in(self, path: Path) -> None:
        suffix = path.suffix.lower()
        try:
            if is_audio(path):
                beside = path.with_suffix(".txt")
                self._audio(path, read_text(beside, MAX_BYTES) if beside.exists() else "")
            elif suffix in (".csv", ".tsv"):
                for row in read_table(path, _COLUMNS).rows:
                    self._text([row.cells["reference"]], path)
                    if (audio := path.parent / row.cells.get("audio", "")).is_file():
                        self._audio(audio, row.cells["reference"])
            elif suffix in _TEXT_SUFFIXES:
                self._text(read_text(path, MAX_BYTES).splitlines(), path)
            else:
                raise RigError(f"{path} is neither text, a table nor audio.")
            self.read.append(path.name)
        except RigError as error:
            self.unread.append(str(error))

    def _note(self, fixtures: Sequence[str], kind: str, path: Path) -> None:
        for name in fixtures:
            self.found[name].setdefault(kind, path.name)

    def _text(self, lines: Sequence[str], path: Path) -> None:
        carried: Words = ()  # a sentence may be wrapped over lines
        for words in map(normalise, lines):
            self._note(self._by_text.get(words, ()), "text", path)
            carried = (*carried[-LONG:], *words)
            for sequence in (*_sequences(carried, LONG), *_sequences(carried, SHORT)):
                self._note(self._by_sequence.get(sequence, ()), "text", path)

    def _audio(self, path: Path, text: str) -> None:
        sha256, duration_s = _sound(path)
        self._note(self._by_hash.get(sha256, ()), "samples", path)
        alike = self._by_text.get(normalise(text), ())
        same = [
            name for name in alike if abs(self._fixtures[name].duration_s - duration_s) <= SAME_DURATION_S
        ]
        self._note(same, "duration and text", path)


def overlap(search: OverlapSearch, trials: Sequence[Trial]) -> Audit:
    found, duplicates, sentences = dict(search.found), sorted(map(sorted, search.duplicates())), []
    wer_with, wer_without = (
        metrics_of(trials).wer,
        metrics_of([t for t in trials if t.fixture not in found]).wer,
    )
    if found:
        sentences.append(
            f"{count(len(found), 'fixture')} also in the training material: {names(list(found))}."
        )
        if wer_with is not None and wer_without is not None:
            sentences.append(f"WER is {wer_with:.1%} with them and {wer_without:.1%} without.")
    elif search.read:
        sentences.append(
            f"No fixture is in the {count(len(search.read), 'file')} of training material that could be read."
        )
    else:
        sentences.append("No training material was read: name it under audit.training in gates.yaml.")
    if search.unread:
        sentences.append(f"{count(len(search.unread), 'file')} could not be read. {search.unread[0]}")
    if duplicates:
        sentences.append(f"Duplicates in the suite: {names([' = '.join(group) for group in duplicates])}.")
    checked = search.read and not search.unread
    return Audit(
        status="found" if found or duplicates else "clean" if checked else "not checked",
        summary=" ".join(sentences),
        details={
            "fixtures": found,
            "duplicates": duplicates,
            "wer_with": wer_with,
            "wer_without": wer_without,
            "files_read": len(search.read),
            "unread": search.unread[:20],
        },
    )

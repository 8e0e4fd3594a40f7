"""Fixtures: frozen samples in fixtures/ID.wav, and what is expected of them in fixtures/fixtures.yaml."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self, cast

from pydantic import BeforeValidator, Field, NonNegativeFloat, model_validator

from rig import yamlfile
from rig.audio.samples import Samples, read_wav, sample_hash
from rig.errors import RigError, withholding
from rig.privacy import hashes
from rig.schema import (
    MAX_TEXT_CHARACTERS,
    Day,
    Fraction,
    Label,
    Name,
    Record,
    Section,
    Text,
    says_no,
    validated,
)
from rig.scoring.hearing import span_of
from rig.scoring.language import ENGLISH, Language
from rig.scoring.normalise import normalise, spoken
from rig.scoring.phrases import has_entity, has_phrase
from rig.scoring.required import Required

GATES = "gates.yaml"
INDEX = Path("fixtures/fixtures.yaml")
RESTRICTED = Path("fixtures/restricted")
MAX_FIXTURE_S, MAX_TAGS = 120, 20
_SHORTEST_PHRASE_S = 0.1
NEAR_MISS = "near_miss"  # a slice of this name marks all of its fixtures so
Sketch = Annotated[str, Field(pattern=r"^([0-9a-f]{64})*$")]  # see rig.privacy.sketches

Impact = Annotated[Literal["L0", "L1", "L2", "L3", "L4"], BeforeValidator(lambda level: str(level).upper())]


def _hash_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def _tidy_tags(given: object) -> object:
    """A mapping, a list or one cell of a table, as `NAME=VALUE` or bare words, in lower case.

    >>> _tidy_tags({"Age": 84, "sex": "F"}), _tidy_tags(["Accent: Scots; frail"])
    (['age=84', 'sex=f'], ['accent=scots', 'frail'])
    """
    if isinstance(given, dict):
        items = [f"{name}={value}" for name, value in given.items() if value not in (None, "")]
    elif isinstance(given, list | tuple):
        parts = (
            _tidy_tags(each) if isinstance(each, dict) else re.split("[|;]", str(each)) for each in given
        )
        items = [item for part in parts for item in cast(list[str], part)]
    else:
        return given
    tags = (re.sub(r" ?[=:] ?", "=", " ".join(item.casefold().split()), count=1) for item in items)
    return list(dict.fromkeys(filter(None, tags)))


Tags = Annotated[
    tuple[Annotated[str, Field(max_length=100)], ...], BeforeValidator(_tidy_tags), Field(max_length=MAX_TAGS)
]


def _two_times(given: object) -> object:
    """
    >>> _two_times("2,3 - 3.6 s")
    ['2.3', '3.6']
    """
    return (
        re.findall(r"\d*\.?\d+", re.sub(r"(?<=\d),(?=\d)", ".", given)) if isinstance(given, str) else given
    )


Span = Annotated[tuple[NonNegativeFloat, NonNegativeFloat], BeforeValidator(_two_times)]


class Provenance(Section):
    source: str = ""
    original_sha256: str = ""
    steps: tuple[str, ...] = ()


class Words(Section):
    """What is said in a recording, and by what kind of voice. A restricted fixture keeps this out of git."""

    text: Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)] = ""  # empty: nobody speaks
    help_phrase: Text | None = None
    entities: tuple[Text, ...] = ()
    tags: Tags = ()


class RestrictedWords(Words):
    format: Literal[1]
    source: str = ""  # a file's name can name a resident


class Expectation(Words):
    """What a person says about a recording."""

    id: Name
    speaker: Text
    slice: Text = "general"
    language: Language = ENGLISH  # `load_index` gives it the suite's, if it names none
    help_phrase_s: Span | None = None  # where the phrase is, so that a margin can go by its level alone
    max_wer: Fraction = 0.10
    intent: Text | None = None
    impact: Impact | None = None
    expected_event: tuple[Label, ...] = ()  # in place of the label that an event gate expects of a call
    synthetic: bool = False
    consent: Text
    consent_expires: Day | None = None
    restricted: bool = False
    near_miss: bool = False  # its text holds a help phrase, and yet it is no call
    derived_from: Name | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.help_phrase and not self.says(self.help_phrase):
            raise ValueError(f'the help phrase "{self.help_phrase}" is not in its text.')
        for entity in self.entities:
            if not has_entity(self.text, entity, self.language):
                raise ValueError(f'the entity "{entity}" is not in its text. Several are separated by "|".')
        return self

    def says(self, phrase: str) -> bool:
        return has_phrase(self.text, phrase, self.language)

    @property
    def is_speech(self) -> bool:
        return bool(normalise(self.text, self.language))

    @property
    def is_cry(self) -> bool:
        """A call with no words. Only the device's event can answer it."""
        return bool(self.expected_event) and not self.is_speech

    @property
    def is_call(self) -> bool:
        return self.help_phrase is not None or self.is_cry

    @property
    def spoken(self) -> tuple[str, ...]:
        return spoken(self.text, self.language)

    @property
    def required(self) -> list[Required]:
        """Any help phrase, and then the entities by name, since their order is no part of the answer."""
        call = [Required(self.help_phrase, "help phrase", self.language)] if self.help_phrase else []
        return call + [Required(entity, "entity", self.language) for entity in sorted(self.entities)]

    def spans(self, what: str) -> list[tuple[int, int]]:
        """Where its required words of one kind are among the spoken words of its text."""
        return [span_of(each.words, self.text, self.language) for each in self.required if each.what == what]

    def unclaimed_phrase(self, phrases: Iterable[str]) -> str | None:
        """A help phrase in its text, if nobody has said whether that makes it a call."""
        if self.help_phrase or self.near_miss or self.slice.casefold() == NEAR_MISS:
            return None
        return next((phrase for phrase in sorted(phrases) if self.says(phrase)), None)

    @property
    def has_task(self) -> bool:
        """Whether it expects anything of the downstream."""
        return bool(self.intent or self.entities)


class Fixture(Expectation):
    smoke: bool = False
    waiver: Annotated[Text | None, BeforeValidator(lambda why: None if says_no(why) else why)] = None
    duration_s: float
    sha256: str
    provenance: Provenance = Provenance()
    sketch: Sketch = ""  # of a restricted one, for the checkouts that lack its audio
    _restricted_audio: Path | None = None

    @model_validator(mode="after")
    def _holds_its_phrase(self) -> Self:
        if (span := self.help_phrase_s) and not span[0] + _SHORTEST_PHRASE_S <= span[1] <= self.duration_s:
            raise ValueError(
                f"help_phrase_s has to be a start and a later end within its {self.duration_s:g} s."
            )
        return self

    def in_tier(self, tier: str) -> bool:
        return tier == "full" or self.smoke or self.is_call

    @cached_property
    def _key(self) -> bytes | None:
        audio = self._restricted_audio
        return hashes.key_of(read_wav(audio).astype("<i2").tobytes()) if audio else None

    def keyed(self, digest: str) -> str:
        """A hash of its words, as it may be stored."""
        return hashes.keyed(digest, self._key) if hashes.is_plain(digest) and self._key else digest

    @cached_property
    def plain_answer_hash(self) -> str:
        answer = [self.text, self.help_phrase, sorted(self.entities), self.intent, self.impact]
        return _hash_of([*answer, *self._other_language])

    @property
    def _other_language(self) -> list[str]:
        return [] if self.language == ENGLISH else [self.language]

    @cached_property
    def answer_hash(self) -> str:
        """Of the expected answer. The tolerance and the waiver are policy, and may change freely."""
        return self.keyed(self.plain_answer_hash)

    @property
    def hearing_hash(self) -> str:
        """Of all that its hearing scores depend on, so an edit to case or punctuation leaves it as it is."""
        of_call = next(iter(self.spans("help phrase")), None)
        return self.keyed(_hash_of([self.spoken, of_call, self.spans("entity"), *self._other_language]))

    @property
    def has_expired(self) -> bool:
        return self.consent_expires is not None and self.consent_expires < date.today()

    @property
    def absent(self) -> bool:
        return isinstance(self, _Absent)

    @property
    def may_be_call(self) -> bool:
        return self.is_call or self.absent

    @property
    def unavailable(self) -> str | None:
        """Why it may not or cannot be played here."""
        if self.has_expired:
            return f"its consent expired on {self.consent_expires}"
        return "it is restricted, and not on this machine" if self.absent else None


class _Absent(Fixture):
    """A restricted fixture of which this checkout has only the entry in the index."""


class Tombstone(Section):
    id: Name
    withdrawn: Day
    why: Text
    sha256: str
    was_call: bool = False  # for help. True as well if it was withdrawn where its words were not to be had
    original_sha256: str = ""
    sketch: Sketch = ""
    speaker: str = ""
    # What was withdrawn beside this recording: all of the speaker's under that consent, or all under it.
    covers: Literal["recording", "speaker", "consent"] = "recording"
    consent: str = ""


class Index(Section):
    format: Literal[1]
    fixtures: tuple[Fixture, ...] = ()
    withdrawn: tuple[Tombstone, ...] = ()

    @property
    def by_id(self) -> dict[str, Fixture]:
        return {fixture.id: fixture for fixture in self.fixtures}

    @property
    def with_tombstones(self) -> list[Fixture | Tombstone]:
        return [*self.fixtures, *self.withdrawn]


def load_index(root: Path) -> Index:
    index, source = yamlfile.load(root / INDEX, Index)
    seen: set[str] = set()
    for position, fixture in enumerate(index.fixtures):
        where = source.at("fixtures", position)
        if fixture.id.casefold() in seen:  # many file systems ignore case
            raise RigError(f'{where}: the id "{fixture.id}" is there twice.')
        if fixture.restricted and (fixture.text or fixture.tags):
            what, move = "tags", "Move them there."
            if fixture.text:
                what = "words"
                move = f"Take the mark off again, and let `rig fixtures restrict {fixture.id}` move them."
            file = words_path(root, fixture)
            raise RigError(f'{where}: "{fixture.id}" is restricted, so its {what} belong in {file}. {move}')
        seen.add(fixture.id.casefold())
    usual = suite_language(root)
    every = (f if "language" in f.model_fields_set else f.replaced(language=usual) for f in index.fixtures)
    return index.replaced(fixtures=tuple(_with_words(root, each) for each in every))


class _OfTheSuite(Record):
    language: Language = ENGLISH


def suite_language(root: Path) -> str:
    with suppress(RigError):  # a run reports a mistake in that file, which must not stop a withdrawal
        return yamlfile.load(root / GATES, _OfTheSuite)[0].language
    return ENGLISH


def _with_words(root: Path, fixture: Fixture) -> Fixture:
    if not fixture.restricted:
        return fixture
    if not (words_path(root, fixture).exists() and audio_path(root, fixture).exists()):
        return _Absent(**fixture.model_dump())
    words = read_words(file := words_path(root, fixture)).model_dump(include=set(Words.model_fields))
    with withholding(f"{file} cannot be read. `rig fixtures verify` says why.", file):
        try:
            whole = validated(Fixture, **fixture.model_dump() | words)
        except RigError as error:
            raise RigError(f"{file}:1: {error}", lines=[1]) from None
    whole._restricted_audio = audio_path(root, fixture)
    return whole


def read_words(path: Path) -> RestrictedWords:
    with withholding(f"{path} cannot be read. `rig fixtures verify` says why.", path):
        return yamlfile.load(path, RestrictedWords)[0]


def restricted_folder(root: Path) -> Path:
    """It may lie outside the checkout, which a CI runner wipes before each job."""
    if not (named := os.environ.get("RIG_RESTRICTED")):
        return root / RESTRICTED
    if (root / INDEX).resolve().is_relative_to((folder := Path(named).expanduser()).resolve()):
        raise RigError(
            f"RIG_RESTRICTED is {named}, which holds the public fixtures too. Name a folder of its own."
        )
    return folder


def load_fixtures(root: Path) -> dict[str, Fixture]:
    return load_index(root).by_id


def audio_path(root: Path, fixture: Expectation) -> Path:
    return (restricted_folder(root) if fixture.restricted else root / INDEX.parent) / f"{fixture.id}.wav"


def words_path(root: Path, fixture: Expectation) -> Path:
    return restricted_folder(root) / f"{fixture.id}.yaml"


def read_samples(root: Path, fixture: Fixture) -> Samples:
    path = audio_path(root, fixture)
    samples = read_wav(path)
    if sample_hash(samples) != fixture.sha256:
        raise RigError(f'{path}: the samples of fixture "{fixture.id}" have changed since it was frozen.')
    return samples

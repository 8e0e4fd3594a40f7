"""A suite: a directory with gates.yaml, fixtures/ and baseline/."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rig import yamlfile
from rig.asr.settings import RecogniserSettings
from rig.audio.backgrounds import BACKGROUNDS
from rig.audio.prompt import PLAYBACKS
from rig.audio.samples import Samples
from rig.audio.wordless import SOUNDS
from rig.baseline.budget import STANDING, Budget
from rig.errors import RigError, did_you_mean
from rig.files import keep_out_of_git
from rig.options import PlanOptions
from rig.scoring.phrases import alternatives, has_phrase
from rig.suite.config import Condition, Config, Selection
from rig.suite.fixtures import GATES, Fixture, Tombstone, read_samples, restricted_folder
from rig.text import count, names, was
from rig.trial import Trial

STATE = ".rig"
STAGING, LAST_RECORDING = "tmp", "last-recording.wav"  # in it: the start of a folder's name, and a file


@dataclass(frozen=True)
class Suite:
    root: Path
    config: Config
    fixtures: dict[str, Fixture]
    source: yamlfile.Source
    loose_audio: dict[str, Samples] = field(default_factory=dict)  # of fixtures that are not on disk
    withdrawn: tuple[Tombstone, ...] = ()
    other_event_labels: frozenset[str] = frozenset()  # of the fixtures that a search leaves out
    other_languages: frozenset[str] = frozenset()  # likewise

    def samples(self, fixture_id: str) -> Samples:
        if fixture_id in self.loose_audio:
            return self.loose_audio[fixture_id]
        return read_samples(self.root, self.fixtures[fixture_id])

    def verify(self) -> None:
        problems = []
        for fixture in self.fixtures.values():
            try:
                if not fixture.unavailable:
                    self.samples(fixture.id)
            except RigError as error:
                problems.append(str(error))
        if problems:
            advice = "Restore the audio from version control. New audio is a new fixture: `rig fixtures add`."
            raise RigError("\n".join([*problems, advice]))

    @cached_property
    def languages(self) -> frozenset[str]:
        return self.other_languages | {fixture.language for fixture in self.fixtures.values()}

    @property
    def recogniser(self) -> RecogniserSettings:
        """A model's folder is relative to the suite, as every other path in gates.yaml is."""

        def located(name: str | None) -> str | None:
            is_folder = name and (self.root / name).is_dir() and self.root != Path()
            return str(self.root / name) if name and is_folder else name

        settings = self.config.recogniser.for_languages(self.languages)
        if settings.is_whisper and (model := located(settings.model)) != settings.model:
            settings = settings.replaced(model=model)
        return settings.replaced(reference=located(settings.reference))

    @property
    def unavailable(self) -> dict[str, str]:
        """The fixtures that may not or cannot be played here, and why."""
        return {name: why for name, fixture in self.fixtures.items() if (why := fixture.unavailable)}

    @property
    def what_is_lacking(self) -> list[str]:
        """The same as sentences, one for each reason."""
        absent = [
            name for name, fixture in self.fixtures.items() if fixture.absent and not fixture.has_expired
        ]
        said = [f"{name} was not run: {why}." for name, why in self.unavailable.items() if name not in absent]
        if absent:
            folder = restricted_folder(self.root).as_posix()
            said.append(
                f"{count(len(absent), 'restricted fixture')} of {len(self.fixtures):,} "
                f"{was(len(absent))} not run, since git does not carry such recordings: {names(absent)}. "
                f"To test them here, copy them to {folder}, or name their folder in RIG_RESTRICTED."
            )
        return said

    def slices_with_gate(self, kind: str) -> set[str]:
        """Those that a gate of this kind names, in lower case. This layer knows of no gates."""
        return set()

    def is_call(self, fixture: Fixture) -> bool:
        """With the gates, a wake word is one too."""
        return fixture.is_call

    def call_heard(self, trial: Trial) -> bool | None:
        """By whichever listener decides it."""
        return trial.help_heard

    def device_decides(self, fixture: Fixture, options: PlanOptions) -> bool:
        """Whether a gate on the device's own event is the whole answer to it."""
        return False

    @cached_property
    def budget(self) -> Budget:
        conditions, fixtures = self.config.conditions, self.fixtures.values()
        clips = len(fixtures) + sum(each.selects(fixture) for each in conditions for fixture in fixtures)
        return Budget.of(self.config.false_blocks, self._spenders(), clips)

    def _spenders(self) -> Iterable[int]:
        """Each gate's parts of the budget."""
        return STANDING

    @property
    def waived_calls(self) -> tuple[str, ...]:
        return tuple(name for name, each in self.fixtures.items() if each.waiver and self.is_call(each))

    @cached_property
    def help_phrases(self) -> tuple[str, ...]:
        """Each alternative by itself."""
        given = [*(fixture.help_phrase for fixture in self.fixtures.values()), *self.config.help_phrases]
        return tuple(sorted({each for phrase in given for each in alternatives(phrase)}))

    @cached_property
    def event_labels(self) -> frozenset[str]:
        return self.other_event_labels.union(*(fixture.expected_event for fixture in self.fixtures.values()))

    @cached_property
    def private_phrases(self) -> tuple[str, ...]:
        """The help phrases that only restricted fixtures hold."""
        public = [f.text for f in self.fixtures.values() if not f.restricted] + [*self.config.help_phrases]
        public += [f.help_phrase for f in self.fixtures.values() if f.help_phrase and not f.restricted]
        own = {each for f in self.fixtures.values() if f.restricted for each in alternatives(f.help_phrase)}
        return tuple(phrase for phrase in sorted(own) if not any(has_phrase(text, phrase) for text in public))

    def holds_private_phrase(self, text: str) -> bool:
        return any(has_phrase(text, p, language) for p in self.private_phrases for language in self.languages)

    @cached_property
    def fingerprint(self) -> str:
        """Of every id, its samples and its expected answer."""
        return fingerprint_of((f.id, f.sha256, f.answer_hash) for f in self.fixtures.values())


def fingerprint_of(rows: Iterable[tuple[str, str, str]]) -> str:
    return hashlib.sha256("\n".join(sorted(map(" ".join, rows))).encode()).hexdigest()[:16]


def require_suite(root: Path) -> None:
    if not (root / GATES).is_file():
        raise RigError(
            f"{root.resolve()} is not a suite: it has no {GATES}. "
            "Make one with `rig init DIR`, or name one with `rig -C DIR`."
        )


def state_dir(root: Path) -> Path:
    """For what belongs to this checkout and stays out of version control."""
    require_suite(root)
    keep_out_of_git(folder := root / STATE, ("*",))
    return folder


def selection_mistakes(suite: Suite, section: str, index: int, item: Selection, owner: str) -> list[str]:
    slices = {fixture.slice.casefold() for fixture in suite.fixtures.values()}
    problems = [
        f'{suite.source.at(section, index, "slices")}: {owner} has slice "{name}". '
        + did_you_mean(name, slices)
        for name in item.slices
        if name.casefold() not in slices
    ]
    # What an absent fixture holds is unknown, so it may be the one that is meant.
    if not problems and not any(f.absent or item.selects(f) for f in suite.fixtures.values()):
        problems.append(
            f"{suite.source.at(section, index)}: {owner} selects no fixture, so it could never fail."
        )
    return problems


def condition_mistakes(suite: Suite) -> Iterator[str]:
    seen = set()
    listed = (("conditions", suite.config.conditions), ("scenes", suite.config.scenes))
    for section, index, condition in ((name, *each) for name, own in listed for each in enumerate(own)):
        owner, where = f'{section[:-1]} "{condition.name}"', suite.source.at(section, index)
        if condition.name in seen:
            yield f"{where}: there is already a {owner}."
        seen.add(condition.name)
        yield from selection_mistakes(suite, section, index, condition, owner)
        try:
            require_sources(suite, condition)
        except RigError as error:
            yield f"{where}: {owner}: {error}"


def require_sources(suite: Suite, condition: Condition) -> None:
    for what, name, built_in in (
        ("noise", condition.noise_file, BACKGROUNDS),
        ("sound", condition.after_file, SOUNDS),
        ("playback", condition.playback_file, PLAYBACKS),
    ):
        if name and not (suite.root / name).is_file():
            raise RigError(f'the {what} "{name}" is no file. {did_you_mean(name, built_in)}')
    if condition.impulse_response and not (suite.root / condition.impulse_response).is_file():
        raise RigError(f"the impulse response {condition.impulse_response} does not exist.")

"""A run's recognisers: who may hear which audio, and what is remembered of their answers."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

from rig.asr.cluster import Cluster, Recipe
from rig.asr.command import Command
from rig.asr.machine import cores, machine
from rig.asr.own import OwnRecogniser
from rig.asr.recogniser import Canary, Recogniser, Transcript
from rig.asr.settings import PINNED_REVISIONS, RecogniserSettings
from rig.asr.whisper import Whisper
from rig.audio.samples import Samples, sample_hash
from rig.baseline.file import baseline_files, read_baseline
from rig.errors import RigError
from rig.gates.suite import GatedSuite
from rig.records import Key
from rig.runs.job import Job
from rig.runs.plan import canary_fixtures
from rig.scoring import hearing
from rig.scoring.language import ENGLISH
from rig.scoring.normalise import Words, normalise, spoken
from rig.store.cache import Cache
from rig.store.folders import known_folders
from rig.suite.config import Condition
from rig.suite.fixtures import Fixture, restricted_folder
from rig.suite.suite import STATE
from rig.text import names

_TRAVELLING_SAMPLES = 48_000  # of each canary: they go to the cluster with every task


def _is_shared(root: Path, file: Path) -> bool:
    """Whether it lies in the suite, and not where residents' audio is kept."""
    private = (restricted_folder(root), root / STATE, *known_folders(root))
    return file.resolve().is_relative_to(root.resolve()) and not any(
        file.resolve().is_relative_to(folder.resolve()) for folder in private
    )


def _pinned(settings: RecogniserSettings, suite: GatedSuite, path: str) -> RecogniserSettings:
    """A model on the hub can change under its name, so it stays at the commit that a baseline recorded."""
    if not settings.is_whisper or settings.revision or settings.model in PINNED_REVISIONS:
        return settings
    for file in sorted(baseline_files(suite.root), key=lambda file: not file.name.startswith(path)):
        with suppress(RigError):  # judging says what is wrong with it
            for then in read_baseline(file).listeners:
                if then.model == settings.model and then.revision:
                    return settings.replaced(revision=then.revision)
    return settings


class Transcriber:
    """One recogniser behind its cache. Whisper works here, or on a cluster."""

    def __init__(self, job: Job, suite: GatedSuite, settings: RecogniserSettings) -> None:
        self._job, self._suite, self._settings = job, suite, _pinned(settings, suite, job.options.path)
        self._cache = Cache("transcripts", enabled=job.options.cache)
        self._of_this_run: dict[str, Transcript] = {}  # a team's own recogniser may answer otherwise tomorrow
        self._private_sounds: list[str] = []  # that this run's conditions mix in
        self._open = ExitStack()
        self.recogniser = self._local = self._make()

    def _make(self) -> Recogniser:
        settings = self._settings
        if settings.command:
            return self._open.enter_context(closing(Command(settings, self._suite.root, self._cache.scratch)))
        if settings.url:
            from rig.asr.endpoint import Endpoint

            return self._open.enter_context(closing(Endpoint(settings)))
        return self._job.make_recogniser(settings, cores(), self._job.progress.say)

    def close(self) -> None:
        self._open.close()

    def abandon(self) -> None:
        """So that a run that has stopped waits for no timeout, retry or queue."""
        if isinstance(self._local, OwnRecogniser):
            self._local.close()
        elif isinstance(self._local, Whisper):
            self._local.abandon()

    def join_cluster(self, address: str) -> None:
        fixtures = canary_fixtures(self._suite, may_use=self._may_leave)
        starts = [(fixture, self._suite.samples(fixture.id)[:_TRAVELLING_SAMPLES]) for fixture in fixtures]
        canaries = [
            (samples, fixture.language, self._plain_canary(samples, fixture)) for fixture, samples in starts
        ]
        recipe = Recipe(self._job.make_recogniser, self._settings, self._local.identity, canaries)
        self.recogniser = self._open.enter_context(closing(Cluster(address, recipe)))

    def _is_private(self, fixture: Fixture) -> bool:
        """Nobody has said that a recording outside the suite may be shared."""
        return fixture.restricted or fixture.id in self._suite.loose_audio or bool(self._private_sounds)

    def _may_leave(self, fixture: Fixture) -> bool:
        return self._suite.config.recogniser.allow_restricted or not self._is_private(fixture)

    def may_hear(self, fixture: Fixture) -> bool:
        """The rig cannot see where a command sends audio, nor a server on this machine."""
        return self._settings.is_whisper or self._may_leave(fixture)

    def plan(self, keys: Sequence[Key], conditions: Iterable[Condition]) -> None:
        """Before they are played. Raises RigError if it may not hear all that these trials hold."""
        root, used = self._suite.root, {key.rung.scene if key.rung else key.condition for key in keys}
        known = (*conditions, *self._suite.config.scenes)
        sounds = {name for each in known if each.name in used for name in each.sound_files}
        self._private_sounds += sorted(name for name in sounds if not _is_shared(root, root / name))
        self._require_permission(self._suite.fixtures[key.fixture] for key in keys)

    def _require_permission(self, fixtures: Iterable[Fixture]) -> None:
        if refused := sorted({fixture.id for fixture in fixtures if not self.may_hear(fixture)}):
            raise RigError(
                f'The recogniser "{self._local.identity.model}" could take audio off this machine, '
                f"and these are restricted or not in the suite: {names(self._private_sounds or refused)}",
                "If their consent covers it, write `allow_restricted: true` under recogniser in gates.yaml.",
            )

    def transcribe(self, samples: Samples, fixture: Fixture) -> Transcript:
        """With the hearing score of the fixture's words."""
        expected, recogniser = (
            fixture.spoken,
            self.recogniser if self._may_leave(fixture) else self._local,
        )
        return self._cached(
            recogniser, samples, fixture, expected, f" {hearing.VERSION} {expected}" if expected else ""
        )

    def canary(self, samples: Samples, fixture: Fixture) -> Canary:
        return self._plain_canary(samples, fixture).keyed(fixture.keyed)

    def _plain_canary(self, samples: Samples, fixture: Fixture) -> Canary:
        """By this machine, and never from the cache of another kind of processor."""
        heard = self._cached(self._local, samples, fixture, (), machine())
        if not self._local.identity.is_pinned:  # a comma that comes and goes is no change
            heard = replace(
                heard,
                text=" ".join(
                    spoken(heard.text)
                    if fixture.language == ENGLISH
                    else normalise(heard.text, fixture.language)
                ),
            )
        return Canary.of(heard)

    def _cached(
        self, recogniser: Recogniser, samples: Samples, fixture: Fixture, expected: Words, variant: str
    ) -> Transcript:
        sha256, language = sample_hash(samples), fixture.language
        if not isinstance(recogniser, OwnRecogniser):
            variant = f"{recogniser.identity.fingerprint} {language}{variant}"
            kept = self._cache.remember(
                sha256, variant, lambda: asdict(recogniser.transcribe(samples, expected, language))
            )
            return Transcript(**kept)
        self._require_permission([fixture])
        if self._is_private(fixture):
            recogniser.quotes = False
        if not (heard := self._of_this_run.get(sha256 + language)):
            heard = recogniser.transcribe(samples, (), language)
            if self._job.options.cache:
                self._of_this_run[sha256 + language] = replace(heard, retries=0)
        return heard

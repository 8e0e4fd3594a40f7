"""All that is worked out from a stored capture: its words, its measures and the downstream's answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from rig.asr.machine import machine
from rig.audio.samples import RATE_HZ, Samples, read_wav, sample_hash
from rig.downstream.contract import Answer
from rig.errors import RigError
from rig.gates.suite import GatedSuite
from rig.records import Analysis, Canaries, Key, PromptCheck, Reading, capture_name
from rig.runs.resources import Resources
from rig.runs.stimulus import ALONE_S
from rig.signal import measures
from rig.signal.examination import measure
from rig.signal.measures import Measures
from rig.signal.playback import in_double_talk
from rig.store.cache import Cache
from rig.store.journal import Journal
from rig.suite.fixtures import Fixture


def hear_canaries(suite: GatedSuite, resources: Resources) -> Canaries:
    fixtures = [suite.fixtures[name] for name in resources.canaries]
    heard = [{f.id: each.canary(suite.samples(f.id), f) for f in fixtures} for each in resources.listeners]
    return Canaries.of(machine(), heard)


@dataclass(frozen=True)
class Analyser:
    """Any thread may use it."""

    suite: GatedSuite
    resources: Resources
    journal: Journal

    def _stored(self, sha256: str) -> Samples:
        samples = read_wav(file := self.journal.folder / capture_name(sha256))
        if sample_hash(samples) != sha256:
            raise RigError(f"{file} has changed since it was captured. Start a new run.")
        return samples

    def analyse(self, key: Key, capture_sha256: str, check: PromptCheck | None, taken: Measures) -> Analysis:
        fixture, samples = self.suite.fixtures[key.fixture], self._stored(capture_sha256)
        listeners = self.resources.listeners
        heard = [each.transcribe(samples, fixture) for each in listeners]
        readings = [
            Reading(
                transcript=own.text,
                hearing=tuple(own.hearing),
                audio=self._answer(own.text, fixture),
                prompt_transcript=each.transcribe(self._stored(check.capture), fixture).text
                if check
                else None,
            )
            for each, own in zip(listeners, heard, strict=True)
        ]
        analysis = Analysis.of(key, heard[0], fixture.answer_hash, taken).with_listeners(readings)
        return analysis.replaced(control=self._answer(fixture.text, fixture))

    def _answer(self, text: str, fixture: Fixture) -> Answer | None:
        downstream = self.resources.downstream
        return (
            downstream.answer(text, fixture.language, private=fixture.restricted)
            if downstream and fixture.has_task
            else None
        )

    def measure_trial(self, key: Key, sent_sha256: str | None, capture_sha256: str) -> Measures:
        """With the measures cached, the stimulus is not made again, nor the capture read."""
        if key.rung:  # a call at the edge of hearing is lost in its background, and no gate asks
            return {}
        stimuli = self.resources.stimuli
        stimulus = cache(lambda: stimuli.make(key).samples)
        capture = cache(lambda: self._stored(capture_sha256))
        stimulus_sha256 = sent_sha256 or sample_hash(stimulus())
        taken = self._remembered(stimulus_sha256, capture_sha256, lambda: measure(stimulus(), capture()))
        if stimuli.has_playback(key):
            taken = in_double_talk(taken, stimulus(), capture(), round(ALONE_S * RATE_HZ))
        return taken

    def measure(self, stimulus: Samples, capture: Samples) -> Measures:
        return self._remembered(
            sample_hash(stimulus), sample_hash(capture), lambda: measure(stimulus, capture)
        )

    def _remembered(
        self, stimulus_sha256: str, capture_sha256: str, compute: Callable[[], Measures]
    ) -> Measures:
        options = self.journal.run.header.options
        variant = f"{measures.VERSION} {stimulus_sha256}"
        taken = Cache("measures", enabled=options.cache).remember(capture_sha256, variant, compute)
        # Aligning an acoustic capture took its delay away.
        return taken | {"delay_ms": None} if options.path == "acoustic" else taken

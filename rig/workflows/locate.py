"""One recording over every path in turn, to find the first stage that loses it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rig import probing
from rig.audio.difficulty import estimate_snr_db
from rig.audio.effects import active_level_dbfs
from rig.audio.samples import to_wave
from rig.errors import FirmwareCrash, RigError
from rig.files import write_atomically
from rig.gates.device import device_failures
from rig.gates.suite import GatedSuite
from rig.options import DEVICE_PATHS, HARDWARE_PATHS
from rig.privacy.consent import require_consent
from rig.records import System
from rig.reports.locate import Location, Stage
from rig.reports.screen import warn
from rig.runs.job import Job
from rig.runs.under_test import NothingUnderTest, built
from rig.scoring.align import align
from rig.signal.comparison import compare
from rig.signal.summary import summarise
from rig.store import directory
from rig.trial import Trial
from rig.workflows.add import Part, language_for
from rig.workflows.judge import count_use

CAUSES = {
    "text": "downstream",
    "direct": "recogniser or recording",
    "loopback": "firmware",
    "inject": "firmware",
    "acoustic": "microphone and room",
    "event": "device's own decision",
}
_USED_ON = {
    "pipeline": ("loopback",),
    "fault": ("loopback",),
    "device": ("loopback",),
    "port": HARDWARE_PATHS,
}


@dataclass
class _Search:
    job: Job
    suite: GatedSuite
    folder: Path
    made: dict[str, list[Trial]] = field(default_factory=dict)
    systems: dict[str, System] = field(default_factory=dict)

    @property
    def is_cry(self) -> bool:
        return any(each.is_cry for each in self.suite.fixtures.values())

    def over(self, path: str) -> Stage:
        unused = dict.fromkeys(name for name, paths in _USED_ON.items() if path not in paths)
        job = built(self.job.with_options(path=path, purpose="locate", **unused), self.suite)
        try:
            plan = probing.plan_under(self.suite, job.options, [""])
            run, trials = probing.try_out(job, self.suite, plan, self.folder / path)
        except RigError as error:
            if isinstance(error, FirmwareCrash):
                return Stage(name=path, result="lost", detail=str(error))
            if path not in HARDWARE_PATHS and not isinstance(error, NothingUnderTest):
                raise
            return Stage(name=path, result="not tried", detail=str(error))
        if path == "direct":
            count_use(self.suite, run.header)
        self.made[path], self.systems[path] = trials, run.header.system
        lost = [trial for trial in trials if not probing.survived(trial)]
        device = f" on {firmware}" if (firmware := run.header.system.firmware) else ""
        detail = f"survived {len(trials) - len(lost)} of {len(trials)} runs{device}"
        if failures := device_failures(run):
            return Stage(name=path, result="lost", detail=detail, evidence=tuple(dict.fromkeys(failures)))
        if lost and all(map(probing.is_muted, lost)) and not (self.is_cry or self.suite.loose_audio):
            detail = "nothing came out, which is right for a noise. A cry needs an expected_event"
            return Stage(name=path, result="not tried", detail=detail)
        if probing.holds(trials, self.suite):
            return Stage(name=path, result="kept", detail=detail)
        fixture, heard = self.suite.fixtures[lost[0].fixture], lost[0].transcript
        words = (
            None if heard is None or fixture.is_cry else align(fixture.text, heard, fixture.language).diff()
        )
        evidence = tuple(self._evidence(path, lost))
        return Stage(name=path, result="lost", detail=detail, evidence=evidence, words=words)

    def _evidence(self, path: str, lost: Sequence[Trial]) -> Iterator[str]:
        if probing.is_muted(lost[0]):
            yield "next to none of its sound came out"
        elif path == "direct":
            wave = to_wave(self.suite.samples(lost[0].fixture))
            snr_db = estimate_snr_db(wave)
            noise = "" if snr_db is None else f", about {snr_db:.0f} dB over its noise"
            yield f"speech at {active_level_dbfs(wave):.0f} dBFS{noise}"
        elif measures := [trial.measures for trial in self.made[path] if trial.measures]:
            control = summarise([trial.measures for trial in self.made["direct"]])
            findings = compare({"clip": control}, {"clip": measures}).findings
            yield from (f"against the recording itself: {finding.detail}" for finding in findings[:3])
        if lost[0].capture:
            yield f"listen to {self.folder / path / lost[0].capture}"

    def as_text(self) -> Stage:
        """Every trial asks the downstream about the expected text, as its control."""
        if not (task := self.made["direct"][0].task):
            has_downstream = self.suite.config.downstream is not None
            lacking = "it has no intent or entity" if has_downstream else "gates.yaml has no downstream"
            return Stage(name="text", result="not tried", detail=lacking)
        if task.control_passed:
            return Stage(name="text", result="kept", detail="the downstream gets the typed words right")
        return Stage(name="text", result="lost", detail="the downstream gets even the typed words wrong")

    def as_event(self) -> Stage:
        """The words may come through every path, and the device still not act on them."""
        tallies, evidence = [], list[str]()
        for path, trials in self.made.items():
            if faults := probing.event_faults(trials, self.suite, self.job.options.replaced(path=path)):
                tallies.append(f"right in {faults.count(None)} of {len(faults)} runs over {path}")
                evidence += (f"over {path}: {fault}" for fault in dict.fromkeys(faults) if fault)
        if not tallies:
            return Stage(name="event", result="not tried", detail="no device that was tried reports it")
        result: Literal["kept", "lost"] = "lost" if evidence else "kept"
        return Stage(name="event", result=result, detail="; ".join(tallies), evidence=tuple(evidence))

    def notes(self, first: Stage | None) -> Iterator[str]:
        if (loopback := self.systems.get("loopback")) and not (loopback.has_dsp or self.job.options.fault):
            yield (
                "Loopback ran a transparent device. --pipeline or --device puts the firmware's own DSP in it."
            )
        for path in HARDWARE_PATHS:
            if path in self.systems and self.systems[path].virtual:
                yield f"The device on {path} was virtual, not a board."
        if "acoustic" in self.systems:
            yield f"Loudspeaker level: {self.systems['acoustic'].calibration}."
        if self.is_cry:
            yield "It has no words, so a path shows only that sound came through. The device's event decides."
        if first and first.name == "acoustic" and "inject" not in self.made:
            yield "Injection was not tried, so the firmware is not cleared."
        yield (
            "Replaying a field recording passes it through a room twice, "
            "so the acoustic stage is harder than life."
        )


def choose(job: Job, what: str, part: Part, expected: Mapping[str, object]) -> GatedSuite:
    """`what` is a fixture, or a file. `part` and `expected` are for a file."""
    if not Path(what).is_file():
        suite = probing.suite_of_fixtures(job.root, [what])
        if any(expected.values()) or part != Part():
            raise RigError(
                f"{what} is a fixture, which has its own words and audio. Those options are for a file."
            )
        return suite
    recording = part.read(Path(what))
    require_consent(job.root, Path(what), recording, is_part=part.is_cut)
    warn(recording.warnings)
    language = language_for(job.root, expected["language"])
    return probing.suite_of_recordings(
        job.root, {"recording": (recording, {**expected, "language": language})}
    )


def locate(job: Job, suite: GatedSuite) -> tuple[Location, Path]:
    if len(suite.fixtures) > 1:
        raise RigError(f"That names {len(suite.fixtures)} fixtures. Locate one at a time.")
    job.load_bench()  # a mistake in it is not a bench that is away
    with directory.holding(folder := job.folder("locate")):
        directory.remove_search(folder)
        search = _Search(job, suite, folder)
        paths = [search.over(path) for path in ("direct", *DEVICE_PATHS)]
        stages = (
            search.as_text(),
            *paths,
            *([search.as_event()] if suite.config.gates or search.is_cry else []),
        )
        first = next((stage for stage in stages if stage.result == "lost"), None)
        location = Location(
            fixture=next(iter(suite.fixtures)),
            stage=first.name if first else None,
            cause=CAUSES[first.name] if first else None,
            stages=stages,
            needs_event=search.is_cry,
            notes=tuple(search.notes(first)),
        )
        write_atomically(folder / "locate.json", location.model_dump_json(indent=1).encode())
    return location, folder / "locate.json"

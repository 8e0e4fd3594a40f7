"""What a qualification records, and the verdict that follows from its bundle alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from rig.bench import doctor
from rig.gates.registry import traits_of
from rig.gates.verdict import Verdict
from rig.judging.accepted import accepted_calls
from rig.judging.assessment import Assessment
from rig.judging.report import AcceptedCall
from rig.options import HARDWARE_PATHS
from rig.recorded_run import Run
from rig.records import Firmware
from rig.reports.margins import sentence
from rig.reports.soak import Soak
from rig.reports.wording import HEADLINES
from rig.schema import PathName, Record
from rig.scoring import normalise
from rig.suite.suite import Suite
from rig.text import count

ByPath = Mapping[str, tuple[Run, Assessment]]


class Shipped(Record):
    """The image for residents. It has no bridge, so the rig cannot run it."""

    name: str  # project and version
    elf_sha256: str
    files: dict[str, str]  # offset and name: SHA-256


class Qualification(Record):
    format: Literal[1] = 1
    rehearsal: bool
    verdict: Verdict = "could_not_measure"
    reasons: tuple[str, ...] = ()  # for any other verdict than a pass
    margins: tuple[str, ...] = ()  # in words. Each path's report.json has the figures
    started: datetime
    decision: str | None = None
    tester: str = ""
    paths: tuple[PathName, ...] = HARDWARE_PATHS  # only a rehearsal may have others
    resumed: tuple[str, ...] = ()  # a sentence for each time
    soaks: tuple[Soak, ...] = ()
    rig_version: str
    rules: str = ""  # the code that judged it, as `migration.rules` names it
    normaliser_version: int = normalise.VERSION
    bench: str
    image: str  # the project and version of the one that was tested, which has the bridge
    image_elf_sha256: str
    image_files: dict[str, str]  # offset and name: SHA-256
    ships: Shipped | None = None
    firmware: Firmware | None = None  # as the device reported itself
    gates_sha256: str
    references: dict[str, str]  # the hash of each fixture's expected answer
    waivers: dict[str, str]
    waived_calls: tuple[str, ...] = ()
    model_sha256: str | None = None
    self_tests: tuple[tuple[doctor.Check, ...], ...] = ()  # before and after
    stopped: str | None = None
    crashed: str | None = None  # as it started, so that nothing could be run

    @property
    def bundle_name(self) -> str:
        return "rehearsal.zip" if self.rehearsal else "evidence.zip"

    @property
    def bench_broke(self) -> bool:
        """On the way, so that it may be what the acoustic run heard."""
        return len(self.self_tests) == 2 and doctor.exit_code(self.self_tests[1]) == 2

    def failures(self) -> Iterator[str]:
        """Those that are known before anything is flashed."""
        for name in self.waived_calls:
            yield f"The call for help {name} is waived, so nothing shows that it is heard. Lift the waiver."
        for soak in (soak for soak in self.soaks if soak.verdict == "fail"):
            yield f"The soak over {soak.system.path} failed: {'; '.join(soak.reasons()[:3])}"

    def unfit_soaks(self) -> Iterator[str]:
        for soak in self.soaks:
            firmware, which = soak.system.firmware, f"The soak over {soak.system.path}"
            if not firmware or firmware.elf_sha256 != self.image_elf_sha256:
                yield f"{which} was of {firmware or 'no device'}, and not of {self.image}. Soak that image."
            elif not self.rehearsal and (soak.system.virtual or soak.system.is_uncalibrated):
                yield f"{which} was on a virtual device, or with an uncalibrated loudspeaker."
            elif soak.verdict == "could_not_measure":
                yield f"{which} could not measure. Soak the image again."

    def images(self) -> Iterator[str]:
        if not self.image_files:
            yield f"Nothing was flashed. It tested {self.image or 'nothing'} over loopback."
            return
        yield (
            f"The bench image is {self.image} ({self.image_elf_sha256[:9]}). Only that is tested. "
            "It has the bridge on, and MUST NOT SHIP."
        )
        yield (
            f"The image for residents is {self.ships.name} ({self.ships.elf_sha256[:9]}). "
            "It has no bridge, and its hashes are sealed."
            if self.ships
            else "No image for residents was checked."
        )


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    reasons: tuple[str, ...]
    rehearsal: bool
    remarks: tuple[str, ...] = ()  # each path's accepted calls
    margins: tuple[str, ...] = ()  # a sentence for each path and scene

    @property
    def headline(self) -> str:
        if self.rehearsal:
            return f"REHEARSAL, qualifies nothing. Its verdict: {self.verdict.replace('_', ' ')}"
        return {"pass": "QUALIFIED", "fail": "NOT QUALIFIED"}.get(self.verdict, HEADLINES[self.verdict])

    def __str__(self) -> str:
        return self.headline + (f" ({'; '.join(self.remarks)})" if self.remarks else "")


def conclude(record: Qualification, suite: Suite, results: ByPath) -> Conclusion:
    failures = [
        f"{path}: {gate.name}: {gate.summary}"
        for path, (_, found) in results.items()
        for gate in found.gates
        if gate.status == "fail" and found.verdict == "fail"
        if not (record.bench_broke and path == "acoustic") or traits_of(gate.kind).reads == "device"
    ]
    failures += record.failures()
    failures += [record.crashed] if record.crashed else []
    doubts = [record.stopped] if record.stopped else []
    for when, checks in zip(("before", "after"), record.self_tests, strict=False):
        failed = [f"self-test {when}: {c.name}: {c.detail}. {c.remedy}" for c in checks if c.status == "fail"]
        (failures if doctor.exit_code(checks) == 1 else doubts).extend(failed)
    accepted = {
        path: AcceptedCall.listed(accepted_calls(found.listeners)) for path, (_, found) in results.items()
    }
    remarks = tuple(f"over {path}, {calls}" for path, calls in accepted.items() if calls)
    margins = tuple(
        f"Over {path}: {said}"
        for path, (_, found) in results.items()
        for said in [*map(sentence, found.margins)] or ["No margin was measured."]
    )
    if failures:
        return Conclusion("fail", tuple(failures), record.rehearsal, remarks, margins)
    doubts = doubts or list(_gaps(record, suite, results))
    doubts = [each.replace("`rig run --resume`", "`rig qualify --resume`") for each in doubts]
    return Conclusion(
        "could_not_measure" if doubts else "pass", tuple(doubts), record.rehearsal, remarks, margins
    )


def _gaps(record: Qualification, suite: Suite, results: ByPath) -> Iterator[str]:
    paths = record.paths if record.rehearsal else HARDWARE_PATHS
    on_a_bench = "loopback" not in paths
    if len(record.self_tests) != 2 * on_a_bench or set(results) != set(paths):
        yield "The procedure did not reach its end."
    yield from record.unfit_soaks()
    for path, (run, found) in results.items():
        firmware, options = run.header.system.firmware, run.header.options
        yield from (f"{path}: {problem}" for problem in found.problems)
        runs_image = firmware and firmware.elf_sha256 == record.image_elf_sha256
        if not runs_image or (run.header.system.virtual and not record.rehearsal):
            yield f"{path}: the run was on {firmware}, not on a board with the image."
        if run.header.system.is_uncalibrated and not record.rehearsal:
            yield f"{path}: the loudspeaker is {run.header.system.calibration}. Run `rig calibrate`."
        is_whole = options.path == path and options.tier == "full" and not (options.only or options.shard)
        if not is_whole or (options.cache and on_a_bench):
            yield f"{path}: the run was not of the whole suite, uncached."
        shown = next((g.figures["reliability"] for g in found.gates if "reliability" in g.figures), None)
        needed = suite.config.qualification.reliability
        if found.verdict == "pass" and not (isinstance(shown, float) and shown >= needed):
            missed = sum(
                suite.call_heard(trial) is False for trial in found.trials if trial.help_heard is not None
            )
            why = f"with {count(missed, 'missed call')}, there are too few" if missed else "too few"
            yield f"{path}: {why} distinct captures to show {needed:.1%} reliability."

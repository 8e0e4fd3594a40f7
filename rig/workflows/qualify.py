"""Release qualification: flash, self-test, run both hardware paths, self-test again, and seal."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from firmware_bridge.flash import FirmwareImage
from rig import migration
from rig.baseline import fit
from rig.baseline.file import Baseline, load_baseline
from rig.baseline.summary import ClipSummary
from rig.bench import doctor
from rig.bench.bench import Bench
from rig.bench.calibration import calibration_path
from rig.bench.flashing import flash_and_confirm, read_image, require_pair
from rig.errors import FirmwareCrash, RigError, describe, revealing
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.assessment import Assessment
from rig.judging.report import Report
from rig.options import HARDWARE_PATHS, Options
from rig.privacy.redaction import redacted
from rig.qualification import RECORD, Conclusion, Qualification, Shipped, conclude, run_files, suite_files
from rig.recorded_run import Run
from rig.records import Clip, System
from rig.reports.files import render_reports, write_reports
from rig.runs.job import Job
from rig.runs.plan import chosen_clips
from rig.runs.resources import check_fit_to_run
from rig.schema import MAX_REPETITIONS
from rig.scoring.statistics import lower_bound
from rig.store import bundle, directory
from rig.suite.fixtures import GATES
from rig.text import names
from rig.workflows.doctor import self_test
from rig.workflows.judge import Finished
from rig.workflows.run import execute

_MOST_RUNS = 0.99


@dataclass(frozen=True)
class Sealed:
    record: Qualification
    conclusion: Conclusion
    results: list[Finished]
    bundle: Path
    digest: str


def help_runs_needed(miss_rates: Sequence[float], reliability: float) -> int | None:
    """Of each call, to show that reliability in 99 runs of 100 if each is missed at its own rate.

    >>> help_runs_needed([0], 0.95), help_runs_needed([0.02, 0, 0, 0], 0.95), help_runs_needed([0.1], 0.95)
    (59, 39, None)
    """
    from scipy.special import pdtr

    misses = 0
    for runs in range(1, MAX_REPETITIONS + 1):
        while pdtr(misses, runs * sum(miss_rates)) < _MOST_RUNS:
            misses += 1
        if lower_bound(max((trials := runs * len(miss_rates)) - misses, 0), trials) >= reliability:
            return runs
    return None


def _help_runs(suite: GatedSuite, options: Options, baseline: Baseline | None) -> int:
    calls = [clip for clip in chosen_clips(suite, options) if suite.fixtures[clip.fixture].help_phrase]
    accepted = baseline.accepted_calls if baseline else {}

    def missed_in(clip: Clip, own: ClipSummary) -> int:
        return (
            own.call_missed
            if suite.device_decides(suite.fixtures[clip.fixture], options)
            else own.help_missed
        )

    rates = {
        clip.name: missed_in(clip, own) / own.repetitions if (own := accepted.get(clip.name)) else 0
        for clip in calls
        if accepted or not clip.condition
    }
    if runs := help_runs_needed(list(rates.values()), needed := suite.config.qualification.reliability):
        return runs
    if missed := [name for name, rate in rates.items() if rate]:
        raise RigError(
            f"Over {options.path}, the accepted build hears {1 - fmean(rates.values()):.1%} of its calls, "
            f"which cannot show {needed:.1%} reliability. "
            f"Mend {names(missed)}, or change qualification.reliability in {GATES}."
        )
    raise RigError(
        f"That reliability takes over {MAX_REPETITIONS:,} runs of each call for help. "
        "Add more calls to the suite."
    )


def _planned(suite: GatedSuite, bench: Bench, options: Options, *, rehearsal: bool) -> Options:
    """Refuses, before anything is flashed, a suite that could never qualify."""
    check_fit_to_run(suite, options)
    if away := [f"{name} ({why})" for name, why in suite.unavailable.items()]:
        raise RigError(f"A qualification runs every fixture, and these cannot run: {names(away)}.")
    if not any(fixture.help_phrase for fixture in suite.fixtures.values()):
        raise RigError("The suite has no call for help, so it cannot show any reliability. Add one.")
    options, help_runs = options.replaced(tier="full", cache=False), suite.config.quorum.help_runs
    systems = [System(path=path, bench=bench.settings.name) for path in HARDWARE_PATHS]
    baselines = [None if suite.waived_calls else load_baseline(suite.root, system) for system in systems]
    for system, baseline in zip(systems, baselines, strict=True):
        help_runs = max(help_runs, _help_runs(suite, options.replaced(path=system.path), baseline))
    listed = any(gate.TRAITS.needs_baseline for gate in suite.config.gates)
    if not suite.waived_calls and (listed or not rehearsal) and None in baselines:
        raise RigError(fit.missing(systems[baselines.index(None)]))
    return options.replaced(help_runs=help_runs)


@dataclass
class _Procedure:
    job: Job
    suite: GatedSuite
    bench: Bench
    folder: Path
    record: Qualification
    results: list[Finished] = field(default_factory=list)
    runs: dict[str, tuple[Run, Assessment]] = field(default_factory=dict)
    files: dict[str, bytes | Path] = field(default_factory=dict)

    def note(self, **facts: object) -> None:
        self.record = self.record.replaced(**facts)

    @property
    def may_quote_device(self) -> bool:
        """In the bundle. A device that has heard a restricted fixture may print its words."""
        return self.job.show_restricted or not any(each.restricted for each in self.suite.fixtures.values())

    def follow(self, image: FirmwareImage) -> None:
        firmware = flash_and_confirm(image, self.bench, self.job.options.port, self.job.progress.say)
        self.note(firmware=firmware)
        if firmware.virtual and not self.record.rehearsal:
            raise RigError(
                "The device is virtual, and that never qualifies firmware. Use a board, or --rehearsal."
            )
        if self.self_test():
            for path in HARDWARE_PATHS:
                if self.run(path).verdict == "could_not_measure":
                    return
            self.self_test()

    def self_test(self) -> bool:
        made = self_test(self.job, self.bench, "acoustic")
        checks = tuple(check.as_shown(allowed=self.may_quote_device) for check in made)
        self.note(self_tests=(*self.record.self_tests, checks))
        self.job.progress.say("Self-test: " + ", ".join(f"{check.name} {check.status}" for check in checks))
        return not doctor.exit_code(checks)

    def run(self, path: str) -> Report:
        suite, folder, shown = self.suite, self.folder / path, self.job.show_restricted
        self.results.append(
            done := execute(replace(self.job.with_options(path=path), out=folder), resume_with="")
        )
        report, judged = done.report, done.judged
        if not judged or not report.trials:
            raise (FirmwareCrash if report.verdict == "fail" else RigError)(f"{path}: {report.problems[0]}")
        if (judged.suite.config, judged.suite.fixtures) != (suite.config, suite.fixtures):
            raise RigError(
                f"{path}: the suite changed, so this run is not of the suite in the bundle. Qualify again."
            )
        self.runs[path] = judged.run, judged.assessment
        self.note(model_sha256=judged.run.header.recogniser.weights_sha256)
        files = run_files(suite, *self.runs[path], folder, show_restricted=shown)
        files |= render_reports(report if shown else redacted(report), done.examples, show_restricted=shown)
        if not shown:
            files.pop(directory.PRIVATE_REPORT, None)
        self.files |= {f"{path}/{name}": content for name, content in files.items()}
        return report


def _hashes(image: FirmwareImage) -> dict[str, str]:
    return {f"{at:#x} {file.name}": hashlib.sha256(file.read_bytes()).hexdigest() for at, file in image.files}


def _shipped(tested: FirmwareImage, path: Path | None, rehearsal: bool) -> Shipped | None:
    if path is None:
        if rehearsal:
            return None
        raise RigError(
            "The image that is tested has the bridge on, and must not ship",
            "Build the release with the bridge off too, and give that with --ships.",
        )
    require_pair(tested, image := read_image(path))
    return Shipped(name=f"{image.project} {image.version}", elf_sha256=image.elf_sha256, files=_hashes(image))


def _record(suite: GatedSuite, bench: Bench, image: FirmwareImage, rehearsal: bool) -> Qualification:
    return Qualification(
        rehearsal=rehearsal,
        started=datetime.now(UTC),
        rig_version=version("cores3-rig"),
        rules=migration.rules(),
        bench=bench.settings.name,
        image=f"{image.project} {image.version}",
        image_elf_sha256=image.elf_sha256,
        image_files=_hashes(image),
        gates_sha256=hashlib.sha256((suite.root / GATES).read_bytes()).hexdigest(),
        references={name: fixture.answer_hash for name, fixture in suite.fixtures.items()},
        waivers={name: fixture.waiver for name, fixture in suite.fixtures.items() if fixture.waiver},
        waived_calls=suite.waived_calls,
    )


def qualify(job: Job, firmware: Path, ships: Path | None, *, rehearsal: bool) -> Sealed:
    """Once the flashing has begun, there is a bundle, whatever the verdict."""
    options = job.with_options(purpose="rehearsal" if rehearsal else "qualification").options
    folder = job.folder(options.purpose)
    target = folder / ("rehearsal.zip" if rehearsal else "evidence.zip")
    if target.exists():
        raise RigError(f"{target} is already sealed. Give another --out.")
    with directory.holding(folder):
        try:
            suite, bench, image = load_suite(job.root), job.load_bench(), read_image(firmware)
            shipped = _shipped(image, ships, rehearsal)
            options = _planned(suite, bench, options, rehearsal=rehearsal)
        except RigError as error:
            write_reports(folder, Report.unmeasured(options, str(error)))
            raise
        record = _record(suite, bench, image, rehearsal).replaced(ships=shipped)
        steps = _Procedure(replace(job, options=options), suite, bench, folder, record)
        steps.files |= suite_files(suite, show_restricted=job.show_restricted)
        try:
            if not record.waived_calls:  # or else no result could qualify it, and the bench is spared
                with (
                    bench.lock(f"rig qualify {firmware}", job.progress.say),
                    revealing(when=steps.may_quote_device),
                ):
                    steps.follow(image)
        except FirmwareCrash as crash:
            steps.note(crashed=str(crash))
        except (RigError, KeyboardInterrupt) as error:
            steps.note(stopped=describe(error))
        conclusion = conclude(steps.record, suite, steps.runs)
        steps.note(verdict=conclusion.verdict, reasons=conclusion.reasons, margins=conclusion.margins)
        steps.files[RECORD] = steps.record.model_dump_json(indent=1).encode()
        if calibration_path(bench).exists():
            steps.files["calibration.json"] = calibration_path(bench)
        digest = bundle.seal(target, steps.files)
        summary = f"{conclusion}. Bundle {target.name}, digest {digest}."
        why = "Firmware is released only when it hears over both paths, on a sound bench."
        overall = Report.of_procedure(
            options,
            why,
            conclusion.verdict,
            conclusion.reasons,
            [summary, *conclusion.margins, *record.images()],
        )
        write_reports(folder, overall.replaced(path=" and ".join(HARDWARE_PATHS)))
    return Sealed(steps.record, conclusion, steps.results, target, digest)

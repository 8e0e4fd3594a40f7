"""Release qualification: flash, self-test, run both hardware paths, self-test again, and seal."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from firmware_bridge.flash import FirmwareImage
from rig import sameness
from rig.bench import doctor
from rig.bench.bench import Bench
from rig.bench.calibration import Calibration, calibration_path
from rig.bench.flashing import flash_and_confirm
from rig.errors import FirmwareCrash, RigError, describe, revealing
from rig.files import move, write_atomically
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.report import Report
from rig.options import Options
from rig.privacy.redaction import redacted
from rig.qualification import page
from rig.qualification.files import RECORD, Files, run_files, suite_files
from rig.qualification.planning import opening_record, planned
from rig.qualification.progress import Progress, Request, unfinished
from rig.qualification.record import Conclusion, Qualification, conclude
from rig.records import UNCALIBRATED
from rig.reports.files import render_reports, write_reports
from rig.runs.job import Job
from rig.store import bundle, directory, folders, history
from rig.store.history_entry import HistoryEntry
from rig.workflows.doctor import self_test
from rig.workflows.judge import Finished, Judged
from rig.workflows.run import execute

_MAY_CHANGE_ON_RESUME = {"port", "bench", "scheduler"}


@dataclass(frozen=True)
class Sealed:
    record: Qualification
    conclusion: Conclusion
    results: list[Finished]
    bundle: Path
    digest: str
    summary: Sequence[str]
    kept: Sequence[Path]  # its entries in the history that git keeps


@dataclass
class _Procedure:
    job: Job
    suite: GatedSuite
    bench: Bench
    folder: Path
    record: Qualification
    progress: Progress
    may_quote_device: bool
    results: list[Finished] = field(default_factory=list)
    runs: dict[str, Judged] = field(default_factory=dict)
    files: Files = field(default_factory=dict)

    def note(self, **facts: object) -> None:
        self.record = self.record.replaced(**facts)

    def save(self, **facts: object) -> None:
        self.progress = self.progress.replaced(**facts)
        self.progress.save(self.folder)

    def follow(self, image: FirmwareImage | None) -> None:
        if not image:
            if (system := self.run("loopback").system) and (own := system.firmware):
                self.note(firmware=own, image=f"{own.project} {own.version}", image_elf_sha256=own.elf_sha256)
            return
        firmware = flash_and_confirm(image, self.bench, self.job.options.port, self.job.progress.say)
        self.note(firmware=firmware)
        if firmware.virtual and not self.record.rehearsal:
            raise RigError(
                "The device is virtual, and that never qualifies firmware. Use a board, or --rehearsal."
            )
        if firmware.virtual and not firmware.mic_mask:
            self.note(paths=("inject",))
        if not self.self_test():
            return
        for path in self.record.paths:
            if (last := self.run(path)).verdict == "could_not_measure":
                return
        if not self.self_test() and self.record.bench_broke and last.verdict != "pass":
            self.save(broke_under="acoustic")

    def self_test(self) -> bool:
        checks = []
        for check in self_test(self.job, self.bench, self.record.paths[-1]):
            # Without a known level, nothing says how loud a call was, or how far away.
            lacks_level = check.name == "calibration" and str(check.detail).startswith(UNCALIBRATED)
            status = "fail" if lacks_level and not self.record.rehearsal else check.status
            checks.append(check.as_shown(allowed=self.may_quote_device).replaced(status=status))
        self.note(self_tests=(*self.record.self_tests, tuple(checks)))
        self.job.progress.say("Self-test: " + ", ".join(f"{check.name} {check.status}" for check in checks))
        return not doctor.exit_code(checks)

    def run(self, path: str) -> Report:
        suite, folder, shown = self.suite, self.folder / path, self.job.show_restricted
        if path == self.progress.broke_under:
            directory.set_aside(folder)
            self.save(broke_under="")
        job = replace(self.job.with_options(path=path), out=folder)
        self.results.append(done := execute(job, resume=bool(self.progress.stops), resume_with=""))
        report, judged = done.report, done.judged
        if not judged or not report.trials:
            raise (FirmwareCrash if report.verdict == "fail" else RigError)(f"{path}: {report.problems[0]}")
        if (judged.suite.config, judged.suite.fixtures) != (suite.config, suite.fixtures):
            raise RigError(
                f"{path}: the suite changed, so this run is not of the suite in the bundle. Qualify again."
            )
        self.runs[path] = judged
        self.note(model_sha256=judged.run.header.recogniser.weights_sha256)
        files = run_files(suite, judged.run, judged.assessment, folder, show_restricted=shown)
        files |= render_reports(report if shown else redacted(report), done.examples, show_restricted=shown)
        if not shown:
            files.pop(directory.PRIVATE_REPORT, None)
        self.files |= {f"{path}/{name}": content for name, content in files.items()}
        return report

    def _add_to_history(self) -> list[HistoryEntry]:
        """Each path's entry, now with the verdict of the whole. Gives those of a release that qualified."""
        own = [e for run in self.runs.values() for e in run.trend if e.id == run.run.header.id]
        entries = [entry.replaced(verdict=self.record.verdict, by=self.record.tester) for entry in own]
        for entry in entries:
            history.add_to_history(self.suite, entry)
        return entries if self.record.verdict == "pass" and not self.record.rehearsal else []

    def seal(self) -> Sealed:
        suite, runs = self.suite, {path: (each.run, each.assessment) for path, each in self.runs.items()}
        conclusion, calibration = conclude(self.record, suite, runs), None
        self.note(verdict=conclusion.verdict, reasons=conclusion.reasons, margins=conclusion.margins)
        self.save(verdict=conclusion.verdict)
        if "acoustic" in runs and (file := calibration_path(self.bench)).exists():
            self.files["calibration.json"], calibration = (
                file,
                Calibration.model_validate_json(file.read_bytes()),
            )
        paths = {
            name: page.Path(redacted(each.report), each.assessment.baseline, each.trend, suite)
            for name, each in self.runs.items()
        }
        shown, released = (
            page.Page(self.record, conclusion, suite, paths, calibration),
            self._add_to_history(),
        )
        self.files |= {f"history/{history.name_of(entry)}": history.line_of(entry) for entry in released}
        self.files[RECORD] = self.record.model_dump_json(indent=1).encode()
        self.files[directory.QUALIFICATION_PAGE] = content = shown.render()
        digest = bundle.seal(target := self.folder / self.record.bundle_name, self.files)
        summary = [
            *self.record.images(),
            *shown.shown(),
            *(f"Not tested: {said}" for said in shown.not_tested()),
        ]
        sealed = f"{conclusion}. Bundle {target.name}, digest {digest}. Read {directory.QUALIFICATION_PAGE}."
        why = "Firmware is released only when it hears over both paths, on a sound bench."
        overall = Report.of_procedure(
            self.job.options, why, conclusion.verdict, conclusion.reasons, [sealed, *summary]
        )
        write_reports(self.folder, overall.replaced(path=" and ".join(self.record.paths)))
        write_atomically(self.folder / directory.QUALIFICATION_PAGE, content)
        kept = []
        with suppress(OSError):  # a suite may be read-only, and the bundle has them too
            kept = [history.keep(suite.root, entry) for entry in released]
        return Sealed(self.record, conclusion, self.results, target, digest, summary, kept)


def _resumed(job: Job, request: Request) -> tuple[Job, Path, Progress]:
    """Whatever is given again has to be the same, but for how the bench is reached."""
    folder, earlier = unfinished(job.root, job.out)
    typed = {name: getattr(job.options, name) for name in job.options.model_fields_set}
    given = dict(request) | {
        name: value for name, value in typed.items() if name not in _MAY_CHANGE_ON_RESUME
    }
    if other := sameness.differing(
        {k: v for k, v in given.items() if v}, dict(earlier.request) | dict(earlier.options)
    ):
        raise RigError(f"Cannot resume {folder} with another {' or '.join(other)}. Leave that out.")
    options = Options(**earlier.options.model_dump(exclude_defaults=True) | typed)
    stop = f"It could not measure, and was resumed on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC."
    if earlier.broke_under:
        stop += " The bench had broken, so an acoustic run that had failed was set aside and made again."
    progress = earlier.replaced(stops=(*earlier.stops, stop), options=options)
    return replace(job, options=progress.options), folder, progress


def qualify(job: Job, request: Request, *, resume: bool = False) -> Sealed:
    """Once the flashing has begun, there is a bundle, whatever the verdict."""
    earlier = None
    if resume:
        job, folder, earlier = _resumed(job, request)
        request = earlier.request
    elif not (request.firmware or request.rehearsal):
        raise RigError("Name the build to qualify. With no build and no bench, practise with --rehearsal.")
    else:
        job = job.with_options(purpose="rehearsal" if request.rehearsal else "qualification")
        folder = job.folder(job.options.purpose)
    with directory.holding(folder):
        sealed = [file for file in (folder / "evidence.zip", folder / "rehearsal.zip") if file.exists()]
        if sealed and not resume:
            raise RigError(
                f"{sealed[0]} is already sealed. Give another --out, or --resume if it is unfinished."
            )
        try:
            suite, bench = load_suite(job.root), job.load_bench()
            # A device that has heard a restricted fixture may print its words.
            may_quote = job.show_restricted or not any(each.restricted for each in suite.fixtures.values())
            record, image = opening_record(suite, bench, request, job.options, may_quote_device=may_quote)
            made_from = {
                "image": record.image_files,
                "image for residents": record.ships and record.ships.files,
                "gates": record.gates_sha256,
                "bench": record.bench,
            }
            if earlier and (changed := sameness.differing(earlier.made_from, made_from)):
                raise RigError(
                    f"Cannot resume {folder}: the {' and the '.join(changed)} changed. Start again."
                )
            job = replace(job, options=planned(suite, bench, job.options, record))
        except RigError as error:
            write_reports(folder, Report.unmeasured(job.options, str(error)))
            raise
        progress = earlier or Progress(request=request, options=job.options, made_from=made_from)
        for file in sealed:
            (folder / "previous").mkdir(exist_ok=True)
            move(file, folder / "previous" / f"{len(progress.stops)}-{file.name}")
        steps = _Procedure(
            job, suite, bench, folder, record.replaced(resumed=progress.stops), progress, may_quote
        )
        folders.note_run_folder(job.root, folder)
        steps.save()
        steps.files |= suite_files(suite, show_restricted=job.show_restricted)
        try:
            if not any(record.failures()):  # or else no result could qualify it, and the bench is spared
                held = (
                    bench.lock(f"rig qualify {request.firmware}", job.progress.say)
                    if image
                    else nullcontext()
                )
                with held, revealing(when=may_quote):
                    steps.follow(image)
        except FirmwareCrash as crash:
            steps.note(crashed=str(crash))
        except (RigError, KeyboardInterrupt) as error:
            steps.note(stopped=describe(error))
        return steps.seal()

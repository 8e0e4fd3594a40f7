"""What a qualification checks and works out before it flashes anything."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from pydantic import ValidationError

from firmware_bridge.flash import FirmwareImage
from rig import migration
from rig.baseline import fit
from rig.baseline.file import Baseline, load_baseline
from rig.baseline.summary import ClipSummary
from rig.bench.bench import Bench
from rig.bench.flashing import read_image, require_pair
from rig.errors import RigError
from rig.gates.suite import GatedSuite
from rig.options import HARDWARE_PATHS, Options
from rig.qualification.progress import Request
from rig.qualification.record import Qualification, Shipped
from rig.records import Clip, System
from rig.reports.soak import Soak
from rig.runs.plan import chosen_clips
from rig.runs.resources import check_fit_to_run
from rig.schema import MAX_REPETITIONS, PathName
from rig.scoring.statistics import lower_bound
from rig.suite.fixtures import GATES
from rig.text import names

_MOST_RUNS = 0.99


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


def planned(suite: GatedSuite, bench: Bench, options: Options, record: Qualification) -> Options:
    """Refuses a suite that could never qualify."""
    check_fit_to_run(suite, options)
    if away := [f"{name} ({why})" for name, why in suite.unavailable.items()]:
        raise RigError(f"A qualification runs every fixture, and these cannot run: {names(away)}.")
    if not any(fixture.help_phrase for fixture in suite.fixtures.values()):
        raise RigError("The suite has no call for help, so it cannot show any reliability. Add one.")
    if record.image_files and (unfit := next(record.unfit_soaks(), None)):
        raise RigError(unfit)
    options, help_runs = options.replaced(tier="full"), suite.config.quorum.help_runs
    listed, missing = any(gate.TRAITS.needs_baseline for gate in suite.config.gates), []
    for path in record.paths:
        system = System(path=path, bench=bench.settings.name if path in HARDWARE_PATHS else None)
        baseline = None if suite.waived_calls else load_baseline(suite.root, system)
        help_runs = max(help_runs, _help_runs(suite, options.replaced(path=path), baseline))
        # A rehearsal's device may turn out to have no microphone.
        if not (baseline or suite.waived_calls) and (not record.rehearsal or (listed and path != "acoustic")):
            missing.append(fit.missing(system, options.replaced(path=path), suite))
    if missing:
        raise RigError("\n".join(missing))
    return options.replaced(help_runs=help_runs, cache=not record.image_files)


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


def _soak(path: Path, *, may_quote_device: bool) -> Soak:
    file = path / "soak.json" if path.is_dir() else path
    try:
        soak = Soak.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        raise RigError(f"{path} is not a finished soak. Give the directory that `rig soak` wrote.") from None
    return soak if may_quote_device else soak.replaced(events=(), stopped=soak.stopped and "It was stopped.")


def opening_record(
    suite: GatedSuite, bench: Bench, request: Request, options: Options, *, may_quote_device: bool
) -> tuple[Qualification, FirmwareImage | None]:
    """With the image to flash. A rehearsal may have none, and is then made over loopback."""
    image = read_image(request.firmware) if request.firmware else None
    of_a_bench, of_loopback = options.port or request.ships, options.pipeline or options.device
    if of_loopback if image else of_a_bench:
        raise RigError(
            "--port and --ships go with a build to flash, and --pipeline and --device without one."
        )
    paths: tuple[PathName, ...] = HARDWARE_PATHS if image else ("loopback",)
    record = Qualification(
        rehearsal=request.rehearsal,
        started=datetime.now(UTC),
        decision=options.decision,
        tester=request.tester.strip(),
        paths=paths,
        soaks=tuple(_soak(path, may_quote_device=may_quote_device) for path in request.soaks),
        rig_version=version("cores3-rig"),
        rules=migration.rules(),
        bench=bench.settings.name,
        image=f"{image.project} {image.version}" if image else "",
        image_elf_sha256=image.elf_sha256 if image else "",
        image_files=_hashes(image) if image else {},
        ships=image and _shipped(image, request.ships, request.rehearsal),
        gates_sha256=hashlib.sha256((suite.root / GATES).read_bytes()).hexdigest(),
        references={name: fixture.answer_hash for name, fixture in suite.fixtures.items()},
        waivers={name: fixture.waiver for name, fixture in suite.fixtures.items() if fixture.waiver},
        waived_calls=suite.waived_calls,
    )
    return record, image

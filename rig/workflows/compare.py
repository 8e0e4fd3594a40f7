"""`rig compare`: the reading and writing around two runs' comparison."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rig.audio.samples import Samples, read_wav
from rig.errors import RigError
from rig.files import write_atomically
from rig.gates.gate import Trial
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.two_runs import Paired, TwoRuns, compare_runs, pair_trials
from rig.recorded_run import Run
from rig.reports.comparison import PairedExample, public, render_comparison
from rig.runs.job import Job
from rig.runs.stimulus import Stimuli
from rig.store import directory, folders
from rig.store.journal import read_journal

EXAMPLES = 6


def _how_far(pair: tuple[Trial, Trial]) -> tuple[bool, float, int]:
    a, b = pair
    return a.help_heard != b.help_heard, abs((a.hearing or 0) - (b.hearing or 0)), abs(a.errors - b.errors)


def _capture(folder: str, trial: Trial) -> Samples | None:
    with suppress(RigError):  # a stored run may have lost its captures
        return read_wav(Path(folder, str(trial.capture)))
    return None


def _examples(suite: GatedSuite, run_a: Run, paired: Paired, found: TwoRuns) -> Iterator[PairedExample]:
    stimuli = Stimuli(suite, run_a.header.options.seed)
    heard = [(a, b) for a, b in paired.pairs if a.capture and b.capture]
    for change in found.clips[:EXAMPLES]:
        if pairs := [pair for pair in heard if pair[0].clip == change.clip]:
            a, b = max(pairs, key=_how_far)
            sent = None
            with suppress(RigError):  # or the suite its audio
                if stimuli.identity(a.key) == run_a.header.stimuli[a.clip]:
                    sent = stimuli.make(a.key).samples
            captures = _capture(found.a.folder, a), _capture(found.b.folder, b)
            yield PairedExample(change, suite.fixtures[a.fixture].text, sent, (a, b), captures)


def compare(job: Job, first: Path, second: Path) -> tuple[TwoRuns, Path]:
    """Gives it without restricted words, and its page."""
    suite, a, b = load_suite(job.root), read_journal(first), read_journal(second)
    paired = pair_trials(suite, a, b)
    found = compare_runs(suite, a, b, (str(first), str(second)), paired)
    page = render_comparison(
        found, list(_examples(suite, a, paired, found)), a.header.options.seed == b.header.options.seed
    )
    found = public(found, suite)
    with directory.holding(folder := job.folder("compare")):
        folders.note_run_folder(suite.root, folder)
        # The page comes second, since a withdrawal finds it by this.
        write_atomically(folder / directory.COMPARISON, found.model_dump_json(indent=1).encode() + b"\n")
        write_atomically(folder / directory.COMPARISON_PAGE, page.encode(), durable=False)
    return found, folder / directory.COMPARISON_PAGE

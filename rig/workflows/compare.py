"""`rig compare`: the reading and writing around two runs' comparison."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from rig.files import write_atomically
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.two_runs import Paired, TwoRuns, compare_runs, pair_trials
from rig.privacy.stored import guarded_run
from rig.recorded_run import Run
from rig.reports.comparison import PairedExample, public, render_comparison
from rig.reports.examples import as_sent, as_stored
from rig.runs.job import Job
from rig.runs.stimulus import Stimuli
from rig.store import directory, folders
from rig.store.journal import read_journal
from rig.trial import Trial

EXAMPLES = 6


def _how_far(pair: tuple[Trial, Trial]) -> tuple[bool, float, int]:
    a, b = pair
    return a.help_heard != b.help_heard, abs((a.hearing or 0) - (b.hearing or 0)), abs(a.errors - b.errors)


def _examples(
    suite: GatedSuite, run_a: Run, run_b: Run, paired: Paired, found: TwoRuns, without: Collection[str] = ()
) -> Iterator[PairedExample]:
    stimuli = Stimuli(suite, run_a.header.options.seed)
    same_seed = run_a.header.options.seed == run_b.header.options.seed
    heard = [(a, b) for a, b in paired.pairs if a.capture and b.capture]
    for change in [each for each in found.clips if each.clip not in without][:EXAMPLES]:
        if pairs := [pair for pair in heard if pair[0].clip == change.clip]:
            a, b = max(pairs, key=_how_far)
            sounds = (
                as_sent(stimuli, run_a, a, "Sent" if same_seed else "Sent to A"),
                as_stored("Came back from A", Path(found.a.folder, str(a.capture))),
                as_stored("Came back from B", Path(found.b.folder, str(b.capture))),
            )
            yield PairedExample(change, suite.fixtures[a.fixture].text, (a, b), sounds)


def compare(job: Job, first: Path, second: Path) -> tuple[TwoRuns, Path]:
    """Gives it without restricted words, and its page."""
    suite = load_suite(job.root)
    a, b = (guarded_run(read_journal(folder), suite) for folder in (first, second))
    paired = pair_trials(suite, a, b)
    whole = compare_runs(suite, a, b, (str(first), str(second)), paired)
    found = public(whole, suite)
    private = {
        t.clip for t in (*paired.a, *paired.b) if t.private_phrase or suite.fixtures[t.fixture].restricted
    }
    render = partial(render_comparison, has_private=bool(private))
    examples = partial(_examples, suite, a, b, paired)
    files = {  # the pages come second, since a withdrawal finds them by the JSON
        directory.COMPARISON: found.model_dump_json(indent=1) + "\n",
        directory.COMPARISON_PAGE: render(found, list(examples(found, private)), private=False),
    }
    if private:
        files[directory.PRIVATE_COMPARISON] = render(whole, list(examples(whole)), private=True)
    with directory.holding(folder := job.folder("compare")):
        folders.note_run_folder(suite.root, folder)
        for name, content in files.items():
            write_atomically(folder / name, content.encode(), durable=False)
    return found, folder / directory.COMPARISON_PAGE

"""`rig compare`: the reading and writing around two runs' comparison."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from rig.errors import RigError
from rig.files import write_atomically
from rig.gates.suite import GatedSuite, load_suite
from rig.judging.ranking import ranked
from rig.judging.two_runs import Paired, TwoRuns, compare_runs, pair_trials
from rig.privacy.stored import guarded_run
from rig.recorded_run import Run
from rig.reports.comparison import PairedExample, public, render_comparison
from rig.reports.examples import as_returned, as_sent
from rig.runs.job import Job
from rig.runs.stimulus import Stimuli
from rig.store import directory, folders
from rig.store.journal import read_journal
from rig.text import count
from rig.trial import Trial

EXAMPLES, MAX_RUNS = 6, 30


def _how_far(pair: tuple[Trial, Trial]) -> tuple[bool, float, int]:
    a, b = pair
    return a.help_heard != b.help_heard, abs((a.hearing or 0) - (b.hearing or 0)), abs(a.errors - b.errors)


def _examples(
    suite: GatedSuite, run_a: Run, run_b: Run, paired: Paired, found: TwoRuns, without: Collection[str] = ()
) -> Iterator[PairedExample]:
    stimuli, stimuli_b = (Stimuli(suite, run.header.options.seed) for run in (run_a, run_b))
    same_seed = run_a.header.options.seed == run_b.header.options.seed
    heard = [(a, b) for a, b in paired.pairs if a.capture and b.capture]
    for change in [each for each in found.clips if each.clip not in without][:EXAMPLES]:
        if pairs := [pair for pair in heard if pair[0].clip == change.clip]:
            a, b = max(pairs, key=_how_far)
            sounds = (
                sent := as_sent(stimuli, run_a, a, "Sent" if same_seed else "Sent to A"),
                as_returned("Came back from A", Path(found.a.folder), a, sent),
                as_returned("Came back from B", Path(found.b.folder), b, as_sent(stimuli_b, run_b, b)),
            )
            fixture = suite.fixtures[a.fixture]
            yield PairedExample(change, fixture.text, fixture.language, (a, b), sounds)


def _labels(folders: Sequence[Path], given: Sequence[str]) -> list[str]:
    if len(folders) > MAX_RUNS:
        raise RigError(f"A comparison takes up to {MAX_RUNS} runs.")
    if given and len(given) != len(folders):
        raise RigError(
            f"There are {len(folders)} runs and {count(len(given), 'label')}. Give one --label for each."
        )
    short = [folder.resolve().name for folder in folders]
    return list(given) or (short if len(set(short)) == len(short) else list(map(str, folders)))


def compare(job: Job, sources: Sequence[Path], labels: Sequence[str] = ()) -> tuple[TwoRuns, Path]:
    """Gives it without restricted words, and its page."""
    suite, labels = load_suite(job.root), _labels(sources, labels)
    runs = [guarded_run(read_journal(folder), suite) for folder in sources]

    @cache
    def of(first: int, second: int) -> tuple[TwoRuns, Paired]:
        paired = pair_trials(suite, runs[first], runs[second])
        try:
            return compare_runs(
                suite, runs[first], runs[second], (str(sources[first]), str(sources[second])), paired
            ), paired
        except RigError as error:
            which = f"With {labels[first]} as A and {labels[second]} as B: " * (len(runs) > 2)
            raise RigError(which + error.message) from None

    best, ranking = ranked(labels, lambda *pair: of(*pair)[0]) if len(runs) > 2 else (1, None)
    (whole, paired), a, b = of(0, best), runs[0], runs[best]
    whole = whole.replaced(ranking=ranking)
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

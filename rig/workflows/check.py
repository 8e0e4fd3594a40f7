"""Whether another build passes against a baseline that the suite has left behind."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from rig.baseline.file import Baseline
from rig.gates.suite import GatedSuite
from rig.judging.assessment import assess
from rig.judging.audits import read_material
from rig.judging.climbing import calls_without_edges, growing
from rig.judging.reporting import make_report
from rig.records import Clip
from rig.runs.job import Job
from rig.runs.plan import make_plan
from rig.runs.runner import perform
from rig.store.history import History
from rig.workflows.judge import Finished, Judged, count_use, reported


def _as_it_was(suite: GatedSuite, old: Baseline, stale: Collection[str]) -> tuple[GatedSuite, Baseline]:
    """The part of each that the other still has."""
    fixtures = {name: fixture for name, fixture in suite.fixtures.items() if name not in stale}
    changed = {clip.condition for clip in map(Clip.named, stale) if clip.fixture in fixtures}
    conditions = tuple(each for each in suite.config.conditions if each.name not in changed)
    names = {"", *(each.name for each in conditions)}
    clips = {
        name: own
        for name, own in old.clips.items()
        if (clip := Clip.named(name)).fixture in fixtures and clip.condition in names
    }
    return replace(suite, fixtures=fixtures).with_config(conditions=conditions), old.replaced(clips=clips)


def check(job: Job, suite: GatedSuite, old: Baseline, stale: Collection[str]) -> Finished:
    """The smoke tier and its gates, as on a pull request. `stale` are the clips that `old` cannot judge."""
    suite, old = _as_it_was(suite, old, stale)
    has_smoke = any(each.in_tier("smoke") and not each.unavailable for each in suite.fixtures.values())
    job = replace(job, out=None).with_options(
        tier="smoke" if has_smoke else "full", runs=None, help_runs=None, purpose="check"
    )
    if calls_without_edges(suite, job.options, old):
        suite = suite.with_config(gates=tuple(g for g in suite.config.gates if g.TRAITS.reads != "margin"))

    def work(folder: Path) -> Judged:
        plan = growing(make_plan(suite, job.options), suite, job.options, lambda _: old)
        run = perform(job, suite, plan, folder, like=old)
        count_use(suite, run.header)
        found = assess(suite, run, old)
        return Judged(suite, run, found, make_report(suite, run, found, History(), read_material(suite)))

    return reported(job, lambda: job.folder(f"extension-{job.options.path}"), work)

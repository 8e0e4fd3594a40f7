"""`rig audit`: the five audits alone."""

from collections.abc import Sequence
from pathlib import Path

from rig.errors import RigError
from rig.gates.suite import load_config, load_suite
from rig.judging.audits import audit_run, read_material
from rig.judging.audits.gaps import gaps
from rig.judging.report import Audit
from rig.judging.trials import score_trials
from rig.privacy.stored import guarded_run
from rig.store.folders import ordinary_runs
from rig.store.history import read_history
from rig.store.journal import read_journal
from rig.suite.fixtures import load_fixtures
from rig.suite.suite import Suite


def audit_stored(
    root: Path, folder: Path | None, training: Sequence[Path], field_audio: Path | None
) -> dict[str, Audit]:
    """Of the run in `folder`, or the last. Material that is named here replaces that of gates.yaml."""
    suite = load_suite(root)
    for path in (*training, field_audio):
        if path and not path.exists():
            raise RigError(f"{path} does not exist.")
    named = {"training": tuple(map(str, training)), "field_audio": field_audio and str(field_audio)}
    settings = suite.config.audit.replaced(**{name: value for name, value in named.items() if value})
    suite = suite.with_config(audit=settings)
    run = read_journal(folder) if folder else next((each for _, each in ordinary_runs(root)), None)
    run = run and guarded_run(run, suite)
    trials = score_trials(run, suite) if run else []
    history = read_history(suite, choose=lambda _: ())
    return audit_run(suite, run, trials, history, read_material(suite))


def what_it_lacks(root: Path) -> list[str]:
    """Also of a suite that cannot run yet."""
    config, source = load_config(root)
    return list(gaps(Suite(root, config, load_fixtures(root), source)))

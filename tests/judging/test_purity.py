from pathlib import Path

from support.running import run

from rig.baseline.file import load_baseline
from rig.gates.suite import load_suite
from rig.judging.assessment import assess
from rig.judging.audits import read_material
from rig.judging.reporting import make_report
from rig.store.history import read_history
from rig.store.journal import read_journal


def test_judging_gives_the_same_report_with_every_file_gone_and_writes_none(suite, tmp_path):
    done = run("--fault", "level", code=1)
    loaded, stored = load_suite(Path()), read_journal(Path("out"))
    baseline = load_baseline(Path(), stored.header.system)
    history, material = read_history(loaded, lambda _: ()), read_material(loaded)
    for file in [path for path in tmp_path.rglob("*") if path.is_file()]:
        file.unlink()
    report = make_report(loaded, stored, assess(loaded, stored, baseline), history, material)
    assert report.model_dump(mode="json") == done.report
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []

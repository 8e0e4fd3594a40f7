"""One test for each gate and each fixture of a suite.

They share one run, made when the first of them starts.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from rig import api
from rig.gates.suite import load_suite
from rig.gates.verdict import result_names
from rig.options import Options
from rig.privacy.redaction import redacted
from rig.reports.cases import Case, cases
from rig.runs.plan import make_plan
from rig.stopping import interruptible
from rig.suite.fixtures import GATES


def pytest_configure(config: pytest.Config) -> None:
    if getattr(config.option, "numprocesses", None):
        raise pytest.UsageError(
            "Each xdist worker would run the whole suite. Leave out -n: the rig uses every core."
        )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return SuiteFile.from_parent(parent, path=file_path) if file_path.name == GATES else None


@pytest.hookimpl(tryfirst=True)  # before -k and -m leave tests out
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    if not session.testsfailed and not any(isinstance(item, RigItem) for item in items):
        raise pytest.UsageError(
            f"A --rig option was given, but pytest collected no {GATES}, so no audio would be tested. "
            f"Name the suite's {GATES} on the command line."
        )


class SuiteFile(pytest.File):
    @cached_property
    def options(self) -> dict[str, Any]:
        given = {name: self.config.getoption(f"rig_{name}") for name in ("path", "port", "tier", "pipeline")}
        return {name: value for name, value in given.items() if value}

    def collect(self) -> Iterator[pytest.Item]:
        try:
            suite, options = load_suite(self.path.parent), Options(**self.options)
            plan = make_plan(suite, options)
        except api.RigError as error:
            raise self.CollectError(str(error)) from None
        away = [name for name, fixture in suite.fixtures.items() if fixture.unavailable]
        clips = dict.fromkeys([*(key.clip for key in plan.trials), *away])
        for group, names in (("gate", result_names(suite, options)), ("fixture", clips)):
            yield from (RigItem.from_parent(self, name=f"{group}[{name}]") for name in names)

    @cached_property
    def results(self) -> dict[str, Case]:
        with interruptible():
            report = api.run(self.path.parent, out=self.config.getoption("rig_out"), **self.options).report
        return {f"{case.group}[{case.name}]": case for case in cases(redacted(report))}


class RigItem(pytest.Item):
    """What could not be measured is an error in setup. Only a worse system is a failure."""

    def _case(self, name: str) -> Case:
        assert isinstance(self.parent, SuiteFile)
        # A gate that is not listed may have had nothing to check, or the device crashed as it started.
        return self.parent.results.get(name) or Case("gate", name, "skipped", "it took no part in this run")

    def setup(self) -> None:
        for name in ("run[measured]", self.name):
            if (case := self._case(name)).result == "error":
                pytest.fail(f"Could not measure: {case.message}", pytrace=False)

    def runtest(self) -> None:
        case = self._case(self.name)
        if case.result == "failure":
            pytest.fail(f"{case.message}\n{case.detail}", pytrace=False)
        if case.result == "skipped" and case.group == "gate":
            pytest.skip(case.message)
        if case.result == "skipped":
            pytest.xfail(case.message)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

"""Five audits of whether a score can be trusted. With nothing to compare against, one is "not checked"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rig.errors import RigError
from rig.gates.suite import GatedSuite
from rig.judging.audits.accounts import answer_hash, evaluation_count, skipped
from rig.judging.audits.distribution import distribution
from rig.judging.audits.overlap import OverlapSearch, overlap
from rig.judging.report import Audit
from rig.recorded_run import Run
from rig.store.history import History
from rig.trial import Trial

T = TypeVar("T")


@dataclass(frozen=True)
class Material:
    """What the suite's training material and field audio show. Reading them is kept out of judging."""

    overlap: OverlapSearch | Audit  # the audit itself, if the search could not be made
    distribution: Audit


def read_material(suite: GatedSuite) -> Material:
    return Material(_or_not_checked(OverlapSearch, suite), _or_not_checked(distribution, suite))


def _or_not_checked(read: Callable[[GatedSuite], T], suite: GatedSuite) -> T | Audit:
    """Material that cannot be read costs the audit, not the run."""
    try:
        return read(suite)
    except (RigError, OSError) as error:
        return Audit(
            status="not checked", summary=str(error), details={"problem": f"An audit was not made: {error}"}
        )


def audit_run(
    suite: GatedSuite,
    run: Run | None,
    trials: Sequence[Trial],
    history: History,
    material: Material,
) -> dict[str, Audit]:
    no_run, search = Audit(status="not checked", summary="There is no run to check."), material.overlap
    return {
        "skipped": skipped(suite, run, trials) if run else no_run,
        "overlap": search if isinstance(search, Audit) else overlap(search, trials),
        "evaluation_count": evaluation_count(suite, history.heads),
        "reference_hash": answer_hash(suite, run) if run else no_run,
        "distribution": material.distribution,
    }

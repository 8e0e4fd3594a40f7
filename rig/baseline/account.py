"""What was accepted, by whom and why, as a short page for whoever reviews the baseline's diff."""

import hashlib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from rig.baseline.acceptance import Approval
from rig.files import write_atomically
from rig.reports.markdown import text
from rig.reports.screen import say, say_list
from rig.store.history import KEPT


@dataclass(frozen=True)
class Accepted:
    path: Path  # of the baseline
    changes: tuple[str, ...] = ()  # none if the file was left as it is
    account: Path | None = None

    def show(self) -> None:
        if not self.account:
            say(f"{self.path} already fits the suite.")
            return
        say_list("Accepted:", self.changes)
        say(f"Wrote {self.path}, and this account to {self.account}. Commit {self.path.parent}/.")


def with_account(root: Path, path: Path, approval: Approval, what: str, *changes: str) -> Accepted:
    """Each has a file of its own, so that two branches never conflict over one."""
    lines = [
        f"# {path.name}: {what}",
        "",
        f"Accepted by {text(approval.by)} on {date.today()}.",
        "",
        f"Why: {text(approval.reason)}",
        "",
        *(f"- {text(line)}" for line in changes),
    ]
    content = "\n".join([*lines, ""]).encode()
    file = root / KEPT / f"{date.today()}-{path.stem}-{hashlib.sha256(content).hexdigest()[:6]}.md"
    write_atomically(file, content)
    return Accepted(path, changes, file)

"""The report files of a run directory."""

import os
from collections.abc import Sequence
from pathlib import Path

from rig.files import write_atomically
from rig.judging.report import Report
from rig.privacy.redaction import private_fixtures, redacted
from rig.reports.examples import AudioExample
from rig.reports.html import render_html
from rig.reports.junit import render_junit
from rig.reports.markdown import render_markdown
from rig.store.directory import PRIVATE_REPORT, REPORT_FILES, remove


def render_reports(
    report: Report, examples: Sequence[AudioExample], *, show_restricted: bool
) -> dict[str, bytes]:
    """The page, Markdown and JUnit get passed around, so they leave out restricted words unless asked.

    Restricted voices are only ever in a page of their own.
    """
    public = report if show_restricted else redacted(report)
    files = {
        "report.json": report.model_dump_json(indent=1).encode() + b"\n",
        "report.md": render_markdown(public).encode(),
        "report.html": render_html(public, examples).encode(),
        "junit.xml": render_junit(public),
    }
    if private_fixtures(report):
        files[PRIVATE_REPORT] = render_html(report, examples, private=True).encode()
    return files


def remove_reports(folder: Path) -> None:
    """So that a run which is killed, or fills the disk, leaves no older verdict standing."""
    remove(folder, REPORT_FILES)


def write_reports(
    folder: Path, report: Report, examples: Sequence[AudioExample] = (), *, show_restricted: bool = False
) -> None:
    remove_reports(folder)
    for name, content in render_reports(report, examples, show_restricted=show_restricted).items():
        write_atomically(folder / name, content, durable=False)


def add_to_step_summary(folder: Path) -> None:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("ab") as file:
            file.write((folder / "report.md").read_bytes())

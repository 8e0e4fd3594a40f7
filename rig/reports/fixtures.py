"""A suite's fixtures, and changes to them, on the terminal."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path

from rig.baseline.file import baseline_files, read_baseline
from rig.baseline.fit import update_advice
from rig.errors import RigError
from rig.gates.suite import load_config
from rig.invocation import advice, from_here
from rig.privacy.holdings import Cleaning
from rig.privacy.text import HIDDEN
from rig.reports.screen import say, say_each, say_list, table, warn
from rig.suite.editing import Added
from rig.suite.fixtures import Fixture, Index, restricted_folder
from rig.suite.suite import Suite
from rig.text import count


def show_fixtures(index: Index, *, hide_restricted: bool) -> None:
    def row(f: Fixture) -> list[object]:
        flags = f.is_call, f.synthetic, f.restricted, f.waiver
        marked = ", ".join(compress(("help", "synthetic", "restricted", "waived"), flags))
        tier = "smoke" if f.in_tier("smoke") else "full"
        words = HIDDEN if f.restricted and hide_restricted else f.text
        words = f"({f.unavailable})" if f.unavailable else words
        return [f.id, f.slice, f.speaker, tier, f"{f.duration_s:.1f}", marked, words]

    table(("id", "slice", "speaker", "tier", "s", "", "text"), map(row, index.fixtures), range(4, 5))
    say_each(f"{gone.id} was withdrawn on {gone.withdrawn}: {gone.why}" for gone in index.withdrawn)
    in_smoke = sum(fixture.in_tier("smoke") for fixture in index.fixtures)
    say(f"{count(len(index.fixtures), 'fixture')}, {in_smoke} in the smoke tier.")


def show_verified(suite: Suite) -> None:
    warn(f"{name} was not checked: {why}." for name, why in suite.unavailable.items())
    checked = count(len(suite.fixtures) - len(suite.unavailable), "fixture")
    say(f"{checked} unchanged. The suite's fingerprint is {suite.fingerprint}.")


def show_added(root: Path, added: Added, warnings: Sequence[str]) -> None:
    warn(warnings)
    fixture = added.fixture
    tier = "smoke and full tiers" if fixture.in_tier("smoke") else "full tier"
    _show_change(root, [added], f"Added {fixture.id} ({fixture.duration_s:.1f} s) to the {tier}.")


def show_imported(root: Path, added: Sequence[Added], warnings: Sequence[str]) -> None:
    warn(warnings)
    calls = sum(bool(each.fixture.help_phrase) for each in added)
    silent = sum(not each.fixture.is_speech for each in added)
    summary = f"Imported {count(len(added), 'fixture')}: {calls} with a help phrase, {silent} with no speech."
    _show_change(root, added, summary)


def show_gaps(gaps: Sequence[str]) -> None:
    if gaps:
        say_list("What the suite lacks:", gaps)


def _updates(root: Path) -> Iterator[str]:
    """The command for each baseline. Only gates.yaml can say what the DSP's own command is."""
    for file in baseline_files(root):
        with suppress(RigError):  # a run says what is wrong with it
            system, config = read_baseline(file).system, load_config(root)[0]
            flags = ["--decision", "TEXT"] * config.audit.locked
            if system.path == "loopback" and system.has_dsp and not config.under_test:
                flags += ["--pipeline" if "pipeline" in str(system.firmware) else "--device", "CMD"]
            yield update_advice(system, *flags)


def _show_change(root: Path, added: Sequence[Added], summary: str) -> None:
    warn(f"{each.fixture.id}: {warning}" for each in added for warning in each.warnings)
    say(summary)
    if restricted := sum(each.fixture.restricted for each in added):
        which = "It is" if len(added) == 1 else f"{restricted:,} of them {'is' if restricted == 1 else 'are'}"
        say(
            f"{which} restricted: the audio and words are in {from_here(restricted_folder(root))}, which git "
            "ignores. Back that folder up, and copy it to each machine that is to play it."
        )
    if commands := list(_updates(root)):
        say(advice(f"The suite has changed. Accept that with {' and '.join(commands)}."))


def show_waived(fixtures: Sequence[Fixture], *, lifted: bool) -> None:
    say(f"{'Lifted the waiver of' if lifted else 'Waived'} {', '.join(fixture.id for fixture in fixtures)}.")
    if not lifted:
        warn(
            f"{f.id} is a call for help. Missing it no longer blocks a run, "
            "but every verdict says so, and no firmware qualifies."
            for f in fixtures
            if f.is_call
        )


def show_cleaning(title: str, done: Cleaning) -> None:
    """Raises RigError if any place was left as it was."""
    say_list(title, done.changed or ["Nothing was left to do."])
    say_list("Out of the rig's reach, so see to these yourself:", done.beyond_reach)
    if done.not_cleaned:
        advice = "Those were not cleaned. Mend or delete them, and run this again."
        raise RigError("\n".join([*done.not_cleaned, advice]))

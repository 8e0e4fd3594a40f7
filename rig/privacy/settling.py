"""Finishing withdrawals and restrictions, which may have been cut short, or made in another checkout.

A command that writes finishes them first. One that only reads says that they are unfinished.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from rig.baseline.file import baseline_files, read_baseline
from rig.errors import RigError
from rig.files import cache_dir
from rig.gates.suite import load_config
from rig.privacy import consent, git, holdings
from rig.privacy.erasing import Eraser, summaries_without_quotes
from rig.privacy.holdings import Cleaning, Marks
from rig.privacy.restricting import Restrictor
from rig.privacy.stored import guarded_baseline
from rig.scoring.language import ENGLISH
from rig.scoring.phrases import alternatives
from rig.store.folders import stored_runs
from rig.suite.editing import ignore_restricted, suite_lock
from rig.suite.fixtures import INDEX, Index, load_index, read_words, suite_language
from rig.suite.suite import STATE, Suite, state_dir
from rig.text import names

_ERASED, _GUARDED = "withdrawn", "restricted"  # folders of marks


def settle(root: Path) -> list[str]:
    """Returns what a person should be told."""
    said = []
    with suppress(RigError):  # the command itself will say what is wrong with the index or gates.yaml
        index = load_index(root)
        if owed := names(_not_erased(root, index)):
            done = erase_withdrawn(root, index)
            said += [f"{owed} had been withdrawn, so this removed {names(done.changed, 4)}."] * bool(
                done.changed
            )
            said += [f"The withdrawal of {owed} is not finished. {each}" for each in done.not_cleaned]
        said += consent.left_behind(index)
        if any(fixture.restricted for fixture in index.fixtures):
            done = guard_restricted(root, index)
            said += [f"For a restricted fixture, this took out {each}." for each in done.changed[:3]]
            said += [f"It made {len(done.changed) - 3:,} more such changes."] * (len(done.changed) > 3)
            said += [f"Restricted words may be left. {each}" for each in done.not_cleaned]
    return said


def unsettled(root: Path) -> Iterator[str]:
    """The same, but it changes no file."""
    with suppress(RigError):
        index = load_index(root)
        if owed := _not_erased(root, index):
            yield (
                f"The withdrawal of {names(owed)} is not finished here, so files may still hold it. "
                f"`rig fixtures withdraw {owed[0]} --why again` finishes it, as does any command that writes."
            )
        yield from consent.left_behind(index)
        if _is_unguarded(_suite(root, index)):
            yield (
                "A restriction is not finished here, so shared files may still hold its words. "
                "`rig fixtures restrict` finishes it, as does any command that writes."
            )


def _suite(root: Path, index: Index) -> Suite:
    """Unchecked, since a gate that names a withdrawn fixture must not stop the cleaning."""
    config, source = load_config(root)
    return Suite(root, config, index.by_id, source)


def _not_erased(root: Path, index: Index) -> list[str]:
    marks = [Marks(place / _ERASED) for place in (root / STATE, cache_dir())]
    return [
        stone.id
        for stone in index.withdrawn
        if holdings.own_files(root, [stone]) or not all(each.has(stone) for each in marks)
    ]


def _is_unguarded(suite: Suite) -> bool:
    """A fixture that was restricted from the start has no mark either, but nothing has played it."""
    root, restricted = suite.root, Restrictor(suite).fixtures.values()
    unmarked = [fixture for fixture in restricted if not Marks(root / STATE / _GUARDED).has(fixture)]
    return bool(unmarked) and (
        any((root / INDEX.parent / f"{fixture.id}.wav").exists() for fixture in unmarked)
        or any(guarded_baseline(each, suite) != each for each in map(read_baseline, baseline_files(root)))
        or any(git.played_one_of(folder, unmarked) for folder in stored_runs(root))
    )


def guard_restricted(root: Path, index: Index, *, again: bool = False) -> Cleaning:
    """Baselines are checked each time, since git can bring an older one back. Results are checked once."""
    restrictor, done, marks = Restrictor(_suite(root, index)), Cleaning(), Marks(root / STATE / _GUARDED)
    with suppress(OSError):  # a read-only suite
        ignore_restricted(root)
    done.clean(restrictor.public_copies, [root])
    done.clean(restrictor.baseline, [] if os.environ.get("CI") and not again else baseline_files(root))
    if again or not all(map(marks.has, restrictor.fixtures.values())):
        results = holdings.result_folders(root)
        done.clean(restrictor.history, [root])
        for change in (restrictor.reports, restrictor.comparison):
            done.clean(change, results)
        done.clean(summaries_without_quotes, results if done.changed else [])
        with suppress(OSError):
            state_dir(root)
            marks.set(restrictor.fixtures.values(), cleaned=not done.not_cleaned)
    return done


def erase_withdrawn(root: Path, index: Index, *, again: bool = False) -> Cleaning:
    """From everything that the rig can reach. Unless `again`, a cache that is marked as clean is spared."""
    done, files = Cleaning(), holdings.own_files(root, index.withdrawn)
    words = [file for file in files if file.suffix == ".yaml"]  # last, since they help to find the rest

    def delete_strays(_: Path) -> list[str]:
        with suite_lock(root):  # or they may be those of an import that is under way
            return [name for path in list(holdings.strays(root, index)) for name in _delete(path)]

    def clear_cache(_: Path) -> list[str]:
        """An entry is filed under its capture's hash, and a deleted run takes that link with it."""
        return ["every cached transcript, so the next run is slower"] * holdings.transcripts().clear()

    here, cached = Marks(root / STATE / _ERASED), Marks(cache_dir() / _ERASED)
    here.set(index.withdrawn, cleaned=False)
    may_be_cached = again or files or not all(map(cached.has, index.withdrawn))
    cached.set(index.withdrawn if may_be_cached else (), cleaned=False)
    eraser = Eraser(
        index.withdrawn,
        set(_phrases(index, words)),
        {ENGLISH, suite_language(root), *(f.language for f in index.fixtures)},
    )
    done.clean(_delete, [file for file in files if file not in words])
    done.clean(
        delete_strays, [root] if any(file not in words for file in holdings.strays(root, index)) else []
    )
    done.clean(clear_cache, [cache_dir()] if may_be_cached else [])
    done.clean(partial(eraser.baseline, root), baseline_files(root))
    done.clean(lambda _: eraser.history(_suite(root, index)), [root])
    results = holdings.result_folders(root)
    any_played = any(map(eraser.was_played, results))
    done.clean(summaries_without_quotes, results if any_played else [])
    # The journals go last: until then they show that there is something left to do.
    for erase in (
        partial(eraser.reports, any_played=any_played),
        eraser.search,
        eraser.comparison,
        eraser.run,
    ):
        done.clean(erase, results)
    done.clean(_delete, words)
    if not done.not_cleaned:  # a run that is under way may yet add to the cache
        cached.set(index.withdrawn, cleaned=True)
        with suppress(OSError):
            state_dir(root)
            here.set(index.withdrawn, cleaned=True)
    return done


def _phrases(index: Index, words: Collection[Path]) -> Iterator[str]:
    """The help phrases that go with them. Another clip may have been heard as one."""
    for file in words:
        with suppress(RigError):
            for phrase in alternatives(read_words(file).help_phrase):
                if not any(fixture.says(phrase) for fixture in index.fixtures):
                    yield phrase


def _delete(path: Path) -> list[str]:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    return [path.as_posix()]

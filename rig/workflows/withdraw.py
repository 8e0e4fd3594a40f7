"""Taking a resident's recording out of everything that the rig can reach. It is safe to repeat."""

import hashlib
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

from rig.errors import RigError, describe, did_you_mean
from rig.files import cache_dir, write_atomically
from rig.schema import validated
from rig.scoring.phrases import has_phrase
from rig.store import folders, holdings
from rig.suite.editing import editing, entries, fixtures_lock
from rig.suite.fixtures import INDEX, Fixture, Index, Tombstone, load_index, read_words
from rig.suite.suite import GATES, STATE, state_dir
from rig.text import names
from rig.workflows.erasing import Eraser

_FINISHED = "withdrawn"  # a folder in the checkout's state, and one in the cache: an empty file for each hash


@dataclass
class Withdrawal:
    removed: list[str] = field(default_factory=list)
    beyond_reach: list[str] = field(default_factory=list)
    not_cleaned: list[str] = field(default_factory=list)

    def clean(self, erase: Callable[[Path], list[str]], places: Iterable[Path]) -> None:
        """One place that cannot be cleaned does not spare the others."""
        for place in places:
            try:
                self.removed += erase(place)
            except (RigError, OSError) as error:
                if (problem := f"{place}: {describe(error)}") not in self.not_cleaned:
                    self.not_cleaned.append(problem)


def _family(index: Index, fixture_id: str) -> set[str]:
    """The fixture, its copies under other ids, and all that was derived from them."""
    family, size = {fixture_id}, 0
    every: list[Fixture | Tombstone] = [*index.fixtures, *index.withdrawn]
    while len(family) > size:
        size, hashes = len(family), {f.sha256 for f in every if f.id in family}
        family |= {f.id for f in index.fixtures if f.derived_from in family or f.sha256 in hashes}
    return family


def _leave_tombstones(root: Path, fixture_id: str, why: str) -> list[str]:
    """First of all, so that it is never played again even if the rest is cut short."""
    with editing(root) as (index, document):
        known = [each.id for each in index.fixtures] + [each.id for each in index.withdrawn]
        if fixture_id not in known:
            raise RigError(f'There is no fixture "{fixture_id}". {did_you_mean(fixture_id, known)}')
        family = _family(index, fixture_id)
        for position, fixture in reversed(list(enumerate(index.fixtures))):
            if fixture.id in family:
                stone = validated(
                    Tombstone, id=fixture.id, withdrawn=date.today(), why=why, sha256=fixture.sha256
                ).replaced(was_call=fixture.may_be_call)
                del entries(document, "fixtures")[position]
                entries(document, "withdrawn").append(stone.model_dump(exclude_defaults=True))
    return sorted(family)


def withdraw(root: Path, fixture_id: str, why: str) -> Withdrawal:
    family = _leave_tombstones(root, fixture_id, why)
    _mark(cache_dir(), index := load_index(root), finished=False)
    done = _erase(root, index)
    done.removed.insert(0, f"{', '.join(family)} from {INDEX.as_posix()}, leaving a tombstone")
    done.beyond_reach += _beyond_reach(root, family)
    return done


def finish_withdrawals(root: Path) -> list[str]:
    """Those that were cut short here, or made in another checkout. Returns what a person should be told."""
    try:
        index = load_index(root)
    except RigError:  # the command itself will say why
        return []
    gone = index.withdrawn
    owed = [
        stone.id
        for stone in gone
        if holdings.own_files(root, [stone])
        or not all((place / _FINISHED / _name(stone)).exists() for place in (root / STATE, cache_dir()))
    ]
    said = [  # a merge can bring these together, and only a person changes the index
        f"{names(kin)} came from {stone.id}, which was withdrawn. Run `rig fixtures withdraw {stone.id}`."
        for stone in gone
        if (kin := sorted(_family(index, stone.id) & index.by_id.keys()))
    ]
    if not owed:
        return said
    done = _erase(root, index)
    said += [f"The withdrawal of {names(owed)} is not finished. {each}" for each in done.not_cleaned]
    if done.removed:
        said.insert(0, f"{names(owed)} had been withdrawn, so this removed {names(done.removed, 4)}.")
    return said


def _name(stone: Tombstone) -> str:
    return hashlib.sha256(f"{stone.id} {stone.sha256}".encode()).hexdigest()[:32]


def _mark(place: Path, index: Index, *, finished: bool) -> None:
    with suppress(OSError):  # where it cannot be noted, the next command looks again
        for file in (place / _FINISHED / _name(stone) for stone in index.withdrawn):
            if finished:
                write_atomically(file, b"", durable=False)
            else:
                file.unlink(missing_ok=True)


def _phrases(root: Path, index: Index, words: Collection[Path]) -> Iterator[str]:
    """The help phrases that go with them. Another clip may have been heard as one."""
    for file in words:
        with suppress(RigError):
            phrase = read_words(file).help_phrase
            if phrase and not any(has_phrase(fixture.text, phrase) for fixture in index.fixtures):
                yield phrase


def _delete(path: Path) -> list[str]:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    return [path.as_posix()]


def _erase(root: Path, index: Index) -> Withdrawal:
    done, files = Withdrawal(), holdings.own_files(root, index.withdrawn)
    words = [file for file in files if file.suffix == ".yaml"]  # last, since they help to find the rest
    eraser = Eraser(index.withdrawn, set(_phrases(root, index, words)))

    def delete_strays(_: Path) -> list[str]:
        with fixtures_lock(root):  # or they may be those of an import that is under way
            return [name for path in list(holdings.strays(root, index)) for name in _delete(path)]

    def clear_cache(_: Path) -> list[str]:
        """An entry is filed under its capture's hash, and a deleted run takes that link with it."""
        cleared = holdings.transcripts().clear()
        return [f"every cached transcript ({cleared:,}), so the next run is slower"] * bool(cleared)

    _mark(root / STATE, index, finished=False)
    done.clean(_delete, [file for file in files if file not in words])
    done.clean(
        delete_strays, [root] if any(file not in words for file in holdings.strays(root, index)) else []
    )
    if files or not all((cache_dir() / _FINISHED / _name(stone)).exists() for stone in index.withdrawn):
        _mark(cache_dir(), index, finished=False)
        done.clean(clear_cache, [cache_dir()])
    done.clean(eraser.baseline, holdings.baselines(root))
    results = holdings.result_folders(root)
    any_played = any(map(eraser.was_played, results))
    done.clean(eraser.summaries, results if any_played else [])
    # The journals go last: until then they show that there is something left to do.
    for erase in (partial(eraser.reports, any_played=any_played), eraser.comparison, eraser.run):
        done.clean(erase, results)
    done.clean(_delete, words)
    if not done.not_cleaned:  # a run that is under way may yet add to the cache
        _mark(cache_dir(), index, finished=True)
        with suppress(OSError):
            _mark(state_dir(root), index, finished=True)
    return done


def _beyond_reach(root: Path, family: Collection[str]) -> Iterator[str]:
    yield "git history, and other clones, if its audio or words were ever committed"
    bundles = sorted({str(path) for run in folders.stored_runs(root) for path in run.parent.glob("*.zip")})
    yield "sealed bundles" + (f", such as {', '.join(bundles)}" if bundles else "")
    yield "the original recording, backups, CI artifacts and logs, and runs and caches on other machines"
    yield "captures of other clips, if it was ever their noise or a soak's background"
    if named := [name for name in family if name in (root / GATES).read_text("utf-8-sig")]:
        yield f"{GATES}, which names {', '.join(named)}"

"""Taking a resident's recording out of everything that the rig can reach. It is safe to repeat."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from rig.baseline.file import baseline_files
from rig.errors import RigError, did_you_mean
from rig.files import cache_dir
from rig.gates.suite import load_config
from rig.privacy import consent, git, holdings
from rig.privacy.erasing import Eraser, summaries_without_quotes
from rig.privacy.holdings import Cleaning, Marks
from rig.scoring.phrases import has_phrase
from rig.suite.editing import editing, entries, key_in, suite_lock
from rig.suite.fixtures import INDEX, Index, load_index, read_words
from rig.suite.suite import STATE, Suite, state_dir
from rig.text import names

_FINISHED = "withdrawn"  # a folder of marks in the checkout's state, and one in the cache


def _chosen(
    index: Index, ids: Sequence[str], by: dict[consent.Covers, str | None]
) -> dict[str, consent.Covers]:
    """Each id, with what its tombstone is to cover. A name that matches nothing is a mistake."""
    known = [each.id for each in index.with_tombstones]
    chosen: dict[str, consent.Covers] = {}
    for name in ids:
        if name not in known:
            raise RigError(f'There is no fixture "{name}". {did_you_mean(name, known)}')
        chosen[name] = "recording"
    for key, wanted in by.items():
        values = {each.id: getattr(each, key) for each in index.with_tombstones}
        if wanted is not None:
            found = [
                name
                for name, value in values.items()
                if value and value.casefold() == wanted.strip().casefold()
            ]
            if not found:
                hint = did_you_mean(wanted, set(filter(None, values.values())))
                raise RigError(f'No fixture has the {key} "{wanted}". {hint}')
            chosen |= dict.fromkeys(found, key)
    return chosen


def _leave_tombstones(
    root: Path, ids: Sequence[str], by: dict[consent.Covers, str | None], why: str
) -> list[str]:
    """First of all, so that none is played again even if the rest is cut short."""
    with editing(root) as (index, document):
        chosen = _chosen(index, ids, by)
        family = consent.kin(root, index, chosen)
        for stone, entry in zip(index.withdrawn, entries(document, "withdrawn"), strict=True):
            if (
                stone.consent
                and stone.covers != "consent"
                and chosen.get(stone.id, "recording") != "recording"
            ):
                entry[key_in(entry, "covers")] = chosen[stone.id]
        for position, fixture in reversed(list(enumerate(index.fixtures))):
            if fixture.id in family:
                stone = consent.tombstone(root, fixture, why, chosen.get(fixture.id, "recording"))
                del entries(document, "fixtures")[position]
                entries(document, "withdrawn").append(stone.model_dump(exclude_defaults=True))
    return sorted(family)


def withdraw(root: Path, ids: Sequence[str], speaker: str | None, form: str | None, why: str) -> Cleaning:
    """All that any of `ids`, `speaker` and the consent `form` names."""
    if not ids and speaker is None and form is None:
        raise RigError("Say what to withdraw: fixtures by id, --speaker CODE or --consent REF.")
    by: dict[consent.Covers, str | None] = {"speaker": speaker, "consent": form}
    _chosen(load_index(root), ids, by)  # so that a mistake changes nothing
    untracked = Cleaning()
    untracked.clean(git.untrack, [root])  # while their words still show which files are theirs
    family = _leave_tombstones(root, ids, by, why)
    Marks(cache_dir() / _FINISHED).set((index := load_index(root)).withdrawn, cleaned=False)
    done = _erase(root, index)
    done.changed.insert(0, f"{', '.join(family)} from {INDEX.as_posix()}, leaving a tombstone")
    done.changed += untracked.changed
    done.not_cleaned += untracked.not_cleaned
    done.beyond_reach += holdings.beyond_reach(root, family)
    return done


def finish_withdrawals(root: Path, index: Index) -> list[str]:
    """Those that were cut short here, or made in another checkout. Returns what a person should be told."""
    marks = [Marks(place / _FINISHED) for place in (root / STATE, cache_dir())]
    owed = [
        stone.id
        for stone in index.withdrawn
        if holdings.own_files(root, [stone]) or not all(each.has(stone) for each in marks)
    ]
    said = consent.left_behind(index)
    if not owed:
        return said
    done = _erase(root, index)
    said += [f"The withdrawal of {names(owed)} is not finished. {each}" for each in done.not_cleaned]
    if done.changed:
        said.insert(0, f"{names(owed)} had been withdrawn, so this removed {names(done.changed, 4)}.")
    return said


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


def _erase(root: Path, index: Index) -> Cleaning:
    done, files = Cleaning(), holdings.own_files(root, index.withdrawn)
    words = [file for file in files if file.suffix == ".yaml"]  # last, since they help to find the rest
    eraser = Eraser(index.withdrawn, set(_phrases(root, index, words)))

    def delete_strays(_: Path) -> list[str]:
        with suite_lock(root):  # or they may be those of an import that is under way
            return [name for path in list(holdings.strays(root, index)) for name in _delete(path)]

    def clear_cache(_: Path) -> list[str]:
        """An entry is filed under its capture's hash, and a deleted run takes that link with it."""
        return ["every cached transcript, so the next run is slower"] * holdings.transcripts().clear()

    def clear_history(_: Path) -> list[str]:
        config, source = load_config(root)
        return eraser.history(Suite(root, config, {}, source))

    here, cached = Marks(root / STATE / _FINISHED), Marks(cache_dir() / _FINISHED)
    here.set(index.withdrawn, cleaned=False)
    done.clean(_delete, [file for file in files if file not in words])
    done.clean(
        delete_strays, [root] if any(file not in words for file in holdings.strays(root, index)) else []
    )
    if files or not all(map(cached.has, index.withdrawn)):
        cached.set(index.withdrawn, cleaned=False)
        done.clean(clear_cache, [cache_dir()])
    done.clean(partial(eraser.baseline, root), baseline_files(root))
    done.clean(clear_history, [root])
    results = holdings.result_folders(root)
    any_played = any(map(eraser.was_played, results))
    done.clean(summaries_without_quotes, results if any_played else [])
    # The journals go last: until then they show that there is something left to do.
    for erase in (partial(eraser.reports, any_played=any_played), eraser.comparison, eraser.run):
        done.clean(erase, results)
    done.clean(_delete, words)
    if not done.not_cleaned:  # a run that is under way may yet add to the cache
        cached.set(index.withdrawn, cleaned=True)
        with suppress(OSError):
            state_dir(root)
            here.set(index.withdrawn, cleaned=True)
    return done

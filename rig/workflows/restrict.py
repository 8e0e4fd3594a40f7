"""`rig fixtures restrict`. It is safe to repeat."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rig.baseline.file import baseline_files
from rig.errors import RigError, did_you_mean
from rig.gates.suite import load_config
from rig.privacy import consent, git, holdings
from rig.privacy.erasing import summaries_without_quotes
from rig.privacy.holdings import Cleaning, Marks
from rig.privacy.restricting import Restrictor
from rig.suite.editing import editing, entries, ignore_restricted, key_in, set_apart
from rig.suite.fixtures import INDEX, Index, audio_path, load_index, read_samples, restricted_folder
from rig.suite.suite import STATE, Suite, state_dir
from rig.text import names


def _set_apart(root: Path, ids: Sequence[str]) -> list[str]:
    """Their public audio stays until the index has been replaced, so that a kill loses nothing."""
    with editing(root) as (index, document):
        for name in ids:
            if name not in index.by_id:
                raise RigError(f'There is no fixture "{name}". {did_you_mean(name, index.by_id)}')
        family = consent.kin(root, index, ids)
        for fixture, entry in zip(index.fixtures, entries(document, "fixtures"), strict=True):
            if fixture.id in family and not fixture.restricted:
                read_samples(root, fixture)  # which checks them
                restricted = fixture.replaced(restricted=True)
                if holdings.sha256_of(taken := audio_path(root, restricted)) not in (None, fixture.sha256):
                    raise RigError(f"{taken} is in the way: it holds other audio. Move it.")
                set_apart(root, restricted, entry, audio_path(root, fixture).read_bytes())
                # Not at the entry's end, where git could not merge it with another branch's new fixture.
                for key, value in (("sketch", consent.sketch_of(root, fixture)), ("restricted", True)):
                    entry.pop(key_in(entry, key), None)
                    if value:
                        entry.insert(1, key, value)
    return sorted(family & index.by_id.keys())


def _settle(root: Path, index: Index, *, again: bool = False) -> Cleaning:
    """Baselines are checked each time, since git can bring an older one back. Results are checked once."""
    config, source = load_config(root)
    restrictor, done = Restrictor(Suite(root, config, index.by_id, source)), Cleaning()
    marks = Marks(root / STATE / "restricted")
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


def restrict(root: Path, ids: Sequence[str]) -> Cleaning:
    load_config(root)
    family = _set_apart(root, ids) if ids else []
    done = _settle(root, index := load_index(root), again=True)
    if family:
        where = restricted_folder(root).as_posix()
        done.changed.insert(0, f"{', '.join(family)}: the audio and words, which are now in {where}")
    done.clean(git.untrack, [root])
    done.beyond_reach += holdings.beyond_reach(root, family)
    if waived := [name for name in family if index.by_id[name].waiver]:
        done.beyond_reach.append(
            f"the waiver of {names(waived)} in {INDEX.as_posix()}, if it quotes the words"
        )
    return done


def finish_restrictions(root: Path, index: Index) -> list[str]:
    """Those that were cut short here, or made in another checkout. Returns what a person should be told."""
    if not any(fixture.restricted for fixture in index.fixtures):
        return []
    try:
        done = _settle(root, index)
    except RigError:  # the command itself will say what is wrong with gates.yaml
        return []
    said = [f"For a restricted fixture, this took out {each}." for each in done.changed[:3]]
    said += [f"It made {len(done.changed) - 3:,} more such changes."] * (len(done.changed) > 3)
    return said + [f"Restricted words may be left. {each}" for each in done.not_cleaned]

"""`rig fixtures restrict`. It is safe to repeat."""

from collections.abc import Sequence
from pathlib import Path

from rig.errors import RigError
from rig.gates.suite import load_config
from rig.privacy import consent, git, holdings
from rig.privacy.holdings import Cleaning
from rig.privacy.settling import guard_restricted
from rig.suite.editing import editing, entries, key_in, require_known, set_apart
from rig.suite.fixtures import INDEX, audio_path, load_index, read_samples, restricted_folder
from rig.text import names


def _set_apart(root: Path, ids: Sequence[str]) -> list[str]:
    """Their public audio stays until the index has been replaced, so that a kill loses nothing."""
    with editing(root) as (index, document):
        require_known(ids, index.by_id)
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


def restrict(root: Path, ids: Sequence[str]) -> Cleaning:
    load_config(root)
    family = _set_apart(root, ids) if ids else []
    done = guard_restricted(root, index := load_index(root), again=True)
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

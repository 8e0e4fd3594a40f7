"""`rig fixtures withdraw`. It is safe to repeat."""

from collections.abc import Sequence
from pathlib import Path

from rig.errors import RigError, did_you_mean
from rig.privacy import consent, git, holdings
from rig.privacy.holdings import Cleaning
from rig.privacy.settling import erase_withdrawn
from rig.suite.editing import editing, entries, key_in, require_known
from rig.suite.fixtures import INDEX, Index, load_index


def _chosen(
    index: Index, ids: Sequence[str], by: dict[consent.Covers, str | None]
) -> dict[str, consent.Covers]:
    """Each id, with what its tombstone is to cover. A name that matches nothing is a mistake."""
    require_known(ids, [each.id for each in index.with_tombstones])
    chosen: dict[str, consent.Covers] = dict.fromkeys(ids, "recording")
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
    done = erase_withdrawn(root, load_index(root), again=True)
    done.changed.insert(0, f"{', '.join(family)} from {INDEX.as_posix()}, leaving a tombstone")
    done.changed += untracked.changed
    done.not_cleaned += untracked.not_cleaned
    done.beyond_reach += holdings.beyond_reach(root, family)
    return done

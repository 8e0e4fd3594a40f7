"""What other releases stored. Each file is brought to today's form as it is read.

No other module tests a version. The recogniser's has no say even here: the canaries show whether it agrees.
"""

import hashlib
from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from rig.schema import Record
from rig.scoring import hearing, normalise
from rig.signal import measures

# Versions that can be compared with an earlier one. The normaliser's 3 only forgives more than 2, so a
# baseline of 2 is counted again. The signal's 3 only adds measures, which a baseline of 2 goes without.
_STANDS_FOR = {("normaliser_version", 3): 2, ("signal_version", 3): 2}
_TODAY = {
    "normaliser_version": normalise.VERSION,
    "signal_version": measures.VERSION,
    "hearing_version": hearing.VERSION,
}


def comparable(name: str, version: int) -> int:
    """Two versions give the same if their figures mean the same."""
    return _STANDS_FOR.get((name, version), version)


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    stored = {"hearing_version": 0} | stored  # the first release had no hearing score
    options = stored.get("options")
    # Until a journal said what its plan was, that followed from the command that made it.
    if isinstance(options, dict) and options.get("purpose") in ("locate", "sweep", "soak"):
        stored = stored if "gated" in stored else stored | {"gated": False, "sequences": 0}
    return stored


class Versioned(Record):
    """A stored record of measures and hearing scores. A new one gets today's versions of them."""

    format: Literal[1] = 1
    signal_version: int = measures.VERSION
    hearing_version: int = hearing.VERSION

    @model_validator(mode="before")
    @classmethod
    def _as_read(cls, given: Any) -> Any:
        return _migrated(given) if isinstance(given, dict) and "signal_version" in given else given

    @property
    def versions(self) -> dict[str, int]:
        """Records with the same can be compared."""
        return {name: comparable(name, getattr(self, name)) for name in _TODAY if hasattr(self, name)}

    @property
    def other_rig(self) -> Literal["an older rig", "a newer rig"] | None:
        """Set if its numbers do not mean what today's do, so that the two cannot be compared."""
        ahead = [version - comparable(name, _TODAY[name]) for name, version in self.versions.items()]
        return "a newer rig" if max(ahead) > 0 else "an older rig" if any(ahead) else None


class VersionedCounts(Versioned):
    """One that holds counts of word errors too. A journal has none: it is scored whenever it is judged."""

    normaliser_version: int = normalise.VERSION

    @property
    def needs_recount(self) -> bool:
        return self.normaliser_version == comparable("normaliser_version", normalise.VERSION)


def rules() -> str:
    """Names the code that judges. It is a hash of the source, so nobody has to remember to raise it."""
    source = "".join(file.read_text("utf-8") for file in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(source.encode()).hexdigest()[:16]

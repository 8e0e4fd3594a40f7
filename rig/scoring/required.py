"""Words that have to be heard, whatever else is misheard: help phrases, entities and a gate's phrases."""

from dataclasses import dataclass
from typing import Literal

from rig.scoring.negation import conveys
from rig.scoring.phrases import has_entity


@dataclass(frozen=True)
class Required:
    words: str
    what: Literal["help phrase", "entity", "phrase"]

    @property
    def in_every_trial(self) -> bool:
        """Its severity. One miss of it blocks. Otherwise a miss fails its trial, and the quorum decides."""
        return self.what != "entity"

    def is_in(self, transcript: str, text: str) -> bool:
        """`text` is the whole expected text, which shows whether a negation was added before a phrase.

        >>> Required("co-codamol", "entity").is_in("my cocodamol", "my co-codamol")
        True
        >>> Required("I need help", "help phrase").is_in("not that I need help", "I need help")
        False
        """
        return (
            conveys(transcript, self.words, text)
            if self.in_every_trial
            else has_entity(transcript, self.words)
        )

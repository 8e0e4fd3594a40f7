"""Words that have to be heard, whatever else is misheard: help phrases, entities and a gate's phrases."""

from dataclasses import dataclass
from typing import Literal

from rig.scoring.language import ENGLISH
from rig.scoring.negation import conveys
from rig.scoring.phrases import has_entity
from rig.scoring.readings import read_as


@dataclass(frozen=True)
class Required:
    words: str
    what: Literal["help phrase", "entity", "phrase"]
    language: str = ENGLISH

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
        if self.in_every_trial:
            return conveys(transcript, self.words, text, self.language)
        readings = (transcript, read_as(transcript, text, self.language))  # "Mary's fallen" has Mary in it
        return any(has_entity(each, self.words, self.language) for each in readings)

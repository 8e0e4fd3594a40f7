"""The built-in downstream: keyword rules from a YAML file."""

import re
from typing import Literal

from rig.downstream.contract import Answer
from rig.schema import Section, Text
from rig.scoring.language import ENGLISH
from rig.scoring.normalise import normalise
from rig.scoring.numbers import UNITS
from rig.scoring.phrases import has_entity, has_phrase

_QUANTITY = re.compile(rf"(?<!\S)\d+(?:\.\d+)?(?: (?:{'|'.join(UNITS)}|units?))?(?!\S)")


class _Rule(Section):
    intent: Text
    any: tuple[Text, ...]
    unless: tuple[Text, ...] = ()


class Rules(Section):
    format: Literal[1] = 1
    intents: tuple[_Rule, ...] = ()
    entities: tuple[Text, ...] = ()

    def answer(self, text: str, language: str = ENGLISH) -> Answer:
        matching = (
            rule.intent
            for rule in self.intents
            if any(has_phrase(text, p, language) for p in rule.any)
            and not any(has_phrase(text, p, language) for p in rule.unless)
        )
        named = [entity for entity in self.entities if has_entity(text, entity, language)]
        return Answer(
            intent=next(matching, "none"),
            entities=(*named, *_QUANTITY.findall(" ".join(normalise(text, language)))),
        )

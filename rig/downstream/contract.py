"""The `downstream:` section of gates.yaml, and what any downstream answers."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from rig.schema import FilePath, Record, Section, Text


class DownstreamSettings(Section):
    rules: FilePath | None = None
    command: Text | None = None
    callable: Text | None = None
    version: str = ""  # for what the rig cannot hash, such as a remote service
    timeout_s: Annotated[float, Field(gt=0)] = 30

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if sum(choice is not None for choice in (self.rules, self.command, self.callable)) != 1:
            raise ValueError('the downstream takes exactly one of "rules", "command" and "callable".')
        return self


class Answer(Record):
    """What the downstream made of one text."""

    intent: str | None = None
    entities: tuple[str, ...] = ()

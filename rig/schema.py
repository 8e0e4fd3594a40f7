"""Types for the files that people write, and the base of those that the rig writes."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from firmware_bridge.protocol import MAX_LABEL_BYTES
from rig.errors import RigError, did_you_mean

MAX_TEXT_CHARACTERS = 4_000
MAX_REPETITIONS = 1_000
_NO = {"", "0", "f", "false", "n", "na", "nil", "no", "none", "notwaived", "nowaiver", "null", "off"}
ModelT = TypeVar("ModelT", bound=BaseModel)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    def replaced(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Section(Record):
    """A mapping whose keys are all known. A choice may be in any letter case, and a list of one bare."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        tidy = {}
        for key, value in given.items():
            if key not in cls.model_fields:
                hint = did_you_mean(key, cls.model_fields)
                raise PydanticCustomError("key", 'unknown key "{key}". {hint}', {"key": key, "hint": hint})
            if value is not None:
                tidy[key] = _as(cls.model_fields[key].annotation, value)
        return tidy


def _as(annotation: Any, value: Any) -> Any:
    if get_origin(annotation) is tuple:
        items = [value] if isinstance(value, str) else value
        return [_as(get_args(annotation)[0], item) for item in items] if isinstance(items, list) else items
    if get_origin(annotation) is Literal and isinstance(value, str):
        return next(
            (choice for choice in get_args(annotation) if str(choice).lower() == value.lower()), value
        )
    return value


def explain(error: ErrorDetails) -> str:
    """One of pydantic's errors as a sentence."""
    name = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "")
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing" or error["type"] == "string_too_short":
        return f'"{name}" is missing.'
    if error["type"] == "literal_error":
        if name == "format":
            return f"format {error['input']} is not one that this rig reads. Upgrade the rig."
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f'{name} is "{error["input"]}". {did_you_mean(str(error["input"]), choices)}'
    if isinstance(error["input"], dict) and error["type"] in ("key", "value_error"):
        return message
    message = message.replace("valid tuple", "list").split(" or instance of")[0]
    given = str(error["input"])[:60]
    return f'{name or "the content"} is "{given}": {message[0].lower()}{message[1:].rstrip(".")}.'


def validated(model: type[ModelT], **fields: Any) -> ModelT:
    """For values from flags and table cells, which have no line in a YAML file."""
    try:
        return model.model_validate(fields)
    except ValidationError as invalid:
        raise RigError(" ".join(explain(error) for error in invalid.errors())) from None


def _fraction(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    number = value.replace(",", ".").strip()  # below 1, a comma cannot be a thousands separator
    try:
        return round(float(number[:-1]) / 100, 12) if number.endswith("%") else float(number)
    except ValueError:
        raise ValueError("write a fraction, such as 0.1, or a percentage, such as 10%") from None


def _below_one(value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(
            f"it must be from 0 to under 1. For {value:g} points write {value:g}% or {value / 100:g}"
        )
    return value


def _file_name(value: str) -> str:
    if (
        not value[:1].isalnum()
        or not all(char.isalnum() or char in "-_." for char in value)
        or len(value) > 100
    ):
        raise ValueError(
            "use up to 100 letters, digits, dots, dashes and underscores, a letter or digit first"
        )
    return value


def _label(value: str) -> str:
    if len(value.encode()) > MAX_LABEL_BYTES:
        raise ValueError(f"a device's label has at most {MAX_LABEL_BYTES} bytes")
    return value.casefold()


def _day(value: Any) -> Any:
    """Any usual spelling with one meaning. 03/04/2027 is March in some care homes and April in others."""
    if not isinstance(value, str):
        return value
    parts, days = " ".join(re.findall(r"\w+", re.sub(r"[ T]00:00(:00)?$", "", value.strip()))), set()
    for form in ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"):
        with suppress(ValueError):
            days.add(datetime.strptime(parts, form).date())
    if len(days) != 1:
        raise ValueError(
            f"{'it could be two days' if days else 'it is no date'}: write the year first, as in 2027-03-31"
        )
    return days.pop()


def says_no(value: object) -> bool:
    """Whether text in a field that asks for a reason is only a way to leave it empty.

    >>> says_no("N/A"), says_no("No microphone covers this corner")
    (True, False)
    """
    return isinstance(value, str) and re.sub(r"\W", "", value).casefold() in _NO


AnswerHash = Annotated[str, Field(alias="reference_hash")]  # of a fixture's expected answer
Day = Annotated[date, BeforeValidator(_day)]
Fraction = Annotated[float, BeforeValidator(_fraction), AfterValidator(_below_one)]
Probability = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_TEXT_CHARACTERS)]
# A path in a file that every system reads. On Windows it may well be written with backslashes.
FilePath = Annotated[Text, AfterValidator(lambda path: path.replace("\\", "/"))]
Name = Annotated[str, StringConstraints(min_length=1), AfterValidator(_file_name)]
Label = Annotated[str, StringConstraints(min_length=1), AfterValidator(_label)]  # of an event
Tier = Literal["smoke", "full"]
PathName = Literal["direct", "loopback", "inject", "acoustic"]
Repetitions = Annotated[int, Field(ge=1, le=MAX_REPETITIONS)]

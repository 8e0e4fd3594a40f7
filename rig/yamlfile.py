"""YAML that people write, read into a model, with a file and line on every error."""

import io
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from rig.errors import RigError, did_you_mean
from rig.files import read_text, refuse_git_leftovers, write_atomically
from rig.schema import ModelT, explain

MAX_BYTES = 16 << 20
MAX_DEPTH = 20
MERGE_ADVICE = "Resolve it. Where both branches added fixtures, `rig fixtures merge` keeps them all."

Location = tuple[str | int, ...]
_KEYS_AS_TYPED = {("recogniser", "parameters")}  # they are a service's, and not the rig's


@dataclass
class Source:
    """Where each value of a file stands."""

    path: Path
    lines: dict[Location, int] = field(default_factory=dict)

    def at(self, *location: str | int) -> str:
        return f"{self.path}:{self.line_of(*location)}"

    def line_of(self, *location: str | int) -> int:
        known: Location = ()
        for part in location:  # skips the parts that pydantic adds, such as a gate's kind
            if (*known, part) in self.lines:
                known = (*known, part)
        return self.lines.get(known, 1)


def load(path: Path, model: type[ModelT]) -> tuple[ModelT, Source]:
    """Every scalar reaches the model as typed, so `id: 010` and `text: no` stay text."""
    source, text = Source(path), read_text(path, MAX_BYTES)
    refuse_git_leftovers(path, text.encode(), MERGE_ADVICE)
    try:
        root = _compose(text)
    except MaxDepthExceededError:
        raise RigError(f"{path} is nested over {MAX_DEPTH} levels deep.") from None
    except MarkedYAMLError as error:
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        hint = hint or (
            " Put quotes around text that holds a colon." if "mapping values" in error.problem else ""
        )
        line = error.problem_mark.line + 1
        raise RigError(f"{path}:{line}: not valid YAML: {error.problem}.{hint}", lines=[line]) from None
    except YAMLError as error:
        raise RigError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if root is None:  # as gates.yaml, it would switch every listed gate off in silence
        raise RigError(f"{path} is empty. Restore it, or write `format: 1` in it for the defaults.")
    content = _plain(root, (), source, 10 * len(text) + 100)
    try:
        return model.model_validate(content), source
    except ValidationError as invalid:
        errors = invalid.errors()
        lines = (source.line_of(*each["loc"], each.get("ctx", {}).get("key", "")) for each in errors)
        raise RigError("\n".join(_describe(each, content, source) for each in errors), lines=lines) from None


@lru_cache(maxsize=8)
def _compose(text: str) -> Node | None:
    """Parsing is slow, and a run reads the list of fixtures several times so as to notice an edit."""
    yaml = YAML(typ="base", pure=True)
    yaml.max_depth = MAX_DEPTH
    root: Node | None = yaml.compose(text)
    return root


def _plain(node: Node, location: Location, source: Source, max_values: int) -> Any:
    source.lines.setdefault(location, node.start_mark.line + 1)
    if len(location) > MAX_DEPTH or len(source.lines) > max_values:
        raise RigError(f"{source.at(*location)}: aliases expand without end. Write the values out.")
    if isinstance(node, ScalarNode):
        return None if not node.style and node.value in ("", "~", "null") else node.value
    if not isinstance(node, MappingNode):
        return [_plain(item, (*location, index), source, max_values) for index, item in enumerate(node.value)]
    mapping: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key_node, value in node.value:
        key = str(key_node.value) if location in _KEYS_AS_TYPED else normal_key(key_node.value)
        line = key_node.start_mark.line + 1
        if (*location, key) in source.lines:
            first = source.lines[*location, key]
            problem = f'the key "{key}" is already set on line {first}. Keep one.'
            raise RigError(f"{source.path}:{line}: {problem}", lines=[line])
        source.lines[*location, key] = line
        plain = _plain(value, (*location, key), source, max_values)
        if key == "<<" and isinstance(plain, dict):
            merged = plain
        else:
            mapping[key] = plain
    return merged | mapping


def normal_key(key: object) -> str:
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


def _describe(error: Any, content: Any, source: Source) -> str:
    location, context = error["loc"], error.get("ctx", {})
    owner = ""
    if len(location) > 1 and isinstance(location[1], int) and isinstance(content.get(location[0]), list):
        item = content[location[0]][location[1]]
        if isinstance(item, dict) and (name := item.get("name") or item.get("id")):
            owner = f'{location[0].removesuffix("s")} "{name}"'
    if error["type"] == "union_tag_invalid" and context["tag"] != "None":
        hint = did_you_mean(context["tag"], context["expected_tags"].replace("'", "").split(", "))
        return f'{source.at(*location, "kind")}: {owner or "it"} has kind "{context["tag"]}". {hint}'
    message = '"kind" is missing.' if error["type"].startswith("union_tag") else explain(error)
    return f"{source.at(*location, context.get('key', ''))}: {owner}{': ' if owner else ''}{message}"


def _editor() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def open_for_editing(path: Path) -> Any:
    """The document with its comments and order, for `save`."""
    return parse_for_editing(read_text(path, MAX_BYTES), path)


def parse_for_editing(text: str, path: Path) -> Any:
    try:
        return _editor().load(text)
    except YAMLError as error:
        raise RigError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None


def save(path: Path, document: Any) -> None:
    text = io.StringIO()
    _editor().dump(document, text)
    write_atomically(path, text.getvalue().encode())

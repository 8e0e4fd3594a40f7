"""The public surface of whichever rig is importable, as a set of facts. Run as a script, it prints them."""

import dataclasses
import inspect
import tomllib
import typing
from pathlib import Path

import pydantic
import pytest
import typer

import rig
from rig import api, pytest_plugin
from rig.cli import app

REQUIRED = "is required"


def _values(parameter):
    kind = parameter.type_descriptor.annotation
    if typing.get_origin(kind) is list:
        yield "may be repeated"
        [kind] = typing.get_args(kind)
    if typing.get_origin(kind) is typing.Literal:
        yield from (f"takes {choice}" for choice in typing.get_args(kind))
    else:
        yield "takes no value" if kind is bool else f"takes any {kind.__name__}"
    yield REQUIRED if parameter.required else f"defaults to {parameter.default!r}"


def _commands(command, words):
    yield words
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        names = [f"<{arguments.index(each) + 1}>"] if each in arguments else each.opts + each.secondary_opts
        yield from (f"{words} {name}: {fact}" for name in names for fact in _values(each))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{words} {name}")


def _attributes(kind, path):
    """Every attribute that a program can reach from a value of this type."""
    for inner in typing.get_args(kind):
        yield from _attributes(inner, path)
    if not isinstance(kind, type) or typing.get_args(kind):
        return
    if issubclass(kind, pydantic.BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    elif dataclasses.is_dataclass(kind):
        fields = {field.name: field.type for field in dataclasses.fields(kind)}
    else:
        return
    for name, inner in fields.items():
        yield f"{path}.{name}"
        yield from _attributes(inner, f"{path}.{name}")
    for name, value in inspect.getmembers(kind):
        if isinstance(value, property) and not name.startswith(("_", "model_")):
            yield f"{path}.{name}"


def _python_interface():
    yield from (f"rig.api.{name}" for name in api.__all__)
    for function in (api.run, api.judge):
        for position, each in enumerate(inspect.signature(function).parameters.values()):
            where = position + 1 if each.kind == each.POSITIONAL_OR_KEYWORD else each.kind.description
            default = "" if each.default is each.empty else f" = {each.default!r}"
            yield f"rig.api.{function.__name__}({each.name}{default}): {where}"
    yield from _attributes(api.Result, "rig.api.Result")


def _pytest_options():
    parser = pytest.Parser(_ispytest=True)
    pytest_plugin.pytest_addoption(parser)
    for option in parser.getgroup("cores3-rig").options:
        for name in option.names():
            yield f"pytest {name}"
            yield from (f"pytest {name}: takes {choice}" for choice in option.attrs().get("choices") or ())


def _packaging():
    project = tomllib.loads((Path(rig.__file__).parents[1] / "pyproject.toml").read_text())["project"]
    yield from (f"script {name}" for name in project["scripts"])
    yield from (f"extra {name}" for name in project["optional-dependencies"])
    yield from (f"pytest plugin {name}" for name in project["entry-points"]["pytest11"])


def facts():
    commands = _commands(typer.main.get_command(app), "rig")
    return {*commands, *_python_interface(), *_pytest_options(), *_packaging()}


if __name__ == "__main__":
    print("\n".join(sorted(facts())))

"""Break the verdict logic on purpose, and list the breaks that no test notices. Arguments: files."""

import ast
import math
import os
import signal
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from unittest import mock

import pytest

GATES = ["tests/gates", "tests/judging/test_comparable.py", "tests/suite/test_gates_file.py"]
SCORING = ["tests/scoring", *GATES]
TARGETS = {path.as_posix(): GATES for path in sorted(Path("rig/gates").glob("*.py"))}
TARGETS |= {f"rig/baseline/{name}.py": GATES for name in ("fit", "hearing", "results")}
TARGETS |= {f"rig/judging/{name}.py": GATES for name in ("route", "trials")}
TARGETS |= {
    f"rig/scoring/{name}.py": SCORING for name in ("align", "phrases", "attribution", "statistics", "hearing")
}
SUSPECTS = ["tests/gates/test_suspects.py", "tests/gates/test_accepted_calls.py"]
TARGETS["rig/scoring/chance.py"] = ["tests/scoring/test_chance.py"]
TARGETS |= {f"rig/baseline/{name}.py": SUSPECTS for name in ("budget", "losses", "suspects", "excusing")}
TARGETS |= {f"rig/judging/{name}.py": SUSPECTS for name in ("confirming", "deepening")}
TARGETS["rig/gates/suspects.py"] = SUSPECTS
TARGETS["rig/gates/quorum.py"] = [*SUSPECTS, "tests/gates/test_standing_gates.py"]
DECISION = ["tests/signal/test_decision.py"]
TARGETS |= {f"rig/signal/{name}.py": DECISION for name in ("shifts", "columns", "comparison", "defects")}
TARGETS |= {f"rig/gates/{name}.py": [*GATES, *DECISION] for name in ("signal", "device")}
TARGETS["rig/baseline/comparison.py"] = [*GATES, *DECISION]
TARGETS |= {f"rig/signal/{name}.py": DECISION for name in ("unusable", "endurance")}
WORDING = (
    "explain_",
    "_taking_in",
    "_silence",
    "_only_",
    "late_findings",
)  # functions that only name a fault
QUICKLY = ["-xq", "--assert=plain", "-p", "no:cacheprovider", "-k", "not published and not any_text"]
# A mutant that loops counts as noticed. The limit follows the machine, so that a slow one flatters no test.
TIMES_AS_LONG = 10
_SWAPS: dict[type, type] = {
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
    ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.And: ast.Or,
    ast.Or: ast.And, ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Div: ast.Mult,
}  # fmt: skip
_ARRAY_SWAPS: dict[type, type] = {ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.Mult: ast.Div}
_WORDS = {"pass": "fail", "fail": "pass", "warn": "pass", "unmeasured": "pass", "could_not_measure": "pass"}
_CALLS = {"any": "all", "all": "any", "max": "min", "min": "max", "maximum": "minimum"}


def _decisive(node: ast.AST) -> Iterator[ast.AST]:
    """Without the text of messages, and without types."""
    if isinstance(node, ast.FunctionDef) and node.name.startswith(WORDING):
        return
    yield node
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            is_type = name in ("annotation", "returns") or (
                isinstance(child, ast.Subscript) and "Literal" in ast.unparse(child.value)
            )
            if isinstance(child, ast.AST) and not isinstance(child, ast.JoinedStr) and not is_type:
                yield from _decisive(child)


def _changes(node: ast.AST, *, on_arrays: bool) -> Iterator[tuple[str, object]]:
    match node:
        case ast.Compare(ops=[first, *rest]):
            yield "ops", [_SWAPS[type(first)](), *rest]
        case ast.BoolOp(op=op) | ast.BinOp(op=op) if type(op) in _SWAPS:
            yield "op", _SWAPS[type(op)]()
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if on_arrays and type(op) in _ARRAY_SWAPS:
            yield "op", _ARRAY_SWAPS[type(op)]()
        case ast.UnaryOp(op=ast.Invert(), operand=operand):
            yield "operand", ast.UnaryOp(ast.Invert(), operand)
        case ast.Attribute(attr=name) if on_arrays and name in _CALLS:
            yield "attr", _CALLS[name]
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield "operand", ast.UnaryOp(ast.Not(), operand)
        case ast.Constant(value=str(word)) if word in _WORDS:
            yield "value", _WORDS[word]
        case ast.Name(id=name) if name in _CALLS:
            yield "id", _CALLS[name]


def _noticed(path: str, tree: ast.Module, timeout_s: int = 0) -> bool:
    """In a child, which imports the rig afresh with `tree` in place of that file."""
    if not (child := os.fork()):
        code, real = compile(ast.fix_missing_locations(tree), path, "exec"), SourceFileLoader.get_code
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        signal.alarm(timeout_s)
        with mock.patch.object(
            SourceFileLoader,
            "get_code",
            lambda self, name: code if self.path.endswith(path) else real(self, name),
        ):
            os._exit(pytest.main([*QUICKLY, *TARGETS[path]]))
    return os.waitpid(child, 0)[1] != 0


def main() -> None:
    for library in ("numpy", "scipy.stats", "pydantic", "hypothesis", "ruamel.yaml", "typer"):
        import_module(library)
    tried = survived = 0
    for path in sys.argv[1:] or TARGETS:
        tree = ast.parse(Path(path).read_text())
        started = time.monotonic()
        if _noticed(path, tree):
            sys.exit(f"The tests fail with {path} as it is.")
        timeout_s = math.ceil(TIMES_AS_LONG * (time.monotonic() - started))
        for node in list(_decisive(tree)):
            for field, value in _changes(node, on_arrays=path.startswith("rig/signal/")):
                before, tried = ast.unparse(node), tried + 1
                with mock.patch.object(node, field, value):
                    if not _noticed(path, tree, timeout_s):
                        survived += 1
                        where = f"{path}:{getattr(node, 'lineno', 0)}"
                        print(f"{where}: {before[:70]}  ->  {ast.unparse(node)[:70]}", flush=True)
    print(f"{survived} of {tried} mutants survived")


if __name__ == "__main__":
    main()

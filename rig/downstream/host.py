"""Serves a team's `module:function` a line at a time, in a process that a timeout can end."""

import hashlib
import json
import os
import pkgutil
import sys
from pathlib import Path


def serve(name: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever the function prints is not its answer
    sys.path.insert(0, str(Path.cwd()))
    function = pkgutil.resolve_name(name)
    source = Path(sys.modules[name.partition(":")[0]].__file__ or "").read_bytes()
    print(hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest(), file=answers)
    for line in sys.stdin.buffer:
        print(json.dumps(function(line.decode().rstrip("\n"))), file=answers)


if __name__ == "__main__":
    serve(sys.argv[1])

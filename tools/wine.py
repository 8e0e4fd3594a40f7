"""Runs the rig's Windows checks on Linux, under Wine.

    python -m tools.wine                          # the tests that tests/portable.txt lists
    python -m tools.wine -m rig -C demo run       # any arguments are those of Windows' python.exe

It needs Wine, MinGW and micromamba (on Debian: wine, wine64 and gcc-mingw-w64-x86-64-win32). The first use
takes a few minutes: it installs conda-forge's Python for Windows, and with that Python's pip this checkout.
RIG_WINE_HOME says where, and RIG_WINE_PYTHON which version.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from rig.files import cache_dir

REPOSITORY = Path(__file__).parents[1]
_PROGRAMS = ("wine", "micromamba", "x86_64-w64-mingw32-gcc")
_TEST_TOOLS = ("pytest", "pytest-xdist", "psutil", "hypothesis", "text2num")
_SETTINGS = {
    "WINEDEBUG": "-all",
    # Python's own C library, which is Microsoft's. Wine is to offer no Mono or Gecko, and add to no menu.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    "KMP_AFFINITY": "disabled",  # Intel's OpenMP, in CTranslate2, asks for processor groups that Wine lacks
    "LC_ALL": "C.UTF-8",  # for the names of files. Windows programs still get code pages 1252 and 437
}
# Windows has this, and Wine 8 has not. Libraries in Rust take their random numbers from it.
_PROCESS_PRNG = """\
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE out, SIZE_T size)
{
    return RtlGenRandom(out, (ULONG)size);
}
"""
_SITE = """\
import _winapi, ctypes, os, sys

# From 3.12, Python uses these two if they are there. In Wine 8 they are, and abort.
vars(_winapi).pop("CopyFile2", None)
sys.modules["_wmi"] = None

# pyserial looks this up as it loads, and calls it only to word an error.
if not hasattr(ctypes.WinDLL("cfgmgr32"), "CM_MapCrToWin32Err"):
    ctypes.WinDLL.CM_MapCrToWin32Err = staticmethod(lambda code, otherwise: otherwise)

# Wine's desktop keeps the pipes of whichever process starts it. So that has to be the first, and no child.
ctypes.windll.user32.GetDesktopWindow()

# Wine says that it has made a link, and makes none. Windows refuses an ordinary user.
def _refuse(*_, **__):
    raise ctypes.WinError(1314)

os.symlink = _refuse
"""


def _environment(home: Path) -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    places = (home / "python", home / "python/Library/bin", home / "python/Scripts")
    search = ";".join(f"Z:{place}".replace("/", "\\") for place in places)
    if data := own.get("RIG_TEST_DATA"):
        own["RIG_TEST_DATA"] = f"Z:{Path(data).resolve()}"  # Wine's drive for the whole of Linux
    return own | _SETTINGS | {"WINEPREFIX": str(home / "prefix"), "WINEPATH": search}


def _python(home: Path, *arguments: str) -> list[str]:
    return ["wine", str(home / "python/python.exe"), *arguments]


def _run(home: Path, words: Sequence[str], cwd: Path | None = None) -> int:
    """Output goes through a pipe, since Python under Wine 8 does not start if that is a Linux file."""
    settings = _environment(home)
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=settings, cwd=cwd
    ) as it:
        assert it.stdout
        while output := os.read(it.stdout.fileno(), 65_536):
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
    return it.returncode


def _set_up(home: Path, version: str) -> None:
    def run(*words: str) -> None:
        if _run(home, words, cwd=REPOSITORY):
            sys.exit(f"Setting up failed at: {shlex.join(words)}")

    python = home / "python"
    if not (python / "python.exe").exists():
        source = ("--platform", "win-64", "--override-channels", "--channel", "conda-forge")
        run("micromamba", "create", "--quiet", "--yes", "--prefix", str(python), *source, f"python={version}")
    run("wine", "winecfg", "-v", "win10")
    if not (library := home / "prefix/drive_c/windows/system32/bcryptprimitives.dll").exists():
        (home / "prng.c").write_text(_PROCESS_PRNG, "utf-8")
        run("x86_64-w64-mingw32-gcc", "-shared", str(home / "prng.c"), "-o", str(library))
    (packages := python / "Lib/site-packages").mkdir(exist_ok=True)
    (packages / "sitecustomize.py").write_text(_SITE, "utf-8")
    run(*_python(home, "-m", "ensurepip"))
    # Only from wheels, which shows that no compiler is needed. esptool comes as source, in plain Python.
    install = _python(
        home, "-m", "pip", "install", "--quiet", "--no-compile", "--constraint", "constraints.txt"
    )
    install += ["--only-binary", ":all:", "--no-binary", "esptool"]
    run(*install, "setuptools", "hatchling", "editables")
    run(*install, "--no-build-isolation", "--editable", ".", *_TEST_TOOLS)  # isolation would hide _SITE


def main() -> None:
    if missing := [name for name in _PROGRAMS if not shutil.which(name)]:
        sys.exit(f"Install {' and '.join(missing)} first. The top of tools/wine.py names the packages.")
    version = os.environ.get("RIG_WINE_PYTHON", "3.11")
    home = Path(os.environ.get("RIG_WINE_HOME") or cache_dir() / "wine").resolve() / version
    inputs = [(REPOSITORY / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    installed = hashlib.sha256(repr((REPOSITORY, inputs, _TEST_TOOLS, _SITE)).encode()).digest()
    if not (mark := home / "installed").exists() or mark.read_bytes() != installed:
        home.mkdir(parents=True, exist_ok=True)
        _set_up(home, version)
        mark.write_bytes(installed)
    if arguments := sys.argv[1:]:
        sys.exit(_run(home, _python(home, *arguments)))
    sys.exit(_run(home, _python(home, "-m", "pytest", "-q", "@tests/portable.txt"), REPOSITORY))


if __name__ == "__main__":
    main()

import os
import shutil
import signal
from contextlib import ExitStack
from ctypes.util import find_library
from pathlib import Path

import pytest
from filelock import FileLock

from rig.files import cache_dir
from rig.process import tune_process

pytest.register_assert_rewrite("support")
os.environ["OMP_NUM_THREADS"] = "1"  # before the workers start, since numpy reads it as it loads
# A shell starts a background job with Ctrl-C ignored, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
tune_process()  # as the command does, since most tests call it in this process
USER_CACHE = cache_dir()
OUTSIDE_SETTINGS = (
    "CI",
    "GITHUB_STEP_SUMMARY",
    "RIG_BENCH",
    "RIG_CACHE_LIMIT",
    "RIG_HISTORY",
    "RIG_RESTRICTED",
    "RIG_MQTT_USERNAME",
)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With RIG_TEST_NO_SKIPS set, a test may skip only for want of a board, or of data that was not named."""
    report = yield
    excuses = [name for name in ("RIG_TEST_PORT", "RIG_TEST_DATA") if not os.environ.get(name)]
    excused = any(f"{name} is not set" in str(report.longrepr) for name in excuses)
    if report.skipped and os.environ.get("RIG_TEST_NO_SKIPS") and not excused:
        report.outcome = "failed"
        report.longrepr = f"RIG_TEST_NO_SKIPS is set, but this test skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """made_once(name, make) gives a folder that `make(folder)` filled, in whichever worker asked first."""
    own = tmp_path_factory.getbasetemp()
    shared = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "made-once"
    shared.mkdir(exist_ok=True)

    def made_once(name, make):
        folder, done = shared / name, shared / f"{name}.done"
        with FileLock(shared / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what a failure left
                folder.mkdir()
                make(folder)
                done.touch()
        return folder

    return made_once


def _make_template(folder):
    from support import running

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RIG_CACHE", str(folder / "cache"))
        for name in OUTSIDE_SETTINGS:
            patch.delenv(name, raising=False)
        running.rig("init", folder / "suite", "--empty", code=0)
        patch.chdir(folder / "suite")
        (folder / "manifest.csv").write_text(running.MANIFEST)
        running.rig(
            "fixtures", "import", folder / "manifest.csv", "--consent", "synthetic", "--public", code=0
        )
        Path("gates.yaml").write_text(running.GATES)
        shutil.copy(running.REPOSITORY / "intents.yaml", ".")
        running.rig("baseline", "update", "--reason", "first", code=0)


@pytest.fixture(scope="session")
def _template(made_once):
    """Five fixtures and their baseline, and the cache that making it filled."""
    return made_once("template", _make_template)


@pytest.fixture(scope="session", autouse=True)
def _shared_measures(made_once):
    from support import measures

    os.environ[measures.FOLDER_VARIABLE] = str(made_once("measures", lambda _: None))
    measures.share_measures()


@pytest.fixture
def suite(_template, tmp_path, monkeypatch):
    """The current directory is a small suite with a baseline, which the stand-in recogniser made."""
    left_out = shutil.ignore_patterns("runs", ".rig")
    shutil.copytree(_template, tmp_path, dirs_exist_ok=True, ignore=left_out, copy_function=shutil.copyfile)
    monkeypatch.setenv("RIG_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path / "suite")
    return tmp_path / "suite"


@pytest.fixture
def plain_suite(suite):
    """The same, with no baseline and no listed gate."""
    from support.running import NO_BASELINE_GATES

    (suite / "gates.yaml").write_text(NO_BASELINE_GATES)
    (suite / "baseline/loopback.json").unlink()
    return suite


@pytest.fixture
def late_calls(monkeypatch):
    """Call it with how many a run is to play, here and in the processes that the test starts."""

    def play(calls):
        monkeypatch.setattr("rig.runs.late_calls.CALLS", calls)
        monkeypatch.setenv("STAND_IN_LATE_CALLS", str(calls))

    return play


@pytest.fixture(scope="session")
def native_device(made_once):
    """The program of the native device, with its example pipeline."""
    from support.native import build_native

    return made_once("native-device", build_native) / "rig-device"


@pytest.fixture
def whisper_models(tmp_path):
    """Lends the user's downloaded models to the test's own cache, for what cannot be given the stand-in."""
    (models := Path(USER_CACHE, "models")).mkdir(parents=True, exist_ok=True)
    (tmp_path / "cache").mkdir(exist_ok=True)
    (tmp_path / "cache" / "models").symlink_to(models)


@pytest.fixture(autouse=True)
def _apart_from_the_machine(tmp_path, monkeypatch):
    for name in OUTSIDE_SETTINGS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("RIG_LOCK_DIR", str(tmp_path))
    monkeypatch.setenv("RIG_DEBUG", "1")


@pytest.fixture(scope="session")
def _sound_server():
    from support.needs import need_program
    from support.priority import ahead_of_other_tests

    from tools.sound_server import sound_server

    need_program("pulseaudio")
    if not find_library("portaudio"):
        pytest.skip("PortAudio is not installed")
    with ExitStack() as stack:
        with ahead_of_other_tests():
            variables = stack.enter_context(sound_server())
        yield variables


@pytest.fixture
def sound(_sound_server, monkeypatch):
    """Processes that the test starts can reach a private sound server."""
    from support.priority import ahead_of_other_tests

    for name, value in _sound_server.items():
        monkeypatch.setenv(name, value)
    with ahead_of_other_tests():
        yield

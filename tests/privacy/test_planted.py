"""A word and a sound that occur nowhere else go through every command, and are looked for everywhere."""

import base64
import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer
from support.git import commit_all
from support.panics import BOOT, aborting, board_on_socket, print_for_ever
from support.rom_loader import RomLoader, loader_on_socket, make_app_image
from support.running import command, edit, files_holding, forget, killed_at, rig, run, started
from support.stand_in import STARTER, hearing

from rig import api
from rig.audio.samples import RATE_HZ, read_wav, to_samples, to_wave, write_wav
from rig.cli import app
from rig.gates.suite import load_suite
from rig.judging.assessment import assess
from rig.qualification.files import run_files
from rig.store.journal import read_journal

WORD = "Zabriskie"
TEXT, PHRASE = f"Can you call my daughter {WORD}?", f"daughter {WORD}"
TONE_HZ = 3_217
HEARS_IT = hearing(lambda text, _: text.replace("Susan", WORD))
HEARS_IT_ANYWHERE = hearing(lambda text, _: f"{text} my {PHRASE}")
WHO = ("--speaker", "r", "--consent", "c")
ONCE = ("--runs", 1)
CRASHING = f"cat >/dev/null; echo 'assert failed: heard {WORD}' >&2; exit 1"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*fork"),
]


@pytest.fixture
def planted(plain_suite, tmp_path_factory):
    """The suite has the restricted fixture r118. Gives the original recording, which is not the rig's."""
    wave = to_wave(read_wav(STARTER / "everyday-05.wav"))
    tone = 0.01 * np.sin(2 * np.pi * TONE_HZ * np.arange(len(wave)) / RATE_HZ)
    write_wav(original := tmp_path_factory.mktemp("elsewhere") / "night.wav", to_samples(wave + tone))
    forget("susan")  # the stand-in would hear the word in it too
    rig("fixtures", "add", original, "--id", "r118", "--text", TEXT, "--help-phrase", PHRASE, *WHO, code=0)
    (script := original.with_name("crash.sh")).write_text(CRASHING)
    assert len(holding(plain_suite.parent)) == 2
    return original, ("--pipeline", f"sh {script}")


def has_tone(content):
    if not content.startswith((b"RIFF", b"fLaC")) or len(content) < RATE_HZ:
        return False
    power = np.abs(np.fft.rfft(samples := soundfile.read(io.BytesIO(content))[0])) ** 2
    hz = np.abs(np.fft.rfftfreq(len(samples), 1 / RATE_HZ) - TONE_HZ)
    return power[hz < 1].max() > 300 * np.median(power[hz < 100])


def holding(folder):
    """The files with the word, the sound, or a page's embedded copy of the sound."""

    def sounds(content):
        embedded = (part.partition(b'"')[0] for part in content.split(b"data:audio/flac;base64,")[1:])
        return has_tone(content) or any(has_tone(base64.b64decode(each)) for each in embedded)

    def holds(bundle):
        return any(WORD.encode() in each or sounds(each) for each in map(bundle.read, bundle.namelist()))

    loud = [str(path) for path in folder.rglob("*") if path.is_file() and sounds(path.read_bytes())]
    bundles = [str(path) for path in folder.rglob("*.zip") if holds(zipfile.ZipFile(path))]
    return sorted({*loud, *bundles, *files_holding(WORD, folder)})


def every_command(group=None, *above):
    for name, each in (group or typer.main.get_command(app)).commands.items():
        yield from every_command(each, *above, name) if hasattr(each, "commands") else [(*above, name)]


def on_a_board_that_logs_it(do):
    def application(connection, _flash=None):
        print_for_ever(connection, BOOT + aborting(f"assert failed: heard {WORD}"))

    Path("bench.yaml").write_text("timeout_s: 1\nreconnect_s: 0.5\n")
    Path("app.bin").write_bytes(make_app_image("nurse_call", "2.4", bytes(range(32))))
    record = ("fixtures", "record", "--id", "more", "--text", TEXT, "--help-phrase", PHRASE, *WHO)
    for words in (("doctor",), ("run", "--path", "inject", "--out", "board"), record):
        with board_on_socket(application) as port:
            assert "assert failed" in do(*words, "--port", port)
    for words in (("flash", "app.bin"), ("qualify", "app.bin", "--rehearsal", "--out", "q")):
        with loader_on_socket(RomLoader(), application) as port:
            assert "assert failed" in do(*words, "--port", port)
    do("verify", "q/rehearsal.zip")


def use_everything(original, crashing, monkeypatch):
    """Returns all that was printed in CI."""
    said, used = [], []

    def do(*words):
        used.append(words)
        said.append(rig(*words, recogniser=HEARS_IT).text)
        return said[-1]

    Path("bench.yaml").write_text("reconnect_s: 0.01\n")  # or `rig locate` would wait for a board
    rig("baseline", "update", "--reason", "CI may not", recogniser=HEARS_IT, code=0)
    monkeypatch.setenv("CI", "true")
    manifest = original.with_name("list.csv")
    header = "id,audio,reference,speaker,help_phrase,restricted"
    commands = [
        ("run", *ONCE, "--out", "out"),
        ("run", *ONCE, "--only", "r118", "--fault", "cut_end:900", "--out", "out"),
        ("run", "--tier", "ful", "--out", "out"),
        ("run", *ONCE, "--only", "r118", *crashing, "--out", "../outside"),
        ("judge", "../outside"),
        ("judge", "nowhere", "--out", "../outside"),
        ("judge", "out", "--out", "judged"),
        ("compare", "out", "judged", "--out", "compared"),
        ("locate", "r118", *ONCE, *crashing),
        ("locate", original, "--text", TEXT, *ONCE),
        ("locate", original, "--text", "other words", "--help-phrase", PHRASE),
        ("soak", "--hours", 0.001, "--path", "loopback", *crashing),
        ("prove", "--repeats", 1, "--no-faults", *ONCE),
        ("fixtures", "add", original, "--id", "again", "--text", "no", "--help-phrase", PHRASE, *WHO),
        ("fixtures", "import", manifest, "--consent", "c"),
        *(("fixtures", "list"), ("fixtures", "verify"), ("trend",), ("audit",)),
        *(
            ("fixtures", "merge"),
            ("fixtures", "restrict", "r118"),
            ("keep", "out"),
            ("prune", "--max-runs", 99),
        ),
        *(("fixtures", "waive", "r118", "--why", "x"), ("fixtures", "waive", "r118", "--lift")),
        *(("baseline", "update", "--reason", "x"), ("baseline", "extend", "--reason", "x")),
        *(("init", "../another", "--empty"), ("export", "host", "../host"), ("calibrate", "--reading", 60)),
        ("score", "fixtures/restricted/r118.yaml"),
    ]
    manifest.write_text(f"{header}\n{WORD} said,{WORD}.wav,{TEXT},r,{WORD} falls,yes\n")
    for words in commands:
        do(*words)
    said.append(
        run(
            *ONCE,
            "--only",
            "light",
            "--path",
            "direct",
            "--no-cache",
            out="false",
            recogniser=HEARS_IT_ANYWHERE,
        ).text
    )
    assert "a false call for help" in said[-1]
    on_a_board_that_logs_it(do)
    with started(command("device", *crashing)) as device:
        do("run", *ONCE, "--only", "r118", "--path", "inject", "--port", device.stdout.readline().strip())
        device.terminate()
        said += device.communicate()
    do("sweep", "r118", "--vary", "snr", "--values=-20", *ONCE, "--save-as", "noisy")
    used += [("device",), ("fixtures", "withdraw")]  # which comes last
    assert [name for name in every_command() if all(words[: len(name)] != name for words in used)] == []
    words = Path("fixtures/restricted/r118.yaml")
    whole = words.read_text()
    for wrong in (f"{WORD}: x\n", f"entities: [{WORD} falls]\n", f"entities: *{WORD}\n"):
        words.write_text(whole + wrong)
        said += [run(out="broken", code=2).text, rig("fixtures", "verify", code=2).text]
    words.write_text(whole)
    manifest.write_text(f"{header}\ncopy,{original},{TEXT},r,,yes\n")
    assert all(killed_at(step, "fixtures", "import", manifest, "--consent", "c") for step in range(3))
    assert killed_at(0, "run", *ONCE, "--only", "r118", "--seed", 7, "--out", "killed")
    shutil.copy(original, ".rig/last-recording.wav")
    return "".join(said)


def test_in_ci_nothing_that_is_shared_holds_it_and_a_withdrawal_leaves_it_nowhere(
    planted, tmp_path, monkeypatch
):
    for name in ("out", "judged", "compared"):
        Path(name).mkdir()
        Path(name, "notes.txt").write_text("mine")
    assert WORD.lower() not in use_everything(*planted, monkeypatch).lower()
    holders = holding(tmp_path)
    assert len(holders) > 30
    shared = (
        "report.md",
        "report.html",
        "compare.html",
        ".zip",
        "junit.xml",
        "compare.json",
        "soak.json",
        "locate.json",
        "sweep.json",
        "proof.json",
    )
    assert [name for name in holders if name.endswith(shared)] == []
    tracked = commit_all()
    assert "out/notes.txt" in tracked
    assert [name for name in tracked if str(Path(name).resolve()) in holders] == []
    shutil.rmtree(".git")

    Path("judged").rename("moved by hand")
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "renamed"))
    rig("fixtures", "withdraw", "r118", "--why", "asked", code=0)
    assert holding(tmp_path) == []
    assert Path("out/notes.txt").read_text() == "mine"


def test_a_bundle_leaves_out_a_private_phrase_that_was_heard_in_another_clip(planted):
    run(*ONCE, "--only", "light", "--path", "direct", "--no-cache", recogniser=HEARS_IT_ANYWHERE, code=1)
    suite, made = load_suite(Path()), read_journal(Path("out"))
    for shown in (False, True):
        files = run_files(suite, made, assess(suite, made, None), Path("out"), show_restricted=shown)
        assert any(WORD.encode() in each for each in files.values() if isinstance(each, bytes)) == shown


def test_it_is_never_played_behind_another_clip_nor_at_all_once_withdrawn(planted, tmp_path):
    original, clean = planted[0], Path("gates.yaml").read_text()

    def refusals():
        said = [
            rig("sweep", "light", "--vary", "snr", "--noise", original, "--save-as", "noisy", code=2).text,
            rig("soak", "--hours", 0.001, "--path", "loopback", "--background", original, code=2).text,
        ]
        for key in ("snr_db: 0, noise", "after", "impulse_response"):
            Path("gates.yaml").write_text(f"{clean}\nconditions: [{{name: ward, {key}: {original}}}]\n")
            said.append(run(*ONCE, "--only", "light", code=2).text)
        Path("gates.yaml").write_text(clean)
        return [" ".join(each.split()) for each in said]

    assert all('holds the restricted fixture "r118"' in each for each in refusals())
    assert len(holding(tmp_path)) == 2
    rig("fixtures", "withdraw", "r118", "--why", "asked", code=0)
    assert all("may not be played" in each for each in refusals())
    assert "withdrawn" in rig("locate", original, "--text", TEXT, code=2).text
    assert holding(tmp_path) == []


def test_outside_ci_a_terminal_says_what_is_wrong_with_the_words(planted):
    edit("fixtures/restricted/r118.yaml", "help_phrase: daughter", "help_phrase: son")
    assert f'"son {WORD}" is not in its text' in rig("fixtures", "verify", code=2).err
    assert "Look at line 1 of fixtures/restricted/r118.yaml" in run(code=2).out


def test_the_next_command_that_writes_finishes_a_withdrawal_that_was_killed_at_any_step(
    planted, tmp_path, tmp_path_factory
):
    run(*ONCE, "--only", "r118", recogniser=HEARS_IT, code=0)
    shutil.copytree(tmp_path, before := tmp_path_factory.mktemp("before") / "all")
    for step in (1, 2, 5, 9, 14, 18, 22):
        shutil.copytree(before, tmp_path, dirs_exist_ok=True)
        killed_at(step, "fixtures", "withdraw", "r118", "--why", "asked")
        rig("keep", "out", code=0)
        assert holding(tmp_path) == [], step


@pytest.mark.parametrize("next_use", [lambda: rig("keep", "out").err, lambda: api.judge("out") and None])
def test_a_withdrawal_that_was_pulled_from_a_colleague_is_finished_here(
    planted, tmp_path_factory, next_use, caplog
):
    run(*ONCE, "--only", "r118", recogniser=HEARS_IT, code=0)
    here, theirs = Path.cwd(), tmp_path_factory.mktemp("clone") / "suite"
    shutil.copytree(".", theirs, ignore=shutil.ignore_patterns("restricted", ".rig", "out"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RIG_CACHE", str(theirs.parent / "cache"))
        rig("-C", theirs, "fixtures", "withdraw", "r118", "--why", "asked", code=0)
    shutil.copy(theirs / "fixtures/fixtures.yaml", "fixtures")
    assert "r118 had been withdrawn, so this removed fixtures/restricted/r118.wav" in (
        next_use() or caplog.text
    )
    assert holding(here.parent) == []
    assert "withdrawn" not in rig("trend").err


def test_restricted_fixtures_may_live_outside_the_checkout(planted, tmp_path, monkeypatch):
    Path("fixtures/restricted").rename(tmp_path / "safe")
    monkeypatch.setenv("RIG_RESTRICTED", str(tmp_path / "safe"))
    run(*ONCE, "--only", "r118", recogniser=HEARS_IT, code=0)
    rig("fixtures", "add", planted[0], "--id", "part", "--end", 1, "--text", "Can you", *WHO, code=0)
    assert not Path("fixtures/restricted").exists()
    rig("fixtures", "withdraw", "r118", "--why", "asked", code=0)
    assert holding(tmp_path) == []

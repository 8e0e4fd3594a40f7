import csv
import hashlib
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from support.needs import need_data
from support.running import REPOSITORY, append, edit, rig
from support.stand_in import STARTER

from rig.audio.samples import read_wav, write_wav
from rig.gates.suite import load_suite
from rig.suite.fixtures import load_fixtures

WHO = ("--speaker", "s", "--consent", "form-1")


@pytest.fixture
def empty(tmp_path, monkeypatch):
    rig("init", tmp_path / "suite", "--empty", code=0)
    monkeypatch.chdir(tmp_path / "suite")
    (folder := tmp_path / "enregistré ici").mkdir()
    for number in range(1, 10):
        shutil.copy(STARTER / f"everyday-0{number}.wav", folder / f"café {number}.wav")
    return folder


def imported(folder, text, code=0):
    (folder / "list.csv").write_bytes(text.encode())
    return rig("fixtures", "import", folder / "list.csv", "--consent", "c", code=code)


@pytest.mark.parametrize(
    "text",
    [
        'id,audio,reference,speaker,entities,max_wer\n010,café 1.wav,"No, room 5",a,5|room,0.2\n',
        "\ufeffID;Audio;Reference;Speaker;Entities;Max WER\r\n010;café 1.wav;No, "
        "room 5;a;5 | room;0,2\r\n;;;;;\r\n",
        "Ward 3 recordings\n\nspeaker\tid\taudio\ttext\tentities\tmax_wer\tnotes\n\n"
        "a\t010\t.\\café 1.wav\tNo, room 5\t5|room\t20%\tx\n",
        'sep=;\nid;audio;reference;speaker;entities;max_wer\n"010";"café 1.wav";" No, '
        'room 5 ";"a";"5|room";"0.2"',
    ],
)
def test_a_manifest_as_people_save_it(empty, text):
    imported(empty, text)
    [fixture] = load_fixtures(Path()).values()
    assert (fixture.id, fixture.text, fixture.entities, fixture.max_wer) == (
        "010",
        "No, room 5",
        ("5", "room"),
        0.2,
    )


@pytest.mark.parametrize(
    "day", ["2027-03-31", "2027/3/31 00:00", "31/03/2027", "3/31/2027", "31.3.2027", "31 Mar 2027"]
)
def test_a_date_in_any_spelling_that_has_one_meaning(empty, day):
    imported(empty, f"id,audio,reference,speaker,consent_expires\na,café 1.wav,my\xa0tea,s,{day}")
    [fixture] = load_fixtures(Path()).values()
    assert (str(fixture.consent_expires), fixture.text) == ("2027-03-31", "my tea")


def test_an_import_is_all_or_nothing_and_names_each_bad_row(empty):
    rows = [
        "good,café 1.wav,tea,a,", "gone,none.wav,tea,a,", "../up,café 2.wav,tea,a,", "GOOD,café 3.wav,tea,a,",
        "call,café 4.wav,tea,a,help", "mute,café 5.wav,tea,,", "text,list.csv,tea,a,",
    ]  # fmt: skip
    lines = imported(
        empty, "\n".join(["id,audio,reference,speaker,help_phrase", *rows]), code=2
    ).err.splitlines()
    assert [line.split(".csv:")[1][0] for line in lines[:-1]] == ["3", "4", "5", "6", "7", "8"]
    assert {path.name for path in Path("fixtures").iterdir()} == {"fixtures.yaml", ".gitignore"}
    assert not load_fixtures(Path())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,audio,speaker\na,b,c", "has no column reference"),
        ("id,audio,reference,speaker,help_phrse\na,b,c,d,e", 'Did you mean "help_phrase"?'),
        ("id,audio,reference,speaker,help\na,b,c,d,e", 'Did you mean "help_phrase"?'),
        ("id,audio,reference,speaker\n", "no rows"),
        ("id,audio,reference,speaker,consent_expires\na,café 1.wav,c,d,03/04/2027", "write the year first"),
    ],
    ids=range(5),
)
def test_a_manifest_that_cannot_be_read_says_why(empty, text, message):
    assert message in imported(empty, text, code=2).err


@pytest.mark.parametrize("name", ["../x", "/tmp/x", "a/b", "a\\b", ".hidden", "a@b", ""])
def test_an_id_cannot_point_outside_its_folder(empty, name):
    assert "id" in rig("fixtures", "add", empty / "café 1.wav", "--id", name, "--text", "x", *WHO, code=2).err


def test_the_smoke_tier_is_a_third_of_each_slice_and_never_reshuffles(empty):
    header, rows = "id,audio,reference,speaker\n", [f"c{n},café {n}.wav,tea,a\n" for n in range(1, 10)]
    imported(empty, header + "".join(rows[3:]))
    before = {name for name, fixture in load_fixtures(Path()).items() if fixture.smoke}
    imported(empty, header + "".join(rows[:3]))
    after = {name for name, fixture in load_fixtures(Path()).items() if fixture.smoke}
    assert (len(before), len(after), before < after) == (2, 3, True)


def test_adding_takes_one_channel_of_part_of_a_recording_and_records_what_was_done(empty):
    time_s = np.arange(70 * 44_100) / 44_100
    soundfile.write(
        file := empty / "night.flac", np.stack([0 * time_s, 0.3 * np.sin(2_000 * time_s)], 1), 44_100
    )
    rig(
        "fixtures",
        "add",
        file,
        "--id",
        "a",
        "--text",
        "",
        "--channel",
        2,
        "--start",
        "1:02.5",
        "--end",
        "64",
        *WHO,
        code=0,
    )
    fixture = load_fixtures(Path())["a"]
    assert fixture.duration_s == 1.5
    assert fixture.provenance.original_sha256 == hashlib.sha256(file.read_bytes()).hexdigest()
    assert "44100" in " ".join(fixture.provenance.steps)
    assert (
        "silent"
        in rig(
            "fixtures", "add", file, "--id", "b", "--text", "", "--channel", 1, "--end", 1, *WHO, code=0
        ).out
    )
    assert (
        "--start is"
        in rig("fixtures", "add", file, "--id", "c", "--text", "", "--start", "noon", *WHO, code=2).err
    )


def test_raw_pcm_needs_only_its_rate_and_a_duplicate_is_warned_of(empty):
    (empty / "dump.raw").write_bytes(read_wav(empty / "café 1.wav").tobytes())
    rig("fixtures", "add", empty / "café 1.wav", "--id", "a", "--text", "tea", *WHO, code=0)
    done = rig(
        "fixtures",
        "add",
        empty / "dump.raw",
        "--raw-rate",
        16_000,
        "--id",
        "b",
        "--text",
        "tea",
        *WHO,
        code=0,
    )
    assert 'the same samples as "a"' in done.out


def test_a_clip_past_the_limit_is_refused(empty):
    write_wav(empty / "long.wav", np.ones(121 * 16_000, np.int16))
    assert "120" in rig("fixtures", "add", empty / "long.wav", "--id", "a", "--text", "", *WHO, code=2).err


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("yes", "I need to go to the toilet."),
        ("I need the loo", "I need the loo"),
        ("", None),
        ("no", None),
        (None, None),
    ],
)
def test_an_offered_transcript_is_never_expected_unconfirmed(suite, monkeypatch, typed, expected):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: typed is not None)
    monkeypatch.setattr("builtins.input", lambda _: typed)
    done = rig(
        "fixtures",
        "add",
        STARTER / "everyday-03.wav",
        "--id",
        "new",
        *WHO,
        "--public",
        code=0 if expected else 2,
    )
    assert 'The recogniser hears: "I need to go to the toilet."' in done.text
    assert getattr(load_fixtures(suite).get("new"), "text", None) == expected


def test_a_rewritten_header_changes_nothing_and_a_lost_file_is_named(suite):
    with soundfile.SoundFile("fixtures/hum.wav", "r+") as file:
        file.comment = "tagged by an editor"
    rig("fixtures", "verify", code=0)
    Path("fixtures/hum.wav").unlink()
    assert "hum.wav is missing" in rig("fixtures", "verify", code=2).err


def test_editing_the_index_keeps_a_persons_comments(suite):
    edit("fixtures/fixtures.yaml", "  - id: susan", "  # ask the ward about this one\n  - id: susan")
    assert "no longer blocks" in rig("fixtures", "waive", "call", "--why", "x", code=0).out
    assert "# ask the ward" in Path("fixtures/fixtures.yaml").read_text()
    assert "help, waived" in rig("fixtures", "list", code=0).out
    assert 'Did you mean "susan"?' in rig("fixtures", "waive", "hum", "suzan", "--why", "x", code=2).err
    assert not load_fixtures(suite)["hum"].waiver


def test_init_overwrites_nothing(suite):
    append("gates.yaml", "# mine\n")
    assert "already has gates.yaml" in rig("init", ".", code=2).err
    assert "# mine" in Path("gates.yaml").read_text()


def test_every_shared_format_is_added_at_its_true_length(empty):
    folder = need_data() / "formats"
    with (folder / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    imported(
        empty,
        "id,audio,reference,speaker\n"
        + "".join(f"f{n},{folder / row['file']},,a\n" for n, row in enumerate(rows)),
    )
    for row, fixture in zip(rows, load_fixtures(Path()).values(), strict=True):
        assert fixture.duration_s == pytest.approx(int(row["frames"]) / int(row["rate"]), abs=0.03), row


def test_the_starter_suite_is_whole_small_and_marked_synthetic(tmp_path):
    from rig.baseline.file import read_baseline

    rig("init", tmp_path / "demo", code=0)
    suite = load_suite(tmp_path / "demo")
    suite.verify()
    fixtures = suite.fixtures.values()
    assert len(fixtures) == 120
    assert all(fixture.synthetic for fixture in fixtures)
    assert sum(path.stat().st_size for path in (REPOSITORY / "fixtures").iterdir()) < 16e6
    assert "I think I need help" in {fixture.help_phrase for fixture in fixtures if not fixture.waiver}
    smoke = Counter(fixture.slice for fixture in fixtures if fixture.smoke)
    assert smoke == {
        name: -(-size // 3) for name, size in Counter(f.slice for f in fixtures if not f.help_phrase).items()
    }
    for path in ("loopback", "direct"):
        assert read_baseline(suite.root / "baseline" / f"{path}.json").suite_fingerprint == suite.fingerprint


def test_the_generators_script_is_the_starter_suites_text():
    from tools.starter.script import load_script

    assert {clip.id: clip.reference.split() for clip in load_script()} == {
        f.id: f.text.split() for f in load_fixtures(REPOSITORY).values()
    }

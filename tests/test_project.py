"""What surrounds the code: help, completion, workflows, examples and links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support.needs import need_program
from support.running import REPOSITORY, rig

from rig.bench.bench import load_bench
from rig.cli import COMMANDS_BY_USER, app

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def commands(group=None, words=()):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield (*words, name), command
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))


def test_each_commands_help_has_an_example():
    for words, _ in commands():
        assert re.search(rf"Examples?:\n\s+rig {' '.join(words)}", rig(*words, "--help", code=0).out), words


def test_help_lists_each_command_once_under_its_users_with_a_whole_summary():
    sections = re.findall(r"^(For .*):\n((?:  .*\n)+)", rig("--help", code=0).out, re.MULTILINE)
    listed = {users: tuple(re.findall(r"^  (\w+)", rows, re.MULTILINE)) for users, rows in sections}
    assert listed == COMMANDS_BY_USER
    assert sorted(sum(listed.values(), ())) == sorted(words[0] for words, _ in commands() if len(words) == 1)
    assert not any("..." in rows for _, rows in sections)


def test_the_readme_leads_to_every_page():
    assert {page.name for page in PAGES[1:]} == set(
        re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text())
    )


def test_every_option_in_the_docs_exists():
    known = {
        words: {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        for words, command in commands()
    }
    found = 0
    for page in PAGES:
        for line in re.findall(r"\brig (?:-C \S+ )?([a-z][^`\n#]*)", page.read_text().replace("\\\n", "")):
            if words := max(
                (each for each in known if line.split()[: len(each)] == list(each)), key=len, default=None
            ):
                found += 1
                assert set(re.findall(r"(?<= )--[a-z-]+", line)) <= known[words], f"{page.name}: {line}"
    assert found > 50


def test_the_manual_stays_short():
    words = {page.stem: len(page.read_text("utf-8").split()) for page in PAGES}
    assert sum(words.values()) <= 30_000
    assert (
        sum(words[name] for name in ("README", "tutorial", "report", "baselines", "ci", "qualification"))
        < 6_000
    )


def test_every_link_in_the_docs_leads_somewhere():
    for page in [*PAGES, REPOSITORY / "CHANGELOG.md"]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles
            ], anchor


def test_help_loads_no_heavy_library():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rig", "--help"], capture_output=True, text=True
    )
    assert "For everyone:" in imports.stdout
    assert not re.search(r"\| +(numpy|pydantic|rich)$", imports.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("typed", "offered"), [("rig fixtures w", ["waive", "withdraw"]), ("rig run --path a", ["acoustic"])]
)
def test_the_shell_completes_commands_and_choices(typed, offered):
    asking = {
        "_RIG_COMPLETE": "complete_bash",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(len(typed.split()) - 1),
    }
    assert (
        subprocess.run(
            [sys.executable, "-m", "rig"], env=os.environ | asking, capture_output=True, text=True
        ).stdout.split()
        == offered
    )


def test_the_workflows_pass_actionlint_and_no_pull_request_reaches_a_bench(tmp_path):
    rig("export", "host", tmp_path / "host", code=0)
    workflows = sorted(tmp_path.glob("host/*workflows/*.yml"))
    assert [("self-hosted" in text, "pull_request" in text) for text in map(Path.read_text, workflows)] == [
        (True, False), (True, False), (False, True),
    ]  # fmt: skip
    linted = subprocess.run([need_program("actionlint"), *workflows], capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


def test_the_example_bench_loads_with_every_line_switched_on(tmp_path):
    example = (REPOSITORY / "host" / "bench.yaml").read_text()
    (tmp_path / "bench.yaml").write_text(re.sub(r"^( *)# ( *\w+:)", r"\1\2", example, flags=re.MULTILINE))
    assert load_bench(tmp_path).settings.mqtt.alert.id_key == "id"

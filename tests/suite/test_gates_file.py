from pathlib import Path

import pytest
from support.running import edit, rig, run

from rig.gates.suite import load_suite

GATE = "gates:\n  - name: mine\n    why: because\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gates:\n  - name: mine\n    kind: ceiling\n", 'gates.yaml:2: gate "mine": "why" is missing'),
        ("gates:\n  - name: mine\n    kind: ceiling\n    why: ' '\n", '"why" is'),
        (
            GATE + "    kind: relativ\n",
            'gates.yaml:4: gate "mine" has kind "relativ". Did you mean "relative"?',
        ),
        (GATE + "    kind: relative\n", 'gates.yaml:2: gate "mine": "tolerance" is missing'),
        (GATE + "    kind: relative\n    tolerance: 1\n", "For 1 points write 1% or 0.01"),
        (
            GATE + "    kind: ceiling\n    max_were: 0.1\n",
            'gates.yaml:5: gate "mine": unknown key "max_were". Did you',
        ),
        (
            GATE + "    kind: ceiling\n    slices: [evryday]\n",
            'gates.yaml:5: gate "mine" has slice "evryday". Did you',
        ),
        (
            GATE + "    kind: ceiling\n    kind: quorum\n",
            'gates.yaml:5: the key "kind" is already set on line 4',
        ),
        (
            GATE + "    kind: ceiling\n    slices: non_speech\n",
            'gates.yaml:2: gate "mine" selects no fixture',
        ),
        (GATE + "    kind: ceiling\n    severity: blok\n", 'Did you mean "block"?'),
        (GATE + "    kind: help_phrase\n    severity: warn\n", "always blocks"),
        (
            GATE + "    kind: signal\n    tolerances: {levl_db: 1}\n",
            'gates.yaml:5: gate "mine" has no tolerance "levl_db"',
        ),
        (GATE + "    kind: must_pass\n    clips: [{fixture: cal, phrases: floor}]\n", 'Did you mean "call"?'),
        (GATE + "    kind: must_pass\n    clips: [{fixture: call, phrases: roof}]\n", 'does not hold "roof"'),
        ("quorum: {runs: 3}\n", "needs 4 passes out of only 3"),
        ("conditions: [{name: a, noise: pnk, snr_db: 3}]\n", 'Did you mean "pink"?'),
        ("", "gates.yaml is empty"),
        (GATE + "    kind:\n", '"kind" is missing'),
        ("format: 2\n", "Upgrade the rig"),
        ("gates:\n\t- name: a\n", "Indent with spaces"),
        ("- a\n- b\n", "gates.yaml:1"),
        ("gates: " + "[" * 5_000, "nested over 20 levels"),
        (
            "a: &a [x, x]\n"
            + "".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}' if n else '*a'] * 9)}]\n" for n in range(12)),
            "aliases expand",
        ),
    ],
)
def test_a_mistake_stops_the_run_with_its_file_and_line(suite, text, message):
    Path("gates.yaml").write_text(text)
    done = run(code=2)
    assert message in done.out
    assert not done.report["trials"]


def test_a_file_as_people_save_it_means_the_same(suite):
    Path("gates.yaml").write_text(
        GATE + "    kind: ceiling\n    max_wer: 0.05\n    severity: warn\n    slices: [help]\n"
    )
    clean = load_suite(Path()).config
    typed = (
        "\ufeff---\r\nGates:\r\n\r\n- Name: mine\r\n  WHY: because\r\n  Kind: "
        "Ceiling\r\n  max-wer: 5 %\r\n  severity: WARN\r\n  slices: help\r\n"
    )
    Path("gates.yaml").write_bytes(typed.encode())
    assert load_suite(Path()).config == clean


def test_ids_and_words_that_look_like_other_things_stay_text(suite):
    edit("fixtures/fixtures.yaml", "id: light", "id: 010")
    edit("fixtures/fixtures.yaml", "text: Please turn the light off.", "text: no")
    Path("fixtures/light.wav").rename("fixtures/010.wav")
    rig("fixtures", "waive", "010", "--why", "yes", code=0)
    fixture = load_suite(Path()).fixtures["010"]
    assert (fixture.text, fixture.waiver) == ("no", "yes")


def test_a_file_past_the_size_limit_is_refused_unread(suite):
    with Path("gates.yaml").open("ab") as file:
        file.truncate(17 << 20)
    assert "over the limit of 16 MB" in run(code=2).out

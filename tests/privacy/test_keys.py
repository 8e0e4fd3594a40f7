import html
import json
from urllib.parse import quote

import pytest
from support.running import append, files_holding, rig, run

from rig.privacy.keys import masked, refusal_of, repeats_a_key

KEY = 'zq/9X+w7&k="Lm/4Rt+0v\\='


@pytest.mark.parametrize(
    "echo",
    [
        KEY,
        KEY[:12],
        json.dumps(KEY).replace("/", "\\/"),
        json.dumps(json.dumps(KEY)),
        json.dumps(KEY).replace("+", "\\u002B"),
        "".join(f"\\u{ord(each):04x}" for each in KEY),
        repr(KEY.encode()),
        quote(KEY, safe=""),
        quote(quote(KEY, safe="")),
        html.escape(KEY),
    ],
)
def test_a_key_is_masked_however_it_is_echoed(echo):
    said = masked(f"Bad header {echo} at /v1", [KEY])
    assert (said[:11], "(the key)" in said, said[-7:]) == ("Bad header ", True, " at /v1")
    assert not any(part in said for part in ("zq", "9X", "w7", "4Rt"))


def test_other_text_is_left_as_it_is():
    assert masked(text := r"C:\new 100%25 &amp; \u0041", [KEY, ""]) == text
    assert not repeats_a_key("this is an emergency", ["emergency", "an emergency"])
    assert repeats_a_key(f"error {KEY}", [KEY])


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("API_KEY=sk-12345678 prog", True),
        ("env OPENAI_API_KEY='abcdefghij' prog", True),
        ("DG_KEY=/abc+d3fghij7= prog", True),
        ("set HF_TOKEN=hf_aBcdefghiJklmnopQrstuvwXyz && prog", True),
        ("prog --api-key abcdefgh12", True),
        ("prog --key=abcdefgh12", True),
        ('curl -H "Authorization: Token abcdefgh12" x', True),
        ('curl -H "x-api-key: abcdefgh12" x', True),
        ("curl 'https://host/v1?key=abcdefgh12'", True),
        ("curl https://me:hunter2@host/v1", True),
        ("API_KEY='k9%Z$t&wQ;01' prog", True),
        ("API_KEY_2=sk-live-0123456789abcdef prog", True),
        ("DEEPGRAMKEY=0123456789abcdef prog", True),
        ("curl -H 'Authorization: 0123456789abcdef' x", True),
        ("curl -H 'Authorization: Bearer abcdefghij' x", True),
        ("CACHE_KEY=firmware-v2 prog --key /etc/ssl/private/client --output_key=transcript", False),
        ("prog --bos-token startoftranscript --secret id=mykey,src=k", False),
        ("python -c 'max(xs,key=operator.itemgetter(1))'", False),
        ("API_KEY=$OURS prog", False),
        ('curl -H "Authorization: Bearer ${OUR_TOKEN}" x', False),
        ("prog --api-key %OUR_API_KEY%", False),
        ("API_KEY=$(pass show asr) prog", False),
        ("KEYWORDS=help-me-now prog --tokens model/tokens.txt --keyword emergency", False),
        ("prog --key certs/client.pem --token-file secrets/ours --max-token 64", False),
        ("sox -t s16 -r 16k -c 1 - -t s16 - highpass 80", False),
    ],
)
def test_a_command_may_name_a_key_and_not_spell_it_out(command, refused):
    assert bool(refusal_of("it", command)) == refused


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("recogniser: {command: %s}", ()),
        ("downstream: {command: %s}", ()),
        ("under_test: {pipeline: cat, build: %s}", ()),
        ("# %.0s", ("--pipeline",)),
        ("# %.0s", ("--device",)),
    ],
)
def test_a_key_in_a_command_reaches_no_baseline_or_report(plain_suite, line, flags):
    command = "API_KEY=sk-zebra-1234 cat"
    append("gates.yaml", line % command)
    given = (*flags, command) if flags else ()
    said = run(*given, code=2).text + rig("baseline", "update", "--reason", "x", *given, code=2).text
    assert (said.count("seems to hold a key"), "zebra" in said) == (2, False)
    assert set(files_holding("zebra")) <= {"gates.yaml"}


def test_a_downstream_that_prints_its_key_is_quoted_without_it(plain_suite, monkeypatch):
    monkeypatch.setenv("NLU_TOKEN", "zebra/1234")
    append("gates.yaml", 'downstream: {command: "echo refused $NLU_TOKEN >&2; exit 1"}')
    assert "refused (the key)" in run("--only", "light", "--runs", 1, code=2).out
    assert not files_holding("zebra")

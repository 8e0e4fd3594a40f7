"""A team's own recogniser: its failures, its key, and what it may hear. test_real_own.py has real ones."""

import itertools
import json
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support.endpoint import serving
from support.running import (
    append,
    command,
    edit,
    files_holding,
    forget,
    pipeline,
    rig,
    run,
    started,
    wait_until,
)
from support.servers import free_port
from support.stand_in import STARTER, hearing

from rig.asr import endpoint
from rig.asr.command import Command
from rig.asr.settings import RecogniserSettings
from rig.audio.samples import read_wav
from rig.errors import RigError

KEY = "sk-zebra-0123456789"
SILENCE = np.zeros(1600, np.int16)
slow = pytest.mark.slow


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_WAIT_S", 0.01)
    monkeypatch.setenv("RIG_RECOGNISER_KEY", KEY)
    with serving() as found:
        yield found


def without_hearing_gate():
    """It needs probabilities, which a team's own recogniser does not give."""
    lines = Path("gates.yaml").read_text().splitlines(keepends=True)
    Path("gates.yaml").write_text("".join(line for line in lines if "kind: hearing" not in line))


def ask(url, **more):
    with closing(endpoint.Endpoint(RecogniserSettings(url=url, model="ours", **more))) as recogniser:
        return recogniser.transcribe(SILENCE)


def test_a_request_is_as_the_api_describes_and_never_goes_by_a_proxy_to_this_machine(service, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    service.script = [(200, {"text": " Hello\n there. "}, {})]
    assert ask(service.url, parameters={"language": "en"}).text == "Hello there."
    ((path, headers, fields),) = service.requests
    assert (path, headers["Authorization"], fields.pop("file")[:4]) == (
        "/v1/audio/transcriptions",
        f"Bearer {KEY}",
        b"RIFF",
    )
    assert fields == {"model": b"ours", "response_format": b"json", "language": b"en"}


@pytest.mark.parametrize(
    ("answer", "tries", "message"),
    [
        (
            (500, {"error": {"message": f"It broke on {KEY}."}}, {}),
            3,
            "last of 3 tries, saying: It broke on (the key)",
        ),
        ((400, b'{"detail": "no %s"}' % KEY.replace("-", "\\u002d").encode(), {}), 1, 'no (the key)"'),
        ((200, {"text": f"Bad key {KEY}"}, {}), 1, "gave a key in place of a transcript"),
        ((403, {"error": {"message": "No model `ours`"}}, {}), 1, 'no access to "ours", saying: No model'),
        ((403, {"error": {"message": "Wrong key: sk-zebra***"}}, {}), 1, "forbids this request"),
        ((400, b'{"error": "half \\ud83d"}', {}), 1, "saying: half ?"),
        ((429, {"error": {"code": "insufficient_quota", "message": "Pay"}}, {}), 1, "saying: Pay"),
        ((429, b"", {"Retry-After": "3600"}), 1, "a wait of 3600 s"),
        ((503, b"", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), 1, "asks for a wait"),
        (
            (401, {"error": {"message": "Wrong key: sk-zebra***"}}, {}),
            1,
            "refused the key in RIG_RECOGNISER_KEY",
        ),
        ((404, b"<html>Not found</html>", {}), 1, "HTTP 404"),
        ((307, b"", {"Location": "/elsewhere"}), 1, "redirects"),
        ((200, {"error": "failed to read audio"}, {}), 1, "failed to read audio"),
        ((200, {"text": None}, {}), 1, 'without a "text"'),
        ((200, b"", {}), 1, 'without a "text"'),
        ((200, b"[" * 100_000, {}), 1, 'without a "text"'),
        ((200, {"text": "a " * 20_000}, {}), 1, "over 20,000 characters"),
        ((200, b" " * 2_000_000, {}), 1, "flooded"),
        ((200, b'{"text": "cut', {"Content-Length": "99"}), 3, "could not be reached"),
        (lambda _handler: None, 3, "could not be reached"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_never_a_transcript_and_only_a_passing_one_is_tried_again(
    service, answer, tries, message
):
    service.script = [answer] * 9
    with pytest.raises(RigError) as error:
        ask(service.url, retries=2)
    assert (message in str(error.value), "zebra" in str(error.value), len(service.requests)) == (
        True,
        False,
        tries,
    )


def test_an_answer_that_trickles_runs_out_of_time(service):
    def trickle(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n")
        while not service.over.wait(0.02):
            handler.wfile.write(b"x")

    service.script = [trickle]
    with pytest.raises(RigError, match=r"no answer in 0\.3 s"):
        ask(service.url, timeout_s=0.3, retries=0)


def test_a_rate_limit_is_waited_out_for_as_long_as_it_asks(service):
    times = []
    service.script = [
        lambda _: times.append(time.monotonic()) or (429, b"", {"retry-after-ms": "300"}),
        lambda _: times.append(time.monotonic()) or (200, {"text": ""}, {}),
    ]
    heard = ask(service.url)
    assert (heard.text, heard.retries, times[1] - times[0] >= 0.3) == ("", 1, True)
    assert heard.decode_s >= 0.3


@pytest.mark.parametrize("says_how_long", [True, False])
def test_four_workers_get_through_a_limit_of_twenty_requests_a_minute(service, monkeypatch, says_how_long):
    """A minute lasts 0.6 s here."""
    monkeypatch.setattr(endpoint, "FIRST_WAIT_S", 0.005)
    monkeypatch.setattr(endpoint, "_LONGEST_BACKOFF_S", 0.08)
    served = []

    def limited(_):
        with service.lock:
            if len(served) >= 20 and (wait_s := served[-20] + 0.6 - time.monotonic()) > 0:
                return 429, b"", {"Retry-After": str(wait_s)} if says_how_long else {}
            served.append(time.monotonic())
        return 200, {"text": "yes"}, {}

    service.script = [limited] * 999
    settings = RecogniserSettings(url=service.url, model="ours", retries=0)
    with closing(endpoint.Endpoint(settings)) as recogniser, ThreadPoolExecutor(4) as workers:
        heard = list(workers.map(recogniser.transcribe, [SILENCE] * 70))
    assert ({each.text for each in heard}, len(service.requests) < 2 * 70) == ({"yes"}, True)


def test_a_limit_that_never_lifts_ends_the_run_and_a_wait_of_two_minutes_does_not(service, monkeypatch):
    monkeypatch.setattr(endpoint, "PATIENCE_S", 0.1)
    service.script = [(429, b"", {})] * 99
    with pytest.raises(RigError, match=r"HTTP 429 to every request for 0\.1 s"):
        ask(service.url)
    held = []
    monkeypatch.setattr(endpoint._Pace, "hold", lambda _, seconds: held.append(seconds))
    service.script = [(429, b"", {"Retry-After": "120"}), (200, {"text": "yes"}, {})]
    assert (ask(service.url).text, held) == ("yes", [120])


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        (" I can\n't get\n up, he\nlp me.\n", "I can't get up, help me."),
        ("I can\n't get up", "I can't get up"),
        ("Help\nme\n", "Help me"),
        ("language English<asr_text>Help me", "Help me"),
        ("language None<asr_text>", ""),
        ("<asr_text>Mind your language and help me</asr_text>", "Mind your language and help me"),
        ("<|en|><|NEUTRAL|><|Speech|><|woitn|>help me<|2.40|>", "help me"),
        ("My language is <bad> help", "My language is <bad> help"),
        ("help \ud83d me", "help ? me"),
    ],
    ids=ascii,
)
def test_a_transcript_is_the_words_and_not_how_a_server_marked_them_up(service, sent, meant):
    service.script = [(200, {"text": sent}, {})]
    assert ask(service.url).text == meant


def test_firmware_that_gives_no_audio_is_blamed_and_the_service_is_not_asked(plain_suite, service):
    service.use(parameters={"languageCode": "en-GB", "x-Flag[]": "1"}, parallel=1)
    service.script = [None] * 3 + [(400, {"error": "Audio file is too short."}, {})]
    run("--only", "call", "--runs", 1, "--bisect", "--pipeline", pipeline("[]"), code=1)
    assert [{"languageCode", "x-Flag[]"} < set(fields) for *_, fields in service.requests] == [True] * 3


@pytest.mark.parametrize(("key", "header"), [(KEY, "api-key"), ("eyJ0.eyJh.c2ln", "Authorization")])
def test_azure_gets_a_key_in_its_own_header_and_a_token_as_a_bearers(service, monkeypatch, key, header):
    monkeypatch.setenv("RIG_RECOGNISER_KEY", key)
    service.script = [(200, {"text": ""}, {})]
    ask(f"{service.url}/openai/deployments/ours/audio/transcriptions?api-version=2024-10-21")
    assert [name for name, value in service.requests[0][1].items() if key in value] == [header]


def test_a_socks_proxy_is_used_and_an_unknown_kind_is_named(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5h://127.0.0.1:{proxy.getsockname()[1]}")
        with pytest.raises(RigError, match="gave no answer"):
            ask("https://asr.invalid", retries=0, timeout_s=0.3)
        with proxy.accept()[0] as connection:
            assert connection.recv(1) == b"\5"
    monkeypatch.setenv("ALL_PROXY", "socks4://me:zebra@127.0.0.1:1")
    with pytest.raises(RigError, match="names a proxy that the rig cannot use") as error:
        ask("https://asr.invalid")
    assert "zebra" not in str(error.value)


def test_a_key_is_never_sent_unencrypted_to_another_machine(service):
    with pytest.raises(RigError, match="unencrypted"):  # as it is made, before any request
        endpoint.Endpoint(RecogniserSettings(url="http://asr.invalid", model="ours"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("no-such-recogniser", "exited with status 127"),
        ("echo half; echo no model >&2; exit 3", "status 3, saying: no model"),
        ("echo bad $OUR_API_KEY >&2; exit 1", r"saying: bad \(the key\)"),
        ("kill -SEGV $$", "signal 11"),
        ("sleep 30", "gave no answer in 0.5 s"),
        ("exec >&-; sleep 30", "gave no answer in 0.5 s"),
        ("head -c 2000000 /dev/zero", "flooded"),
        ("printf '\\377'", "not UTF-8"),
    ],
)
def test_a_command_that_fails_gives_no_transcript(tmp_path, monkeypatch, line, message):
    monkeypatch.setenv("OUR_API_KEY", KEY)
    timeout_s = 0.5 if "sleep" in line else 60
    with pytest.raises(RigError, match=message):
        Command(RecogniserSettings(command=line, timeout_s=timeout_s), tmp_path, tmp_path).transcribe(SILENCE)


@pytest.mark.parametrize("line", ["head -c 4", "head -c 4 {audio}", 'head -c 4 "{audio}"'])
def test_a_command_gets_a_wav_on_its_input_or_as_a_file_that_is_then_removed(tmp_path, line):
    scratch = tmp_path / "it's $HOME"
    assert Command(RecogniserSettings(command=line), tmp_path, scratch).transcribe(SILENCE).text == "RIFF"
    assert list(tmp_path.rglob("*.wav")) == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{url: 'http://127.0.0.1:1'}", 'needs the "model"'),
        ("{url: 'localhost:8080', model: m}", "whole address"),
        (f"{{url: 'https://me:{KEY}@127.0.0.1:1', model: m}}", "seems to hold a key"),
        (f"{{url: 'https://127.0.0.1:1/v1?api-key={KEY}', model: m}}", "seems to hold a key"),
        (f"{{url: 'https://127.0.0.1:1', model: m, key_env: {KEY}}}", "and not the key"),
        (f"{{url: 'https://127.0.0.1:1', model: m, api_key: {KEY}}}", 'unknown key "api_key"'),
        (f"{{url: 'https://127.0.0.1:1', model: m, parameters: {{api_key: {KEY}}}}}", "seem to hold a key"),
        ("{url: 'https://127.0.0.1:1', model: m, key_env: NOT_SET_HERE}", "NOT_SET_HERE is not set"),
        ("{url: 'https://127.0.0.1:1', model: m, command: cat}", "not both"),
        ("{command: cat, retries: 2}", 'needs a "url"'),
        ("{command: cat, window: full}", "is for Whisper alone"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_quoting_a_key(plain_suite, settings, message):
    append("gates.yaml", f"recogniser: {settings}\n")
    done = run(code=2)
    assert (message in done.text, KEY in done.text, files_holding(KEY, "out")) == (True, False, []), done.text


def test_an_outage_is_exit_2_and_a_resume_asks_only_for_the_rest(plain_suite, service):
    service.use(retries=1, parallel=1)
    service.script = [None] * 6 + [(503, b"", {})] * 2
    done = run("--runs", 2, code=2)
    assert {trial["outcome"] for trial in done.report["trials"]} == {"pass", "invalid"}
    service.requests, service.script = [], [(503, b"", {})]
    done = run("--resume", code=0)
    assert len(service.requests) == 1 + 3 + 5  # the failure, the canaries, and the trials that were left
    assert (KEY in done.text, files_holding(KEY, plain_suite.parent)) == (False, [])


def test_a_command_that_prints_nothing_does_not_get_the_firmware_blamed(plain_suite):
    append("gates.yaml", "recogniser: {command: 'true'}\n")
    assert "gave no word at all" in run("--only", "call", "--runs", 1, code=2).out
    assert "gave no word at all" in rig("soak", "--hours", 0.003, "--call-every", 10, code=2).out


def test_a_failure_on_the_canaries_alone_is_exit_2(plain_suite, service):
    service.use(parallel=2, retries=0)

    def once_the_trial_is_sent(_):
        wait_until(lambda: service.most_at_once == 2)
        return 503, b"", {}

    service.script = [once_the_trial_is_sent]
    assert "HTTP 503" in run("--only", "call", "--runs", 1, code=2).out


@slow
def test_parts_of_a_run_are_not_joined_across_a_change_behind_the_name(plain_suite, service):
    service.use()
    run("--runs", 1, code=0)
    run("--runs", 1, "--shard", "1/2", out="one", code=0)
    service.change = lambda text: text.lower().replace(".", "!")
    run("--resume", code=0)
    service.change = lambda text: f"{text} um"
    run("--runs", 1, "--shard", "2/2", out="two")
    for line in (["run", "--resume", "--out", "out"], ["judge", "one", "two"]):
        assert "words for the canary clips" in rig(*line, code=2).text
    service.script = [(401, b"", {})]
    assert "refused the key" in run("--resume", code=2).text


def test_requests_run_side_by_side_up_to_the_limit_and_retries_are_shown(plain_suite, service):
    service.use(parallel=3)
    together = threading.Barrier(3, timeout=30)
    service.script = [lambda _: [together.wait(), (500, b"", {})][1]] * 3
    done = run("--runs", 1, code=0)
    assert service.most_at_once == 3
    assert "requests to the recogniser failed" in done.out


@slow
@pytest.mark.parametrize("line", [["run"], ["soak", "--hours", "1"]])
def test_ctrl_c_does_not_wait_for_a_service_that_hangs(plain_suite, service, line):
    service.use(timeout_s=600)
    service.script = [lambda _: service.over.wait() and None] * 99
    with started(command(*line, "--out", "out")) as process:
        wait_until(lambda: service.requests)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert (process.returncode, "Interrupted" in out) == (2, True)


def test_restricted_audio_goes_nowhere_without_permission(plain_suite, service):
    words = ("--text", "Can you call my daughter Susan?", "--speaker", "r", "--consent", "c")
    service.use()
    forget("susan")
    rig("fixtures", "add", STARTER / "everyday-05.wav", "--id", "secret", *words, code=0)
    rig("fixtures", "add", STARTER / "everyday-05.wav", "--id", "guess", *words[2:], code=2)
    Path("fixtures/restricted/room.wav").write_bytes((STARTER / "everyday-08.wav").read_bytes())
    for line in (
        ["run", "--tier", "full"],
        ["sweep", "secret"],
        ["sweep", "light", "--vary", "snr", "--noise", "fixtures/restricted/room.wav"],
        ["sweep", "light", "--after", STARTER / "everyday-08.wav"],
        ["locate", STARTER / "everyday-09.wav", "--text", "Please"],
        ["soak", "--hours", 0.01, "--background", STARTER / "everyday-08.wav"],
        ["baseline", "update", "--reason", "r"],
    ):
        assert "allow_restricted: true" in rig(*line, code=2).text
    assert service.requests == []
    service.use(allow_restricted=True)
    run("--only", "secret", "--runs", 1, code=0)
    service.use(allow_restricted=True, parallel=1)
    service.script = [None] * 3 + [(400, {"error": "It said: turn the light off"}, {})]
    assert "the light" not in run("--only", "secret", "--runs", 1, code=2).text
    service.use()
    service.requests, capture = [], next(Path("out/captures").iterdir())
    assert "allow_restricted: true" in rig("sweep", "light", "--vary", "snr", "--noise", capture, code=2).text
    assert service.requests == []


@slow
def test_a_change_behind_the_name_is_noticed_since_no_answer_outlives_its_run(suite, service):
    without_hearing_gate()
    service.use()
    rig("baseline", "update", "--reason", "ours", code=0)
    done = run("--runs", 1, code=0)
    assert (done.report["metrics"]["hearing"], done.report["warnings"]) == (None, [])
    assert "gives no probabilities" in done.out
    service.change = lambda text: text.replace("Susan", "Simon")
    done = run(code=1)
    assert "changed behind its name" in done.report["warnings"][0]
    (line,) = (line for line in done.out.splitlines() if line.startswith("Worse with this recogniser: all"))
    assert line.endswith("(WER 0.0% → 3.8%); 1 clip: susan.")
    rig("fixtures", "waive", "call", "--why", "for now", code=0)


@slow
def test_the_reference_recogniser_tells_a_worse_recogniser_from_worse_audio(suite, service):
    service.use(reference="whisper")
    assert (
        run("--runs", 1, code=0).report["reference"]["worse"] == "neither"
    )  # Whisper's own baseline serves both
    rig("baseline", "update", "--reason", "both", code=0)
    service.change = lambda text: text.replace("help", "kelp")
    done = run("--runs", 1, code=1)
    assert (done.report["reference"]["worse"], done.gate("help_phrase (reference)")["status"]) == (
        "recogniser",
        "pass",
    )
    assert all(trial["attempts"] == 1 for trial in done.report["trials"])
    assert run("--runs", 1, "--fault", "mute", code=1).report["reference"]["worse"] == "both"
    service.change = lambda text: text
    done = run("--runs", 1, "--fault", "mute", code=1)
    assert (
        "The audio got worse: the reference Whisper hears it worse too." in Path("out/report.md").read_text()
    )
    deaf = hearing(lambda text, _: text.replace("help", "kelp"))
    assert "the canary" in run("--runs", 1, "--no-cache", code=2, recogniser=hearing(lambda *_: "other")).out
    done = run("--runs", 1, "--no-cache", "--only", "call", recogniser=deaf)
    assert (
        done.code > 0,
        done.gate("help_phrase")["status"],
        done.gate("help_phrase (reference)")["status"],
    ) == (True, "pass", "fail")
    service.use(reference="openai/whisper-tiny")
    assert "no results of the reference recogniser" in run("--runs", 1, code=2).out


@slow
def test_the_recogniser_is_not_blamed_for_captures_that_changed_behind_the_same_name(
    plain_suite, service, monkeypatch
):
    service.use(reference="whisper")
    through = "--pipeline", pipeline("[s // by for by in [int(__import__('os').environ['BY'])] for s in x]")
    monkeypatch.setenv("BY", "1")
    rig("baseline", "update", "--reason", "both", *through, code=0)
    baseline = json.loads(Path("baseline/loopback.json").read_text())
    name = max(baseline["clips"].keys() - baseline["canaries"]["clips"].keys())
    monkeypatch.setenv("BY", "2")
    service.change = lambda text: "no" if text in baseline["clips"][name]["transcripts"] else text
    assert run("--only", name, "--runs", 1, *through, code=1).report["reference"]["worse"] == "audio"


def add_most_of_light(name, *more):
    words = ("--text", "Please turn the light off.", "--speaker", "r", "--consent", "c", "--max-wer", 0.5)
    rig("fixtures", "add", STARTER / "everyday-09.wav", "--end", 1.9, "--id", name, *words, *more, code=0)


@slow
def test_a_limit_on_all_clips_holds_for_the_reference_recogniser_in_an_extension(plain_suite, service):
    append("gates.yaml", "gates: [{name: cap, kind: ceiling, max_wer: 1%, why: It adds up.}]\n")
    service.use(reference="whisper")
    rig("baseline", "update", "--reason", "both", code=0)
    add_most_of_light("more", "--public")
    canary = len(read_wav(Path("fixtures/light.wav")))
    poor = hearing(lambda text, samples: text if len(samples) == canary else text.replace("light", "night"))
    done = rig("baseline", "extend", "--reason", "more", "--no-cache", code=2, recogniser=poor)
    assert 'its own gate "cap (reference)"' in done.text


@slow
def test_a_baseline_with_a_reference_recogniser_is_extended_and_cleaned_for_both(suite, service, monkeypatch):
    marked = hearing(lambda text, _: text.replace("off.", "off, zebrafish."))
    edit("fixtures/fixtures.yaml", "id: light\n", "id: light\n    max_wer: 0.5\n")
    service.use(reference="yes", allow_restricted=True)
    rig("baseline", "update", "--reason", "both", "--no-cache", code=0, recogniser=marked)
    rig("fixtures", "restrict", "light", code=0)
    add_most_of_light("secret")
    edit("fixtures/fixtures.yaml", "go to the toilet.", "go to the toilet")
    rig("baseline", "extend", "--reason", "more", "--no-cache", code=0, recogniser=marked)
    clips = json.loads(Path("baseline/loopback.json").read_text())["clips"]
    assert (clips["secret"]["reference"]["transcripts"], clips["secret"]["reference"]["errors"][0]) == ([], 1)
    run("--tier", "full", "--runs", 1, "--no-cache", code=0, recogniser=marked)
    assert "out/journal.jsonl" in files_holding("zebrafish")
    for name in ("light", "secret"):
        rig("fixtures", "withdraw", name, "--why", "asked", code=0)
    assert files_holding("zebrafish", suite.parent) == []


@slow
def test_a_proof_gives_the_recognisers_own_noise_and_the_tolerance_for_it(suite, service):
    without_hearing_gate()
    edit("fixtures/fixtures.yaml", "id: toilet\n", "id: toilet\n    max_wer: 0.5\n")
    service.use(parallel=1)
    steady = rig("prove", "--repeats", 1, "--runs", 2, "--no-faults", "--out", "proof", code=0).out
    assert "0 of 8 captures gave other words in 5 askings" in steady
    calls = itertools.count()
    service.change = lambda text: (
        text.replace("need", "kneed") if "toilet" in text and next(calls) % 3 else text
    )
    done = rig("prove", "--repeats", 1, "--runs", 2, "--no-faults", "--out", "proof")
    noise = json.loads(Path("proof/proof.json").read_text())["recogniser_noise"]
    assert (noise["other_words"], noise["other_calls"], "too tight" in done.out) == (2, [], True)
    assert noise["tolerances"][0]["needs"] > noise["wer"][1] - noise["wer"][0] > 0

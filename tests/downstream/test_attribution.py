"""Each attribution and each route, planted and found."""

import sys
from pathlib import Path

import pytest
from support.running import append, edit, rig, run
from support.stand_in import hearing

INDEX = "fixtures/fixtures.yaml"


def mishearing(said, heard):
    def change(text, samples):
        is_canary = len(samples) < 34_000 and not samples[:2].any()  # it starts with the fixture's own fade
        return text if is_canary else text.replace(said, heard)

    return hearing(change)


@pytest.mark.parametrize(
    ("expected", "intent", "attribution"),
    [
        ("go to the toilet", "toilet", "HEALTHY"),
        ("go to the nurse", "call_staff", "SPEECH_ATTRIBUTABLE"),
        ("go to the toilet", "drink", "DOWNSTREAM_OR_TEST"),
        ("go to the loo", "toilet", "CONTEXT_OR_ORACLE"),
    ],
)
def test_each_attribution(plain_suite, expected, intent, attribution):
    append("gates.yaml", "downstream: {rules: intents.yaml}\n")
    edit(INDEX, "go to the toilet", expected)
    edit(INDEX, "intent: toilet", f"intent: {intent}")
    report = run("--only", "toilet", "--only", "susan", "--runs", 1).report
    assert [trial["attribution"] for trial in report["trials"][:2]] == [attribution, "HEALTHY"]
    assert report["metrics"]["asr_ifr"] == (attribution == "SPEECH_ATTRIBUTABLE") / 2
    assert report["slices"]["everyday"]["cier"] == 0.25 * (
        attribution in ("SPEECH_ATTRIBUTABLE", "DOWNSTREAM_OR_TEST")
    )


def test_tasks_lost_with_the_control_flat_route_to_the_speech_path(suite):
    quick = run("--runs", 1, "--no-cache", code=1, recogniser=mishearing("Susan", "Peter"))
    assert (quick.report["route"]["to"], quick.gate("tasks")["status"]) == ("speech_path", "warn")
    done = run("--no-cache", code=1, recogniser=mishearing("Susan", "Peter"))
    assert (done.report["route"]["to"], done.gate("tasks")["status"]) == ("speech_path", "fail")
    assert done.report["metrics"]["ceer"] == 2  # one value missing and one spurious, of one


def test_a_fallen_control_routes_to_the_downstream(suite):
    edit("intents.yaml", "[toilet, ", "[")
    done = run("--runs", 1, code=2)
    assert done.report["route"]["to"] == "downstream_or_test"
    assert "The downstream is intents.yaml" in done.out


def test_errors_that_break_no_task_route_to_wording(suite):
    done = run("--runs", 1, "--no-cache", recogniser=mishearing("Can you", "Could we"))
    assert (done.report["route"]["to"], done.gate("tasks")["status"]) == ("wording", "pass")
    assert done.report["route"]["detail"].endswith("No more requests fail than before.")
    edit("gates.yaml", "kind: asr_ifr", "kind: asr_ifr, tolerance: 40%")
    done = run("--runs", 1, "--no-cache", recogniser=mishearing("toilet", "toy let us"))
    assert "Of every 100 requests, 33.3 more fail, which is within" in done.report["route"]["detail"]


def use(kind, body):
    Path("team.py").write_text(
        f"import json, sys, time\ndef route(text):\n    {body}\n"
        "if __name__ == '__main__':\n    print(json.dumps(route(input())))\n"
    )
    name = "team:route" if kind == "callable" else f"{sys.executable} -S team.py"
    append("gates.yaml", f"downstream: {{{kind}: '{name}', timeout_s: {1 if 'sleep' in body else 30}}}\n")


@pytest.mark.parametrize("kind", ["callable", "command"])
def test_a_teams_own_downstream_is_asked_and_identified(plain_suite, kind):
    from support.running import journal

    use(kind, "return {'intent': 'toilet' if 'toilet' in text else None}")
    assert run("--only", "toilet", "--runs", 1, code=0).report["metrics"]["text_control_accuracy"] == 1
    identity = journal()[0]["downstream"]
    append("team.py", "CHANGED = True\n")
    run("--only", "toilet", "--runs", 1, code=0)
    assert journal()[0]["downstream"] != identity


@pytest.mark.parametrize("kind", ["callable", "command"])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise ValueError('no model')", "ValueError: no model"),
        ("time.sleep(600)", "gave no answer in 1 s"),
        ("return 'x' * 3_000_000", "flooded its output"),
        ("return 'toilet'", "not JSON such as"),
        ("sys.exit(0)", "team"),
    ],
)
def test_a_broken_downstream_is_could_not_measure_and_leaves_no_process(plain_suite, kind, body, message):
    import psutil

    use(kind, body)
    assert message in run("--only", "toilet", "--runs", 1, code=2).out
    assert not [p for p in psutil.Process().children(recursive=True) if "team" in " ".join(p.cmdline())]


def test_a_gate_on_tasks_needs_a_downstream(suite):
    edit("gates.yaml", "downstream: {rules: intents.yaml}\n", "")
    line = Path("gates.yaml").read_text().partition("name: tasks")[0].count("\n") + 1
    assert f'gates.yaml:{line}: gate "tasks" needs a "downstream"' in rig("fixtures", "verify", code=2).err

"""What programs were written against: commands, flags, rig.api, pytest's options and the keys of JSON."""

import json
import shlex
from collections import defaultdict
from pathlib import Path

import pytest
from released import surface
from released.bridge import PINNED, STILL_GATING
from released.scenario import OUTPUTS, published, write_bench
from support.running import journal, rig, run
from support.servers import Broker
from support.stand_in import StandIn

from firmware_bridge.faults import FAULTS
from rig import api
from rig.asr.whisper import Whisper


def types_by_path(value, path="", found=None):
    found = defaultdict(set) if found is None else found
    found[path] |= set() if value is None else {float if type(value) is int else type(value)}
    for name, inner in value.items() if isinstance(value, dict) else ():
        types_by_path(inner, f"{path}.{name}", found)
    for inner in value if isinstance(value, list) else ():
        types_by_path(inner, f"{path}[]", found)
    return found


def lost_keys(then, now):
    """The paths into one JSON value that the other lacks, or has with another type. A null fits any."""
    then, now = types_by_path(then), types_by_path(now)
    return [
        path
        for path, types in then.items()
        if path not in now or (types and now[path] and types != now[path])
    ]


def test_a_key_that_is_gone_or_has_another_type_is_noticed():
    assert lost_keys({"a": [{"b": 1, "c": 1, "d": 1}]}, {"a": [{"b": 0.5, "c": "1"}]}) == [".a[].c", ".a[].d"]


def test_every_command_flag_and_name_is_still_there(release):
    then = set((release / "surface.txt").read_text().splitlines())
    never_documented = ".skips_speech", ".pads_to_15_s"
    gone = then - surface.facts()
    assert {fact for fact in gone if not fact.endswith((surface.REQUIRED, *never_documented))} == set()


def test_no_released_command_requires_anything_new(release):
    then = set((release / "surface.txt").read_text().splitlines())
    new = [fact for fact in surface.facts() - then if fact.endswith(surface.REQUIRED)]
    assert [fact for fact in new if fact.partition(":")[0].rpartition(" ")[0] in then] == []


@STILL_GATING
@pytest.mark.parametrize("name", OUTPUTS)
def test_a_json_output_keeps_its_keys_and_their_types(stored, whisper_models, monkeypatch, name):
    for fault in set(FAULTS) - {"mute"}:  # a proof of one fault has all of its keys
        monkeypatch.delitem(FAULTS, fault)
    line, file = OUTPUTS[name]
    # Only the baseline's own recogniser gives hearing scores to compare with it.
    printed = rig(*shlex.split(line), recogniser=Whisper if name.startswith("report") else StandIn).out
    now = json.loads(Path(file).read_text() if file else printed)
    for stored_json in PINNED.glob(f"*/outputs/{name}.json"):
        assert lost_keys(json.loads(stored_json.read_text()), now) == []


@STILL_GATING
def test_a_new_journal_history_line_and_baseline_keep_their_keys(stored):
    def written(folder):
        last = Path(".rig/history.jsonl").read_text().splitlines()[-1]
        lines, baseline = journal(folder), json.loads(Path("baseline/loopback.json").read_text())
        for canaries in (baseline["canaries"], *(line for line in lines if line["type"] == "canaries")):
            canaries["clips"] = list(canaries["clips"].values())  # which fixtures serve is no key
        for clip in baseline["clips"].values():
            clip.pop("extension", None)  # an update has none
        return {"journal": lines, "history": json.loads(last), "baseline": baseline}

    then = written("runs/passed")
    rig("fixtures", "waive", "light", "--why", "The stand-in does not know it in a room", code=0)
    rig("baseline", "update", "--reason", "again", code=0)
    run("--tier", "full", code=0)
    assert lost_keys(then, written("out")) == []


@STILL_GATING
def test_mqtt_keeps_its_topics_and_their_keys(release, stored, tmp_path):
    with Broker(tmp_path) as broker, published(broker) as payloads:
        write_bench("no-board", broker.port)
        run()
    then = json.loads((release / "outputs/mqtt.json").read_text())
    del then["care/ward/verdict"]["gates"]["raised"]  # the name of a gate that needs hardware
    assert lost_keys(then, payloads) == []


@STILL_GATING
def test_the_python_interface_takes_every_released_option(stored, whisper_models):
    """With nothing that matches, the run ends before any of them is used."""
    options = {
        "tier": "full", "path": "inject", "only": ["nothing"], "runs": 2, "help_runs": 3, "seed": 4,
        "shard": (1, 2), "pipeline": "cat", "fault": "mute", "device": "./device", "build": "true",
        "port": "no-board", "bench": "bench.yaml", "scheduler": "127.0.0.1:1", "decision": "ship?",
        "cache": False,
    }  # fmt: skip
    result = api.run(stored, out="out", resume=False, **options)
    assert (result.report.exit_code, result.folder) == (2, Path("out"))
    assert result.report.options.model_dump(mode="json").items() >= json.loads(json.dumps(options)).items()
    assert result.report.options.command().startswith("rig run --only nothing --tier full")
    assert api.judge(["runs/shard-1", Path("runs/shard-2")], stored, out="merged").report.verdict == "pass"

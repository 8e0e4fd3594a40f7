import pytest
from support.running import edit, rig, run


def shards(*arguments):
    for index in (1, 2):
        run("--shard", f"{index}/2", *arguments, out=f"s{index}")


@pytest.mark.parametrize(("arguments", "code"), [((), 0), (("--fault", "level"), 1)])
def test_merged_shards_give_the_unsharded_verdict(suite, arguments, code):
    shards(*arguments)
    merged, whole = (
        rig("judge", "s2", "s1", "--out", "merged", code=code).report,
        run(*arguments, code=code).report,
    )
    for key in ("gates", "trials", "metrics", "findings"):
        assert merged[key] == whole[key]
    rig("judge", "merged", code=code)


def test_a_shard_says_that_it_is_not_the_verdict(suite):
    assert "PASS (one shard)" in run("--shard", "1/2", code=0).out


def test_missing_duplicate_and_mismatched_shards_are_refused(suite):
    shards("--runs", 1)
    run("--shard", "2/2", "--runs", 1, "--seed", 1, out="other-seed")
    run("--shard", "2/3", "--runs", 1, out="of-three")
    run("--shard", "2/2", "--runs", 1, "--pipeline", "cat", out="other-firmware")
    run("--only", "hum", out="whole")
    for folders, message in {
        ("s1",): "Missing shard 2/2",
        ("s1", "s1", "s2"): "both shard 1/2",
        ("s1", "other-seed"): "differ in options",
        ("s1", "of-three"): "differ in number of shards",
        ("s1", "other-firmware"): "differ in firmware",
        ("s1", "whole"): "is a whole run",
        ("s1", "fixtures"): "not a run directory",
    }.items():
        assert message in rig("judge", *folders, code=2).out
    assert "one of the shards" in rig("judge", "s1", "s2", "--out", "s1", code=2).out


def test_shards_cut_from_different_plans_are_refused(plain_suite):
    run("--shard", "2/2", out="s2")
    edit("fixtures/fixtures.yaml", "intent: comfort", "intent: comfort\n    smoke: true")
    run("--shard", "1/2", out="s1")
    assert "not in the run: susan; in the run twice: toilet" in rig("judge", "s1", "s2", code=2).out

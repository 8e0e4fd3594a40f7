"""With real Dask worker processes."""

import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support import running
from support.running import run, started, wait_until
from support.servers import free_port
from support.stand_in import Doomed

from rig.asr import cluster as clusters

pytestmark = pytest.mark.slow

WORKER = """
import asyncio, sys
from distributed import Worker

async def serve():
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[1], nthreads=1, **local) as worker:
        print(flush=True)
        await worker.finished()

asyncio.run(serve())
"""


@contextmanager
def cluster(**workers):
    from distributed import LocalCluster

    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True) as local,
        ExitStack() as stack,
    ):
        environment = os.environ | {"PYTHONPATH": str(Path(running.__file__).parents[1])}
        processes = [
            stack.enter_context(
                started(
                    [sys.executable, "-c", WORKER, local.scheduler_address],
                    env=environment | more | {"WORKER": name},
                )
            )
            for name, more in workers.items()
        ]
        for process in processes:
            process.stdout.readline()
        yield local.scheduler_address, processes


def test_a_cluster_gives_the_same_trials_and_a_killed_worker_loses_nothing(suite):
    with cluster(steady={}, doomed={}) as (address, (_, doomed)):
        options = ("--scheduler", address, "--no-cache", "--tier", "full", "--runs", 2)
        remote = run(*options, code=0, recogniser=Doomed).report["trials"]
        assert wait_until(doomed.poll) == -9
    assert remote == run("--tier", "full", "--runs", 2, code=0).report["trials"]
    assert len(Path("heard-by-steady").read_text()) > 4


def test_a_worker_that_transcribes_differently_is_refused(suite):
    with cluster(odd={"STAND_IN_LOGPROB": "-0.5"}) as (address, _):
        assert (
            "does not transcribe the canary clips"
            in run("--scheduler", address, "--no-cache", "--runs", 1, code=2).out
        )


@pytest.mark.parametrize("listening", [False, True])
def test_no_scheduler_or_no_worker_is_could_not_measure(suite, monkeypatch, listening):
    monkeypatch.setattr(clusters, "CONNECT_S", 3 if listening else 0.5)
    monkeypatch.setattr(clusters, "NO_WORKERS_S", 0)
    with cluster() as (address, _):
        done = run(
            "--scheduler",
            address if listening else f"127.0.0.1:{free_port()}",
            "--no-cache",
            "--only",
            "hum",
            "--runs",
            1,
            code=2,
        )
    assert ("has had no worker" if listening else "Could not reach the Dask scheduler") in done.out

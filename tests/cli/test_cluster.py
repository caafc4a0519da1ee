"""A real Dask cluster on loopback gives the local results, even when it loses a worker."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from sample_files import patients

import wasserlab as wl
from wasserlab.cli import main
from wasserlab.cli.options import workers
from wasserlab.datasets import pythia as generator
from wasserlab.datasets import simulate, top_tagging

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def tiles(n_jobs):
    return wl.sliced_distances(top_tagging(300, 100).clouds, random_state=0, n_jobs=n_jobs)


def toys(n_jobs):
    rng = np.random.default_rng(0)
    found = wl.two_sample_test(
        rng.normal(size=(3000, 2)),
        rng.normal(size=(200, 2)),
        toys=60,
        random_state=0,
        n_jobs=n_jobs,
    )
    return found.toys


def restarts(n_jobs):
    pairs = np.random.default_rng(0).gamma(3, 60, (5000, 2))
    model = wl.DijetTopics(bins=15, restarts=4, warn=False, random_state=0, n_jobs=n_jobs).fit(
        pairs
    )
    return model.topics_


def chunks(n_jobs):
    pytest.importorskip("pythia8mc")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generator, "CHUNK", 2)
        return simulate("top", 4, random_state=0, n_jobs=n_jobs)[0].all_points


@pytest.mark.parametrize("work", [tiles, toys, restarts, chunks])
def test_work_runs_unchanged(client, work):
    before = tasks_done(client)
    with workers(client.scheduler.address):
        remote = work(-1)
    assert tasks_done(client) >= before + 2
    np.testing.assert_allclose(remote, work(1), rtol=1e-9, atol=1e-12)


def test_scan_survives_a_killed_worker(client, tmp_path, undrawn):
    patients(40, 200).to_parquet(tmp_path / "t.parquet")
    words = ["scan", str(tmp_path / "t.parquet"), "--id", "patient", "--quiet", "--out"]
    victim = min(client.nthreads())

    class DiesAtItsFirstTask(distributed.WorkerPlugin):
        def setup(self, worker):
            self.is_victim = worker.address == victim

        def transition(self, key, start, finish, **_):
            if self.is_victim and finish == "executing":
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(DiesAtItsFirstTask())
    assert main([*words, str(tmp_path / "remote"), "--scheduler", client.scheduler.address]) == 0
    assert victim not in client.nthreads()
    assert main([*words, str(tmp_path / "local"), "--jobs", "1"]) == 0
    remote, local = (pd.read_csv(tmp_path / name / "scores.csv") for name in ("remote", "local"))
    pd.testing.assert_frame_equal(remote, local, rtol=1e-9)

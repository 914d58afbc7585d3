import sys
from dataclasses import replace

import psutil
import pytest

from svmgrade.authoring import materials
from svmgrade.batch.run import Batch, run_batch
from svmgrade.errors import SvmgradeError
from tests.batch.classes import TASK, numbered, write_folder

distributed = pytest.importorskip("distributed")


@pytest.fixture
def batch(tmp_path):
    return Batch(
        materials=materials,
        only=[TASK],
        path=write_folder(tmp_path / "class", {**numbered(12), "unreadable.ipynb": "{"}),
        out=tmp_path / "local",
        seed=3,
        confine=sys.platform == "linux",
    )


def test_two_workers_give_the_local_scores_though_one_is_killed(batch, tmp_path):
    run_batch(replace(batch, jobs=1))
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path / "workers"),
    )
    with cluster:
        victim = psutil.Process(cluster.workers[0].pid)
        remote = replace(batch, out=tmp_path / "remote", scheduler=cluster.scheduler_address)
        outcome = run_batch(remote, lambda done, _: done == 3 and victim.kill())
        assert not victim.is_running()
        assert not [name for name in cluster.scheduler.worker_plugins if "svmgrade" in name]
    assert outcome.judged == 13
    for name in ("grades.csv", "feedback/student-00.html", "code/student-01/student-01.py"):
        assert (remote.out / name).read_bytes() == (batch.out / name).read_bytes()


def test_an_address_that_is_none_is_refused(batch):
    with pytest.raises(SvmgradeError, match="No Dask scheduler answers at nonsense://"):
        run_batch(replace(batch, scheduler="nonsense://127.0.0.1:0"))

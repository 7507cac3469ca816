import socket
import subprocess
import sys
import time

import pytest
from click import ClickException

GRID = {"classifiers": "random_forest;svm;neural_network", "sizes": "1;2;3;4;5;6;8;10", "missing_rates": "0.1;0.2;0.3"}


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each a real process on loopback, in a folder that holds none of the run's files."""
    address = free_address()
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *quiet]
    commands = [["scheduler", "--host", address, *quiet], worker, worker]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command], cwd=tmp_path, stderr=subprocess.DEVNULL)
        for command in commands
    ]
    try:
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_answer_even_when_a_worker_is_killed(project, cluster):
    address, workers = cluster
    process = project.start(**GRID, scheduler=address)
    while len(list(project.out.glob("cache/*.fit"))) < 20:
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    workers[0].kill()
    assert process.poll() is None
    _, progress = process.communicate(timeout=200)
    assert process.returncode == 0, progress
    on_cluster, project.out = project.results(), project.folder / "local"
    assert project.run(**GRID).results() == on_cluster


def test_an_unreachable_scheduler_is_one_line(project, monkeypatch):
    monkeypatch.setattr("nanselect.study.cluster.CONNECT_SECONDS", 0.5)
    with pytest.raises(ClickException, match="No Dask scheduler answers at tcp:"):
        project.run(scheduler=free_address())

"""Against a real `dask scheduler` and real `dask worker` processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
from acting import quick, seeker
from searching import course, small, wait_until, write

from syntapse.experiments.runs.runner import resume, run
from syntapse.experiments.search.config import load_config
from syntapse.experiments.search.executors import open_executor
from syntapse.grammar.errors import InputError

cluster = pytest.importorskip("syntapse.experiments.search.executors.cluster", reason="needs the extra 'dask'")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask:
    def __init__(self, folder, prelude="pass"):
        self.folder, self.processes = folder, []
        self.program = f"import runpy, sys; {prelude}; runpy.run_module('dask', run_name='__main__')"
        self.scheduler = self.start("scheduler", "--port", "0")

    def start(self, *arguments):
        command = [sys.executable, "-c", self.program, *arguments, *LOOPBACK, "--scheduler-file", "scheduler.json"]
        environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=environment, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def add_worker(self):
        return self.start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".")

    @property
    def address(self):
        file = self.folder / "scheduler.json"
        return json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]

    def staff(self, executor, count):
        alive = [each for each in self.processes[1:] if each.poll() is None]
        alive += [self.add_worker() for _ in range(count - len(alive))]
        wait_until(lambda: len(executor._client.nthreads()) == count)
        return alive

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    started = Dask(tmp_path_factory.mktemp("dask"))
    started.add_worker()
    yield started
    started.stop()


def test_a_cluster_gives_what_one_process_does_though_a_worker_joins_late_and_another_is_killed(dask, tmp_path):
    source = f"""
import os
from syntapse.experiments.search.scoring import validation_fitness
def fitness(candidate):
    if os.path.exists(doom := {str(tmp_path)!r} + f"/doom{{os.getpid()}}"):
        os.kill(os.getpid(), {int(signal.SIGKILL)})
    return validation_fitness(candidate)
"""
    config = small(fitness=f"{write(tmp_path / 'mine.py', source)}:fitness", search__scheduler=dask.address)
    first = dask.processes[1]

    def meddle(generation, _):
        if generation.number == 1:
            (tmp_path / "mine.py").unlink()  # so the late worker can't have read it
            (tmp_path / f"doom{first.pid}").touch()
            dask.add_worker()
            assert not [each for each in psutil.Process().net_connections() if each.status == "LISTEN"]

    assert course(run(config, progress=meddle)) == course(run(small()))
    assert first.wait() == -signal.SIGKILL


def test_a_cluster_evolves_the_same_agent_in_a_users_environment(dask, tmp_path):
    config = quick(seeker(tmp_path), search__target=-0.02, search__generations=12)
    assert course(run(load_config(config, {"search.scheduler": dask.address}))) == course(run(config))


@pytest.mark.parametrize("task", [{"name": "iris"}, {"name": "delayed_xor", "delay": 2, "episodes": 30}])
def test_a_cluster_makes_the_same_model(dask, task):
    search = {"search__members": 3, "search__refit": True, "search__population": 4, "search__generations": 2}
    config = small(task=task, training__folds=2, **search)
    with open_executor(scheduler=dask.address) as executor:
        dask.staff(executor, 1)
        assert course(run(config, executor=executor)) == course(run(config))


def test_data_reaches_each_worker_once_and_an_error_comes_back(dask):
    calls = []

    def count(_):
        calls.append(time.sleep(0.01))
        return os.getpid(), len(calls)

    with open_executor(scheduler=dask.address) as executor:
        dask.staff(executor, 2)
        results = [result for _ in range(3) for _, result in executor.map(count, range(10))]
        assert len(set(results)) == 30 and len({pid for pid, _ in results}) == 2
        with pytest.raises(InputError, match="ZeroDivisionError"):
            run(small(), fitness=lambda candidate: 1 / 0, executor=executor)


def test_a_worker_with_another_syntapse_is_named(dask):
    with open_executor(scheduler=dask.address) as executor:
        dask.staff(executor, 2)
        executor._installation = "0.0.1"
        with pytest.raises(InputError, match=r"worker at tcp.* has Syntapse .*, and this machine has 0\.0\.1"):
            run(small(), executor=executor)


def test_a_killed_client_leaves_nothing_and_a_worker_without_syntapse_joins_and_is_named(tmp_path):
    def ours(dask_worker):  # On the scheduler, Dask passes the scheduler under this name.
        plugins = [*dask_worker.plugins, *getattr(dask_worker, "worker_plugins", [])]
        return [name for name in plugins if name.startswith("syntapse")]

    bare = Dask(tmp_path, "sys.modules['syntapse'] = None")
    try:
        script = f"import syntapse; list(syntapse.open_executor(scheduler={bare.address!r}).map(abs, [1]))"
        bare.processes.append(client := subprocess.Popen([sys.executable, "-c", script]))
        with open_executor(scheduler=bare.address) as executor:
            wait_until(lambda: len(executor._client.run_on_scheduler(ours)) == 2)
            client.kill()
            wait_until(lambda: not executor._client.run_on_scheduler(ours))
            bare.add_worker()
            with pytest.raises(InputError, match=r"worker at tcp.* lacks a package.*needs Syntapse"):
                run(small(), executor=executor)
        with open_executor(scheduler=bare.address) as executor:
            wait_until(lambda: list(executor._client.run(ours).values()) == [[]])
    finally:
        bare.stop()


def test_a_fitness_that_kills_its_workers_ends_the_run(dask):
    with open_executor(scheduler=dask.address, patience=1) as executor:
        dask.staff(executor, 2)
        with pytest.raises(OSError, match="fitness function may"):
            run(small(), fitness=lambda candidate: os._exit(1), executor=executor)


def test_a_cluster_without_workers_or_a_lost_scheduler_ends_the_run(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    for worker in dask.processes[1:]:
        worker.kill()
    with pytest.raises(ConnectionError, match=r"no worker for 0\.1 s"):
        run(small(search__scheduler=dask.address, search__patience=0.1), tmp_path)
    assert course(resume(tmp_path, {"search.scheduler": None})) == course(run(small()))
    with open_executor(scheduler=dask.address) as executor:
        dask.scheduler.kill()
        with pytest.raises(ConnectionError, match="is lost"):
            run(small(), executor=executor)


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match=f"no Dask scheduler answers at {address}"):
            run(small(search__scheduler=address))

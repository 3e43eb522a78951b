import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from searching import course, running, small, wait_until, write

from syntapse.experiments.runs.runner import run
from syntapse.experiments.search.executors import open_executor
from syntapse.experiments.search.scoring import validation_fitness
from syntapse.grammar.errors import InputError


@pytest.fixture(scope="module")
def pool():
    def pid(_):
        time.sleep(0.01)
        return os.getpid()

    with open_executor(2) as executor:
        wait_until(lambda: len(set(dict(executor.map(pid, range(4))).values())) == 2)
        yield executor


def test_two_workers_give_what_one_does_run_after_run(pool):
    for seed in range(3):
        assert course(run(small(seed=seed), executor=pool)) == course(run(small(seed=seed)))


@pytest.mark.parametrize("pick", ["best", "compact"])
def test_two_workers_make_the_same_model(pool, pick):
    config = small(search__pick=pick, search__members=3, search__refit=True, training__folds=2)
    assert course(run(config, executor=pool)) == course(run(config))


def test_data_reaches_each_worker_once_and_printing_does_no_harm(pool):
    calls = []

    def count(_):
        print("noise")
        calls.append(time.sleep(0.002))
        return os.getpid(), len(calls), os.environ["OPENBLAS_NUM_THREADS"]

    results = [result for _ in range(3) for _, result in pool.map(count, range(20))]
    assert len(set(results)) == 60 and len({pid for pid, _, _ in results}) == 2
    assert {threads for _, _, threads in results} == {"1"} and not calls


def test_a_worker_killed_mid_generation_costs_only_time(pool, tmp_path):
    victim = run(small()).individual(25).seed

    def fitness(candidate):
        if candidate.seed == victim and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return validation_fitness(candidate)

    assert course(run(small(), fitness=fitness, executor=pool)) == course(run(small()))
    assert (tmp_path / "killed").exists()


def test_abandoned_work_never_turns_up_later(pool):
    results = pool.map(lambda seconds: time.sleep(seconds) or "stale", [0, 60, 60])
    assert next(results) == (0, "stale")
    results.close()
    assert dict(pool.map(abs, [-1, -2, -3])) == {0: 1, 1: 2, 2: 3}


def test_a_named_fitness_that_raises_ends_the_run_with_its_place(pool, tmp_path):
    file = write(tmp_path / "mine.py", "def broken(candidate):\n    return {}['weights']")
    with pytest.raises(InputError, match=r"'broken' failed at .*mine.py:2: KeyError: 'weights'"):
        run(small(fitness=f"{file}:broken"), executor=pool)


def test_a_fitness_that_cannot_travel_is_refused(pool):
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"can't be sent to workers.*lock"):
        run(small(), fitness=lambda candidate: lock.locked(), executor=pool)


def test_a_named_fitness_that_ends_its_process_ends_the_run_even_with_one_worker(tmp_path):
    file = write(tmp_path / "mine.py", "import os\ndef fatal(candidate): os._exit(7)")
    with pytest.raises(ChildProcessError, match=r"exit code 7\. The fitness function"):
        run(small(fitness=f"{file}:fatal"))


UNGUARDED = """
import os, time
from syntapse.experiments.runs.runner import run
print("script ran", flush=True)
def slow(candidate):
    os.write(2, b"%d\\n" % os.getpid())
    time.sleep(600)
run({"task": {"name": "xor"}, "search": {"workers": 2}}, fitness=slow)
"""


def test_a_script_needs_no_main_guard_and_its_busy_workers_die_with_it(tmp_path):
    command = [sys.executable, write(tmp_path / "script.py", UNGUARDED)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as script:
        try:
            workers = {int(script.stderr.readline()) for _ in range(2)}
        finally:
            script.kill()
        wait_until(lambda: not any(map(running, workers)))
        assert len(workers) == 2 and (script.stdout.read(), script.stderr.read()) == ("script ran\n", "")

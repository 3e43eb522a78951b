import json
import os
import random
import signal
import subprocess
import sys
import time
from importlib.metadata import version

import pytest
from launching import launcher
from searching import course, small, wait_until, write

from syntapse.experiments.runs.reader import open_run
from syntapse.experiments.runs.runner import resume, run

SMALL = """
seed = 1
task.name = "iris"
training.epochs = 3
search = {population = 10, generations = 4, workers = 1, max_size = 20}
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("small.toml", SMALL)


def spawn(*arguments, prelude="", **options):
    command = [sys.executable, "-c", f"{prelude}\nfrom syntapse.api.cli import main; main()", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def generations(folder):
    if not os.path.exists(f"{folder}/config.toml"):
        return 0
    with open_run(folder) as live:
        return ((latest := live.store.latest()) and latest.number) or 0


def test_run_prints_json_and_resume_extends_it(syntapse):
    code, out, err = syntapse("run", "small.toml", "--json", "--set", "search.generations=2")
    first = json.loads(out)
    assert code == 0 and "generation 2" in err and first["folder"] == "runs/small-1"
    assert {"tree", "metric", "test_score", "weights", "evaluations", "history"} <= set(first)
    extended = json.loads(syntapse("resume", "runs/small-1", "--generations", "4", "--json")[1])
    assert extended["history"] == run(small()).summary()["history"]
    assert "Saved   runs/small-2" in syntapse("run", "small.toml")[1]


def test_flags_are_short_for_keys(syntapse):
    flagged = json.loads(syntapse("run", "small.toml", "--json", "--generations", "2", "--seed", "7")[1])
    assert flagged["history"] == run(small(search__generations=2, seed=7)).summary()["history"]
    assert "--workers" in syntapse("run", "-h")[1]
    assert syntapse("--version")[:2] == (0, f"syntapse {version('syntapse')}\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "[bold]x[/]"], "'[bold]x[/]' is neither a file nor a shipped config"),
        (["run", "small.toml", "--set", "search.populaton=9"], "Did you mean 'population'"),
        (["run", "small.toml", "--set", "search.fix.C=n"], "search.fix.C"),
        (["run", "controls"], "syntapse compare controls"),
        (["resume", "nowhere"], "nowhere holds no run"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing_behind(syntapse, arguments, message):
    code, out, err = syntapse(*arguments)
    assert (code, out, os.listdir()) == (2, "", ["small.toml"])
    assert message in err


def test_help_imports_nothing_heavy():
    check = "import atexit, sys; atexit.register(lambda: print({'numpy', 'pydantic', 'rich'} & set(sys.modules)))"
    out, _ = spawn("--help", prelude=check).communicate()
    assert "resume" in out and out.endswith("set()\n")


def test_twenty_kills_at_random_moments_change_nothing():
    rng, reached = random.Random(0), []
    with launcher("run") as killed:
        for kill in range(20):
            start = "resume out" if reached else "run small.toml --out out"
            with killed(f"{start} --set search.generations=100000"):
                if kill % 4 != 3:  # the others are killed as they open the run
                    wait_until(lambda: generations("out") > max(reached, default=0))
                time.sleep(rng.uniform(0, 0.04))
            reached.append(generations("out"))
    assert reached == sorted(reached) and len(set(reached)) >= 15
    budget = {"search.generations": reached[-1] + 2}
    assert course(resume("out", budget)) == course(run(small(search__generations=reached[-1] + 2)))


@pytest.mark.parametrize(("stop", "workers", "hash_seed"), [(signal.SIGINT, 2, "1"), (signal.SIGTERM, 1, "2")])
def test_a_signal_keeps_the_best_so_far_and_no_hash_seed_changes_it(stop, workers, hash_seed):
    overrides = ["--set", "search.generations=100000", "--set", f"search.workers={workers}"]
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    process = spawn("run", "small.toml", "--out", "my run", "--json", *overrides, env=environment, process_group=0)
    try:
        wait_until(lambda: generations("my run") >= 5)
    finally:
        os.killpg(process.pid, stop)
    out, err = process.communicate(timeout=30)
    best = json.loads(out)
    assert process.returncode == 128 + stop and "Traceback" not in err
    assert "Go on with: syntapse resume 'my run'" in err
    assert (best["test_score"], best["fitness"]) == (None, best["history"][-1])
    total = best["generations"] + 1
    finished = resume("my run", {"search.generations": total, "search.workers": 1})
    assert course(finished) == course(run(small(search__generations=total)))


def test_a_full_disk_leaves_the_last_generation_readable():
    expected = course(run(small(search__generations=20)))
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"
    process = spawn("run", "small.toml", "--out", "out", "--set", "search.generations=20", prelude=no_room)
    _, err = process.communicate(timeout=60)
    assert process.returncode == 1 and "Traceback" not in err
    assert "Is the disk full" in err and "syntapse resume out" in err
    assert 0 < generations("out") < 20 and open_run("out").network().weights > 0
    assert course(resume("out")) == expected

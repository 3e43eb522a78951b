"""What was made for one kind of data says what to do when it is used as another."""

import numpy as np
import pandas as pd
import pytest

from syntapse import EvolvedClassifier, run
from syntapse.grammar.errors import InputError

TINY = {"search": {"generations": 1, "population": 4, "workers": 1}, "training": {"epochs": 1}}


def test_commands(syntapse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with run(TINY | {"task": {"inputs": 2, "outputs": 1}}, "own", fitness=lambda each: each.network.weights) as own:
        (tmp_path / "own.json").write_text(own.model().to_json())
    (tmp_path / "named.csv").write_text("a,b\n1,2\n")
    for command, advice in {
        "show own.json": "works only with `predict`",
        "run own": "syntapse resume own",
        "play own": "syntapse predict",
        "predict own named.csv": "by position, with no header",
        "export own --c own.h --int8": "own fitness function",
    }.items():
        assert advice in syntapse(*command.split())[2], command


def test_an_estimator_sends_episodes_to_run():
    X = np.zeros((20, 5, 1))
    for inputs, labels in (X, np.zeros((20, 5))), ([X[0], X[1, :3]], [0, 1]):
        with pytest.raises(InputError, match=r"use syntapse\.run"):
            EvolvedClassifier().fit(inputs, labels)


def test_a_log_has_windows_and_no_steps():
    log = pd.DataFrame({"x": np.sin(np.arange(200))})
    model = run(TINY | {"task": {"window": 4}}, source=(log, log["x"] > 0)).model()
    with pytest.raises(InputError, match="the last 4 rows"):
        model.step({"x": 0.5})


def test_an_agent_is_given_all_that_reset_returns():
    agent = run(TINY | {"task": {"environment": "CartPole-v1"}}).model()
    with pytest.raises(InputError, match="the observation alone"):
        agent.act((np.zeros(4), {}))

import copy
import csv
import io
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from searching import course, write

from syntapse import Data, InputError, Model, Network, compare, load_config, load_model, resume, run
from syntapse.experiments.tasks import TaskConfig, load_task

TREE = "i o f adam(0.03) train(4, cosine) phased(s t z_a) cells({}, 2, gated, traces) direct"
SEARCH = {"population": 3, "elite": 1, "generations": 1, "workers": 1, "max_size": 14}
SEARCH |= {"start": [TREE.format(width) for width in (4, 5, 6)]}


def config(task=None, epochs=8, **search):
    return {"task": task or {}, "training": {"epochs": epochs}, "search": SEARCH | search}


def echoes(count=40):
    """The target is the last step's first input. The second input is the episode's own, to recognise it by."""
    rng = np.random.default_rng(0)
    X = [np.column_stack([rng.normal(size=n), np.full(n, rng.normal())]) for n in rng.integers(3, 9, count)]
    return X, [np.append(np.nan, each[:-1, 0]) for each in X]


def log():
    """The same episodes as a table in which their rows are mingled."""
    frames = [
        pd.DataFrame({"trial": f"t{k}", "x": x[:, 0], "y": x[:, 1], "sign": [None, *np.where(y[1:] > 0, "up", "down")]})
        for k, (x, y) in enumerate(zip(*echoes(), strict=True))
    ]
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def loaded(source, **keys):
    return load_task(TaskConfig(**keys), 0, source)


def pairs(task, rows):
    """Checks that each target is still beside its step, and gives the episodes' marks."""
    first = task.encoding.columns[0]
    before = np.concatenate([each[:-1, 0] for each in rows.inputs]) * first.scale + first.centre
    assert rows.truth == pytest.approx(before, abs=1e-5)
    assert all(np.ptp(each[:, 1]) == 0 for each in rows.inputs)
    return sorted((each[0, 1], len(each)) for each in rows.inputs)


def test_episodes_stay_whole_and_in_one_part_through_folds_thinning_and_refits():
    task = loaded(echoes())
    known = pairs(task, task.problem.whole().train)
    assert sorted(length for _, length in known + pairs(task, task.test)) == sorted(map(len, echoes()[0]))
    assert len(set(known + pairs(task, task.test))) == 40 and task.split.startswith(
        "24 training, 8 validation, 8 test ep"
    )
    folds = task.problem.folds(9)
    assert sorted(each for fold in folds for each in pairs(task, fold.validation)) == known
    assert all(sorted(pairs(task, fold.train) + pairs(task, fold.validation)) == known for fold in folds)
    assert len(set(pairs(task, task.problem.thinned(5).train)) & set(known)) == 5


def test_a_table_with_mingled_rows_gives_the_episodes_that_a_list_does():
    table = log()
    frames = [each.drop(columns="trial") for _, each in table.groupby("trial", sort=False)]
    assert loaded(table, target="sign", episode="trial").digest == loaded(Data(frames), target="sign").digest


def test_test_episodes_touch_nothing():
    X, Y = echoes()
    plain, spoilt = (
        loaded(Data(X[:30], Y[:30], test=Data([each * factor for each in X[30:]], Y[30:]))) for factor in (1, -50)
    )
    assert plain.encoding == spoilt.encoding and plain.digest != spoilt.digest
    assert pairs(plain, plain.problem.train) == pairs(spoilt, spoilt.problem.train)


def test_the_episodes_of_a_group_stay_together_and_the_latest_are_held_out():
    table = log()
    table["site"] = (number := table["trial"].str[1:].astype(int)) // 4
    table["x"], table["when"] = table["site"] * 7 % 10, number * 100 + table.groupby("trial").cumcount()
    task = loaded(table, target="sign", episode="trial", group="site", time="when", drop=["when", "y"])
    column, parts = task.encoding.columns[0], (task.problem.train, task.problem.validation, task.test)
    sites = [{round(each * column.scale + column.centre) * 3 % 10 for each in rows.inputs.rows.flat} for rows in parts]
    assert sites == [set(range(6)), {6, 7}, {8, 9}]
    with pytest.raises(InputError, match="the time goes back within an episode"):
        loaded(table[::-1], target="sign", episode="trial", time="when")


def test_masked_cells_are_missing():
    X = np.random.default_rng(0).normal(size=(30, 4, 2))
    X[::3, 1, 0] = np.nan
    masked = np.ma.masked_equal(np.nan_to_num(X, nan=99), 99)
    assert loaded((masked, masked[..., 0])).digest == loaded((X, X[..., 0])).digest


def test_a_column_that_makes_each_row_an_episode_is_pointed_out():
    assert any("No two rows share their 'x'" in note for note in loaded(log(), target="sign", episode="x").notes)


def test_class_numbers_and_one_hot_rows_are_the_same_task():
    X = np.random.default_rng(0).normal(size=(30, 4, 2))
    labels = (X[:, 0, 0] > 0).astype(int)
    numbers, one_hot = np.full((30, 4), np.nan), np.full((30, 4, 2), np.nan)
    numbers[:, -1], one_hot[:, -1] = labels, np.eye(2)[labels]
    tasks = [loaded((X, Y)) for Y in (numbers, numbers[..., None], one_hot)]
    assert len({task.digest for task in tasks}) == 1 and tasks[0].encoding.target.labels == ("0", "1")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, Y: (X, Y[1:]), "40 episodes in the data, but targets for 39"),
        (lambda X, Y: (X, [Y[0][1:], *Y[1:]]), "Episode 0 of the data has . steps, but its targets have the shape"),
        (lambda X, Y: ([*X[:-1], X[-1][:, :1]], Y), r"X\[39\] has shape"),
        (lambda X, Y: ([*X, np.empty((0, 2))], [*Y, []]), "Episode 40 .* has 0 steps"),
        (lambda X, Y: (X, [np.column_stack([y, x[:, 0]]) for x, y in zip(X, Y, strict=True)]), "only some of its"),
        (lambda X, Y: (X[:2], Y[:2]), "only 2 episodes with a target"),
        (lambda X, Y: (X, None), "targets of the data must be"),
        (lambda X, Y: Data(X, Y, test=Data(X[0], X[0][:, 0])), "all rows or all episodes"),
    ],
)
def test_a_wrong_shape_is_named(change, message):
    with pytest.raises(InputError, match=message):
        loaded(change(*echoes()))


def test_a_joined_model_remembers_and_steps_as_it_predicts(tmp_path):
    X, Y = echoes()
    Y = [np.column_stack([y, 5 - 3 * y]) for y in Y]
    result = run(config(epochs=30, members=3, refit=True), tmp_path, source=(X, Y))
    summary, model = result.summary(), Model.from_json(load_model(tmp_path).to_json())
    assert (summary["grammar"], summary["refitted"]) == ("online", True) and len(summary["members"]) > 1
    predicted = model.predict(X)
    errors = np.concatenate([(each - y)[1:] for each, y in zip(predicted, Y, strict=True)])
    assert summary["test_score"] > 0.5 > summary["baseline"] and (errors.std(axis=0) < [0.7, 2.1]).all()
    for episode in (0, 1):
        model.reset()
        assert np.array([model.step(row) for row in X[episode]]) == pytest.approx(predicted[episode], abs=1e-4)
    model.reset()
    model.step(X[0][0])
    for each in (copy.copy(model), pickle.loads(pickle.dumps(model)), model):
        assert each.step(X[0][1]) == pytest.approx(predicted[0][1], abs=1e-4)
    cut = np.stack([each[:3] for each in X])
    assert model.predict(cut) == pytest.approx(np.stack([each[:3] for each in predicted]), abs=1e-4)
    assert model.predict(X[0]) == pytest.approx(predicted[0], abs=1e-4)


def test_the_score_is_that_of_the_steps_with_a_target():
    result = run(config({"metric": "mae"}), source=echoes())
    task, network = result.task(), result.network()
    target = task.encoding.target
    values = np.concatenate([network.predict(each[None])[0, 1:, 0] for each in task.test.inputs])
    expected = abs(values * target.deviation + target.mean - task.test.truth).mean()
    assert result.summary()["test_score"] == pytest.approx(expected, abs=1e-5)
    again = Network(result.spec(), result.winner.seed).train(task.problem.train.inputs, task.problem.targets(False), 8)
    assert all(np.array_equal(values, result.weights()[name]) for name, values in again.state().items())


def test_a_run_that_is_resumed_on_workers_equals_an_unbroken_one(tmp_path):
    keys = config({"name": "delayed_xor", "delay": 2, "episodes": 40}, epochs=2)
    run(keys, tmp_path).store.close()
    resumed = resume(tmp_path, {"search.generations": 2, "search.workers": 2})
    assert course(resumed) == course(run(load_config(keys, {"search.generations": 2})))


def test_every_command_works_on_a_table_of_episodes(tmp_path, syntapse):
    table, folder = log(), str(tmp_path / "run")
    file = write(tmp_path / "log.csv", table.to_csv(index=False))
    flags = [f"--set=search.{key}={json.dumps(value)}" for key, value in SEARCH.items()]
    fit = f"fit {file} --target sign --episode trial --json --out {folder} --set training.epochs=30 --generations 1"
    summary = json.loads(syntapse(*fit.split(), *flags)[1])
    assert summary["grammar"] == "online" and summary["test_score"] > 0.75
    said = np.array([row["prediction"] for row in csv.DictReader(io.StringIO(syntapse("predict", folder, file)[1]))])
    assert len(said) == len(table) and (said == table["sign"])[table["sign"].notna()].mean() > 0.8
    model = load_model(write(tmp_path / "model.json", syntapse("export", folder, "--json")[1]))
    assert [model.step(row) for _, row in table[table["trial"] == "t3"].iterrows()] == [*said[table["trial"] == "t3"]]
    with pytest.raises(InputError, match="lacks 'trial'"):
        model.predict(table.drop(columns="trial"))
    assert "cells" in syntapse("show", folder)[1] and "training episode 2" in syntapse("trace", folder, "--row", "2")[1]
    assert syntapse("report", folder, "--out", str(tmp_path / "page.html"))[0] == 0
    assert "test episodes" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_arms_are_compared_on_episodes():
    arms = {name: {"compare": {"tree": TREE.format(4).replace("traces", name)}} for name in ("fixed", "traces")}
    keys = config({"name": "adding", "length": 4, "episodes": 60}, start=[])
    result = compare(keys | {"repeats": 2, "arms": arms, "compare": {"tune": {}, "retrains": 1}})
    rows = [row for series in result.series["adding"] for row in series.rows]
    assert len(rows) == 4 and all(row.metric == "mse" and row.learning and row.cycles for row in rows)
    with pytest.raises(InputError, match='grammar = "online"'):
        compare({"arms": {"a": {}, "b": {"seed": 1}}, "search": {"workers": 1}}, source=echoes())


def test_the_built_in_tasks_are_as_defined():
    xor = loaded(None, name="delayed_xor", delay=7, episodes=50).test
    for steps, target in zip(xor.inputs, xor.truth, strict=True):
        first, second = np.flatnonzero(steps[:, 1] > 0)
        assert (second - first, second + 1, target) == (7, len(steps), steps[first, 0] != steps[second, 0])
    task = loaded(None, name="adding", length=10, episodes=50)
    steps, value = task.test.inputs.unpacked(), task.encoding.columns[0]
    marked = steps[..., 1] > 0
    assert (marked.reshape(-1, 2, 5).sum(axis=2) == 1).all()
    assert ((steps[..., 0] * value.scale + value.centre) * marked).sum(axis=1) == pytest.approx(
        task.test.truth, abs=1e-5
    )


def test_reber_strings_follow_the_grammar_and_the_long_range_symbol_is_scored():
    result = run(config({"name": "reber", "episodes": 60}, epochs=2))
    test, labels = result.task().test, np.array(result.model().labels)
    strings = ["".join(each) for each in np.split(labels[test.truth], test.inputs.starts[1:-1])]
    assert all(re.fullmatch(r"([TP])B(TS*X(XT*VP)*(S|XT*VV)|PT*V(V|P(XT*VP)*(S|XT*VV)))E\1E", each) for each in strings)
    said = [labels[each[-2].argmax()] for each in result.network().predict(test.inputs)]
    expected = np.mean([guess == string[0] for guess, string in zip(said, strings, strict=True)])
    assert result.summary()["long_range_accuracy"] == expected

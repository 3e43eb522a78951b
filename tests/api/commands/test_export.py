import json
import re
from pathlib import Path

import numpy as np
import pytest
from c_programs import STRICT, assert_near, call, needs_compiler, outputs

from syntapse import EvolvedClassifier, load_model, run

pytestmark = needs_compiler
SEARCH = {"population": 3, "generations": 1, "workers": 1}
# CartPole as Barto, Sutton and Anderson give it, with Gymnasium's numbers. It prints how long each start lasts.
CARTPOLE = """
#include <stdio.h>
#include "pole.h"
int main(void) {
    double s[4];
    while (scanf("%lf %lf %lf %lf", s, s + 1, s + 2, s + 3) == 4) {
        int steps = 0;
        RESET
        while (steps < 500 && fabs(s[0]) <= 2.4 && fabs(s[2]) <= 0.20943951023931953) {
            float x[POLE_INPUTS] = {(float)s[0], (float)s[1], (float)s[2], (float)s[3]}, y[POLE_OUTPUTS];
            ACT
            const double push = ((y[0] > 0 ? 10 : -10) + 0.05 * s[3] * s[3] * sin(s[2])) / 1.1, c = cos(s[2]);
            const double turn = (9.8 * sin(s[2]) - c * push) / (0.5 * (4.0 / 3 - 0.1 * c * c / 1.1));
            s[0] += 0.02 * s[1], s[1] += 0.02 * (push - 0.05 * turn * c / 1.1);
            s[2] += 0.02 * s[3], s[3] += 0.02 * turn;
            steps++;
        }
        printf("%d ", steps);
    }
    return 0;
}
"""


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("fitted")
    X = rng.normal(size=(120, 6)).round(3)
    lines = [",".join([*map(str, row), str(row[0] - 2 * row[1])]) for row in X]
    (folder / "rows.csv").write_text("\n".join(["a,b,c,d,e,f,y", *lines]))
    config = {"grammar": "deep", "task": {"table": str(folder / "rows.csv"), "target": "y"}}
    with run(config | {"search": SEARCH | {"members": 2}}, folder / "run") as finished:
        return folder, X, finished.summary()


def test_the_header_says_where_it_came_from_and_predicts_as_the_run_does(fitted, syntapse, tmp_path):
    folder, X, summary = fitted
    code, _, said = syntapse("export", str(folder / "run"), "--c", str(path := tmp_path / "new" / "My Model.h"))
    opening = " ".join(path.read_text().partition("*/")[0].replace(" * ", " ").split())
    assert code == 0 and summary["tree"] in opening and f"r2 {summary['test_score']:.4g} (test)" in opening
    assert "x[5] f" in opening and all(line in opening for line in said.splitlines()[1:]) and "RAM: about" in said
    [found] = outputs(tmp_path, [("my_model", path.read_text(), X)])
    assert_near(found[:, 0], load_model(folder / "run").predict(folder / "rows.csv"))


def test_eight_bits_report_their_score_if_the_rows_are_there(fitted, syntapse, tmp_path):
    folder, _, summary = fitted
    command = "export", str(folder / "run"), "--c", str(tmp_path / "m.h"), "--int8"
    after, before = map(float, re.search(r"r2 (\S+) against (\S+) in floats", syntapse(*command)[2]).groups())
    assert before == pytest.approx(summary["test_score"], rel=1e-3) and after == pytest.approx(before, abs=0.05)
    away = (folder / "rows.csv").rename(folder / "away.csv")
    code, _, said = syntapse(*command)
    away.rename(folder / "rows.csv")
    assert code == 0 and "wasn't measured" in said and "signed char" in (tmp_path / "m.h").read_text()


def test_a_json_model_and_an_individual_can_be_exported(fitted, syntapse, tmp_path):
    (saved := tmp_path / "model.json").write_text(syntapse("export", str(fitted[0] / "run"), "--json")[1])
    syntapse("export", str(saved), "--c", str(path := tmp_path / "m.h"))
    assert path.read_text() == load_model(saved).to_c("m")
    syntapse("export", str(fitted[0] / "run"), "--c", str(path), "--individual", str(fitted[2]["winner"]))
    assert f"{fitted[2]['validation_score']:.4g} (validation)" in path.read_text()


def test_a_header_of_the_users_own_is_left_alone(fitted, syntapse, tmp_path):
    (path := tmp_path / "board.h").write_text("#define LED 13\n")
    code, _, said = syntapse("export", str(fitted[0] / "run"), "--c", str(path))
    assert code == 2 and "left alone" in said and path.read_text() == "#define LED 13\n"


def test_the_guide_goes_from_a_log_to_a_program_within_its_bytes(syntapse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (Path(__file__).parents[3] / "docs" / "devices.md").read_text(encoding="utf-8")
    fit, export, _ = re.search(r"```sh\n(.*?)\n```", guide, re.DOTALL)[1].splitlines()
    exec(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1], names := {})
    quick = (
        "--generations 1 --workers 1 --set search.population=6 --set training.epochs=2 --set training.refit_epochs=2"
    )
    assert syntapse(*f"{fit} {quick}".split()[1:])[0] == 0
    sizes = re.findall(r"about ([\d,]+) bytes", syntapse(*export.split()[1:])[2])
    assert len(sizes) == 2 and sum(int(each.replace(",", "")) for each in sizes) <= int(
        re.search(r"bytes (\d+)", fit)[1]
    )
    Path("main.c").write_text(re.search(r"```c\n(.*?)```", guide, re.DOTALL)[1])
    call("cc", "-std=c99", *STRICT, "main.c", "-lm")
    log = names["log"].drop(columns="activity")
    printed = call("./a.out", input=log.to_csv(sep=" ", header=False, index=False))
    assert (printed.split() == load_model("activity").predict(log)).mean() > 0.998 and len(set(printed.split())) > 1


def test_a_search_stays_within_its_bytes(fitted, syntapse, tmp_path):
    arguments = ["fit", str(fitted[0] / "rows.csv"), "--target", "y", "--generations", "1", "--workers", "1", "--json"]
    summary = json.loads(syntapse(*arguments, "--max-bytes", "1000", "--out", str(tmp_path / "run"))[1])
    assert summary["failures"]["more bytes than search.max_bytes"] > 5 and len(summary["members"]) == 1
    assert summary["weights"] < 100 and summary["test_score"] > 0.9


def test_a_search_of_series_finds_a_network_for_a_few_kilobytes():
    X = np.random.default_rng(0).normal(size=(40, 32, 3))
    options = {"search.population": 2, "training.epochs": 1, "training.refit_epochs": 1}
    assert "conv" in EvolvedClassifier(generations=1, max_bytes=3000, options=options).fit(X, X[:, 0, 0] > 0).tree_


def test_an_estimator_exports_its_model(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 3))
    estimator = EvolvedClassifier(generations=1, random_state=0, options={"search.population": 2}).fit(X, X[:, 0] > 0)
    assert_near(outputs(tmp_path, [("m", estimator.to_c("m"), X)])[0], estimator.predict_proba(X))
    assert [each.name for each in estimator.to_onnx().graph.output] == ["prediction", "probabilities"]


def test_a_cartpole_agent_called_from_c_scores_as_in_python(syntapse, tmp_path):
    gymnasium = pytest.importorskip("gymnasium")
    with run(
        {"task": {"environment": "CartPole-v1"}, "search": SEARCH | {"target": 200}}, tmp_path / "run"
    ) as finished:
        agent, environment, starts, returns = finished.model(), gymnasium.make("CartPole-v1"), [], []
    for seed in range(5):
        (observation, _), steps, over = environment.reset(seed=seed), 0, False
        starts += environment.unwrapped.state.tolist()
        agent.reset()
        while not over:
            observation, _, *ends, _ = environment.step(agent.act(observation))
            steps, over = steps + 1, any(ends)
        returns.append(steps)
    assert syntapse("export", str(tmp_path / "run"), "--c", str(tmp_path / "pole.h"))[0] == 0
    reset, act = "pole_state state; pole_reset(&state);", "pole_step(&state, x, y);"
    reset, act = (reset, act) if agent.spec.remembers else ("", "pole_predict(x, y);")
    (tmp_path / "main.c").write_text(CARTPOLE.replace("RESET", reset).replace("ACT", act))
    call("cc", "-std=c99", *STRICT, tmp_path / "main.c", "-o", tmp_path / "main", "-lm")
    assert list(map(int, call(tmp_path / "main", input=" ".join(map(str, starts))).split())) == returns
    assert min(returns) > 100


def test_a_model_of_episodes_steps_in_c_and_in_onnx(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    X = np.random.default_rng(0).normal(size=(20, 6, 2))
    with run({"search": SEARCH, "training": {"epochs": 1}}, source=(X, X.cumsum(axis=1)[..., 0])) as finished:
        model = finished.model()
    expected = model.predict(X[:1])[0]
    assert_near(outputs(tmp_path, [("m", model.to_c("m"), X[0])])[0].ravel(), expected.ravel())
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    *columns, memory = session.get_inputs()
    state = np.zeros((1, memory.shape[1]), np.float32)
    for row, value in zip(X[0], expected.ravel(), strict=True):
        cells = {column.name: cell[None] for column, cell in zip(columns, row, strict=True)}
        prediction, state = session.run(["prediction", "next_state"], cells | {"state": state})
        assert prediction.item() == pytest.approx(value, abs=1e-4)

import numpy as np
import pytest
from oracles import onnx_session
from searching import small

from syntapse import InputError, Model, run

X = np.random.default_rng(0).normal(size=(20, 3))
Y = (X[:, :2] > 0).astype(float)


def error(network):
    return float(np.square(network.predict(X) - Y).mean())


def shaped(**keys):
    return small(task={"inputs": 3, "outputs": 2}, search__generations=2, **keys)


@pytest.mark.parametrize("pick", ["best", "compact"])
@pytest.mark.parametrize("network", [lambda each: each.network, lambda each: each.build(3, 2)])
def test_the_network_that_a_fitness_function_rated_is_the_model(pick, network):
    result = run(shaped(search__pick=pick), fitness=lambda candidate: -error(network(candidate).train(X, Y, 5)))
    model = Model.from_json(result.model().to_json())
    assert -error(result.network()) == result.summary()["test_score"] == pytest.approx(-error(model))


def test_a_shape_alone_needs_a_fitness_function():
    with pytest.raises(InputError, match="needs a fitness function"):
        run(shaped())


def test_several_outputs_are_exported_to_onnx_and_predicted_as_csv(tmp_path, syntapse):
    model = run(shaped(), tmp_path / "run", fitness=lambda candidate: -error(candidate.network)).model()
    session = onnx_session(model.to_onnx().SerializeToString())
    (values,) = session.run(None, {each.name: column for each, column in zip(session.get_inputs(), X.T, strict=True)})
    np.savetxt(tmp_path / "rows.csv", X, delimiter=",")
    written = syntapse("predict", str(tmp_path / "run"), str(tmp_path / "rows.csv"))[1].splitlines()
    assert values == pytest.approx(model.network().predict(X), abs=1e-5)
    assert np.loadtxt(written[1:], delimiter=",") == pytest.approx(values, abs=1e-5)

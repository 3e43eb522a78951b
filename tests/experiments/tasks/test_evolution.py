import numpy as np
import pytest

from syntapse import run

SEARCH = {"population": 2, "generations": 1, "workers": 1}


@pytest.mark.parametrize(
    ("grammar", "fix"), [("ffs1", {"N": "z_a par(n, par(n, n))"}), ("agent", {"M": "n(4, fixed)", "Bias": "biased"})]
)
def test_xor_is_learned_with_no_learning_rule(grammar, fix):
    training = {"method": "evolution", "epochs": 80}
    config = {"grammar": grammar, "task": {"name": "xor"}, "training": training, "search": SEARCH | {"fix": fix}}
    summary = run(config).summary()
    assert (summary["metric"], summary["test_score"]) == ("accuracy", 1)


def test_a_fitness_function_alone_evolves_the_network_that_is_stored():
    def fitness(candidate):
        return -np.abs(candidate.network.predict([[1, 0], [0, 1]]).ravel() - [3, -2]).sum()

    config = {"grammar": "agent", "task": {"inputs": 2, "outputs": 1}, "training": {"method": "evolution"}}
    finished = run(config | {"search": SEARCH | {"fix": {"M": "direct"}}}, fitness=fitness)
    outputs = finished.network().predict([[1, 0], [0, 1]]).ravel()
    assert outputs == pytest.approx([3, -2], abs=0.05)
    assert finished.summary()["fitness"] == pytest.approx(-np.abs(outputs - [3, -2]).sum())

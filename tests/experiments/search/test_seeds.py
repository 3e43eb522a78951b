from statistics import fmean

import pytest

from syntapse import Network, load_config, resume, run
from syntapse.grammar.errors import InputError

XOR = {"task": {"name": "xor"}, "training": {"epochs": 20, "seeds": 2}, "search": {"population": 4, "workers": 1}}


def test_fitness_is_the_mean_over_seeds_and_the_budget_counts_each():
    trained = []

    def first_output(candidate):
        trained.append(candidate.seed)
        return candidate.network.predict([[0, 1]])[0, 0]

    with run(load_config(XOR, {"search.evaluations": 30, "search.contender_seeds": 8}), fitness=first_output) as found:
        assert len(set(trained)) == len(trained) == found.summary()["evaluations"] in range(30, 38)
        rows, spec, winner = found.problem, found.spec(), found.winner
        networks = [Network(spec, winner.seed + more) for more in range(8)]
        for network in networks:
            network.train(rows.train.inputs, rows.targets(spec.bounded), epochs=20)
        outputs = [network.predict([[0, 1]])[0, 0] for network in networks]
        assert winner.evaluation.fitness == pytest.approx(fmean(outputs))
        assert found.network().predict([[0, 1]])[0, 0] == outputs[0]


def test_a_race_resumes_to_the_same_result(tmp_path):
    config = load_config(XOR, {"search.generations": 4, "search.contender_seeds": 8})
    with run(load_config(config, {"search.generations": 2}), tmp_path):
        pass
    with run(config) as whole, resume(tmp_path, {"search.generations": 4}) as resumed:
        assert list(resumed.individuals()) == list(whole.individuals())
        assert resumed.history[-1].evaluations == whole.history[-1].evaluations


def test_inherited_weights_have_no_seeds_to_average():
    with pytest.raises(InputError, match="trained afresh"):
        run(load_config("cartpole", {"training.seeds": 2, "search.workers": 1}))

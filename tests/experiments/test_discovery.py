import pytest

from syntapse import load_config, load_grammar
from syntapse.evolve.population import Job
from syntapse.experiments import discovery
from syntapse.experiments.search.scoring import Candidate, NetworkFactory
from syntapse.experiments.tasks import load_task


def test_of_two_circuits_with_one_update_the_quicker_is_fitter():
    config, grammar = load_config("discover"), load_grammar("circuits")
    factory, problem = NetworkFactory(grammar, config.parameters, config.training), load_task(config.task, 0).problem
    trees = (grammar.parse(f"i o f go(always) learn(clock({lag})) seq(n, n)") for lag in (8, 10))
    quick, slow = (discovery.fitness(Candidate(Job(tree, 0), factory, problem)) for tree in trees)
    assert quick.loss == slow.loss
    assert quick.fitness - slow.fitness == pytest.approx(2 * discovery.CYCLE_COST)

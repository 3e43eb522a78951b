import random

from deap import algorithms, tools
from searching import grammar_with_genes

from syntapse.evolve.toolbox import deap_toolbox


def test_trees_and_operators_run_in_a_users_own_ea_simple(tmp_path):
    grammar, seen = grammar_with_genes(tmp_path), []
    toolbox = deap_toolbox(grammar, max_size=25, fix={"C": "s t z_a"})

    def evaluate(individual):
        seen.append(individual)
        return (str(toolbox.tree(individual)).count("seq"),)

    toolbox.register("evaluate", evaluate)
    random.seed(0)
    fame, statistics = tools.HallOfFame(1), tools.Statistics(lambda each: each.fitness.values[0])
    statistics.register("max", max)
    _, log = algorithms.eaSimple(toolbox.population(30), toolbox, 0.5, 0.3, 15, statistics, fame, verbose=False)
    assert fame[0].fitness.values[0] > log[0]["max"]
    for individual in seen:
        assert len(individual) <= 25 and str(individual).startswith("i o f s t z_a ")
        assert grammar.parse(str(individual)) == toolbox.tree(individual)

import numpy as np
import pytest
from searching import small

from syntapse.experiments.runs.reader import open_run
from syntapse.experiments.runs.runner import run
from syntapse.experiments.tasks.task import Meter
from syntapse.experiments.views.summary import describe
from syntapse.grammar.errors import InputError


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return open_run(run(small(search__generations=6), tmp_path_factory.mktemp("run")).folder)


def test_every_individual_retrains_to_its_stored_fitness(stored):
    for each in stored.individuals():
        assert stored.problem.rate(stored.network(each.id), Meter()).fitness == each.evaluation.fitness
    assert stored.store.state(stored.winner.seed) is not None
    assert sum(stored.store.state(each.seed) is None for each in stored.individuals()) > 40


def test_the_reloaded_winner_gives_the_reported_test_score(stored):
    test = stored.task().test
    assert np.mean(stored.model().network().predict(test.inputs).argmax(axis=1) == test.truth) == stored.verdict.score


def test_history_describes_each_population(stored):
    for generation in stored.history:
        population = stored.population(generation.number)
        fitness = [each.evaluation.fitness for each in population]
        assert (len(population), generation.best) == (10, max(fitness))
        assert generation.mean == pytest.approx(np.mean(fitness))
        assert generation.usage["M -> n"] == sum(str(each.tree).count("n") for each in population)
    assert len(stored.evaluations()) == stored.history[-1].evaluations


def test_lineage_leads_back_to_a_tree_without_parents(stored):
    line = max((stored.lineage(id) for id in stored.history[-1].population), key=len)
    assert [each.origin.parents[0] for each in line[:-1]] == [each.id for each in line[1:]]
    assert len(line) > 2 and line[-1].origin == ("random", (), None)


def test_what_a_run_does_not_have_is_refused(stored):
    with pytest.raises(InputError, match="ids go from 1 to 55"):
        stored.individual(56)
    with pytest.raises(InputError, match="It has 6"):
        stored.population(0)


def test_the_summary_names_metric_split_and_baseline(stored):
    text = describe(stored.summary())
    assert "90 training, 30 validation, 30 test rows" in text
    assert f"test accuracy {stored.verdict.score:.4g}, against 0.3333 for the commonest class" in text
    text = describe(run(small(task__name="xor")).summary())
    assert "training accuracy" in text and "test" not in text and "validation" not in text

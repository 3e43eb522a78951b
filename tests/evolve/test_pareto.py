from syntapse import load_grammar
from syntapse.evolve.population import Evaluation, State
from syntapse.evolve.search import Search
from syntapse.evolve.settings import Settings


def surviving_sizes(pick, population=16):
    """Larger trees are always a little fitter, and one in five fails."""

    def evaluate(jobs):
        rated = {job.seed: Evaluation(1 - 1 / len(job.tree), len(job.tree)) for job in jobs}
        return rated | {job.seed: Evaluation.failed("no") for job in jobs if job.seed % 5 == 0}

    search, state = Search(load_grammar("ffs1"), Settings(pick=pick, population=population, max_size=30), 0), State()
    history = [(state := search.step(state, evaluate)).best.evaluation.fitness for _ in range(12)]
    assert history == sorted(history) and len(state.population) == population
    return [each.evaluation.weights for each in state.population if each.generation < state.generation]


def test_a_compact_search_keeps_both_ends_of_the_front():
    sizes = surviving_sizes("compact")
    assert len(set(sizes)) >= 6 and min(sizes) <= 5 and max(sizes) >= 25


def test_the_smallest_population_keeps_its_best():
    assert surviving_sizes("compact", population=2)

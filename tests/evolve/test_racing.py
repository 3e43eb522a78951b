from random import Random
from statistics import fmean

import pytest

from syntapse.evolve.population import Evaluation, Job, State
from syntapse.evolve.racing import race, rounds
from syntapse.evolve.search import Search
from syntapse.evolve.settings import Settings
from syntapse.grammar import load_grammar

FFS1 = load_grammar("ffs1")
SOUND, ERRATIC = FFS1.parse("i o f s t z_a n"), FFS1.parse("i o f z_b n")


def noisy(jobs):
    """Back-propagation always scores 1. Other controls score 2 from one seed in ten, and else 0."""

    def fitness(job, seed):
        return 1 if "s t z_a" in str(job.tree) else 2 * (Random(seed).random() < 0.1)

    return {job.seed: Evaluation(fmean(fitness(job, job.seed + k) for k in range(job.seeds)), 1) for job in jobs}


@pytest.mark.parametrize(("fewest", "most", "seeds"), [(1, 1, []), (4, 2, []), (1, 8, [2, 8]), (4, 64, [16, 64])])
def test_rounds_grow_up_to_the_most_seeds(fewest, most, seeds):
    assert rounds(fewest, most) == seeds


@pytest.mark.parametrize(("contender_seeds", "fitness"), [(1, 2), (32, 1)])
def test_luck_wins_only_without_a_race(contender_seeds, fitness):
    for seed in range(3):
        search, state = Search(FFS1, Settings(population=32, contender_seeds=contender_seeds), seed), State()
        for _ in range(4):
            state = search.step(state, noisy)
        assert state.best.evaluation.fitness == fitness


def test_seeds_go_only_to_those_that_lead():
    asked = []
    results = [
        (Job(ERRATIC, 1), Evaluation(0, 1)),
        (Job(SOUND, 2), Evaluation(1, 1)),
        (Job(ERRATIC, 3), Evaluation(2, 1)),
    ]
    raced = race(results, Evaluation(0.9, 1), 16, lambda jobs: asked.extend(jobs) or noisy(jobs))
    assert [(job.tree, job.seeds) for job in asked] == [(ERRATIC, 4), (SOUND, 4), (SOUND, 16)]
    assert [job for job, _ in raced] == [results[0][0], asked[2], asked[0]]
    assert len({job.seed for job in asked} - {1, 2, 3}) == 3


def test_a_leader_is_dropped_if_the_budget_ends_before_it_is_confirmed():
    results = [(Job(ERRATIC, 1), Evaluation(2, 1)), (Job(SOUND, 2), Evaluation(0.5, 1))]
    assert race(results, Evaluation(1, 1), 4, lambda jobs: {}) == [None, results[1]]
    assert race(results, None, 4, lambda jobs: {}) == results

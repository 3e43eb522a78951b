import math

import pytest
from searching import grammar_with_genes

from syntapse.evolve.population import WORST, Evaluation, State, seed_of
from syntapse.evolve.search import Search
from syntapse.evolve.settings import Settings
from syntapse.grammar import load_grammar
from syntapse.grammar.errors import InputError

FFS1 = load_grammar("ffs1")


def by(fitness):
    return lambda jobs: {job.seed: Evaluation(fitness(job.tree), len(job.tree)) for job in jobs}


def chain_length(tree):
    return str(tree).count("seq") - str(tree).count("par")


def states(evaluate, generations, grammar=FFS1, seed=0, **settings):
    search, found = Search(grammar, Settings(**{"population": 16, **settings}), seed), [State()]
    for _ in range(generations):
        found.append(search.step(found[-1], evaluate))
    return found[1:]


def test_the_best_never_worsens_and_evolution_beats_random_search():
    for seed in range(3):
        best = [state.best.evaluation.fitness for state in states(by(chain_length), 20, seed=seed)]
        control = states(by(chain_length), 20, seed=seed, strategy="random")
        assert best == sorted(best)
        assert best[-1] > control[-1].best.evaluation.fitness
        assert {each.origin.operator for state in control for each in state.population} == {"random"}


@pytest.mark.parametrize(
    ("weights", "settings", "largest"),
    [(1, {}, 400), (10_000, {}, 60), (1, {"max_size": 60}, 60), (1, {"strategy": "random"}, 60)],
)
def test_only_the_default_size_limit_grows_and_only_for_cheap_networks(weights, settings, largest):
    found = states(lambda jobs: {job.seed: Evaluation(len(job.tree), weights) for job in jobs}, 25, **settings)
    sizes = [max(len(each.tree) for each in state.population) for state in found]
    assert sizes[0] <= 60 and 0.9 * largest < max(sizes) <= largest


def test_the_size_limit_stays_while_small_trees_win():
    found = states(by(lambda tree: -abs(len(tree) - 28)), 25)
    assert max(len(each.tree) for state in found[3:] for each in state.population) <= 60


def test_a_large_and_costly_starting_tree_has_children_of_its_size():
    start = "i o f s t z_a " + "par(n, " * 50 + "n" + ")" * 50
    last = states(lambda jobs: {job.seed: Evaluation(len(job.tree), 10**6) for job in jobs}, 2, start=(start,))[-1]
    assert max(len(each.tree) for each in last.population) == len(FFS1.parse(start))
    assert any(len(each.tree) > 60 for each in last.population if each.origin.parents)


def test_genes_evolve(tmp_path):
    def nearness(tree):
        return -abs(math.log(tree[-1].values[0] / 23)) - abs(tree[-1].values[1] - 1.3) if tree[-1].values else -99

    best = states(by(nearness), 25, grammar_with_genes(tmp_path), max_size=4)[-1].best
    assert best.evaluation.fitness > -0.1


def test_a_step_depends_only_on_the_state_and_the_seed():
    found = states(by(chain_length), 5)
    assert Search(FFS1, Settings(population=16), 0).step(found[3], by(chain_length)) == found[4]
    assert states(by(chain_length), 5, seed=1) != found


def test_equivalent_trees_make_one_job():
    start = ("i o f s t z_a par(n, seq(n, n))", "i o f t s s z_a par(seq(n, n), n)", "i o f s t z_a seq(n, n)")
    asked = []
    (state,) = states(lambda jobs: asked.extend(jobs) or by(len)(jobs), 1, population=3, start=start)
    assert [str(each.tree) for each in state.population] == list(start)
    assert [job.tree for job in asked] == [FFS1.canonical(FFS1.parse(text)) for text in start[1:]]
    assert state.population[0].seed == state.population[1].seed != state.population[2].seed


def test_a_seed_follows_from_the_run_and_the_tree_with_its_genes(tmp_path):
    grammar = grammar_with_genes(tmp_path)
    trees = [grammar.parse(f"i o f z_b wide({width}, 1, plain)") for width in (2, 3)]
    assert len({seed_of(tree, seed) for tree in trees for seed in (0, 1)}) == 4
    for tree in (grammar.derive(seed) for seed in range(50)):
        assert seed_of(tree, 0) == seed_of(grammar.parse(str(tree)), 0)


def test_a_pinned_symbol_never_varies_and_lineage_points_into_the_whole_tree():
    found = states(by(chain_length), 8, fix={"C": "t s z_a"}, start=("i o f z_b par(n, n)",), max_size=15)
    everyone = {each.id: each for state in found for each in state.population}
    assert str(everyone[1].tree) == "i o f t s z_a par(n, n)"
    assert sorted(everyone) == list(range(1, 16 + 7 * 15 + 1))
    for each in everyone.values():
        assert str(each.tree).startswith("i o f t s z_a ") and len(each.tree) <= 15 + 2
        if each.origin.parents:
            parent, at = everyone[each.origin.parents[0]].tree, each.origin.position
            assert parent[:at] == each.tree[:at] and parent[parent.end(at) :] == each.tree[each.tree.end(at) :]
            assert parent.subtree(at) != each.tree.subtree(at)


def test_what_is_pinned_changes_no_seed():
    first, second = (states(by(chain_length), 3, fix={"C": control})[-1] for control in ("z_b", "s t z_a"))
    assert [each.seed for each in first.population] == [each.seed for each in second.population]


def test_a_space_of_one_tree_still_steps():
    found = states(by(len), 3, fix={"N": "z_b n"})
    assert {str(each.tree) for each in found[-1].population} == {"i o f z_b n"}


def test_a_failure_never_wins_and_the_smaller_network_wins_a_tie():
    def evaluate(jobs):
        return {
            job.seed: Evaluation(WORST, len(job.tree)) if "z_b" in str(job.tree) else Evaluation.failed("diverged")
            for job in jobs
        }

    assert str(states(evaluate, 10)[-1].best.tree) == "i o f z_b n"


def test_jobs_left_unevaluated_leave_a_smaller_population_that_grows_back():
    search = Search(FFS1, Settings(population=16), 0)
    cut = search.step(State(), lambda jobs: by(len)(jobs[:3]))
    assert len({each.seed for each in cut.population}) == 3
    assert len(search.step(cut, by(len)).population) == 16


@pytest.mark.parametrize(("text", "message"), [("i o f n", "search.start: "), ("i o f s s s z_a n", "7 productions")])
def test_a_bad_starting_tree_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Search(FFS1, Settings(start=(text,), max_size=6), 0)

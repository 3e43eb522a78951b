import re

import pytest
from comparing import controls, tiny

from syntapse.experiments.comparison.plan import plan, trials
from syntapse.experiments.search.config import load_config
from syntapse.grammar import load_grammar
from syntapse.grammar.errors import InputError


def by_arm(config):
    return {entry.arm: entry for entry in plan(config, {})}


def test_a_sweep_makes_arms_and_crosses_with_named_ones():
    assert list(by_arm(tiny(arms={}, compare__sweep={"search.fix.C": ["z_a", "s z_b"]}))) == ["z_a", "s z_b"]
    arms = by_arm(tiny(compare__sweep={"parameters": {"rate": [0.1, 2]}}))
    assert list(arms) == ["s t z_a, rate=0.1", "s t z_a, rate=2", "z_b, rate=0.1", "z_b, rate=2"]
    assert (arms["z_b, rate=2"].config.parameters, arms["z_b, rate=2"].pinned) == ({"rate": 2}, {"C": "z_b"})


def test_names_match_however_their_accents_are_encoded():
    assert list(by_arm(tiny(arms={"e\u0301": {}}, compare__baseline="\u00e9"))) == ["é"]
    assert list(by_arm(tiny(arms={"\u00e9": {}}, compare__baseline="e\u0301"))) == ["é"]


def test_a_swept_tree_may_span_lines():
    assert list(by_arm(tiny(arms={}, compare__sweep={"search.fix.M": ["par(n,\n    n)"]}))) == ["par(n, n)"]


def test_arms_override_tasks_which_override_the_rest():
    tasks = {"short": {"name": "xor"}, "long": {"name": "parity", "bits": 3, "training": {"epochs": 99}, "repeats": 3}}
    arms = {"plain": {}, "own": {"training": {"epochs": 1}, "search": {"fix": {}}}}
    entries = plan(tiny(task={}, tasks=tasks, arms=arms, search__fix={"C": "z_b"}), {})
    assert [(each.config.training.epochs, each.repeats) for each in entries] == [(10, 2), (1, 2), (99, 3), (1, 3)]
    assert [each.pinned for each in entries[:2]] == [{"C": "z_b"}, {}] and entries[3].config.task.bits == 3


def test_generations_become_evaluations_that_a_population_does_not_change():
    arms = by_arm(tiny(arms={"a": {}, "crowd": {"search.population": 5}, "longer": {"search.generations": 4}}))
    assert [(each.config.search.generations, each.config.search.evaluations) for each in arms.values()] == [
        (None, 6),
        (None, 6),
        (None, 12),
    ]


def test_the_rate_is_tuned_around_its_value_unless_the_arm_sets_it():
    arms = {"a": {}, "set": {"parameters": {"rate": 3}}, "own": {"compare": {"tune": {"training.batch": [1, 2]}}}}
    entries = by_arm(tiny(arms=arms, compare={}, parameters={"rate": 0.16}))
    assert sorted(entries["a"].grid["parameters.rate"]) == pytest.approx([0.01, 0.04, 0.16, 0.64, 2.56])
    assert (entries["set"].grid, entries["own"].grid) == ({}, {"training.batch": [1, 2]})


def test_arms_share_seeds_and_neighbouring_comparisons_share_none():
    def seeds(seed, arm):
        return [each.seed for each in trials(plan(tiny(seed=seed, repeats=20), {})) if each.entry.arm == arm]

    assert seeds(1, "z_b") == seeds(1, "s t z_a") and len({*seeds(1, "z_b"), *seeds(2, "z_b")}) == 40


def test_paths_in_tasks_and_arms_start_at_the_config(tmp_path):
    (tmp_path / "mine.ag").write_text('use "ffs1"\n')
    (tmp_path / "c.toml").write_text('tasks.t.table = "t.csv"\narms.a.grammar = "mine.ag"\n')
    (entry,) = plan(load_config(tmp_path / "c.toml"), {})
    assert (entry.config.grammar, entry.config.task.table) == (str(tmp_path / "mine.ag"), str(tmp_path / "t.csv"))


def test_any_name_gives_a_folder_of_its_own_inside_the_comparison():
    names = ["a", "A", "a b", "a-b", "../a", "/", "..", "é", "x" * 300, "x" * 301]
    folders = [each.folder for each in trials(plan(tiny(repeats=1, arms={name: {} for name in names}), {}))]
    assert len({each.lower() for each in folders}) == len(names)
    assert all(re.fullmatch(r"runs/xor/\w[\w.-]{0,60}/1", each) for each in folders)


@pytest.mark.parametrize("name", ["controls", "controls_full"])
def test_the_shipped_configs_cover_every_control_class(name):
    grammar, entries = load_grammar("ffs1"), plan(load_config(name), {})
    classes = {str(grammar.canonical(grammar.derive(seed, symbol="C"))) for seed in range(500)}
    for task in ("parity", "two_spirals", "breast_cancer"):
        assert {each.pinned.get("C") for each in entries if each.task == task} == {*classes, None}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"arms": {}}, "nothing to compare"),
        ({"arms": {"a": {"search": {"populaton": 4}}}}, "arms.a: unknown key 'search.populaton'. Did you mean"),
        ({"arms": {"a": {"parameters.rat": 1}}}, "Arm 'a' on 'xor': .*Did you mean 'rate'"),
        ({"arms": controls("z_c")}, "Arm 'z_c' on 'xor': search.fix.C"),
        ({"arms": {"a": {"compare.baseline": "a"}}}, "for the whole comparison"),
        ({"arms": {"two\nlines": {}}}, "can't be a name"),
        ({"tasks": {"t": {"nam": "xor"}}}, "tasks.t: unknown key 'task.nam'"),
        ({"compare__baseline": "zb"}, "no arm 'zb'. Did you mean 'z_b'"),
        ({"compare__tree": "i o f n"}, "compare.tree"),
        ({"compare__sweep": {"seed": 3}}, "needs a list"),
        ({"compare__sweep": {"seed": [3, 3]}}, "same value twice"),
        ({"compare__sweep": {"search.fix.C": ["z_a"]}}, "and so does compare.sweep"),
        ({"compare__sweep": {"seed": list(range(99)), "training.epochs": list(range(99))}}, "limit is 1,000"),
        ({"compare__tune": {"task.test": [0.1, 0.2]}}, "can be tuned"),
        ({"compare__tune": {"parameters.rate": [1, "fast"]}}, "must be a finite number"),
        ({"repeats": 10**12}, "limit is 100,000"),
    ],
)
def test_bad_configs(overrides, message):
    with pytest.raises(InputError, match=message):
        plan(tiny(**overrides), {})

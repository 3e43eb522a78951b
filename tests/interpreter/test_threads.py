"""Threads share the caches of expressions, plans and kernels."""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from threading import Barrier

import numpy as np
import pytest

from syntapse import Network, load_grammar
from syntapse.grammar.ir.expression import call, constant, leaf

THREADS = 4


@pytest.fixture
def at_once():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    barrier = Barrier(THREADS)
    with ThreadPoolExecutor(THREADS) as pool:
        yield lambda work: list(pool.map(lambda _: (barrier.wait(), work())[1], range(THREADS)))
    sys.setswitchinterval(interval)


def test_equal_expressions_are_one_whole_object(at_once):
    def build():
        sums = [call("add", leaf("local", f"new {number}"), constant(number)) for number in range(2000)]
        assert all(len(each.reads) == 1 for each in sums)
        return sums

    first, *others = at_once(build)
    assert all(other == first for other in others)


def test_threads_that_load_plan_and_train_a_new_grammar_agree(at_once, tmp_path):
    text = files("syntapse.grammar").joinpath("shipped/ffs1.ag").read_text(encoding="utf-8")
    (tmp_path / "new.ag").write_text(text.replace("delta", "error").replace("weight[", "weight ["), encoding="utf-8")
    X = np.random.default_rng(0).random((9, 3))

    def train():
        grammar = load_grammar(tmp_path / "new.ag")
        spec = grammar.specify("i o f s t z_a seq(par(n, seq(n, n)), n)", inputs=3, outputs=1)
        return Network(spec).train(X, X[:, :1], batch=4).predict(X).tobytes()

    assert {*at_once(train)} == {train()}

"""The generated code: its arithmetic, other processors, its bounds and its cache."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from textbook import Textbook, layered_body, weights_of

from syntapse import Network, load_grammar
from syntapse.grammar.expression import call, leaf
from syntapse.grammar.operators import OPERATORS
from syntapse.grammar.program import Program, Send
from syntapse.grammar.spec import Population, Spec
from syntapse.interpreter.engine import compiled, compiler, layout
from syntapse.interpreter.engine.target import Target, host

FFS1 = load_grammar("ffs1")
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, 1.0, -1.0, 1e-42, 3e38, -3e38, 88.7, 88.8, -104.0, 709.7, 710.0, -746.0]
on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="runs x86 code")


def older(name, features=""):
    targets = {size: Target(host(size).triple, name, features, size) for size in (4, 8)}
    return targets.__getitem__


GENERIC = older("generic")
AVX2 = older("haswell", "+avx2,+fma")
PROCESSORS = [
    host,
    pytest.param(GENERIC, marks=on_x86, id="generic"),
    pytest.param(AVX2, marks=pytest.mark.skipif("+avx2" not in host(4).features, reason="needs AVX2"), id="avx2"),
]


def computed(expr, values):
    program = Program("unit", (), (), (Send("out", expr),), output="out")
    spec = Spec({"unit": program}, (Population("unit", range(1), (), 0, 0),), (), 1)
    return Network(spec, dtype=values.dtype).engine.predict(values[:, None].copy())[:, 0]


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", ["exp", "log", "sin", "cos", "sqrt", "floor", "abs"])
def test_functions_are_within_a_few_roundings_and_keep_nan(op, dtype, processor, monkeypatch):
    monkeypatch.setattr(compiled, "host", processor)
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.uniform(-90, 90, 4000), rng.normal(size=4000), np.exp(rng.uniform(-80, 13, 4000))])
    periodic = op in ("sin", "cos")
    values = np.append(values, [each for each in SPECIAL if not (periodic and abs(each) == 3e38)]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = OPERATORS[op].compute(values.astype(np.float64)).astype(dtype)
    facts = np.finfo(dtype)
    slack = facts.eps / 100 if periodic else 2 * facts.tiny
    np.testing.assert_allclose(computed(call(op, leaf("input")), values), expected, rtol=4 * facts.eps, atol=slack)


@pytest.mark.parametrize("op", ["maximum", "minimum"])
def test_extremes_keep_nan_from_either_side(op):
    values, root = np.array([-1.0, 4.0, 0.25]), call("sqrt", leaf("input"))
    expected = OPERATORS[op].compute(values, [np.nan, 2.0, 0.5])
    for args in ((root, leaf("input")), (leaf("input"), root)):
        np.testing.assert_array_equal(computed(call(op, *args), values), expected)


def trained(widths, batch, dtype="float32"):
    tree = FFS1.parse(f"i o f s t z_a {layered_body(*widths[1:-1])}")
    network = Network(FFS1.specify(tree, inputs=widths[0], outputs=widths[-1]), dtype=dtype)
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(21, widths[0])), rng.random((21, widths[-1]))
    textbook = Textbook(network).train(X, Y, 0.5, batch)
    network.train(X, Y, batch=batch, shuffle=False)
    assert weights_of(network) == pytest.approx(textbook.weights, abs=2e-5)
    np.testing.assert_allclose(network.predict(X), textbook.predict(X), atol=2e-5)
    return network


@pytest.mark.parametrize("processor", PROCESSORS[1:])
@pytest.mark.parametrize(("batch", "dtype"), [(1, "float32"), (19, "float32"), (5, "float64")])
def test_older_processors_learn_the_same(processor, batch, dtype, monkeypatch):
    monkeypatch.setattr(compiled, "host", processor)
    assert trained((11, 23, 5, 2), batch, dtype).engine.target.width * np.dtype(dtype).itemsize == 32


def test_kernels_compile_for_aarch64(monkeypatch):
    kernels = set()
    monkeypatch.setattr(layout, "address", lambda *key: kernels.add(key) or 0)
    arm = Target("aarch64-unknown-linux-gnu", "generic", "+neon", 4)
    monkeypatch.setattr(compiled, "host", lambda _: arm)
    engine = Network(FFS1.specify(FFS1.parse(f"i o f s t z_a {layered_body(16, 3)}"), inputs=9, outputs=2)).engine
    for batch in (1, 4, 32):
        engine.layout(compiled.Mode(True, True, batch > 1), batch)
    assert len(kernels) > 10
    for *kernel, target in kernels:
        code = compiler.object_code("kernel", compiler.Kernel(*kernel), target)
        assert (code[:4], int.from_bytes(code[18:20], "little")) == (b"\x7fELF", 183)  # the machine number of AArch64


SCRIPT = """
from syntapse import Network, load_grammar
grammar = load_grammar("ffs1")
network = Network(grammar.specify(grammar.parse("i o f s t z_a n"), inputs=1, outputs=1))
print(network.train([[1.0]], [[0.0]]).predict([[1.0]])[0, 0])
"""


def start(cache):
    environment = os.environ | {"SYNTAPSE_CACHE": str(cache)}
    return subprocess.Popen([sys.executable, "-c", SCRIPT], env=environment, stdout=subprocess.PIPE, text=True)


def test_the_cache_survives_a_race_damage_and_having_nowhere_to_write(tmp_path, capsys):
    exec(SCRIPT, {})
    expected, cache = capsys.readouterr().out, tmp_path / "cache"
    assert [each.communicate()[0] for each in [start(cache), start(cache)]] == [expected] * 2
    whole = {file: file.read_bytes() for file in cache.iterdir()}
    assert whole
    for file, code in whole.items():
        file.write_bytes(code[: len(code) // 2])
    (tmp_path / "file").touch()  # no folder can be made below it, even by root
    assert [each.communicate()[0] for each in [start(cache), start(tmp_path / "file" / "cache")]] == [expected] * 2
    assert {file: file.read_bytes() for file in cache.iterdir()} == whole


def test_training_leaves_the_processors_treatment_of_tiny_numbers_as_it_was():
    trained((2, 3, 1), 1)
    assert np.float32(2e-38) / np.float32(4) > 0


def test_numba_compiles_where_neither_the_package_nor_the_home_can_be_written(tmp_path):
    blocked, script = tmp_path / "__pycache__", tmp_path / "script.py"
    blocked.touch()
    script.write_text("from syntapse.interpreter.jit import jit\n@jit\ndef twice(x): return 2 * x\nprint(twice(21))\n")
    environment = os.environ | {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    assert subprocess.check_output([sys.executable, script], env=environment, text=True) == "42\n"
    assert set(tmp_path.iterdir()) == {blocked, script}

"""The generated code: its arithmetic, other processors, its bounds and its cache."""

import importlib.util
import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from agreement import assert_engines_agree
from textbook import Textbook, layered_body, weights_of

from syntapse import InputError, Network, load_grammar
from syntapse.grammar.ir.expression import call, leaf
from syntapse.grammar.ir.operators import OPERATORS
from syntapse.grammar.ir.program import Program, Send
from syntapse.grammar.ir.spec import Population, Spec
from syntapse.interpreter.contract import Patterns
from syntapse.interpreter.cpu import compiler, executable
from syntapse.interpreter.cpu import engine as compiled
from syntapse.interpreter.cpu.target import OLDER_PROCESSORS, Target, host, loadable

FFS1 = load_grammar("ffs1")
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, 1.0, -1.0, 1e-42, 3e38, -3e38, 88.7, 88.8, -104.0, 709.7, 710.0, -746.0]
on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="runs x86 code")


def older(name):
    targets = {size: Target(host(size).triple, *OLDER_PROCESSORS[name], size) for size in (4, 8)}
    return targets.__getitem__


PROCESSORS = [
    host,
    pytest.param(older("sse"), marks=on_x86, id="sse"),
    pytest.param(
        older("avx2"), marks=pytest.mark.skipif("+avx2" not in host(4).features, reason="needs AVX2"), id="avx2"
    ),
]


def computed(expr, values):
    program = Program("unit", (), (), (Send("out", expr),), output="out")
    spec = Spec({"unit": program}, (Population("unit", range(1), (), 0, 0),), (), 1)
    return Network(spec, dtype=values.dtype).engine.predict(Patterns(values[:, None].copy()))[:, 0]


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


@pytest.mark.parametrize(
    ("triple", "cpu", "features", "machine"),
    [("aarch64-unknown-linux-gnu", "generic", "+neon", 183), ("x86_64-pc-windows-msvc", "haswell", "+avx2", 62)],
)
def test_kernels_for_other_systems_are_elf_objects(triple, cpu, features, machine, monkeypatch):
    kernels = set()
    monkeypatch.setattr(executable, "address", lambda *key: kernels.add(key) or 0)
    other = Target(loadable(triple), cpu, features, 4)
    monkeypatch.setattr(compiled, "host", lambda _: other)
    engine = Network(FFS1.specify(FFS1.parse(f"i o f s t z_a {layered_body(16, 3)}"), inputs=9, outputs=2)).engine
    for batch in (1, 4, 32):
        engine.executable(compiled.Mode(True, True, batch > 1, batch > 1), batch)
    assert len(kernels) > 10
    for *kernel, target in kernels:
        code = compiler.object_code("kernel", compiler.Kernel(*kernel), target)
        assert (code[:4], int.from_bytes(code[18:20], "little")) == (b"\x7fELF", machine)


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
    for number, (file, code) in enumerate(whole.items()):
        file.write_bytes(code[: len(code) // 2] if number % 2 else [*whole.values()][number - 1])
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


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_numba_cache_mends_itself(suffix, damage, tmp_path, monkeypatch):
    source = tmp_path / "doubling.py"
    source.write_text("from syntapse.interpreter.jit import jit\n@jit\ndef twice(x): return 2 * x\n")

    def loads_from_the_cache():
        specification = importlib.util.spec_from_file_location("doubling", source)
        specification.loader.exec_module(module := importlib.util.module_from_spec(specification))
        monkeypatch.setitem(sys.modules, "doubling", module)
        assert module.twice(21) == 42
        return module.twice.stats

    (file,) = Path(loads_from_the_cache().cache_path).glob(f"doubling*.{suffix}")
    whole, middle = file.read_bytes(), file.stat().st_size // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    file.write_bytes({"empty": b"", "cut": whole[:middle], "flipped": flipped}[damage])
    assert not loads_from_the_cache().cache_hits or suffix == "nbi"
    assert loads_from_the_cache().cache_hits


@pytest.mark.skipif(sys.platform != "linux", reason="relies on how Linux places pages")
def test_a_kernels_code_and_constants_are_reserved_together():
    """Apart, they may land on the two sides of a large array, too far for the code to reach its constants."""
    script = """
import mmap, numpy as np
from syntapse import Network, load_grammar
def predict(name, tree):
    Network(load_grammar(name).specify(tree, inputs=1, outputs=1)).predict([[1.0]])
def start(block):
    return np.frombuffer(block, np.uint8).ctypes.data
predict("ffs1", "i o f z_b n")
above = [mmap.mmap(-1, mmap.PAGESIZE) for _ in range(64)]
wall = mmap.mmap(-1, 3 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)
while start(above[-1]) > start(wall):
    above.append(mmap.mmap(-1, mmap.PAGESIZE))
for gap, shape in zip(above[::8], ("tanh", "sine", "silu", "gaussian")):
    gap.close()  # the only free page above the wall
    predict("deep", f"i o f adam(0.01) train(32, constant) phased(s t z_a) n(2, {shape})")
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_an_unknown_processor_is_refused(monkeypatch):
    monkeypatch.setenv("SYNTAPSE_CPU", "z80")
    with pytest.raises(InputError, match=r"SYNTAPSE_CPU is 'z80', but here it can be .*unset"):
        host.__wrapped__(4)


MANY_BLOCKS = """
signal A, F
start Net
symbol Net { inherited inputs, outputs: number  synthesized connections: connections, budget: number }
Net -> sensor part unit teacher {
  sensor.count = Net.inputs
  part.count = Net.inputs / 2
  Net.connections = gather(sensor, part, A) | connect(part, unit, A) | pair(unit, teacher, A, against F)
  Net.budget = 6
}
Net -> sensor wide:unit teacher "paired" {
  sensor.count = Net.inputs
  Net.connections = spread(wide, sensor, against A) | pair(wide, teacher, A, against F)
  Net.budget = 6
}
node sensor { send A = input  reply A = input }
node part { when all(A) { send A = sum(A) } }
node teacher { when supervised and all(A) { reply F = target - sum(A) } }
node unit {
  output A
  learned w[A] = uniform(-1, 1)
  kept trend[A] = 0
  memory done = false
  when all(A) { send A = sum(w * A) }
  when all(F) and not done { w += 0.01 * sum(F) * A  done = true }
  apply { trend = 0.5 * trend + pending(w)  w = w + trend }
}
"""


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("tree", ["sensor part unit teacher", "sensor unit teacher paired"])
def test_kernels_do_not_grow_with_the_blocks_of_a_network(tree, batch, tmp_path):
    (tmp_path / "blocks.ag").write_text(MANY_BLOCKS)
    few, many = (load_grammar(tmp_path / "blocks.ag").specify(tree, inputs=count, outputs=1) for count in (12, 60))
    plans = [Network(spec).engine.schedule(compiled.Mode(True, True, batch > 1, batch > 1)) for spec in (few, many)]
    shapes = [{step.shape for step in (*plan.presentations[0].once, *plan.after_batch.once)} for plan in plans]
    assert shapes[0] == shapes[1]
    assert "predictions" in assert_engines_agree(few, batch)

"""Whole models in C: raw columns in, and probabilities, values or actions out."""

from dataclasses import replace

import cortex_m
import numpy as np
import pandas as pd
import pytest
from c_programs import STRICT, assert_near, call, needs_compiler, outputs
from exporting import deep
from table_files import animals, changed, model_of, save, task_of, with_column

from syntapse import InputError, Network, load_grammar
from syntapse.experiments.models.export_c import c_header
from syntapse.experiments.models.model import Model
from syntapse.experiments.tasks.decision import with_factors
from syntapse.experiments.tasks.encoding import CategoryColumn, Classes, Encoding, NumberColumn, Quantities, Quantity
from syntapse.grammar.ir.joining import joined_spec, joined_state

pytestmark = [needs_compiler, pytest.mark.filterwarnings("ignore:.*(in data row|far outside)")]
ROWS = changed(changed(animals(), "length", lambda _: "", only=range(9)), "colour", lambda _: "?", only=range(9, 18))


def untrained(columns, target, body="n(4, tanh)"):
    encoding = Encoding(tuple(columns), target)
    spec = deep(body, encoding.width, target.width)
    return Model(encoding, spec, Network(spec).state())


def numbers(count):
    return [NumberColumn(f"x{k}", 0.5, k, 2.0, limits=(-9, 9)) for k in range(count)]


def test_a_table_of_every_kind_of_column(tmp_path):
    table = with_column(ROWS, "legs", [2, 4, 10] * 20)
    new = pd.read_csv(save(tmp_path, with_column(animals(6, 1), "legs", [2, 4, 10, 7, "", 4])), parse_dates=["born"])
    new["colour"] = ["red", "dark green", "café", "unseen", "", "red"]
    new.loc[:2, "length"] = [np.nan, -999, 1e30]
    raw = new.assign(born=(new["born"] - pd.Timestamp(0)).dt.total_seconds(), colour=[3, 2, 1, -1, np.nan, 3])
    raw["label"] = new["label"].map({"cat": 0, "dog": 1, "horse": 2})
    options = {"missing": ["-999"], "categories": ["legs"]}
    label, weight = (model_of(task_of(tmp_path, table, target, **options)) for target in ("label", "weight"))
    joined = replace(label, spec=joined_spec([label.spec] * 2), state=joined_state([label.state] * 2))
    models = {"label": label, "weight": weight, "joined": joined}
    models["rule"] = replace(label, encoding=with_factors(label.encoding, [1, 2.5, 7]))
    assert "colour: 1 = café, 2 = dark green, 3 = red, -1 = any other" in label.to_c("m")
    cases = [
        (name, model.to_c(name), raw.drop(columns=["id", model.encoding.target.name]).to_numpy(float))
        for name, model in models.items()
    ]
    for (name, model), found in zip(models.items(), outputs(tmp_path, cases), strict=True):
        assert_near(found, model.probabilities(new) if model.labels else model.predict(new)[:, None], name)


def test_times_large_centres_and_several_targets(tmp_path):
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame({"time": rng.uniform(9e8, 2e9, 80), "x": rng.normal(47.6, 1e-3, 80)}).astype("f4").astype(float)
    )
    model = model_of(task_of(tmp_path, frame.assign(cost=np.exp(2000 * (frame.x - 47.6))).to_csv(index=False), "cost"))
    assert model.encoding.target.knee and len(model.encoding.columns[0].cycles) == 3
    frame.loc[:1, "time"] = [np.nan, -86400 * 400]
    parts = Quantity("a", 5, 2, 0, 9, limits=(4.9, np.inf)), Quantity("b", -3, 0.1, -4, -2)
    several = untrained(numbers(3), Quantities("both", parts))
    rows = rng.normal(size=(9, 3))
    found = outputs(tmp_path, [("cost", model.to_c("cost"), frame), ("several", several.to_c("several"), rows)])
    assert_near(found[0][:, 0], model.predict(frame))
    assert_near(found[1], several.predict(pd.DataFrame(rows, columns=["x0", "x1", "x2"])))


def test_columns_keep_the_tables_order_and_a_useless_one_its_place(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)).round(2), columns=["z", "y", "a"])
    frame.insert(1, "constant", 7)
    model = model_of(task_of(tmp_path, frame.to_csv(index=False), "y"))
    text = Model.from_json(model.to_json()).to_c("m")
    assert "x[1]  constant (not used)" in text
    assert_near(outputs(tmp_path, [("m", text, frame[["z", "constant", "a"]])])[0][:, 0], model.predict(frame))


def test_images_are_scaled_by_channel(tmp_path):
    encoding = Encoding(tuple(numbers(2)), Quantity("y", 5, 2, 0, 9), shape=(4, 3, 2))
    tree = "i o f adam(0.01) train(32, constant) phased(s t z_a) conv(4, 2, 1, tanh)"
    spec = load_grammar("grid").specify(tree, inputs=encoding.shape, outputs=1, classification=False)
    model, X = Model(encoding, spec, Network(spec).state()), np.random.default_rng(0).normal(size=(3, 4, 3, 2))
    X[0, 1, 2] = np.nan, 40
    assert_near(outputs(tmp_path, [("m", model.to_c("m"), X.reshape(3, -1))])[0][:, 0], model.predict(X))


def test_users_text_stays_text(tmp_path):
    texts = ("*/ #error out", "/* in", 'a"b\\', "??/", "line\n#error two", "größe \u202e %s", "*" * 300 + "/", "\\x41")
    columns = [
        CategoryColumn(texts[0], texts),
        NumberColumn(texts[4], 0, 0, 1, unit="??/"),
        NumberColumn("\\", 0, 0, 1),
    ]
    (tmp_path / "m.h").write_text(untrained(columns, Classes(texts[1], texts)).to_c("*/ int"), encoding="utf-8")
    main = 'for (int k = 0; k < INT_OUTPUTS; k++) printf("%s|", int_label(k)); const float y[8] = {1, 3, 2}; '
    main += 'printf("%d", int_best(y));'
    (tmp_path / "main.c").write_text(f'#include <stdio.h>\n#include "m.h"\nint main(void) {{ {main} }}\n')
    call("cc", "-std=c99", *STRICT, tmp_path / "main.c", "-o", tmp_path / "main")
    assert call(tmp_path / "main", encoding="utf-8").split("|") == [*texts, "1"]


def test_values_beyond_a_float_are_refused():
    with pytest.raises(InputError, match="'mass' are too large or too small"):
        untrained([NumberColumn("mass", 0, 1e40, 1e39)], Classes("y", ("a", "b"))).to_c("m")


@pytest.mark.skipif(not cortex_m.AVAILABLE, reason="needs arm-none-eabi-gcc")
@pytest.mark.parametrize(
    ("columns", "body", "int8"), [(5, "direct", False), (3, "n(2, relu)", False), (30, "n(22, silu)", True)]
)
def test_the_stated_memory_is_what_a_cortex_m_needs_or_a_little_more(tmp_path, columns, body, int8):
    model = untrained(numbers(columns), Classes("y", ("a", "b", "c")), body)
    header = c_header(network := model.network(), model.encoding, "m", int8)
    (source := tmp_path / "m.c").write_text(header.text() + "void entry(const float *x, float *y) { m_predict(x, y); }")
    flash, static_ram = cortex_m.sizes(source, "-Os", "-fstack-usage")
    stack = sum(int(line.split()[-2]) for file in tmp_path.glob("*.su") for line in file.read_text().splitlines())
    assert flash <= header.flash <= flash + 500 and 0 < stack <= header.ram <= stack + 200 and static_ram == 0
    assert network.weights > 18 or flash < 1000

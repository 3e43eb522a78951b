import re
from pathlib import Path

import pytest
from searching import write

from syntapse.experiments.search.config import SECTIONS, load_config, parse_overrides, shipped_configs
from syntapse.grammar.errors import InputError

MANUAL = (Path(__file__).parents[3] / "docs/experiments.md").read_text(encoding="utf-8")
TASK = '[task]\nname = "iris"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            TASK + "[search]\n# populaton = 1\npopulaton = 9",
            r"c.toml:5: .*'search.populaton'. Did you mean 'population'",
        ),
        (TASK + "[serach]\npopulation = 9", r"c.toml:3: unknown key 'serach'. Did you mean 'search'"),
        ("epochs = 3\n" + TASK, r"c.toml:1: .*It belongs under \[training\]"),
        (TASK + "seed = 3", r"c.toml:3: .*It belongs at the top"),
        (TASK + "[search]\npopulation = 1", r"c.toml:4: search.population: .*greater than or equal to 2, not 1"),
        (TASK + '[search]\nstrategy = "rnd"', r"search.strategy: should be 'evolve' or 'random', not 'rnd'"),
        (TASK + "[search]\nseconds = nan", r"search.seconds: should be a finite number"),
        (TASK + "[search]\npopulation = 4\nelite = 4", r"c.toml:3: search: 'elite' must be less"),
        ('[task]\nname = "irs"', r"c.toml:2: task.name: .*Did you mean 'iris'"),
        ('task = "iris"', r"task: should be a table"),
        ("[task]\nname = iris", r"not valid TOML.*line 2.*quotes"),
        ("sed = 1\n[training]\nepoch = 2", r"(?s)'epochs'.*'seed'|'seed'.*'epochs'"),
    ],
)
def test_a_fault_is_named_with_its_place_and_likely_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_config(write(tmp_path / "c.toml", text))


def test_a_file_as_windows_saves_it_is_the_same_config(tmp_path):
    (tmp_path / "windows.toml").write_bytes(("\ufeff# größe\n" + TASK).replace("\n", "\r\n").encode())
    assert load_config(tmp_path / "windows.toml") == load_config({"task": {"name": "iris"}})
    (tmp_path / "wide.toml").write_text(TASK, encoding="utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_config(tmp_path / "wide.toml")


def test_paths_start_at_the_file_and_overridden_ones_at_the_working_folder(tmp_path):
    path = write(tmp_path / "c.toml", 'grammar = "my.ag"\nfitness = "my.py:f"\n[task]\ntable = "t.csv"')
    config = load_config(path, {"task.table": "other.csv"})
    assert (config.grammar, config.fitness) == (str(tmp_path / "my.ag"), f"{tmp_path / 'my.py'}:f")
    assert config.task.table == str(Path.cwd() / "other.csv")


def test_overrides_are_toml_or_plain_text():
    texts = ["search.workers=1", "search.fix.C = s t z_a", "parameters.rate=0.1", "search.target=", "task.target=1e"]
    config = load_config({"search": {"target": 1}}, parse_overrides(texts))
    assert (config.search.workers, config.search.fix, config.search.target) == (1, {"C": "s t z_a"}, None)
    assert (config.parameters, config.task.target) == ({"rate": 0.1}, "1e")
    for text, message in [("workers", "KEY=VALUE"), ("search.worker=", "'workers'"), ("seed.x=1", "not a table")]:
        with pytest.raises(InputError, match=message):
            load_config({}, parse_overrides([text]))


def test_a_new_budget_replaces_the_old():
    assert load_config({}).search.generations == 30
    assert load_config({"search": {"seconds": 5}}).search.generations is None
    search = load_config("breast_cancer", {"search.seconds": 5}).search
    assert (search.generations, search.seconds) == (None, 5)


def test_shipped_configs_load_by_name_and_a_misspelt_name_gets_a_suggestion():
    assert {"breast_cancer", "parity", "spirals", "xor"} <= set(shipped_configs())
    assert load_config("spirals").task.name == "two_spirals"
    with pytest.raises(InputError, match="Did you mean 'breast_cancer'"):
        load_config("breast-cancer")


def test_the_manual_names_every_key():
    keys = {
        key for section, model in SECTIONS.items() if section not in ("task", "compare") for key in model.model_fields
    }
    assert keys <= set(re.findall(r"`\[?(\w+)\]?`", MANUAL))


def test_what_is_not_a_config_leads_to_the_right_command(tmp_path):
    cases = [(write(tmp_path / "t.CSV", "a,b"), "syntapse fit"), (write(tmp_path / "g.ag", ""), "--set grammar=")]
    for source, hint in [*cases, ("qqq", "breast_cancer, ")]:
        with pytest.raises(InputError, match=hint):
            load_config(source)

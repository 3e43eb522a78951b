"""Every page's links lead somewhere, and its examples run. docs/contributing.md says how to write them."""

import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from grammar_texts import grammar_of

from syntapse import Config, load_config, load_grammar
from syntapse.experiments.environments.loading import load_environment

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .* -->\n)?```(\w*)\n((?s:.*?))^```", re.MULTILINE)


def each_page(but=()):
    pages = [page for page in PAGES if page.name not in but]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page()
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_index_lists_every_page():
    index = (ROOT / "docs/README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES if page.name != "README.md" and f"]({page.name})" not in index] == []


@pytest.fixture
def tiny_searches(monkeypatch):
    """Each config is checked as it is written, and then cut down."""
    validate = Config.model_validate

    def cut_down(keys):
        keys = validate(keys).model_dump()
        keys["search"] |= {"generations": 1, "seconds": None, "evaluations": None, "workers": 1, "members": 1}
        keys["search"] |= {"population": 4, "elite": 1, "tournament": 2, "start": keys["search"]["start"][:1]}
        keys["training"] |= {"epochs": 2, "refit_epochs": 2, "folds": 1}
        keys["compare"] |= {"tune": {}, "retrains": 1, "figures": "none"}
        return validate(keys | {"repeats": 1})

    monkeypatch.setattr(Config, "model_validate", cut_down)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """It holds made-up tables with the names that the manual uses."""
    monkeypatch.chdir(tmp_path)
    species = np.arange(60) % 3
    sizes = np.random.default_rng(0).normal(400 + 30 * species, 20, (2, 60)).astype(int)
    table = pd.DataFrame({"bill": sizes[0], "flipper": sizes[1], "island": ["Dream", "Biscoe"] * 30})
    table.to_csv("new.csv", index=False)
    table.assign(revenue=sizes.sum(axis=0)).to_excel("sales.xlsx", index=False)
    table.assign(species=np.array(["Adelie", "Chinstrap", "Gentoo"])[species]).to_csv("penguins.csv", index=False)


def commands(language, text):
    """The arguments of each `syntapse` command in a block, with the lines that it is shown to print."""
    steps = re.split(r"^\$ " if language == "console" else "^", text.replace("\\\n", ""), flags=re.MULTILINE)
    for line, *shown in (step.splitlines() for step in steps if step):
        words = shlex.split(line.removeprefix("uv run ").partition(" > ")[0], comments=True)
        if words[:1] == ["syntapse"]:
            yield words[1:], set(shown) - {"...", ""}


def save_or_check(language, text):
    if named := re.match(rf"# (\S+\.{language})\n", text):
        Path(named[1]).write_text(text, encoding="utf-8")
        if "node environment" in text:
            load_environment(named[1], {})
        else:
            (load_grammar if language == "ag" else load_config)(named[1])
    elif language == "ag":
        grammar_of(text)
    else:
        load_config(tomllib.loads(text))


@each_page(but=["tutorial.md"])  # Its searches must run in full, so it has a test of its own.
def test_the_examples_run(page, folder, tiny_searches, syntapse, capsys):
    names = {"__name__": "example"}
    for not_run, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if not_run:
            continue
        if language == "python":
            exec(text, names)
        elif language in ("ag", "toml"):
            save_or_check(language, text)
        elif language in ("sh", "console"):
            for arguments, shown in commands(language, text):
                capsys.readouterr()
                code, out, err = syntapse(*arguments)
                assert code == 0 or any(line.startswith("error:") for line in shown), (arguments, err)
                assert shown <= {line.rstrip() for line in (out + err).splitlines()}, out + err

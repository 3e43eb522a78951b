import pytest

from syntapse.grammar import Grammar, load_grammar
from syntapse.grammar.errors import InputError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lib").mkdir()
    return tmp_path


def test_paths_are_relative_and_a_shared_file_counts_once(folder):
    (folder / "base.ag").write_text('use "ffs1"  param k = 1  override M -> n { M.depth = k }')
    (folder / "lib/left.ag").write_text('use "../base.ag"  override param k = 2')
    (folder / "lib/main.ag").write_text('use "left.ag"  use "./../base.ag"  use "ffs1"')
    grammar = load_grammar("lib/main.ag")
    assert (grammar.name, grammar.parameters) == ("main", load_grammar("ffs1").parameters | {"k": 2})
    assert load_grammar(folder / "lib/main.ag").sources == grammar.sources
    (folder / "lib/left.ag").write_text('use "../base.ag"')
    assert load_grammar("lib/main.ag").parameters["k"] == 1
    assert Grammar.from_sources(grammar.sources).parameters["k"] == 2


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_ends_a_bom_and_comments_change_nothing(folder, newline):
    text = "# Größe, δ, 学習\n" + load_grammar("ffs1").sources["files"]["ffs1"]
    (folder / "g.ag").write_text(text, encoding="utf-8-sig", newline=newline)
    assert load_grammar("g.ag").programs["n"].body == load_grammar("ffs1").programs["n"].body
    (folder / "g.ag").write_text("# δ\nparam\n  = 1", encoding="utf-8-sig", newline=newline)
    with pytest.raises(InputError, match=r"^g\.ag:3:3: "):
        load_grammar("g.ag")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'use "ffs2"', "g.ag:1:5: No grammar called 'ffs2' is shipped. Did you mean 'ffs1'"),
        (b'use "ffs1.ag"', "g.ag:1:5: There is no grammar file 'ffs1.ag'. For the shipped grammar, write just 'ffs1'"),
        (b'use "lib/"', "There is no grammar file"),
        (b'use "a\0.ag"', "There is no grammar file"),
        (b'use "other.ag"', "other.ag:1:5: These files use each other: g.ag -> other.ag -> g.ag"),
        ('use "ffs1"'.encode("utf-16"), "Save it as UTF-8"),
        pytest.param(b"#" * 200_001, "limit of 200,000 characters", id="long"),
    ],
)
def test_bad_files(folder, content, message):
    (folder / "other.ag").write_text('use "g.ag"')
    (folder / "g.ag").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_grammar("g.ag")


def test_a_long_chain_of_files_is_refused(folder):
    for index in range(40):
        (folder / f"{index}.ag").write_text(f'use "{index + 1}.ag"')
    with pytest.raises(InputError, match=r"31.ag:1:5: .* at most 32 files"):
        load_grammar("0.ag")

"""The source is layered and has no import circle. Imports within functions and those for type checking count too."""

import ast
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parent.parent
# For each folder, its parts from the lowest layer up. A part may import only from earlier layers, so the parts
# that share a string know nothing of each other. `*` stands for the folder's own modules that are not named.
LAYERS = {
    "": ["grammar", "evolve interpreter", "experiments", "api", "*"],
    "grammar": ["errors limits", "diagnostics ir trees", "language", "*"],
    "grammar.language": ["reading words", "lowering productions", "nodes tree_parser", "attributes", "*"],
    "interpreter": ["*", "drawing plan reference", "cpu export", "network", "copies inspect"],
    "experiments": [
        "*",
        "environments tables",
        "tasks",
        "models",
        "search",
        "discovery rule_tasks runs",
        "comparison",
        "views",
    ],
}


def imports(text, package):
    """The dotted names that a module's text imports."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


@cache
def import_graph():
    """Modules are tuples of path parts. A package's `__init__` is a module like any other."""
    folders = [folder for folder in ROOT.iterdir() if (folder / "__init__.py").exists()]
    files = [*ROOT.glob("*.py"), *(file for folder in folders for file in folder.rglob("*.py"))]
    modules = {file.relative_to(ROOT).with_suffix("").parts: file for file in files}
    graph = nx.DiGraph()
    for module, file in modules.items():
        for name in imports(file.read_text(encoding="utf-8"), ".".join(["syntapse", *module[:-1]])):
            top, *parts = name.split(".")
            if top == "syntapse":
                homes = [(*parts, "__init__"), (*parts,), (*parts[:-1], "__init__"), (*parts[:-1],)]
                graph.add_edge(module, next(home for home in homes if home in modules))
    return graph


def layer(folder, part):
    layers = {name: height for height, names in enumerate(LAYERS[folder]) for name in names.split()}
    if part == "__init__":
        return len(LAYERS[folder])
    assert part in layers or not ROOT.joinpath(*folder.split("."), part).is_dir(), f"Give {folder}.{part} a layer."
    return layers.get(part, layers["*"])


def allowed(importer, imported):
    """The two are judged in the innermost folder that holds both."""
    depth = next(k for k, (one, other) in enumerate(zip(importer, imported, strict=False)) if one != other)
    folder = ".".join(importer[:depth])
    if folder not in LAYERS:
        return True
    above, below = layer(folder, importer[depth]), layer(folder, imported[depth])
    return above > below or (above == below and LAYERS[folder][above] == "*")


def test_relative_imports_and_those_within_functions_are_found():
    text = "import a.b\nfrom . import c\ndef f():\n    from ..d import e"
    assert set(imports(text, "top.inner")) == {"a.b", "top.inner.c", "top.d.e"}
    assert import_graph().has_edge(("api", "cli"), ("grammar", "errors"))


def test_modules_import_only_from_lower_layers():
    wrong = [edge for edge in import_graph().edges if not allowed(*edge)]
    assert [" imports ".join(map(".".join, edge)) for edge in wrong] == []


def test_there_is_no_import_circle():
    circles = [each for each in nx.strongly_connected_components(import_graph()) if len(each) > 1]
    assert [sorted(map(".".join, circle)) for circle in circles] == []


def test_the_interpreter_and_evolution_know_nothing_of_the_grammar_language():
    below = [edge for edge in import_graph().edges if edge[0][0] in ("evolve", "interpreter")]
    assert [edge for edge in below if edge[1][:2] == ("grammar", "language")] == []

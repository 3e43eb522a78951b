"""A file of node programs with no productions, whose user joins the nodes itself."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from .diagnostics import Report
from .ir.operators import Scalar
from .ir.program import Program
from .language.lowering import Context
from .language.nodes.compiler import compile_node
from .language.reading.files import Files, display_name, read_all, stored_text
from .language.reading.linker import link


def load_nodes(path: Path) -> NodeFile:
    return _compiled(*read_all(path))


@lru_cache(maxsize=32)
def _compiled(folder: str, main: str, texts: tuple[tuple[str, str], ...]) -> NodeFile:
    return NodeFile(folder, main, dict(texts))


class NodeFile:
    def __init__(self, folder: str, main: str, texts: Mapping[str, str]) -> None:
        files, report = Files(folder, main, partial(stored_text, texts)), Report()
        self.sources = {"main": main, "files": files.texts}
        self.programs: dict[str, Program] = {}
        self.defaults: dict[str, dict[str, Scalar]] = {}
        """Of each node's own parameters."""
        with report.catching():
            definitions = link(files.declarations, display_name(folder, main), report)
            context = Context(definitions, report)
            self.signals = list(definitions.signals)
            self.params = {name: param.values[0].value for name, param in definitions.params.items()}
            for name in definitions.nodes:
                kind = compile_node(name, context)
                self.programs[name] = kind.program
                self.defaults[name] = {
                    key: own.default for key, own in kind.parameters.items() if own.default is not None
                }
                for own in (own for own in kind.parameters.values() if own.default is None):
                    report.add(own.name.place, f"'{own.name.text}' needs a default, as no production gives it a value.")
        report.finish()

    @staticmethod
    def from_sources(sources: Mapping[str, Any]) -> NodeFile:
        return _compiled("", sources["main"], tuple(sorted(sources["files"].items())))

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeFile.from_sources, (self.sources,)

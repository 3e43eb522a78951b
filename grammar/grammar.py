"""A checked grammar, and all that can be done with its trees."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from numbers import Real
from pathlib import PurePath
from random import Random
from typing import Any

import numpy as np

from .errors import InputError, suggestion
from .ir.operators import Scalar
from .ir.spec import Spec
from .language.attributes.evaluator import Attributes, TreeEvaluation
from .language.checker import check
from .language.lowering import type_of
from .language.reading.files import Files, display_name, read_all, stored_text
from .limits import MAX_TREE_SIZE
from .trees.canonical import Canonicalizer
from .trees.derivation import Deriver
from .trees.production import Production
from .trees.tree import Tree

DEFAULT_MAX_SIZE = 40


def load_grammar(grammar: str | os.PathLike[str]) -> Grammar:
    """A shipped grammar by name, or a file by path. While its files stay the same, so does the object."""
    return _compiled(*read_all(grammar))


@lru_cache(maxsize=32)
def _compiled(folder: str, main: str, texts: tuple[tuple[str, str], ...]) -> Grammar:
    return Grammar(folder, main, dict(texts))


class Grammar:
    """Get one from `load_grammar` or `Grammar.from_sources`."""

    def __init__(self, folder: str, main: str, texts: Mapping[str, str]) -> None:
        files = Files(folder, main, partial(stored_text, texts))
        self._checked = checked = check(files.declarations, display_name(folder, main))
        self._main, self._texts = main, files.texts
        forms = checked.skeleton.forms
        self.name = PurePath(main).stem
        self.symbols = checked.skeleton.symbols
        """Their indexes are the `ret` and `args` of productions."""
        self.start = self.symbols[0]
        self.productions = tuple(form.production for form in forms)
        self.programs = checked.semantics.programs
        """By terminal."""
        self.warnings = checked.warnings
        """What is legal, but most likely a mistake."""
        self._defaults = {name: param.values[0].value for name, param in checked.params.items()}
        self._canonicalizer = Canonicalizer({form.production.name: form.tags for form in forms})
        self._deriver = Deriver(self.productions)

    @property
    def parameters(self) -> dict[str, Scalar]:
        """The default of each param that something reads. An override may have left others with no effect."""
        return {name: value for name, value in self._defaults.items() if name in self._checked.params_read}

    @property
    def sources(self) -> dict[str, Any]:
        """The text of every file used, as data for JSON."""
        return {"main": self._main, "files": dict(self._texts)}

    @staticmethod
    def from_sources(sources: Mapping[str, Any]) -> Grammar:
        return _compiled("", sources["main"], tuple(sorted(sources["files"].items())))

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar.from_sources, (self.sources,)

    def __repr__(self) -> str:
        return f"<Grammar {self.name}: {len(self.productions)} productions>"

    def _index(self, symbol: str | int | None) -> int:
        if isinstance(symbol, int) and 0 <= symbol < len(self.symbols):
            return symbol
        if symbol is not None and symbol not in self.symbols:
            raise InputError(f"The grammar has no symbol '{symbol}'.{suggestion(str(symbol), self.symbols)}")
        return self.symbols.index(symbol or self.start)

    def parse(self, text: str, symbol: str | int | None = None) -> Tree:
        return self._checked.parser.parse(text, self._index(symbol))

    def derive(
        self,
        seed: int | None = None,
        *,
        symbol: str | int | None = None,
        max_size: int | None = None,
        rng: Random | None = None,
    ) -> Tree:
        """A random tree. By default it has at most 40 productions, or twice the fewest possible if that is more."""
        index = self._index(symbol)
        if max_size is None:
            max_size = max(DEFAULT_MAX_SIZE, 2 * self._deriver.smallest[index])
        rng = rng or Random(None if seed is None else int(seed))
        return self._deriver.derive(index, rng, min(max_size, MAX_TREE_SIZE))

    def canonical(self, tree: Iterable[Production]) -> Tree:
        """One tree for all that the grammar's tags declare equivalent."""
        return self._canonicalizer.canonical(tuple(tree))

    def specify(
        self,
        tree: Iterable[Production],
        /,
        *,
        inputs: int | Sequence[int],
        outputs: int,
        classification: bool = False,
        **parameters: Any,
    ) -> Spec:
        """The network that a tree stands for, on a task of this shape.

        `inputs` may be (steps, channels) or (height, width, channels). The network takes its rows flat, in C order.
        """
        return self._evaluate(tree, inputs, outputs, classification, parameters).spec()

    def attributes(
        self,
        tree: Iterable[Production],
        /,
        *,
        inputs: int | Sequence[int],
        outputs: int,
        classification: bool = False,
        **parameters: Any,
    ) -> list[Attributes]:
        """The attribute values at every position of a tree."""
        evaluation = self._evaluate(tree, inputs, outputs, classification, parameters)
        return [Attributes(frame, evaluation.numbering) for frame in evaluation.frames]

    def resolve(self, parameters: Mapping[str, Any]) -> dict[str, Scalar]:
        """The value of each of `parameters`: its default, or the one given, checked by name and type."""
        return self.parameters | {name: self._parameter(name, value) for name, value in parameters.items()}

    def _parameter(self, name: str, value: Any) -> Scalar:
        if name not in self._defaults:
            raise InputError(f"The grammar '{self.name}' has no parameter '{name}'.{suggestion(name, self.parameters)}")
        if name not in self._checked.params_read:
            raise InputError(
                f"Nothing in the grammar '{self.name}' reads the parameter '{name}', so setting it would change "
                f"nothing. Leave it out, or use it in a node or an equation."
            )
        type = type_of(self._defaults[name])
        is_flag = isinstance(value, bool | np.bool_)
        if type == "flag" and is_flag:
            return bool(value)
        with suppress(OverflowError):  # An integer may be too large for a float.
            if type == "number" and not is_flag and isinstance(value, Real) and math.isfinite(value):
                return float(value)
        if type == "word" and isinstance(value, str):
            listed = {str(each.value) for each in self._checked.params[name].values}
            if value not in (words := listed if len(listed) > 1 else self._checked.words):
                raise InputError(f"The parameter '{name}' can't be '{value}'.{suggestion(value, words)}")
            return value
        wanted = {"number": "a finite number", "flag": "true or false", "word": "a word"}[type]
        raise InputError(f"The parameter '{name}' must be {wanted}, not {value!r}.")

    def _evaluate(
        self,
        tree: Iterable[Production],
        inputs: int | Sequence[int],
        outputs: int,
        classification: bool,
        parameters: Mapping[str, Any],
    ) -> TreeEvaluation:
        if isinstance(tree, str):
            tree = self.parse(tree)
        shape: Sequence[Any] = inputs if isinstance(inputs, tuple | list) and inputs else [inputs]
        *extent, channels = shape
        if extent[2:] or not all(isinstance(size, int | np.integer) and 1 <= size < 2**31 for size in extent):
            raise InputError(f"'inputs' must be (steps, channels) or (height, width, channels), not {inputs!r}.")
        for name, amount in (("inputs", channels), ("outputs", outputs)):
            if not isinstance(amount, int | np.integer) or not 0 <= amount < 2**53:
                raise InputError(f"'{name}' must be a whole number from 0 up, not {amount!r}.")
        rows, columns, count = map(float, [*[*extent, 1, 1][:2], channels])
        task = {"inputs": rows * columns * count, "outputs": float(outputs), "classification": bool(classification)}
        task |= {"rows": rows, "columns": columns, "channels": count}
        values = self._defaults | self.resolve(parameters)
        return TreeEvaluation(self._checked.semantics, tuple(tree), task, list(values.values()))

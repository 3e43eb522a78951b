"""Follows words from genes and params through the equations, to find comparisons that can never hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..diagnostics import Diagnostic, Place
from ..errors import suggestion

Origin = str | tuple[str, str]
"""Where a word comes from: the word itself, or the (owner, name) of a gene, param or attribute."""
ANY: Origin = ("", "any word")


class WordFlow:
    def __init__(self) -> None:
        self._sources: dict[Origin, set[Origin]] = defaultdict(set)
        self._comparisons: dict[tuple[Place, str], set[Origin]] = defaultdict(set)

    def assign(self, holder: Origin, origins: Iterable[Origin]) -> None:
        self._sources[holder].update(origins)

    def compare(self, place: Place, word: str, origins: Iterable[Origin]) -> None:
        self._comparisons[place, word].update(origins)

    def mentioned(self) -> set[str]:
        assigned = {each for origins in self._sources.values() for each in origins if isinstance(each, str)}
        return assigned | {word for _, word in self._comparisons}

    def problems(self) -> Iterator[Diagnostic]:
        for (place, word), origins in self._comparisons.items():
            reached, waiting = set(origins), list(origins)
            while waiting:
                new = self._sources.get(waiting.pop(), set()) - reached
                reached |= new
                waiting += new
            words = {each for each in reached if isinstance(each, str)}
            if word not in words and ANY not in reached:
                yield Diagnostic(place, f'This can never be "{word}".{suggestion(word, words)}')

"""The loops over a window's taps, at the position `p` of one of its ends."""

from typing import NamedTuple

from ...grammar.ir.windows import Axis, Window
from .c_text import block, loop, plus, times


class _Reach(NamedTuple):
    """Along one axis."""

    tap: str
    taps: int
    far: str
    """The far coordinate, or "" if it is 0."""
    extent: int
    prelude: list[str]
    """Finds that coordinate, and skips a tap that has none."""
    repeats: int = 1
    """The number of far coordinates, if one tap joins them all."""


class TapLoops:
    def __init__(self, window: Window, at_sources: bool) -> None:
        rows, columns = (axis.sources if at_sources else axis.targets for axis in window)
        own = (
            ("p" * (rows > 1), "") if columns == 1 else ("", "p") if rows == 1 else (f"p / {columns}", f"p % {columns}")
        )
        self._axes = [_reach(*each, at_sources) for each in zip(window, own, "ab", "rc", strict=True)]
        high, low = self._axes
        self.tap = plus(times(high.tap, low.taps), low.tap)
        self.far = plus(times(high.far, low.extent), low.far)

    def around(self, body: list[str]) -> list[str]:
        for axis, name in zip(self._axes[::-1], "cr", strict=True):
            body = loop(name, axis.repeats, body) if axis.repeats > 1 else body
            if axis.tap:
                body = loop(axis.tap, axis.taps, [*axis.prelude, *body])
            elif axis.prelude:
                body = [*block("do", [*axis.prelude, *body])[:-1], "} while (0);"]
        return body


def _reach(axis: Axis, own: str, tap: str, far: str, at_sources: bool) -> _Reach:
    _, stride, dilation, padding = axis.taps
    used, reached = axis.reached()
    offsets = (used * dilation - padding).tolist()
    tap, prelude = tap * (len(used) > 1), []
    if used[-1] - used[0] == len(used) - 1:
        offset = plus(times(tap, dilation), offsets[0])
    else:
        prelude.append(f"static const long {tap}_offsets[] = {{{', '.join(map(str, offsets))}}};")
        offset = f"{tap}_offsets[{tap}]"
    if not at_sources:
        source = plus(times(own, stride), offset)
        if (reached < 0).any():
            prelude += [f"const long {far} = {source};", f"if ({far} < 0 || {far} >= {axis.sources}) continue;"]
        return _Reach(tap, len(used), far if (reached < 0).any() else source, axis.sources, prelude)
    distance = f"{own or 0} - ({offset or 0})"
    if stride == 0:
        prelude.append(f"if ({distance} != 0) continue;")
        return _Reach(tap, len(used), far * (axis.targets > 1), axis.targets, prelude, axis.targets)
    prelude.append(f"const long {far} = ({distance}) / {stride};")
    prelude.append(f"if (({distance}) % {stride} != 0 || {far} < 0 || {far} >= {axis.targets}) continue;")
    return _Reach(tap, len(used), far, axis.targets, prelude)

"""A model as one C header: its network, between the encoding of its columns and the decoding of its outputs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...grammar.errors import InputError
from ...interpreter import Network, NetworkFailure
from ...interpreter.export.c import Header, Wrapping, to_c
from ...interpreter.export.c_text import array, block, identifier, indented, number, plus, string
from ...interpreter.export.pruning import NoOutput
from ...interpreter.plan.arrangement import PlannedNetwork
from ..environments.spaces import Discrete, Spaces
from ..tables.text import as_numbers
from ..tasks.decision import with_factors
from ..tasks.encoding import (
    LARGEST_INPUT,
    SMALLEST_OUTPUT,
    CategoryColumn,
    Classes,
    Column,
    Encoding,
    NumberColumn,
    Quantities,
    Quantity,
)

_SCALING = "centre", "factor", "shift", "low", "high", "fill"


class _Placed(NamedTuple):
    column: Column
    cell: int
    """Where it is in a raw row."""
    position: int
    """Where its inputs begin in an encoded one."""


def c_header(network: Network, fitted_to: Encoding | Spaces | None, name: str, int8: bool = False) -> Header:
    """`network` is the one that evolved. With nothing that it was fitted to, `x` and `y` are its own."""
    name, wrapping = identifier(name), None
    if isinstance(fitted_to, Encoding):
        wrapping = _wrapping(fitted_to, network.spec.bounded, name)
    if not isinstance(fitted_to, Spaces):
        return to_c(network.planned(), name, int8, wrapping)
    spec, state = fitted_to.around(network)
    wrapping = Wrapping(len(spec.ports("input")), len(spec.ports("output")), about=list(_spaces_described(fitted_to)))
    header = to_c(PlannedNetwork.of(spec, state), name, int8, wrapping)
    return replace(header, state={memory: header.state[memory] for memory in network.state()})


class ByteLimit(NamedTuple):
    """On the flash and the RAM of a network's header together."""

    most: int
    fitted_to: Encoding | Spaces | None

    def check(self, network: Network) -> None:
        """It leaves room for a decision rule, which is fitted only after the search."""
        fitted_to = self.fitted_to
        if isinstance(fitted_to, Encoding) and isinstance(fitted_to.target, Classes):
            fitted_to = with_factors(fitted_to, np.ones(fitted_to.target.width))
        try:
            header = c_header(network, fitted_to, "model")
        except NoOutput:
            raise NetworkFailure(NetworkFailure.NO_OUTPUT) from None
        if header.flash + header.ram > self.most:
            raise NetworkFailure("more bytes than search.max_bytes")


def _wrapping(encoding: Encoding, bounded: bool, name: str) -> Wrapping:
    row, positions = len(encoding.order or encoding.columns), encoding.inputs // encoding.width
    wrapped = Wrapping(positions * row, encoding.target.width, about=list(_described(encoding, name)))
    marks = "".join(f" || value == {number(mark)}" for mark in as_numbers(encoding.missing))
    wrapped.functions += [
        *block(f"static inline int {name}_missing(float value)", [f"return value != value{marks};"]),
        "",
    ]
    placed = _placed(encoding)
    body = _scaled(wrapped, [each for each in placed if isinstance(each.column, NumberColumn)], name)
    for column, cell, position in placed:
        if isinstance(column, NumberColumn):
            body += _flag_and_cycles(column, f"x[{cell}]", position + 1, name)
        else:
            body += _categories(column, f"x[{cell}]", position, name)
    wrapped.functions += block(f"static inline void {name}_encode(const float *x, float *inputs)", body)
    each = f"{name}_encode(x + p * {row}, inputs + p * {encoding.width});"
    wrapped.before += [
        f"for (long p = 0; p < {positions}; p++) {each}" if positions > 1 else f"{name}_encode(x, inputs);"
    ]
    if isinstance(encoding.target, Classes):
        _decode_classes(wrapped, encoding.target, name)
    else:
        for position, part in enumerate(_quantities(encoding.target)):
            wrapped.after += _decoded_value(part, position, bounded)
    return wrapped


def _placed(encoding: Encoding) -> list[_Placed]:
    cells = {name: cell for cell, name in enumerate(encoding.order or (each.name for each in encoding.columns))}
    starts = accumulate((column.width for column in encoding.columns), initial=0)
    return [_Placed(column, cells[column.name], start) for column, start in zip(encoding.columns, starts, strict=False)]


def _scaled(wrapped: Wrapping, numbers: list[_Placed], name: str) -> list[str]:
    """Declares a table of the columns, and returns the loop that gives each its first input."""
    if not numbers:
        return []
    index, index_bytes = ("unsigned short", 2) if max(max(each[1:]) for each in numbers) < 2**16 else ("long", 4)
    rows = (
        f"{{{cell}, {position}, {', '.join(map(number, _scaling(column)))}}}," for column, cell, position in numbers
    )
    wrapped.declarations += [
        "/* How each number is standardised, and held near the range that training saw. */",
        f"typedef struct {{ {index} cell, input; float {', '.join(_SCALING)}; }} {name}_scaling;",
        *(f"static const {name}_scaling {name}_columns[{len(numbers)}] = {{", *indented(rows), "};"),
    ]
    wrapped.constant_bytes += (4 * len(_SCALING) + 2 * index_bytes) * len(numbers)
    return block(
        f"for (const {name}_scaling *c = {name}_columns; c < {name}_columns + {len(numbers)}; c++)",
        [
            "const float value = x[c->cell], z = (value - c->centre) * c->factor + c->shift;",
            f"inputs[c->input] = {name}_missing(value) ? c->fill : z < c->low ? c->low : z > c->high ? c->high : z;",
        ],
    )


def _scaling(column: Column) -> list[float]:
    """The shift makes up for rounding the centre, which may be far larger than the scale."""
    assert isinstance(column, NumberColumn)
    _check_range(column.name, abs(column.centre) + column.scale, 1 / column.scale)
    centre = float(np.float32(column.centre))
    low, high = column.limits or (-np.inf, np.inf)
    values = np.array([low, high, np.clip(column.fill, low, high)])
    held = ((values - column.centre) / column.scale).clip(-LARGEST_INPUT, LARGEST_INPUT)
    return [centre, 1 / column.scale, (centre - column.centre) / column.scale, *held]


def _check_range(name: str, *sizes: float) -> None:
    if max(sizes) > float(np.finfo(np.float32).max):
        raise InputError(f"The values of '{name}' are too large or too small for C's float. Give them in another unit.")


def _flag_and_cycles(column: NumberColumn, cell: str, position: int, name: str) -> Iterator[str]:
    missing = f"{name}_missing({cell})"
    if column.flagged:
        yield f"inputs[{position}] = {missing} ? 1.0f : 0.0f;"
    for cycle, (step, steps) in enumerate(column.cycles):
        # The remainder comes first, since it is exact, and a quotient of so large a number is not.
        angle = f"floorf(fmodf({cell}, {number(step * steps)}) / {number(step)}) * {number(2 * np.pi / steps)}"
        for at, wave in enumerate(("sinf", "cosf"), position + column.flagged + 2 * cycle):
            yield f"inputs[{at}] = {missing} ? 0.0f : {wave}({angle});"


def _codes(column: CategoryColumn) -> dict[str, float] | None:
    """Each category's own number, if they all are numbers that a float tells apart."""
    present = [each for each in column.categories if each]
    values = [value for each in present for value in as_numbers([each]) if abs(value) < 2**24]
    return dict(zip(present, values, strict=True)) if len(set(map(np.float32, values))) == len(present) else None


def _categories(column: CategoryColumn, cell: str, position: int, name: str) -> Iterator[str]:
    if (codes := _codes(column)) is None:
        chosen = f"inputs[{plus(position, 'j')}] = {cell} == (float)j ? 1.0f : 0.0f;"
        yield f"for (int j = 0; j < {column.width}; j++) {chosen}"
    for at, category in enumerate(column.categories, position):
        if not category:
            yield f"inputs[{at}] = {name}_missing({cell}) ? 1.0f : 0.0f;"
        elif codes:
            yield f"inputs[{at}] = {cell} == {number(codes[category])} ? 1.0f : 0.0f;"


def _decode_classes(wrapped: Wrapping, target: Classes, name: str) -> None:
    smallest, factor = number(SMALLEST_OUTPUT), f" * {name}_factors[j]" * bool(target.factors)
    if target.factors:
        wrapped.declarations += array(f"float {name}_factors[{target.width}]", np.array(target.factors, float))
        wrapped.constant_bytes += 4 * target.width
    head = f"for (int j = 0; j < {target.width}; j++)"
    raised = f"total += y[j] = (outputs[j] < {smallest} ? {smallest} : outputs[j]){factor};"
    wrapped.after += ["float total = 0.0f;", f"{head} {raised}", f"{head} y[j] /= total;"]
    best = ["int best = 0;", f"{head} if (y[j] > y[best]) best = j;", "return best;"]
    labels = [f"static const char *const labels[{target.width}] = {{"]
    labels += [*indented(f"{string(label)}," for label in target.labels), "};", "return labels[number];"]
    wrapped.extras += [*block(f"static inline int {name}_best(const float *y)", best), ""]
    wrapped.extras += block(f"static inline const char *{name}_label(int number)", labels)


def _quantities(target: Quantity | Quantities) -> tuple[Quantity, ...]:
    return target.parts if isinstance(target, Quantities) else (target,)


def _decoded_value(target: Quantity, position: int, bounded: bool) -> Iterator[str]:
    offset, slope = target.line(bounded)
    _check_range(target.name, abs(offset) + slope, 1 / slope, target.knee or 0)
    result, value = f"y[{position}]", f"{number(offset)} + {number(slope)} * outputs[{position}]"
    yield f"{result} = {value};" if target.knee is None else f"{result} = {number(target.knee)} * sinhf({value});"
    for relation, limit in zip("<>", target.limits or (), strict=False):
        yield f"if ({result} {relation} {number(limit)}) {result} = {number(limit)};"


def _described(encoding: Encoding, name: str) -> Iterator[str]:
    meanings = {column.name: _meaning(column) for column in encoding.columns}
    row = [column + meanings.get(column, " (not used)") for column in encoding.order or meanings]
    if encoding.log:
        yield f"Inputs: the log's last {encoding.shape[0]} rows, the oldest first. NAN is a missing value. A row has:"
    elif encoding.shape:
        yield f"Inputs: {' x '.join(map(str, encoding.shape))} raw values, in C order. NAN is a missing value."
    else:
        yield "Inputs, as raw values. NAN is a missing value."
    yield from _listed("x", row) if encoding.log or not encoding.shape else ()
    yield ""
    if isinstance(target := encoding.target, Classes):
        yield f"Outputs: the probability of each {target.name}. The answer is {name}_label({name}_best(y))."
        yield from _listed("y", target.labels)
    else:
        yield "Outputs:"
        yield from _listed("y", (part.name for part in _quantities(target)))


def _spaces_described(spaces: Spaces) -> Iterator[str]:
    for title, array_name, space, names in (
        ("The observation", "x", spaces.observation, spaces.observation_names),
        ("The action", "y", spaces.action, spaces.action_names),
    ):
        yield f"{title}:"
        if isinstance(space, Discrete):
            yield from _listed(array_name, [f"a whole number from {space.start} to {space.start + space.choices - 1}"])
        else:
            yield from _listed(array_name, names)


def _listed(array_name: str, meanings: Iterable[str]) -> Iterator[str]:
    return (f"  {array_name}[{position}]  {meaning}" for position, meaning in enumerate(meanings))


def _meaning(column: Column) -> str:
    if isinstance(column, NumberColumn):
        return ", in seconds since 1970" if column.kind == "date" else f", in {column.unit}" * bool(column.unit)
    if _codes(column) is not None:
        return f": one of {', '.join(filter(None, column.categories))}"
    codes = (f"{code} = {category}" for code, category in enumerate(column.categories) if category)
    return f": {', '.join(codes)}, -1 = any other"

"""What a task calls a network's input and output nodes."""

import re

from ...grammar import Spec
from ..environments.spaces import Spaces
from ..tasks.encoding import Classes, Encoding, Quantities


def port_names(spec: Spec, encoding: Encoding | Spaces | None) -> dict[int, str]:
    """By node. Generated names such as `column3` are left out."""
    ports, names = [*spec.ports("input"), *spec.ports("output")], _names(encoding) if encoding else []
    named = zip(ports, names, strict=True) if len(ports) == len(names) else ()
    return {node: name for node, name in named if not re.fullmatch(r"(column\d+)?", name)}


def _names(encoding: Encoding | Spaces) -> list[str]:
    if isinstance(encoding, Spaces):
        return encoding.port_names
    inputs: list[str] = []
    for column in encoding.columns:
        if column.kind == "category":
            inputs += [f"{column.name} = {category}" for category in column.categories]
        else:
            cycles = [f"{column.name} {wave} {k + 1}" for k in range(len(column.cycles)) for wave in ("sin", "cos")]
            inputs += [column.name, *[f"{column.name} missing"] * column.flagged, *cycles]
    if encoding.shape:  # A grid is drawn as one box.
        inputs = [""] * encoding.inputs
    target = encoding.target
    if isinstance(target, Classes):
        return [*inputs, *target.labels]
    return [*inputs, *(each.name for each in (target.parts if isinstance(target, Quantities) else [target]))]

"""Writing a model or an agent as JSON, and reading one that may have been damaged or edited since."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...grammar.errors import InputError
from ...grammar.ir.spec import Spec
from ..checksums import Damaged, model_checksum
from ..environments.spaces import Spaces
from ..tasks.encoding import Encoding
from ..tasks.metrics import Array

FORMAT = 2


def state_dtype(state: Mapping[str, Array]) -> str:
    return next((values.dtype.name for values in state.values()), "float32")


def written_model(own: Mapping[str, Any], spec: Spec, state: Mapping[str, Array], seed: int) -> str:
    """`own` holds a model's encoding, or an agent's spaces."""
    dtype = state_dtype(state)
    arrays = {name: values.tolist() for name, values in state.items()}
    data = {"format": FORMAT, **own, "spec": json.loads(spec.to_json()), "seed": seed, "dtype": dtype, "state": arrays}
    return json.dumps(data | {"checksum": model_checksum(data)})


def read_model(text: str | bytes) -> tuple[Encoding | Spaces, Spec, dict[str, Array], int]:
    """The encoding or the spaces, and the specification, state and seed."""
    try:
        return _read(json.loads(text))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"This is not a model that `syntapse export --json` wrote: {cause}.") from error


def _read(data: dict[str, Any]) -> tuple[Encoding | Spaces, Spec, dict[str, Array], int]:
    _require(type(data["format"]) is int and data["format"] > 0, "its format is no version number")
    if data["format"] > FORMAT:
        raise InputError(f"The model has format {data['format']}, which needs a newer Syntapse.")
    _require(type(data["seed"]) is int, "its seed is not a whole number")
    _require(data["dtype"] in ("float32", "float64"), "its dtype is neither float32 nor float64")
    encoding = Spaces.from_data(data["spaces"]) if "spaces" in data else Encoding.from_data(data["encoding"])
    spec = Spec.from_json(json.dumps(data["spec"]))
    ports = len(spec.ports("input")), len(spec.ports("output"))
    if isinstance(encoding, Spaces):
        _require(ports == (encoding.inputs, encoding.outputs), "its spaces don't fit its network")
    else:
        _require(ports == (encoding.inputs, encoding.target.width), "its encoding doesn't fit its network")
        _check_encoding(encoding, spec.bounded)
    learned = {
        f"{kind}.{memory.name}"
        for kind, program in spec.programs.items()
        for memory in program.memories
        if memory.role == "learned"
    }
    state = {name: _array(name, values, data["dtype"], name in learned) for name, values in data["state"].items()}
    if "checksum" in data and data["checksum"] != model_checksum(data):
        raise Damaged(
            "The model is damaged: it doesn't match its checksum. Export it again. "
            'If you edited it on purpose, remove the key "checksum".'
        )
    return encoding, spec, state, data["seed"]


def _array(name: str, values: Any, dtype: str, learned: bool) -> Array:
    """Kept memory may be infinite, as the start of a running maximum is. Learned memory may not."""
    numbers = isinstance(values, list) and set(map(type, values)) <= {int, float}
    _require(numbers, f"the state '{name}' is not a list of numbers")
    with np.errstate(over="ignore"):
        array = np.array(values, dtype)
    _require(not learned or np.isfinite(array).all(), f"the state '{name}' has a value that is not finite")
    return array


def _check_encoding(encoding: Encoding, bounded: bool) -> None:
    names = [column.name for column in encoding.columns]
    _require(names and len(set(names)) == len(names), "its columns are missing or repeated")
    _require(set(names) <= set(encoding.order or names), "the order of its columns leaves one out")
    if shape := encoding.shape:
        _require(len(shape) in (2, 3) and min(shape) > 0 and shape[-1] == encoding.width, "its shape is impossible")
        in_channels = len(names) == encoding.width and all(column.kind == "number" for column in encoding.columns)
        fits = len(shape) == 2 if encoding.log else in_channels and len(encoding.cells) in (0, encoding.inputs)
        _require(fits, "its columns don't fit its shape")
    for column in encoding.columns:
        if column.kind != "category":
            divisors = [column.scale, *np.ravel(column.cycles)]
            usable = (
                all(divisors) and np.isfinite([column.fill, column.centre, *(column.limits or ()), *divisors]).all()
            )
            _require(usable, f"the scaling of the column '{column.name}' is not finite")
    with np.errstate(all="ignore"):
        decoded = encoding.target.decode(np.full((1, encoding.target.width), 0.5), bounded)
    line = encoding.target.line(bounded) if encoding.target.kind == "regression" else ()
    _require(np.isfinite([*decoded.flat, *line]).all(), "the scaling of its target is not finite")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise Damaged(f"The model is damaged: {fault}.")

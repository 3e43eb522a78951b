"""NumPy's files: which arrays of an `.npz` are the inputs and the targets of which part."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...grammar.errors import InputError, suggestion
from ..tables.text import listed
from .identifiers import name_words
from .metrics import Array
from .rows import PARTS, Data
from .splits import TEST, TRAINING, VALIDATION

_PART_WORDS = {"train": TRAINING, "valid": VALIDATION, "val": VALIDATION, "test": TEST} | {
    word: part for part, word in enumerate(PARTS)
}
_INPUTS = {"x", "input", "inputs", "image", "images", "data", "features", "arr 0"}
_TARGETS = {"y", "target", "targets", "label", "labels", "arr 1"}


def is_archive(file: Any) -> bool:
    return Path(file).suffix.lower() in (".npz", ".npy")


def read_archive(path: Path, target: str | None) -> Data:
    """Arrays such as X and y, or x_train, y_train, x_test and y_test. `target` names the targets' array."""
    with _opened(path) as arrays:
        inputs = _by_part(arrays, _INPUTS, path)
        targets = _by_part(arrays, _TARGETS if target is None else {_role(target)[0]}, path)
        if TRAINING not in inputs or inputs.keys() != targets.keys():
            raise InputError(
                f"{path} has {listed(arrays)}, but needs inputs and targets, as np.savez(file, X=X, y=y) writes. "
                "It may add X_val and y_val, and X_test and y_test. The option 'target' names other targets."
            )
        parts = {part: Data(arrays[name], arrays[targets[part]]) for part, name in inputs.items()}
    return Data(parts[TRAINING].inputs, parts[TRAINING].targets, parts.get(VALIDATION), parts.get(TEST))


def read_inputs(path: Path) -> tuple[Array, list[str]]:
    """The rows to predict, and a note if there was a choice."""
    with _opened(path) as arrays:
        inputs = (
            list(arrays) if len(arrays) == 1 else [name for _, name in sorted(_by_part(arrays, _INPUTS, path).items())]
        )
        if not inputs:
            raise InputError(f"{path} has {listed(arrays)}, but the inputs must be its only array, or be named X.")
        return arrays[inputs[-1]], [f"Predicting the array '{inputs[-1]}' of {path}."] if inputs[1:] else []


def _role(name: str) -> tuple[str, int]:
    words = name_words(name)
    part = next((_PART_WORDS[word] for word in words if word in _PART_WORDS), TRAINING)
    return " ".join(word for word in words if word not in _PART_WORDS), part


def _by_part(arrays: Any, roles: set[str], path: Path) -> dict[int, str]:
    found: dict[int, str] = {}
    for name in arrays:
        role, part = _role(name)
        if role in roles and found.setdefault(part, name) != name:
            raise InputError(f"{path} has both '{found[part]}' and '{name}'. Save only the one that is meant.")
    return found


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Pickled objects are never loaded, since they can run code."""
    if not path.is_file():
        raise InputError(
            f"There is no file {path}.{suggestion(path.name, [each.name for each in path.parent.glob('*')])}"
        )
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            yield {"X": loaded} if isinstance(loaded, np.ndarray) else loaded
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it holds Python objects, or is another kind of file" if "pickle" in str(error) else error
        raise InputError(f"{path} can't be read as arrays of numbers or text: {cause}.") from error

"""`syntapse export`: a model for use outside its run."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from .predict import Individual, Saved
from .run import TrustCode


def export(
    saved: Saved,
    c: Annotated[Path | None, Option("--c", metavar="NAME.h", help="Write one C header, for a small device.")] = None,
    int8: Annotated[bool, Option("--int8", help="With --c: store the weights in 8 bits.")] = False,
    onnx: Annotated[Path | None, Option(metavar="FILE", help="Write ONNX, with the preprocessing included.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the model as one JSON object.")] = False,
    individual: Individual = None,
    trust_code: TrustCode = False,
) -> None:
    """Export the model of a run, or one individual, as C, ONNX or JSON."""
    from ...experiments.runs.exporting import stored_header
    from ...experiments.runs.reader import load_model
    from ...experiments.tables.text import counted, listed

    _check(c, int8, onnx, as_json)
    if c is not None:
        header, origin = stored_header(Path(saved), individual, c.stem, int8, trust_code)
        _write(c, header.text(origin).encode(errors="replace"))
        entry = f"{header.name}_reset and {header.name}_step" if header.remembers else f"{header.name}_predict"
        print(f"Wrote {c}, with {entry}.", *header.memory, *origin[len(origin) - int8 :], sep="\n", file=sys.stderr)
    if onnx is None and not as_json:
        return
    model = load_model(saved, individual, trust_code=trust_code)
    if onnx is not None:
        exported = model.to_onnx()
        _write(onnx, exported.SerializeToString())
        names = listed(each.name for each in exported.graph.input)
        print(f"Wrote {onnx}, with {counted(len(exported.graph.input), 'input')}: {names}.", file=sys.stderr)
    if as_json:
        print(model.to_json())


def _check(c: Path | None, int8: bool, onnx: Path | None, as_json: bool) -> None:
    from ...grammar.errors import InputError
    from ...interpreter.export.c import GUARD

    if c is None and onnx is None and not as_json:
        raise InputError("Say what to export: --c NAME.h, --onnx FILE, or --json for standard output.")
    if int8 and c is None:
        raise InputError("--int8 goes with --c NAME.h.")
    if c is not None and c.is_file() and c.stat().st_size and GUARD.encode() not in c.read_bytes():
        raise InputError(f"{c} exists and isn't an exported header, so it was left alone. Name another file.")
    if onnx is not None and find_spec("onnx") is None:
        raise InputError("Writing ONNX needs the extra 'onnx', which is one package: pip install onnx.")
    if onnx is not None and onnx.exists() and onnx.suffix.lower() != ".onnx":
        raise InputError(f"{onnx} exists and isn't an .onnx file, so it was left alone. Name another file.")


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


COMMANDS = [export]

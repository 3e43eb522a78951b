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
    onnx: Annotated[Path | None, Option(metavar="FILE", help="Write ONNX, with the preprocessing included.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the model as one JSON object.")] = False,
    individual: Individual = None,
    trust_code: TrustCode = False,
) -> None:
    """Export the model of a run, or one individual, as ONNX or JSON."""
    from ...experiments.runs.reader import load_model
    from ...grammar.errors import InputError

    if onnx is None and not as_json:
        raise InputError("Say what to export: --onnx FILE, or --json for standard output.")
    if onnx is not None and find_spec("onnx") is None:
        raise InputError("Writing ONNX needs the extra 'onnx', which is one package: pip install onnx.")
    if onnx is not None and onnx.exists() and onnx.suffix.lower() != ".onnx":
        raise InputError(f"{onnx} exists and isn't an .onnx file, so it was left alone. Name another file.")
    model = load_model(saved, individual, trust_code=trust_code)
    if onnx is not None:
        from ...experiments.models.export_onnx import model_to_onnx

        exported = model_to_onnx(model)
        onnx.parent.mkdir(parents=True, exist_ok=True)
        onnx.write_bytes(exported.SerializeToString())
        print(f"Wrote {onnx}, with {len(exported.graph.input)} inputs, one for each column.", file=sys.stderr)
    if as_json:
        print(model.to_json())


COMMANDS = [export]

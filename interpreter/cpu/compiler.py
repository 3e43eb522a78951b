"""Compiles each kernel when it is first needed, and keeps its object code on disk."""

import os
import tempfile
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from platformdirs import user_cache_path

from ...grammar.ir.expression import Expr, walk
from ..jit import sealed, source_digest, unsealed
from ..plan.values import INTERNING
from .emitter import emit
from .rows import emit_rows
from .shapes import Kernel, Shape
from .target import Target


def cache_folder() -> Path:
    return Path(os.environ.get("SYNTAPSE_CACHE") or user_cache_path("syntapse"))


@cache
def address(shape: Shape | None, batched: bool, tile: int, target: Target) -> int:
    kernel = Kernel(shape, batched, tile)
    name = (
        "k"
        + sha256(
            f"{llvmlite.__version__} {source_digest('cpu/*.py')} {target} {_describe(kernel)}".encode()
        ).hexdigest()[:40]
    )
    with INTERNING:
        loader = _loader(target)
        if not (found := loader.get_function_address(name)):
            code = _recall(name) or _keep(name, object_code(name, kernel, target))
            loader.add_object_file(llvm.ObjectFileRef.from_data(code))
            loader.finalize_object()
            found = loader.get_function_address(name)
    return int(found)


def object_code(name: str, kernel: Kernel, target: Target) -> bytes:
    module = llvm.parse_assembly((emit if kernel.shape else emit_rows)(name, kernel, target), llvm.create_context())
    module.verify()
    return bytes(_machine(target).emit_object(module))


def _describe(part: Any) -> str:
    """Like `repr`, but linear in the size of a shared expression graph."""
    if isinstance(part, Expr):
        table = {expr: position for position, expr in enumerate(walk([part]))}
        return repr([(expr.op, expr.type, expr.name, [table[arg] for arg in expr.args]) for expr in table])
    if isinstance(part, tuple) or is_dataclass(part):
        inner = part if isinstance(part, tuple) else (getattr(part, each.name) for each in fields(part))
        return f"{type(part).__name__}({', '.join(map(_describe, inner))})"
    return repr(part)


def _new_machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    architecture = llvm.Target.from_triple(target.triple)
    return architecture.create_target_machine(
        target.cpu, target.features, opt=2, reloc="pic", codemodel="small", jit=True
    )


_machine = cache(_new_machine)


@cache
def _loader(target: Target) -> Any:
    """llvmlite's own memory manager keeps a kernel's code and constants together, as they must be within 2 GB."""
    empty = llvm.parse_assembly("", llvm.create_context())
    return llvm.create_mcjit_compiler(empty, _new_machine(target), use_lmm=True)


def _recall(name: str) -> bytes | None:
    with suppress(OSError):
        return unsealed(name, (cache_folder() / name).read_bytes())
    return None


def _keep(name: str, code: bytes) -> bytes:
    with suppress(OSError):  # with nowhere to write, each process compiles for itself
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=cache_folder(), delete=False) as file:
            file.write(sealed(name, code))
        os.replace(file.name, cache_folder() / name)
    return code

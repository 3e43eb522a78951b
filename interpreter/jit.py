"""Numba as the interpreter uses it, and the checksums that guard all cached machine code."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import IndexDataCacheFile
from numba.core.serialize import dumps

Function = TypeVar("Function", bound=Callable[..., object])


def jit(function: Function) -> Function:
    """Compiles on first use, and caches the code where there is a place to write.

    The function can't make arrays. It then counts no references, which saves time both to compile and to run.
    """
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
    with suppress(RuntimeError):
        dispatcher.enable_caching()
        dispatcher._cache._cache_file = _CheckedCacheFile(dispatcher._cache._cache_file)
    return cast(Function, dispatcher)


def entry_point(function: Any, *arguments: object) -> Callable[..., Any]:
    """A `jit` function compiled for the types of these arguments. It is quicker to call, as it doesn't check them."""
    return cast(Callable[..., Any], function.compile(tuple(map(numba.typeof, arguments))))


@cache
def source_digest(*patterns: str) -> str:
    """Changes with those files of the interpreter, so that no compiled code outlives the source that it came from."""
    sources = (source for pattern in patterns for source in sorted(Path(__file__).parent.glob(pattern)))
    return sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def sealed(name: str, code: bytes) -> bytes:
    return sha256(name.encode() + code).digest() + code


def unsealed(name: str, stored: bytes) -> bytes | None:
    """None if the code is damaged, or was sealed under another name."""
    code = stored[sha256().digest_size :]
    return code if sealed(name, code) == stored else None


class _CheckedCacheFile:
    """Numba trusts its cache, and would fail on every later run, or crash. Here a bad entry is compiled again."""

    def __init__(self, file: IndexDataCacheFile) -> None:
        self._file: Any = file

    def _name(self, key: Any) -> str:
        """Numba watches only the function's own file, and not those whose functions it calls."""
        return f"{source_digest('noise.py', 'cpu/driver.py')} {key}"

    def load(self, key: Any) -> Any:
        try:
            code = unsealed(self._name(key), self._file.load(key) or b"")
        except Exception:  # unpickling damaged bytes can raise anything
            self.flush()
            return None
        return pickle.loads(code) if code else None

    def save(self, key: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that can't be replaced
            self._file.save(key, sealed(self._name(key), dumps(data)))

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()

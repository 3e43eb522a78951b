"""Kernels work on whole tiles. Here the arena and the tables end at a page that can't be touched."""

import ctypes
import mmap
import sys

import numpy as np
import pytest
from agreement import outcome
from random_specs import random_spec

from syntapse import Network
from syntapse.interpreter.cpu import engine as compiled

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")


def fenced(array):
    size = array.nbytes + -array.nbytes % mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages.ctypes.data + size), mmap.PAGESIZE, 0) == 0
    copy = pages[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class FencedExecutable(compiled.Executable):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.arena = fenced(self.arena)


@pytest.mark.parametrize("batch", [1, 5, 35])
@pytest.mark.parametrize(("seed", "wide"), [(102, (70, 1, 130)), (104, (9, 17, 33))])
def test_no_kernel_reaches_past_its_arena_or_table(seed, wide, batch, monkeypatch):
    spec, rng = random_spec(seed, wide), np.random.default_rng(seed)
    X, Y = (rng.random((37, len(spec.ports(port))), np.float32) for port in ("input", "target"))
    expected = outcome(Network(spec), X, Y, batch, 1)
    monkeypatch.setattr(compiled, "Executable", FencedExecutable)
    np.testing.assert_equal(outcome(Network(spec), fenced(X), fenced(Y), batch, 1), expected)

"""Compiles exported headers, many in one program, and runs them on rows."""

import shutil
import subprocess

import numpy as np
import pytest

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wshadow", "-Wdouble-promotion", "-Wconversion"]
SANITIZED = ["cc", "-std=c99", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
CPP = ["c++", "-x", "c++", "-std=c++11", "-O2"]
needs_compiler = pytest.mark.skipif(not (shutil.which("cc") and shutil.which("c++")), reason="needs cc and c++")


def driver(folder, cases):
    """Each case is a header's name, its text, and the rows of one episode. The program prints the outputs' bits."""
    lines = ["#include <stdio.h>", "#include <string.h>", "#include <stdint.h>"]
    lines += ["static void show(const float *y, int n) { for (int j = 0; j < n; j++) {"]
    lines += ['uint32_t bits; memcpy(&bits, y + j, 4); printf("%lu ", (unsigned long)bits); } }']
    for name, text, rows in cases:
        (folder / f"{name}.h").write_text(text, encoding="utf-8")
        upper, remembers = name.upper(), f"{name}_reset(" in text
        bits = ",".join(f"{each}u" for each in np.asarray(rows, np.float32).view(np.uint32).ravel())
        lines += [f'#include "{name}.h"', f"static void run_{name}(void) {{ static const uint32_t rows[] = {{{bits}}};"]
        lines += [f"float x[{upper}_INPUTS], y[{upper}_OUTPUTS];"]
        lines += [f"{name}_state state; {name}_reset(&state);"] * remembers
        lines += [f"for (int row = 0; row < {len(rows)}; row++) {{ memcpy(x, rows + row * {upper}_INPUTS, sizeof x);"]
        lines += [f"{name}_step(&state, x, y);" if remembers else f"{name}_predict(x, y);"]
        lines += [f'show(y, {upper}_OUTPUTS); }} puts(""); }}']
    lines += ["int main(void) {", *(f"run_{name}();" for name, _, _ in cases), "return 0; }", ""]
    (folder / "main.c").write_text("\n".join(lines))
    return folder / "main.c"


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def parsed(printed, cases):
    lines = zip(printed.splitlines(), cases, strict=True)
    return [np.array(line.split(), np.uint32).view(np.float32).reshape(len(case[2]), -1) for line, case in lines]


def outputs(folder, cases, compiler=SANITIZED):
    call(*compiler, *STRICT, driver(folder, cases), "-o", folder / "main", "-lm")
    return parsed(call(folder / "main", env={"ASAN_OPTIONS": "detect_leaks=0"}), cases)


def assert_near(found, expected, name="", tolerance=1e-5):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * max(abs(expected).max(), 1e-2), err_msg=name)

"""Translates a network's prediction to one C header, from the same plan that the engine runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from string import Template

from ..contract import Array
from ..plan.arrangement import PlannedNetwork
from ..plan.planning import planning
from .c_function import Function
from .c_memory import Memory
from .c_text import block, comment, identifier, plus
from .pruning import pruned
from .sharing import share_terms

GUARD = "_SYNTAPSE_H"
_DENSE = Template("""\
/* out = start + x times a matrix. Four sums at a time stay in registers, or fill a vector.
   x is volatile only to keep gcc -O3 from vectorising along it instead, which is three times slower. */
static void $name(float *out, const float *start, $weights,
        const volatile float *x, int rows, int columns) {
    int j = 0;
    for (; j + 4 <= columns; j += 4) {
        float a = $from0, b = $from1, c = $from2, d = $from3;
        for (long k = 0; k < rows; k++) {
            const $type *const w = weights + k * columns + j;
            const float value = x[k];
            a += w[0] * value, b += w[1] * value, c += w[2] * value, d += w[3] * value;
        }
        out[j] = $to0, out[j + 1] = $to1;
        out[j + 2] = $to2, out[j + 3] = $to3;
    }
    for (; j < columns; j++) {
        float a = $from0;
        for (long k = 0; k < rows; k++) a += weights[k * columns + j] * x[k];
        out[j] = $to0;
    }
}""")
_CODE_BYTES = {r"\bfor\b": 20, r"\w\(": 12, r"dense8?\(": 12, r"\[": 2, r"\df\b": 4, r" [-+*/]=? ": 2}
_CODE_BYTES |= {r"[?]|\bif\b|&&|\|\|": 20, r"\bvoid \w+_(predict|step)\(": 64}
"""What each such piece of the text adds, as gcc -Os compiles it for a Cortex-M4. The sum errs on the high side."""
_DENSE_BYTES = {False: 190, True: 310}
"""The code of the dense function, by whether its weights have 8 bits."""
_CALL_BYTES = 128
"""Of the stack, for saved registers and return addresses."""


@dataclass
class Wrapping:
    """What a header does around its network, which reads `inputs` and writes `outputs`. All lists are of lines."""

    columns: int
    """The length of `x`."""
    results: int
    """The length of `y`."""
    about: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    constant_bytes: int = 0
    functions: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    """Functions that take no room unless the user calls them."""


@dataclass(frozen=True)
class Header:
    name: str
    parts: list[Iterable[str]]
    """The paragraphs of its code. A search that asks only for its size never has the weights written out."""
    about: list[str]
    """What the inputs and outputs mean."""
    remembers: bool
    constant_bytes: int
    code_bytes: int
    """An estimate, since it depends on the compiler."""
    stack_bytes: int
    state_bytes: int
    state: dict[str, Array]
    """The network's lasting memory as the header has it, so with any rounding."""

    @cached_property
    def code(self) -> str:
        return "\n\n".join(filter(None, map("\n".join, self.parts)))

    @property
    def flash(self) -> int:
        return self.constant_bytes + self.code_bytes

    @property
    def ram(self) -> int:
        return self.stack_bytes + self.state_bytes

    @property
    def memory(self) -> list[str]:
        parts = f" ({self.stack_bytes:,} of stack, and {self.state_bytes:,} for each {self.name}_state)"
        return [
            f"Flash: about {self.flash:,} bytes ({self.constant_bytes:,} of constants, the rest code), besides libm.",
            f"RAM: about {self.ram:,} bytes{parts if self.remembers else ' of stack'}, besides x and y.",
        ]

    def text(self, origin: Sequence[str] = ()) -> str:
        """`origin` says where the model came from."""
        name, upper = self.name, self.name.upper()
        calls = [f"{name}_predict(x, y);"]
        if self.remembers:
            calls = [f"{name}_state state;", f"{name}_reset(&state);       // when an episode begins"]
            calls.append(f"{name}_step(&state, x, y);  // for each of its steps")
        usage = [f"    {line}" for line in [f"float x[{upper}_INPUTS], y[{upper}_OUTPUTS];", *calls]]
        title = [f"{name}: a neural network from Syntapse, in C99 or C++. Link with -lm."]
        paragraphs = filter(None, [title, usage, origin, self.memory, self.about])
        return "\n".join([*comment([line for lines in paragraphs for line in ["", *lines]][1:]), "", self.code])


@planning()
def to_c(network: PlannedNetwork, name: str, int8: bool = False, wrapping: Wrapping | None = None) -> Header:
    """With no wrapping, `x` and `y` are the network's own inputs and outputs."""
    name, remembers = identifier(name), network.spec.remembers
    memory = Memory(network, name, int8)
    share_terms(network.plan.presentations[0], network.widths)
    start, step = (Function(routine, memory) for routine in pruned(network.plan))
    inputs, outputs = (len(network.spec.ports(port)) for port in ("input", "output"))
    state, entry = [f"{name}_state *state"] * remembers, f"{name}_{'step' if remembers else 'predict'}"
    parameters = [*state, "const float *x", "float *y"]
    functions = [_function(f"{name}_reset", state, start.lines)] * remembers
    around = wrapping or Wrapping(inputs, outputs)
    wrapped = bool(around.before)
    functions.append(_function(f"{name}_network" if wrapped else entry, parameters, step.lines))
    floats = max(start.stack_floats, step.stack_floats + (inputs + outputs) * wrapped)
    if wrapped:
        network_call = f"{name}_network({'state, ' * remembers}inputs, outputs);"
        body = [f"float inputs[{inputs}], outputs[{outputs}];", *around.before, network_call, *around.after]
        functions += [around.functions, _function(entry, parameters, body)]
    upper, state_size = name.upper(), max(memory.state_size, 1) * remembers
    parts: list[Iterable[str]] = [
        [f"#ifndef {upper}{GUARD}", f"#define {upper}{GUARD}"],
        ["#include <math.h>"],
        [f"#define {upper}_INPUTS {around.columns}", f"#define {upper}_OUTPUTS {around.results}"],
        [f"typedef struct {{ float memory[{state_size}]; }} {name}_state;"] * remembers,
        around.declarations,
        chain(*memory.declarations),
        *(_dense(name, quantised) for quantised in sorted(memory.kernels)),
        *functions,
        around.extras,
        ["#endif", ""],
    ]
    written = "\n".join(line for function in functions for line in function)
    code_bytes = sum(size * len(re.findall(pattern, written)) for pattern, size in _CODE_BYTES.items())
    return Header(
        name,
        parts,
        around.about,
        remembers,
        memory.constant_bytes + around.constant_bytes,
        code_bytes + sum(_DENSE_BYTES[quantised] for quantised in memory.kernels),
        4 * floats + _CALL_BYTES,
        4 * state_size,
        {cells.name: memory.rounded[cells.order] for cells in network.storage.cells},
    )


def _function(name: str, parameters: list[str], body: list[str]) -> list[str]:
    words = set(re.findall(r"\w+", " ".join(body)))
    unused = [f"(void){word};" for word in (each.rpartition("*")[2] for each in parameters) if word not in words]
    return block(f"static inline void {name}({', '.join(parameters)})", [*unused, *body])


def _dense(name: str, quantised: bool) -> list[str]:
    type = "signed char" if quantised else "float"
    parts = {"name": f"{name}_dense{'8' * quantised}", "type": type}
    parts["weights"] = f"const {type} *weights" + ", const float *scales" * quantised
    for lane, total in enumerate("abcd"):
        at = f"[{plus('j', lane)}]"
        parts[f"from{lane}"] = "0" if quantised else f"start{at}"
        parts[f"to{lane}"] = f"start{at} + {total} * scales{at}" if quantised else total
    return _DENSE.substitute(parts).splitlines()

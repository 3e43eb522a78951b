"""The hand-written trainers that the engine is measured against. Each gives a function that trains for some epochs."""

import ctypes
import ctypes.util
import os
from functools import cache, partial
from itertools import pairwise

import numpy as np

os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false")

import jax
import jax.numpy as jnp

RATE = 0.05


@cache
def _fann():
    path = ctypes.util.find_library("floatfann")
    if path is None:
        raise SystemExit("FANN is not installed. On Debian: apt-get install libfann2")
    library = ctypes.CDLL(path)
    library.fann_create_standard_array.restype = library.fann_create_train.restype = ctypes.c_void_p
    return library


class _FannData(ctypes.Structure):
    _fields_ = (
        *[("errno", ctypes.c_int), ("log", ctypes.c_void_p), ("message", ctypes.c_char_p)],
        *[(name, ctypes.c_uint) for name in ("rows", "inputs", "outputs")],
        *[(name, ctypes.POINTER(ctypes.c_void_p)) for name in ("input", "output")],
    )


def fann(widths, X, Y, batch):
    """FANN's batch is a whole data set, so each batch is a set of its own, and the cost of calling is taken off."""
    library = _fann()
    net = ctypes.c_void_p(library.fann_create_standard_array(len(widths), (ctypes.c_uint * len(widths))(*widths)))
    incremental, whole_set, sigmoid, squared_error = 0, 1, 3, 0
    library.fann_set_training_algorithm(net, incremental if batch == 1 else whole_set)
    library.fann_set_activation_function_hidden(net, sigmoid)
    library.fann_set_activation_function_output(net, sigmoid)
    library.fann_set_train_error_function(net, squared_error)
    library.fann_set_learning_rate(net, ctypes.c_float(RATE))
    rows = len(X) if batch == 1 else batch
    sets = []
    for start in range(0, len(X), rows):
        data = ctypes.c_void_p(library.fann_create_train(rows, widths[0], widths[-1]))
        fields = _FannData.from_address(data.value)
        for table, first_row in ((X, fields.input[0]), (Y, fields.output[0])):
            part = np.ascontiguousarray(table[start : start + rows])
            ctypes.memmove(first_row, part.ctypes.data, part.nbytes)
        sets.append(data)

    def train(epochs):
        for data in sets:  # all epochs on one set in one call: the same work, without Python between the batches
            library.fann_train_on_data(net, data, epochs, 0, ctypes.c_float(-1))

    return train


def _layers(widths, key):
    keys = jax.random.split(key, len(widths))
    return [
        (jax.random.uniform(key, (a, b), minval=-1, maxval=1) * (3 / a) ** 0.5, jnp.zeros(b))
        for key, (a, b) in zip(keys, pairwise(widths), strict=False)
    ]


def _scanner(step, state, X, Y, batch, networks=None):
    batches = (jnp.asarray(X.reshape(-1, batch, X.shape[1])), jnp.asarray(Y.reshape(-1, batch, Y.shape[1])))
    if batch == 1:
        batches = tuple(table[:, 0] for table in batches)

    def run(state, batches, epochs):
        def epoch(_, state):
            return jax.lax.scan(lambda state, pair: (step(state, *pair), None), state, batches)[0]

        return jax.lax.fori_loop(0, epochs, epoch, state)

    compiled = jax.jit(jax.vmap(run, (0, None, None)) if networks else run)
    return lambda epochs: jax.block_until_ready(compiled(state, batches, epochs))


def jax_logistic(widths, X, Y, batch, networks=None):
    """With `networks`, that many of one shape are trained at once by `vmap`."""

    def error(layers, x, y):
        for weights, bias in layers:
            x = jax.nn.sigmoid(x @ weights + bias)
        return 0.5 * jnp.sum((x - y) ** 2)

    def step(layers, x, y):
        return jax.tree.map(lambda value, slope: value - RATE * slope, layers, jax.grad(error)(layers, x, y))

    key = jax.random.key(0)
    state = jax.vmap(partial(_layers, widths))(jax.random.split(key, networks)) if networks else _layers(widths, key)
    return _scanner(step, state, X, Y, batch, networks)


def _with_adam(slopes_of, widths, X, Y, batch, rate=0.001, decay=1e-4):
    def step(state, x, y):
        layers, mean, square, unset = state
        slopes = [
            (of_weights / batch + decay * weights, of_bias / batch)
            for (of_weights, of_bias), (weights, _) in zip(slopes_of(layers, x, y), layers, strict=True)
        ]
        unset = unset * jnp.array([0.9, 0.999])
        mean = jax.tree.map(lambda old, slope: 0.9 * old + 0.1 * slope, mean, slopes)
        square = jax.tree.map(lambda old, slope: 0.999 * old + 0.001 * slope**2, square, slopes)
        size, spread = rate / (1 - unset[0]), 1 / (1 - unset[1])

        def moved(value, mean, square):
            return value - size * mean / (jnp.sqrt(square * spread) + 1e-8)

        return jax.tree.map(moved, layers, mean, square), mean, square, unset

    layers = _layers(widths, jax.random.key(0))
    zeros = jax.tree.map(jnp.zeros_like, layers)
    return _scanner(step, (layers, zeros, zeros, jnp.ones(2)), X, Y, batch)


def jax_relu(widths, X, Y, batch):
    """ReLU layers, softmax with cross-entropy, Adam with weight decay."""

    def error(layers, x, y):
        for weights, bias in layers[:-1]:
            x = jax.nn.relu(x @ weights + bias)
        return -jnp.sum(y * jax.nn.log_softmax(x @ layers[-1][0] + layers[-1][1]))

    return _with_adam(jax.grad(error), widths, X, Y, batch)


def jax_settling(widths, X, Y, batch, stride=0.7, nudge=0.02, tolerance=0.02, patience=30):
    """Predictive coding with tanh and softmax: hidden states relax until no error moves by more than the tolerance."""

    def slopes(layers, x, y):
        x, y = jnp.atleast_2d(x, y)
        states = [x @ layers[0][0] + layers[0][1]]
        first = states[0]
        for weights, bias in layers[1:-1]:
            states.append(jnp.tanh(states[-1]) @ weights + bias)

        def errors_of(states):
            sums = [first, *(jnp.tanh(s) @ w + b for s, (w, b) in zip(states, layers[1:], strict=True))]
            return [*((s - p) / nudge for s, p in zip(states, sums, strict=False)), y - jax.nn.softmax(sums[-1])]

        def relax(carried):
            states, errors, _, turn = carried
            pulls = [
                (1 - jnp.tanh(s) ** 2) * (e @ w.T) for s, e, (w, _) in zip(states, errors[1:], layers[1:], strict=True)
            ]
            states = [s + stride * nudge * (pull - e) for s, pull, e in zip(states, pulls, errors, strict=False)]
            after = errors_of(states)
            moved = jnp.stack([jnp.abs(new - old).max() for new, old in zip(after, errors, strict=True)]).max()
            return states, after, moved, turn + 1

        def unsettled(carried):
            return (carried[2] > tolerance) & (carried[3] < patience)

        states, errors, *_ = jax.lax.while_loop(unsettled, relax, (states, errors_of(states), jnp.float32(1), 0))
        return [(-a.T @ e, -e.sum(0)) for a, e in zip([x, *map(jnp.tanh, states)], errors, strict=True)]

    return _with_adam(slopes, widths, X, Y, batch)

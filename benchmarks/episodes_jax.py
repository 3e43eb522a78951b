"""The trace rules of `online`, written by hand in JAX: one layer of cells, a linear readout, and SGD with momentum."""

import os

os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false")

import jax
import jax.numpy as jnp

RATE, MOMENTUM = 0.001, 0.9


def _with_one(*parts):
    return jnp.concatenate([*parts, jnp.ones_like(parts[0][..., :1])], -1)


def dense(layer, lag, h, traces, x):
    """The weights have a row for each input, each cell and the bias."""
    heard, share = _with_one(x, h), 1 / (1 + lag)
    value = jnp.tanh(heard @ layer["W"])
    trace = (1 - share) * traces["W"] + heard[..., None] * (share * (1 - value**2))[..., None, :]
    return h + share * (value - h), {"W": trace}


def gated(layer, lag, h, traces, x):
    """`W` and `G` have a row for each input and the bias. `w` and `g` weigh a cell's own state."""
    heard = _with_one(x)
    value = jnp.tanh(heard @ layer["W"] + layer["w"][0] * h)
    share = 1 / (1 + lag * jnp.exp(-(heard @ layer["G"] + layer["g"][0] * h)))
    by_value, by_gate = share * (1 - value**2), share * (1 - share) * (value - h)
    by_h = 1 - share + by_value * layer["w"][0] + by_gate * layer["g"][0]
    traces = {
        "W": by_h[..., None, :] * traces["W"] + heard[..., None] * by_value[..., None, :],
        "G": by_h[..., None, :] * traces["G"] + heard[..., None] * by_gate[..., None, :],
        "w": by_h[..., None, :] * traces["w"] + (by_value * h)[..., None, :],
        "g": by_h[..., None, :] * traces["g"] + (by_gate * h)[..., None, :],
    }
    return h + share * (value - h), traces


def _moved(weights, trend, change):
    trend = jax.tree.map(lambda old, new: MOMENTUM * old + new, trend, change)
    return jax.tree.map(lambda old, new: old + RATE * new, weights, trend), trend


def _presented(cell, weights, lag, h, traces, x, y):
    """Also returns each cell's error, and the readout's inputs and errors."""
    h, traces = cell(weights, lag, h, traces, x)
    heard = _with_one(x, h)
    error = y - heard @ weights["V"]
    return h, traces, error @ weights["V"][x.shape[-1] : -1].T, heard, error


def _zeros(weights, *lanes):
    return {name: jnp.zeros((*lanes, *each.shape)) for name, each in weights.items() if name != "V"}


def _stepwise(cell, lag, state, episode):
    """Batch 1: the weights move at every step."""

    def step(carry, pair):
        (weights, trend), h, traces = carry
        h, traces, back, heard, error = _presented(cell, weights, lag, h, traces, *pair)
        change = {name: back * trace for name, trace in traces.items()} | {"V": jnp.outer(heard, error)}
        return (_moved(weights, trend, change), h, traces), None

    return jax.lax.scan(step, (state, jnp.zeros_like(lag), _zeros(state[0])), episode)[0][0]


def _batched(cell, lag, state, batch, late):
    """With `late`, each episode keeps its own sums until the batch ends, which XLA sometimes runs faster."""
    weights, size = state[0], batch[0].shape[1]

    def step(carry, pair):
        h, traces, sums, readout = carry
        h, traces, back, heard, error = _presented(cell, weights, lag, h, traces, *pair)
        changes = {name: back[:, None] * trace for name, trace in traces.items()}
        sums = {name: sums[name] + (each if late else each.sum(0)) for name, each in changes.items()}
        return (h, traces, sums, readout + heard.T @ error), None

    sums = _zeros(weights, size) if late else _zeros(weights)
    start = jnp.zeros((size, len(lag))), _zeros(weights, size), sums, jnp.zeros_like(weights["V"])
    *_, sums, readout = jax.lax.scan(step, start, batch)[0]
    change = {name: each.sum(0) if late else each for name, each in sums.items()} | {"V": readout}
    return _moved(*state, jax.tree.map(lambda total: total / size, change))


def trainer(cell, weights, lag, X, Y, batch, late=False):
    """Returns a function that trains for some epochs from `weights`, in one compiled call, and gives the new ones."""
    weights, lag = jax.tree.map(jnp.float32, (weights, lag))
    by_step = (each.reshape(-1, batch, *each.shape[1:]).swapaxes(1, 2) for each in (X, Y))
    batches = tuple(jnp.asarray(each[:, :, 0] if batch == 1 else each) for each in by_step)

    def learn(state, each):
        return _stepwise(cell, lag, state, each) if batch == 1 else _batched(cell, lag, state, each, late), None

    @jax.jit
    def train(weights, batches, epochs):
        start = weights, jax.tree.map(jnp.zeros_like, weights)
        return jax.lax.fori_loop(0, epochs, lambda _, state: jax.lax.scan(learn, state, batches)[0], start)[0]

    return lambda epochs: jax.block_until_ready(train(weights, batches, epochs))

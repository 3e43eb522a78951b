"""The networks of grids_speed.py in JAX and in PyTorch. Each trainer is a function that trains for some epochs."""

import os
from time import process_time

import numpy as np

os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false")

import jax
import jax.numpy as jnp
import optax
import torch
from timing import seconds
from torch import nn

torch.set_num_threads(1)


def _jax_forward(layers, weights, x, classes):
    """`weights(shape)` supplies each array in turn."""
    for kind, width, kernel, stride, dilation in layers:
        axes = x.ndim - 2
        if kind == "conv":
            names = ("NHC", "HIO", "NHC") if axes == 1 else ("NHWC", "HWIO", "NHWC")
            filters, padding = weights((*[kernel] * axes, x.shape[-1], width)), [(kernel // 2 * dilation,) * 2] * axes
            x = jax.lax.conv_general_dilated(x, filters, [stride] * axes, padding, None, [dilation] * axes, names)
            x = jax.nn.relu(x + weights((width,)))
        elif kind == "pool":  # Reshaping is much faster than `reduce_window`.
            patches = [part for extent in x.shape[1:-1] for part in (extent // width, width)]
            x = x.reshape(len(x), *patches, -1).max(axis=tuple(range(2, 2 * axes + 1, 2)))
        else:
            x = _jax_recurrent(kind, width, weights, x)
    x = x.reshape(len(x), -1)
    return x @ weights((x.shape[1], classes)) + weights((classes,))


def _jax_recurrent(kind, width, weights, x):
    size = (3 if kind == "gru" else 4) * width
    drives, loop = x.swapaxes(0, 1) @ weights((x.shape[-1], size)) + weights((size,)), weights((width, size))
    zeros, bias = jnp.zeros((len(x), width)), weights((width,))

    def gru(h, drive):
        recalled = h @ loop
        reset, update = jnp.split(jax.nn.sigmoid((drive + recalled)[:, : 2 * width]), 2, axis=1)
        candidate = jnp.tanh(drive[:, 2 * width :] + reset * (recalled[:, 2 * width :] + bias))
        return candidate + update * (h - candidate), None

    def lstm(state, drive):
        admit, keep, candidate, show = jnp.split(drive + state[0] @ loop, 4, axis=1)
        cell = jax.nn.sigmoid(keep) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        return (jax.nn.sigmoid(show) * jnp.tanh(cell), cell), None

    return jax.lax.scan(gru, zeros, drives)[0] if kind == "gru" else jax.lax.scan(lstm, (zeros, zeros), drives)[0][0]


def jax_trainer(layers, X, Y, batch):
    """The faster of one compiled call for each batch and one for all: XLA's convolutions can be slow inside a loop."""
    rng, first, adam = np.random.default_rng(0), [], optax.adam(0.001)

    def drawn(shape):
        first.append(jnp.asarray(rng.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[:-1]) or 1), jnp.float32))
        return first[-1]

    def loss(weights, x, y):
        supply = iter(weights)
        return optax.softmax_cross_entropy(_jax_forward(layers, lambda _: next(supply), x, Y.shape[1]), y).mean()

    @jax.jit
    def step(state, pair):
        changes, moments = adam.update(jax.grad(loss)(state[0], *pair), state[1])
        return optax.apply_updates(state[0], changes), moments

    _jax_forward(layers, drawn, X[:1], Y.shape[1])
    batches = tuple(jnp.asarray(each.reshape(-1, batch, *each.shape[1:])) for each in (X, Y))
    start, pairs = (first, adam.init(first)), list(zip(*batches, strict=True))
    scanned = jax.jit(lambda state, batches: jax.lax.scan(lambda *both: (step(*both), None), state, batches)[0])

    def repeated(call, pieces):
        def train(epochs):
            state = start
            for piece in pieces * epochs:
                state = call(state, piece)
            jax.block_until_ready(state)

        train(1)
        return train

    return min(
        repeated(step, pairs), repeated(scanned, [batches]), key=lambda train: seconds(train, 1, clock=process_time)
    )


class TorchNetwork(nn.Module):
    def __init__(self, layers, shape, classes):
        super().__init__()
        self.kinds, self.body = [layer.kind for layer in layers], nn.ModuleList()
        conv, pool = (nn.Conv1d, nn.MaxPool1d) if len(shape) == 2 else (nn.Conv2d, nn.MaxPool2d)
        channels = shape[-1]
        for kind, width, kernel, stride, dilation in layers:
            if kind == "pool":
                self.body.append(pool(width, ceil_mode=True))
                continue
            if kind in ("gru", "lstm"):
                self.body.append(getattr(nn, kind.upper())(channels, width, batch_first=True))
            else:
                groups = channels if kind == "depthwise" else 1
                self.body.append(conv(channels, width, kernel, stride, kernel // 2 * dilation, dilation, groups))
            channels = width
        self.readout = nn.Linear(self.features(torch.zeros(1, *shape)).shape[1], classes)

    def features(self, x):
        x = x.movedim(-1, 1)
        for kind, layer in zip(self.kinds, self.body, strict=True):
            if kind in ("gru", "lstm"):
                x = layer(x.movedim(1, -1))[0][:, -1]
            else:
                x = layer(x) if kind == "pool" else layer(x).relu()
        return x.movedim(1, -1).flatten(1)

    def loss(self, x, y):
        return nn.functional.cross_entropy(self.readout(self.features(x)), y)


def torch_trainer(layers, X, Y, batch):
    network = TorchNetwork(layers, X.shape[1:], Y.shape[1])
    if X.ndim == 4:
        network.to(memory_format=torch.channels_last)
    adam = torch.optim.Adam(network.parameters(), 0.001, fused=True)
    pairs = list(zip(torch.from_numpy(X).split(batch), torch.from_numpy(Y.argmax(1)).split(batch), strict=True))

    def train(epochs):
        for pair in pairs * epochs:
            adam.zero_grad()
            network.loss(*pair).backward()
            adam.step()

    return train


TRAINERS = [jax_trainer, torch_trainer]


def _named_parts(network):
    """Views of PyTorch's parameters, in the order and under the names of `Network.state`."""
    for kind, layer in zip(network.kinds, network.body, strict=True):
        if kind in ("conv", "depthwise"):
            yield from {f"{kind}.weight": layer.weight.data.movedim(1, -1), f"{kind}.bias": layer.bias.data}.items()
        elif kind != "pool":
            layer.bias_hh_l0.data.zero_()  # Where PyTorch adds two biases, one stands for both.
            gates = ["show", "keep", "weight"] if kind == "gru" else ["admit", "keep", "weight", "show"]
            inward, loop, bias, loop_bias = (each.data.chunk(len(gates)) for each in layer.parameters())
            for place, gate in enumerate(gates):
                names = gate, f"{gate}_h", "bias" if gate == "weight" else f"{gate}_bias"
                yield from (
                    (f"{kind}.{name}", each[place]) for name, each in zip(names, (inward, loop, bias), strict=True)
                )
            if kind == "gru":
                yield "gru.bias_h", loop_bias[2]
    yield from {"o.weight": network.readout.weight.data, "o.bias": network.readout.bias.data}.items()


def torch_step(layers, state, X, Y, rate):
    """The learned part of a network's `state`, after a step of SGD in PyTorch."""
    network, parts = TorchNetwork(layers, X.shape[1:], Y.shape[1]).double(), {}
    for name, part in _named_parts(network):
        start = sum(each.numel() for each in parts.setdefault(name, []))
        parts[name].append(part.copy_(torch.from_numpy(state[name][start : start + part.numel()]).view(part.shape)))
    network.loss(torch.from_numpy(X).double(), torch.from_numpy(Y).double()).backward()
    torch.optim.SGD(network.parameters(), rate).step()
    return {name: torch.cat([part.flatten() for part in each]).numpy() for name, each in parts.items()}

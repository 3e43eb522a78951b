"""What the speed benchmarks share: data, trees, and a fair way to time several trainers."""

import random
from time import perf_counter

import numpy as np

from syntapse import Network, load_grammar

ROWS = 512
FFS1 = load_grammar("ffs1")


def table(widths, rows=ROWS):
    """Classes that follow from the inputs, so that the errors stay those of a real task."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, widths[0]), np.float32)
    return X, np.eye(widths[-1], dtype=np.float32)[(X @ rng.normal(size=(widths[0], widths[-1]))).argmax(1)]


def joined(operator, parts):
    middle = len(parts) // 2
    return f"{operator}({joined(operator, parts[:middle])}, {joined(operator, parts[middle:])})" if middle else parts[0]


def layered(widths):
    return joined("seq", [joined("par", ["n"] * width) for width in widths[1:-1]])


def irregular(leaves, seed):
    """Splits its leaves anywhere, with even odds of seq and par."""
    rng = random.Random(seed)

    def body(leaves):
        left = rng.randint(1, max(1, leaves - 1))
        return "n" if leaves == 1 else f"{rng.choice(['seq', 'par'])}({body(left)}, {body(leaves - left)})"

    return body(leaves)


def derived(leaves, seed):
    """A body by FFS1's own production weights, with about so many leaves."""
    rng = random.Random(seed)
    while True:
        text = str(FFS1.derive(rng=rng, symbol="M", max_size=2 * leaves))
        if text.count("n") >= 0.8 * leaves and "seq" in text:
            return text


def network(grammar, text, widths, **parameters):
    tree = grammar.parse(text)
    return Network(grammar.specify(tree, inputs=widths[0], outputs=widths[-1], classification=True, **parameters))


def trainer(net, X, Y, batch):
    """Each call starts from the same weights, as the peers' calls do."""
    start = net.state()
    return lambda epochs: net.load_state(start).train(X, Y, epochs, batch)


def seconds(function, *arguments, clock=perf_counter):
    start = clock()
    function(*arguments)
    return clock() - start


def rates(*trainers, span=0.06, rounds=4, rows=ROWS, clock=perf_counter):
    """Millions of patterns a second for each trainer: the best of some rounds, in which they take turns."""
    epochs = []
    for train in trainers:
        train(1)  # compiles
        count = 1
        while (taken := seconds(train, count, clock=clock)) < span / 4:
            count *= 4
        epochs.append(max(1, round(count * span / taken)))
    times = [
        [seconds(train, count, clock=clock) for train, count in zip(trainers, epochs, strict=True)]
        for _ in range(rounds)
    ]
    return (np.array(epochs) * rows / np.min(times, axis=0) / 1e6).tolist()


def show(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def named(widths):
    return "-".join(map(str, widths))

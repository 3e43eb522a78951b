"""Networks that no grammar would give: random programs on random connections, loops and overlaps included."""

import random
from functools import partial, reduce
from itertools import pairwise

from syntapse.grammar.ir.expression import ONE, TRUE, ZERO, call, changed, constant, leaf
from syntapse.grammar.ir.grids import windowed
from syntapse.grammar.ir.program import Add, Assign, Let, Memory, Program, Rule, Send
from syntapse.grammar.ir.spec import Block, Population, Spec
from syntapse.grammar.ir.windows import Taps

# "sum" is only ever summed, so it may have a value for each link.
VALUES, CONTROL, SUM = ["p", "q"], "go", "sum"
SIGNALS = [*VALUES, CONTROL, SUM]


def squashed(value):
    return call("divide", value, call("add", constant(1), call("abs", value)))


def counted(flag):
    return call("select", flag, ONE, ZERO)


class Writer:
    def __init__(self, rng, competes=False, remembers=False, timed=False):
        self.timed = timed
        self.rng, self.lets, self.count, self.competes = rng, [], 0, competes
        self.signal = rng.choice(VALUES)
        draws = [call("subtract", leaf("uniform", site), constant(0.5)) for site in range(3)]
        self.weight = Memory("weight", "learned", draws[0], self.signal)
        self.bias, self.trace = Memory("bias", "learned", draws[1]), Memory("trace", "kept", draws[2], self.signal)
        self.level, self.done = (
            Memory("level", "transient", constant(0.25)),
            Memory("done", "transient", constant(False)),
        )

        self.carried = ()
        if remembers:
            start = call("multiply", self.weight.value, call("add", self.bias.value, leaf("uniform", 4)))
            self.state = Memory("state", "carried", rng.choice([ZERO, self.bias.value, leaf("normal", 5)]))
            self.echo = Memory("echo", "carried", rng.choice([ZERO, self.weight.value, start]), self.signal)
            self.seen = Memory("seen", "carried", constant(False))
            self.carried = self.state, self.echo, self.seen

    def pick(self, *makers):
        return self.rng.choice(makers)()

    def number(self, depth=2):
        leaves = [self.bias.value, self.level.value, leaf("parameter", "gain"), constant(0.5), *self.lets]
        leaves += [leaf("normal", 3), leaf("progress"), leaf("count", "p"), call("sum", leaf("signal", signal=SUM))]
        if self.carried:
            leaves += [self.state.value] * 3 + [leaf("fresh_uniform", 6), counted(self.seen.value)]
        if depth == 0:
            return self.rng.choice(leaves)
        op = self.rng.choice(["add", "subtract", "multiply", "maximum"])
        return self.pick(
            lambda: self.number(0),
            lambda: call(op, self.number(depth - 1), self.number(depth - 1)),
            lambda: call("sum", self.per_link(depth - 1)),
            lambda: call("sum", call("multiply", self.weight.value, leaf("signal", signal=self.signal))),
            lambda: call("maximum", call("max", self.per_link(depth - 1)), constant(-1)),
            lambda: call("select", self.flag(depth - 1), self.number(depth - 1), self.number(0)),
        )

    def per_link(self, depth):
        signal = leaf("signal", signal=self.rng.choice(VALUES))
        first = self.rng.choice([signal, signal, self.weight.value, self.trace.value])
        first = self.echo.value if self.carried and self.rng.random() < 0.3 else first
        return self.pick(
            lambda: first,
            lambda: call("multiply", self.number(depth), first),
            lambda: call("multiply", first, self.per_link(0)),
            lambda: call("subtract", first, self.number(0)),
        )

    def flag(self, depth=1):
        present = leaf("present", signal=self.rng.choice(SIGNALS), type="flag")
        if self.timed:  # known ahead, so that all nodes of a grid act together
            return self.pick(
                lambda: call("all", present),
                lambda: call("any", present),
                lambda: TRUE,
                lambda: call("not", self.done.value),
            )
        return self.pick(
            lambda: call(self.rng.choice(["all", "any"]), present),
            lambda: call("any", present),
            lambda: call("not", self.done.value),
            lambda: call("not", call("any", changed(self.rng.choice(VALUES), constant(0.01)))),
            lambda: call("less", self.number(0), constant(0.123)),
            lambda: call(self.rng.choice(["and", "or"]), self.flag(0), self.flag(0)) if depth else constant(True),
        )

    def let(self):
        self.count += 1
        statement = Let(f"let {self.count}", squashed(self.number()))
        self.lets.append(leaf("local", statement.name))
        return statement

    def carry(self):
        return self.pick(
            lambda: Assign("state", squashed(self.number())),
            lambda: Assign("echo", squashed(call("add", self.echo.value, self.per_link(1)))),
            lambda: Assign("echo", squashed(self.pick(self.number, lambda: self.per_link(0)))),
            lambda: Assign("seen", self.flag()),
        )

    def body(self, depth):
        outer, against = list(self.lets), lambda: self.rng.random() < 0.4
        tenth = constant(0.1)
        body = tuple(
            self.pick(
                self.let,
                lambda: Rule(self.flag(), self.body(depth - 1)) if depth else self.let(),
                lambda: Rule(self.flag(), self.body(depth - 1)) if depth else self.let(),
                lambda: Send(self.rng.choice(VALUES), squashed(self.number()), against()),
                lambda: Send(SUM, squashed(self.per_link(1)), against()),
                lambda: Send(SUM, self.number(0), against()) if depth == 0 else Send(CONTROL, None, against()),
                lambda: Assign("level", squashed(self.number())),
                lambda: Assign("done", self.flag()),
                lambda: Add("weight", call("multiply", call("multiply", tenth, self.number(0)), self.per_link(0))),
                lambda: Add("bias", call("multiply", tenth, squashed(self.number()))),
                *[self.carry] * len(self.carried),
            )
            for _ in range(self.rng.randint(2, 5))
        )
        self.lets = outer
        return body

    def competition(self):
        """Counts the links that attain a maximum. Its terms are sums of products, which a compiler may fuse."""
        signal = leaf("signal", signal=self.signal)
        factors = [signal, self.weight.value, self.trace.value, self.bias.value, constant(0.3)]
        terms = [call("multiply", self.weight.value, signal)]
        terms += [call("multiply", *self.rng.sample(factors, 2)) for _ in range(self.rng.randint(1, 2))]
        score, same = (reduce(partial(call, "add"), [*pair, *terms[2:]]) for pair in (terms[:2], terms[1::-1]))
        wins = call("equal", self.rng.choice([score, same]), call("max", score))
        return Rule(call("any", leaf("present", signal=self.signal, type="flag")), (Add("wins", counted(wins)),))

    def program(self, name, output):
        step = call("add", call("multiply", constant(0.5), self.trace.value), self.weight.pending)
        scale = call("add", leaf("patterns"), call("sum", call("abs", self.weight.value)))
        apply = Assign("trace", step), Assign("weight", call("add", self.weight.value, call("divide", step, scale)))
        first = Send("p", squashed(self.number()))
        body = (Rule(self.flag(), (first,)) if self.rng.random() < 0.3 else first, *self.body(2))
        memories = self.weight, self.bias, self.trace, self.level, self.done, *self.carried
        apply = self.rng.choice([(), apply])
        if self.timed:  # what comes back goes further back, which on a recurrent window is a scan
            heard = call("add", call("sum", leaf("signal", signal=SUM)), self.bias.value)
            back = Send(SUM, call("multiply", squashed(heard), self.weight.value), against=True)
            body = (*body, self.rng.choice([back, Send(SUM, squashed(heard), against=True)]))
        if self.competes:
            body, memories = (*body, self.competition()), (*memories, Memory("wins", "learned", ZERO, self.signal))
        return Program(name, ("gain",), memories, body, apply, output)


def random_spec(seed, wide=(), **features):
    """`wide` gives the widths of some populations, chosen at random. The others have 1 to 3 nodes."""
    rng = random.Random(seed)
    programs = {
        "in": Program(
            "in", (), (), (Send("p", leaf("input")), Send("q", call("multiply", leaf("input"), leaf("target"))))
        ),
        "one": Writer(rng, **features).program("one", None),
        "other": Writer(rng, **features).program("other", None),
        "out": Writer(rng, **features).program("out", "p"),
    }
    populations, size = [], 0
    widths = dict(zip(rng.sample(range(5), len(wide)), wide, strict=True))
    for place, kind in enumerate(["in", "one", "other", rng.choice(["one", "in"]), "out"]):
        nodes = range(size, size + widths.get(place, rng.randint(1, 3)))
        populations.append(Population(kind, nodes, () if kind == "in" else (rng.choice([0.1, -0.7]),), size, 0))
        size = nodes.stop

    def run(count):
        start = rng.randint(0, size - count)
        return (range(start, start + count),)

    def block():
        signals = [tuple(signal for signal in SIGNALS if rng.random() < share) for share in (0.7, 0.4)]
        if rng.random() < 0.2:
            count = rng.randint(1, 3)
            return Block(run(count), run(count), *signals, paired=True)
        sources, targets = (rng.choice(choices).nodes for choices in (populations, populations[1:]))
        return Block((sources,), (targets,), *signals, paired=len(sources) == len(targets) and rng.random() < 0.5)

    return Spec(programs, tuple(populations), tuple(block() for _ in range(rng.randint(4, 9))), rng.randint(3, 9))


def random_grid_spec(seed, channels=(1, 2, 3), alike=False, **features):
    """Random programs on grids of one or two dimensions, with random windows between them, some of them recurrent."""
    rng = random.Random(seed)
    programs = random_spec(seed, **features).programs
    populations, size = [], 0
    for kind in ["in", "one", "other", "out"]:
        extent = rng.choice([(1, 1), (4, 1), (5, 1), (2, 3), (3, 2)] if populations else [(5, 1), (3, 3)])
        count = rng.choice(channels)
        if alike and populations:
            extent, count = populations[0].extent, populations[0].channels
        nodes = range(size, size := size + count * extent[0] * extent[1])
        populations.append(Population(kind, nodes, () if kind == "in" else (0.3,), nodes.start, 0, extent))

    def taps():
        return Taps(rng.randint(1, 3), rng.randint(1, 2), rng.randint(1, 2), rng.randint(-1, 2))

    def blocks(source, target):
        values = [signal for signal in SIGNALS if signal != CONTROL or source is not target]
        signals = [tuple(signal for signal in values if rng.random() < share) for share in (0.8, 0.5)]
        paired = source.channels == target.channels and rng.random() < 0.5
        window = rng.choice([(taps(), taps()), (taps(), Taps()), (taps(), Taps()), None])
        if source is target and rng.random() < 0.7:
            window = Taps(rng.randint(1, 2), padding=2 if source.extent[0] > 2 else 1), Taps()
        block = Block(
            (source.nodes,), (target.nodes,), *signals, paired and bool(window or source.extent == target.extent)
        )
        return windowed(block, populations, window)

    chain, others = list(pairwise(populations)), [(one, other) for one in populations for other in populations[1:]]
    ends = dict.fromkeys([*chain, *rng.sample(others, 2), (populations[1],) * 2][: rng.randint(5, 6)])
    return Spec(programs, tuple(populations), tuple(each for pair in ends for each in blocks(*pair)), rng.randint(4, 7))

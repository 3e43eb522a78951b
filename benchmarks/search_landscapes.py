"""Stand-ins for training, so that a search method can be tried a hundred times in seconds.

A forest is fitted to real trainings. Its prediction is taken for a tree's true quality, and a rating adds the luck
that one seed had on a similar tree. Learning rules are simulated instead, since a forest would miss the few that work.
"""

import math
import pickle
from collections import Counter
from random import Random

import numba
import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction import DictVectorizer

from syntapse import load_config, load_grammar
from syntapse.evolve.population import Evaluation, Job, State
from syntapse.evolve.search import Search
from syntapse.experiments.rule_tasks import training_tasks
from syntapse.experiments.search.scoring import NetworkFactory, Request, Scorer, validation_fitness
from syntapse.experiments.tasks import load_task

SPACES = {
    "parity": {"grammar": "ffs1", "task": {"name": "parity", "bits": 6}},
    "circuits": {
        "grammar": "circuits",
        "task": {"name": "parity", "bits": 4},
        "parameters": {"rate": 2, "z_closes": "at_once"},
        "training": {"epochs": 400},
    },
    "deep": {
        "grammar": "deep",
        "task": {"name": "two_spirals"},
        "training": {"epochs": 60},
        "search": {"max_size": 24},
    },
    "rules": {"grammar": "rules", "search": {"max_size": 12}},
}
SAMPLED = [{"strategy": "random"}, *({"population": 16, "elite": 4, "tournament": size} for size in (2, 3, 4))]
"""The searches whose trees are sampled. Random trees alone would leave the good ones unknown."""
SAMPLED_TREES, SAMPLED_SEEDS = 250, 2


def scorer_of(config):
    factory = NetworkFactory(load_grammar(config.grammar), config.parameters, config.training)
    return Scorer(factory, load_task(config.task, config.seed).problem, validation_fitness)


def searched(config, seed, budget, rate):
    """The best individual after each generation, with the trainings spent by then. `rate` evaluates a job."""
    search, state, known, spent = (
        Search(load_grammar(config.grammar), config.search, seed, seeds=config.training.seeds),
        State(),
        {},
        0,
    )

    def evaluate(jobs):
        nonlocal spent
        for job in jobs:
            if job.seed not in known and spent < budget:
                known[job.seed], spent = rate(job), spent + job.seeds
        return known

    while spent < budget and state.generation < budget:
        state = search.step(state, evaluate)
        yield spent, state.best


def sample(name, rounds):
    """Trees as text, each with its fitness from one seed."""
    config, rows = load_config(SPACES[name]), []
    scorer = scorer_of(config)

    def rate(job):
        found = [scorer(Request(Job(job.tree, job.seed + k), math.inf)).evaluation for k in range(SAMPLED_SEEDS)]
        rows.extend((str(job.tree), None if each.failure else each.fitness) for each in found)
        return found[0]

    for seed, keys in enumerate(SAMPLED * rounds):
        settings = load_config(config, {f"search.{key}": value for key, value in keys.items()})
        list(searched(settings, seed, SAMPLED_TREES, rate))
    return rows


def features(tree):
    """Counts of productions, means of genes, what hangs under the control, and the shape of the layers."""
    found, genes, shapes = Counter(each.name for each in tree), {}, []
    for position, each in enumerate(tree):
        for gene, value in zip(each.genes, each.values, strict=True):
            if isinstance(value, str):
                found[gene.name, value] += 1
            else:
                genes.setdefault(gene.name, []).append(value)
        if each.name.startswith("C -> go"):
            for side, at in enumerate((position + 1, tree.end(position + 1))):
                found[side, tree[at].name] = 1 + sum(tree[at].values)
                found.update((side, "has", part.name) for part in tree.subtree(at))
    for each in reversed(tree):
        if each.symbol == "M":
            shapes.append(_shape(each, [shapes.pop() for arg in each.args if arg == each.ret]))
    found.update(dict(zip(("first", "last", "narrowest", "depth"), shapes[0], strict=True)))
    return {str(key): value for key, value in found.items()} | {key: sum(v) / len(v) for key, v in genes.items()}


def _shape(production, parts):
    """The widths of a module's first, last and narrowest layers, and its depth."""
    if not parts:
        return (*[production.values[0] if production.values else 1] * 3, 1)
    a, b = parts[0], parts[-1]
    if "seq" in production.name:
        return a[0], b[1], min(a[2], b[2]), a[3] + b[3]
    return a if len(parts) == 1 else (a[0] + b[0], a[1] + b[1], a[2] + b[2], max(a[3], b[3]))


class Forest:
    def __init__(self, grammar, rows):
        worst = np.quantile([fitness for _, fitness in rows if fitness is not None], 0.02)
        self.fitnesses = np.array([worst if fitness is None else max(fitness, worst) for _, fitness in rows])
        seeds = self.fitnesses.reshape(-1, SAMPLED_SEEDS)
        luck = (seeds - seeds.mean(axis=1, keepdims=True)) * math.sqrt(SAMPLED_SEEDS / (SAMPLED_SEEDS - 1))
        vectorizer = DictVectorizer(sparse=False, dtype=np.float32)
        inputs = vectorizer.fit_transform([features(grammar.parse(text)) for text, _ in rows[::SAMPLED_SEEDS]])
        forest = ExtraTreesRegressor(16, min_samples_leaf=3, random_state=0).fit(inputs, seeds.mean(axis=1))
        self.columns, self.trees = vectorizer.vocabulary_, [each.tree_ for each in forest.estimators_]
        self.luck = [{leaf: luck[leaves == leaf].ravel() for leaf in set(leaves)} for leaves in forest.apply(inputs).T]

    def _row(self, tree):
        row = np.zeros((1, len(self.columns)), np.float32)
        for key, value in features(tree).items():
            if key in self.columns:
                row[0, self.columns[key]] = value
        return row

    def _mean(self, row):
        return sum(each.predict(row).item() for each in self.trees) / len(self.trees)

    def quality(self, tree):
        return self._mean(self._row(tree))

    def rate(self, job):
        rng, row = Random(job.seed), self._row(job.tree)
        picks = rng.choices(range(len(self.trees)), k=job.seeds)
        luck = sum(rng.choice(self.luck[pick][self.trees[pick].apply(row)[0]]) for pick in picks) / len(picks)
        return Evaluation(self._mean(row) + luck, len(job.tree))


class Rules:
    """The fitness of the config `rules`, on eight of its tasks."""

    PRODUCTS = ("w", "x", "y", "t", "wx", "wy", "wt", "xy", "xt", "yt")

    def __init__(self):
        inputs, targets = training_tasks()[0]
        self.inputs, self.targets = np.c_[inputs, np.ones(len(inputs))], targets[:, :8].astype(float)
        self.weights = np.random.default_rng(0).uniform(-1, 1, (8, self.inputs.shape[1]))

    def quality(self, tree):
        factors = np.zeros(len(self.PRODUCTS))
        for factor, product in (each.values for each in tree[1:] if each.values):
            factors[self.PRODUCTS.index(product)] += factor * tree[0].values[0]
        return _rule_fitness(factors, self.inputs, self.targets, self.weights.copy())

    def rate(self, job):
        return Evaluation(self.quality(job.tree), 0)


@numba.njit
def _rule_fitness(k, inputs, targets, weights):
    total = 0.0
    for task, row in enumerate(weights):
        for step in range(11 * len(inputs)):
            pattern, t, net = inputs[step % len(inputs)], targets[step % len(inputs), task], 0.0
            for i in range(len(row)):
                net += row[i] * pattern[i]
            if not abs(net) < 1e30:
                return -1.0
            y = 1 / (1 + math.exp(min(-net, 50)))
            if step >= 10 * len(inputs):
                total += (abs(y - t) < 0.5) - (y - t) ** 2
                continue
            for i in range(len(row)):
                w, x = row[i], pattern[i]
                row[i] += w * (k[0] + k[4] * x + k[5] * y + k[6] * t) + x * (k[1] + k[7] * y + k[8] * t)
                row[i] += k[2] * y + k[3] * t + k[9] * y * t
    return total / targets.size


def landscape(name, folder, rounds=2):
    """Its trainings are kept in `folder`, and made if they aren't there."""
    if name == "rules":
        return Rules()
    if not (file := folder / f"{name}.pickle").exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(sample(name, rounds)))
    return Forest(load_grammar(load_config(SPACES[name]).grammar), pickle.loads(file.read_bytes()))

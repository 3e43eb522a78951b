"""Agents and environments for tests."""

import numpy as np

from syntapse import Network, load_config, load_grammar
from syntapse.experiments.environments.loading import load_environment

LINEAR = "i o biased plain direct"
SEEKER = """
param steps = 5
param reach = 1
param Move_high = 3
signal Move, Goal, Reward
node environment {
  carried goal = uniform(-reach, reach)
  send Goal = goal
  when all(Move) { send Reward = %s }
}
"""


def network_for(environment, tree=LINEAR, **options):
    spaces = environment.spaces
    return Network(load_grammar("agent").specify(tree, inputs=spaces.inputs, outputs=spaces.outputs), **options)


def recorded(name, weights=None, episode=0, dtype="float64"):
    """An episode of a linear agent, whose weights are random by default."""
    environment = load_environment(name, {})
    network = network_for(environment, dtype=dtype)
    weights = np.random.default_rng(episode).normal(size=network.weights) if weights is None else np.array(weights)
    return environment.rollouts(network, 1).record(weights, episode)


def seeker(folder, reward="-abs(sum(Move) - 2 * goal)"):
    """The path of a user's environment, in which the best move is twice the goal."""
    (folder / "seeker.ag").write_text(SEEKER % reward)
    return str(folder / "seeker.ag")


def quick(environment, **overrides):
    """A search of linear agents, which need few kernels. `search__workers=2` overrides search.workers."""
    search = {"population": 5, "generations": 3, "workers": 1, "fix": {"M": "direct"}}
    keys = {"task": {"environment": environment}, "training": {"epochs": 4}, "search": search}
    return load_config(keys, {key.replace("__", "."): value for key, value in overrides.items()})

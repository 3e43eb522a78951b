from copy import deepcopy

import gymnasium
import numpy as np
import pytest
from acting import network_for, quick
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary

from syntapse import Agent, InputError, open_run, run
from syntapse.experiments.environments.loading import load_environment
from syntapse.experiments.tasks.evolution import set_learned


class Echo(gymnasium.Env):
    """Shows random observations, pays what `pay` says, and refuses an action that is not in its space."""

    def __init__(self, observations, actions, pay=lambda seen, action: float(np.sum(action))):
        self.observation_space, self.action_space, self.pay = observations, actions, pay

    def reset(self, seed):
        self.observation_space.seed(seed)
        self.left, self.seen = 3 + seed % 2, self.observation_space.sample()
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action) and self.left > 0
        reward, self.seen, self.left = self.pay(self.seen, action), self.observation_space.sample(), self.left - 1
        return self.seen, reward, self.left == 0 and reward > 0, self.left == 0 and not reward > 0, {}


def returns_of(agent, environment, seeds):
    for seed in seeds:
        (seen, _), total, over = environment.reset(seed=seed), 0, [False]
        agent.reset()
        while not any(over):
            seen, reward, *over, _ = environment.step(agent.act(seen))
            total += reward
        yield total


@pytest.mark.parametrize(
    "spaces",
    [
        lambda: (Box(900, 1100, (2, 2)), Box(np.array([0.1, -np.inf]), np.array([0.3, 5]), dtype=np.float64)),
        lambda: (Discrete(3, start=-1), Discrete(3, start=5)),
        lambda: (Box(0, 255, (2,), np.uint8), Discrete(2, start=-1)),
    ],
)
def test_a_batch_plays_as_single_agents_do(spaces):
    environment = load_environment("echo", {}, lambda: Echo(*spaces()))
    network = network_for(environment, "i o biased changes(2) direct")
    weights = 3 * np.random.default_rng(0).normal(size=(70, network.weights))
    returns, steps = environment.rollouts(network, 16)(weights, range(70))
    assert steps == 35 * 7 and len(set(returns)) > 3
    for copy in (0, 33, 69):
        set_learned(network, weights[copy])
        agent = Agent(environment.spaces, network.spec, network.state())
        assert [*returns_of(agent, Echo(*spaces()), [copy, copy])] == pytest.approx([returns[copy]] * 2, rel=1e-4)
    seen = [spaces()[0].sample() for _ in range(5)]
    np.testing.assert_equal([*map(deepcopy(agent).act, seen)], [*map(agent.act, seen)])


def test_observations_far_from_zero_are_scaled_so_that_the_task_is_learned():
    def make():
        return Echo(Box(9000, 9002), Discrete(2), lambda seen, action: float(action == (seen[0] > 9001)))

    agent = run(quick("mine", search__generations=1, search__population=2), source=make).model()
    assert [agent.reset().act([each]) for each in (9000.2, 9001.8)] == [0, 1]


def test_nan_from_an_agent_or_an_environment_spoils_only_that_episode():
    environment = load_environment("echo", {}, lambda: Echo(Box(0, 1), Discrete(2), lambda _, a: [1, np.nan][a]))
    returns, _ = environment.rollouts(network_for(environment), 16)([[0, -1], [0, 1], [np.nan, -1]], [0, 0, 0])
    np.testing.assert_equal(returns, [3, np.nan, np.nan])


def test_a_winner_in_the_compiled_cartpole_balances_gymnasiums():
    with run(quick("CartPole-v1", training__epochs=30, search__target=475)) as finished:
        assert min(returns_of(finished.model(), gymnasium.make("CartPole-v1"), range(3))) >= 475
    environment = load_environment("gymnasium:CartPole-v1", {"max_episode_steps": 7})
    assert (environment.cheap, environment.steps, environment.solved) == (False, 7, 475)


def test_a_function_must_make_new_environments_and_no_id_stands_in_for_it(tmp_path):
    shared = gymnasium.make("CartPole-v1")
    with pytest.raises(InputError, match="must make a new environment each time"):
        run(quick("mine"), source=lambda: shared)
    config = quick("MountainCar-v0", search__generations=1, search__population=2, training__epochs=0)
    run(config, tmp_path, source=lambda: gymnasium.make("MountainCar-v0", max_episode_steps=2))
    with pytest.raises(InputError, match="has changed"):
        open_run(tmp_path).task()


@pytest.mark.parametrize(
    ("name", "factory", "message"),
    [
        ("e", lambda: Echo(Dict(a=Discrete(2)), Discrete(2)), "observation space of 'e' is a Dict.*Flatten"),
        ("e", lambda: Echo(Discrete(2), MultiBinary(2)), "action space of 'e' is a MultiBinary"),
        ("e", lambda: Echo(Box(0, 1, (400, 400)), Discrete(2)), "160,000 values"),
        ("e", lambda: Echo(Box(0, 1), Discrete(2), lambda *_: 1 / 0), "'e' failed: ZeroDivisionError"),
        ("doublepole", None, "doesn't exist.*Did you mean 'double_pole'"),
    ],
)
def test_what_cannot_be_played_is_refused(name, factory, message):
    with pytest.raises(InputError, match=message):
        load_environment(name, {}, factory)

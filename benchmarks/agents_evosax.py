"""The peer: evosax's CMA-ES on gymnax, with 32 networks of one tanh layer. As a script, it solves one task."""

import sys
from time import process_time

import gymnax
import jax
import jax.numpy as jnp
from evosax.algorithms import CMA_ES
from gymnax.environments.spaces import Discrete

GOALS = {"CartPole-v1": 475, "Acrobot-v1": -100, "MountainCarContinuous-v0": 90, "Pendulum-v1": -200}
POPULATION, EPISODES = 32, 4
CHECK_EVERY, GENERATIONS = 2, 1000


class Peer:
    def __init__(self, name, hidden=8):
        self.goal, (environment, params) = GOALS[name], gymnax.make(name)
        space, inputs = environment.action_space(params), environment.observation_space(params).shape[0]
        discrete = isinstance(space, Discrete)
        outputs = space.n if discrete else 1
        self.size, self.steps = (inputs + 1) * hidden + (hidden + 1) * outputs, params.max_steps_in_episode

        def episode(weights, key):
            first = weights[: (inputs + 1) * hidden].reshape(inputs + 1, hidden)
            second = weights[(inputs + 1) * hidden :].reshape(hidden + 1, outputs)

            def step(carried, _):
                observation, state, total, alive = carried
                y = jnp.tanh(observation @ first[:-1] + first[-1]) @ second[:-1] + second[-1]
                action = y.argmax() if discrete else jnp.clip(y, -1, 1) * space.high
                # `step_env` is the step without gymnax's automatic reset, which costs more than the step.
                observation, state, reward, done, _ = environment.step_env(key, state, action, params)
                return (observation.ravel(), state, total + alive * reward.sum(), alive * (1.0 - done)), None

            return jax.lax.scan(step, (*environment.reset(key, params), 0.0, 1.0), None, self.steps)[0][2]

        several = jax.vmap(episode, (None, 0))
        self.returns = jax.jit(
            lambda weights, key: jax.vmap(several, (0, None))(weights, jax.random.split(key, EPISODES))
        )
        self.tested = jax.jit(lambda weights, key: several(weights, jax.random.split(key, 100)).mean())
        self.strategy = strategy = CMA_ES(POPULATION, jnp.zeros(self.size))

        @jax.jit
        def generation(state, key):
            ask, play, tell, key = jax.random.split(key, 4)
            weights, state = strategy.ask(ask, state, strategy.default_params)
            means = self.returns(weights, play).mean(axis=1)
            return strategy.tell(tell, weights, -means, state, strategy.default_params)[0], means.max(), key

        self.generation = generation

    def solve(self, seed, generations=GENERATIONS):
        """Whether the mean's return over 100 fresh episodes reached the goal."""
        key = jax.random.key(seed)
        state = self.strategy.init(key, jnp.zeros(self.size), self.strategy.default_params)
        for number in range(generations):
            state, best, key = self.generation(state, key)
            if number % CHECK_EVERY and best >= self.goal and self.tested(state.mean, key) >= self.goal:
                return True
        return False

    def steps_a_second(self, span=0.2):
        """Every step that it computes counts, also those after an episode has ended."""
        key = jax.random.key(0)
        weights, calls = jax.random.normal(key, (POPULATION, self.size)), 0
        self.returns(weights, key).block_until_ready()
        began = process_time()
        while (taken := process_time() - began) < span:
            self.returns(weights, key).block_until_ready()
            calls += 1
        return calls * POPULATION * EPISODES * self.steps / taken


if __name__ == "__main__":
    print(Peer(sys.argv[1]).solve(int(sys.argv[2])))

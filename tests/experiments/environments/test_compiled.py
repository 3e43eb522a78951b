"""The compiled environments, step by step against Gymnasium and against their equations."""

import itertools

import gymnasium
import numpy as np
import pytest
from acting import network_for, recorded, seeker
from scipy.linalg import solve_discrete_are

from syntapse import InputError
from syntapse.experiments.environments.loading import load_environment
from syntapse.experiments.tasks.evolution import learned

STATES = {
    "CartPole-v1": lambda seen: seen,
    "MountainCarContinuous-v0": lambda seen: seen,
    "Pendulum-v1": lambda seen: [np.arctan2(seen[1], seen[0]), seen[2]],
    "Acrobot-v1": lambda seen: [np.arctan2(seen[1], seen[0]), np.arctan2(seen[3], seen[2]), *seen[4:]],
}
ENDING = {"MountainCarContinuous-v0": [0, 50, 0], "Acrobot-v1": [0] * 5 + [-1] + [0] * 13 + [1, 0]}
"""Weights that push along with the motion, and so reach the goal."""


@pytest.mark.parametrize("name", STATES)
def test_each_step_is_gymnasiums(name):
    theirs, ours = gymnasium.make(name), load_environment(name, {})
    assert (ours.steps, ours.solved) == (theirs.spec.max_episode_steps, theirs.spec.reward_threshold or -200)
    for number, weights in enumerate([None, None, ENDING.get(name)]):
        episode = recorded(name, weights, number, "float32")
        theirs.reset()
        for step, action in enumerate(ours.spaces.as_actions(episode.actions)):
            theirs.unwrapped.state = np.array(STATES[name](episode.observations[step].astype(float)))
            assert theirs.action_space.contains(action)
            seen, reward, terminated, truncated, _ = theirs.step(action)
            assert reward == pytest.approx(episode.rewards[step], abs=1e-3)
            assert (terminated or truncated) == (step == len(episode.rewards) - 1)
            if not (terminated or truncated):
                assert np.abs(seen - episode.observations[step + 1]).max() < 1e-4
    assert terminated == (name != "Pendulum-v1")


@pytest.mark.parametrize("name", STATES)
def test_episodes_begin_as_gymnasiums_do(name):
    theirs, ours = gymnasium.make(name), load_environment(name, {"steps": 1})
    rollouts = ours.rollouts(network := network_for(ours), 1)
    starts = np.array([STATES[name](rollouts.record(learned(network), k).observations[0]) for k in range(300)])
    expected = np.array([STATES[name](theirs.reset(seed=k)[0]) for k in range(300)])
    quantiles = [np.quantile(each, [0, 0.25, 0.5, 0.75, 1], axis=0) for each in (starts, expected)]
    assert (np.abs(np.subtract(*quantiles)) <= 0.12 * np.ptp(expected, axis=0)).all()


def two_poles(state, action):
    """Wieland's equations. A state is the cart's place, the poles' angles, and then their three speeds."""
    mass, half = np.array([0.1, 0.01]), np.array([0.5, 0.05])

    def slope(y):
        angle, spin = y[1:3], y[4:]
        p = 2e-6 * spin / (mass * half) - 9.8 * np.sin(angle)
        pull = (mass * half * spin**2 * np.sin(angle) + 0.75 * mass * p * np.cos(angle)).sum()
        cart = (10 * action + pull) / (1 + (mass * (1 - 0.75 * np.cos(angle) ** 2)).sum())
        return np.r_[y[3:], cart, -0.75 * (cart * np.cos(angle) + p) / half]

    for _ in range(2):
        k1 = slope(state)
        k2 = slope(state + 0.005 * k1)
        k3 = slope(state + 0.005 * k2)
        state = state + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + 0.01 * k3))
    return state


def fallen(state):
    return abs(state[0]) > 2.4 or np.abs(state[1:3]).max() > np.radians(36)


def replayed(episode):
    start = np.array([0, 0.07, 0, 0, 0, 0])
    return np.array(list(itertools.accumulate(episode.actions[:, 0], two_poles, initial=start)))


def test_two_poles_follow_their_equations():
    episode = recorded("double_pole")
    states = replayed(episode)
    expected = states[:-1, [0, 3, 1, 4, 2, 5]] / [4.8, 2, 0.52, 2, 0.52, 2]
    np.testing.assert_allclose(episode.observations, expected, atol=1e-8)
    assert list(map(fallen, states)) == [False] * (len(states) - 1) + [True]
    assert episode.rewards.sum() == len(states) - 2


def balancer():
    """Weights for `changes(1)` that hold the poles up, from a linear-quadratic regulator of the equations."""
    A = np.array([two_poles(1e-6 * each, 0) for each in np.eye(6)]).T / 1e-6
    B = two_poles(np.zeros(6), 1e-6)[:, None] / 1e-6
    P = solve_discrete_are(A, B, np.eye(6), [[100]])
    gains = -(np.linalg.solve(100 + B.T @ P @ B, B.T @ P @ A))[0] * [4.8, 0.52, 0.52, 4.8, 0.52, 0.52]
    return gains / [1, 1, 1, 0.02, 0.02, 0.02]


def test_the_blind_poles_are_rated_by_their_last_hundred_steps():
    environment = load_environment("double_pole_blind", {"steps": 130})
    network = network_for(environment, "i o unbiased changes(1) direct", dtype="float64")
    episode = environment.rollouts(network, 1).record(balancer(), 0)
    assert episode.observations.shape == (130, 3) and not environment.varies
    seen = episode.observations * [4.8, 0.52, 0.52]
    states = replayed(episode)
    np.testing.assert_allclose(seen[:40], states[:40, :3], atol=1e-6)
    # The poles are unstable, so the replay is steered by the same weights, and not by the recorded actions.
    states = [states[0]]
    for _ in range(130):
        now, before = (each[:3] / [4.8, 0.52, 0.52] for each in (states[-1], states[-2:][0]))
        states.append(two_poles(states[-1], np.clip(balancer() @ np.r_[now, now - before], -1, 1)))
    motion = np.abs(np.array(states)[-100:, [0, 1, 3, 4]]).sum()
    assert episode.rewards.sum() == pytest.approx(0.1 * 130 / 1000 + 0.9 * 0.75 / motion, rel=1e-6)


def test_blind_poles_that_come_to_rest_have_a_bounded_return():
    environment = load_environment("double_pole_blind", {"steps": 5000})
    network = network_for(environment, "i o unbiased changes(1) direct", dtype="float64")
    assert environment.rollouts(network, 1).record(balancer(), 0).rewards.sum() == pytest.approx(0.5 + 675)


def test_the_blind_poles_trials_start_from_every_combination():
    (starts, count), (endurance, _) = load_environment("double_pole_blind", {}).trials
    assert (count, starts.steps, starts.solved, endurance.steps) == (625, 1000, 200 / 625, 100_000)
    rollouts = starts.rollouts(network_for(starts, dtype="float64"), 1)
    levels = 2 * np.array([0.05, 0.25, 0.5, 0.75, 0.95]) - 1
    for number in (0, 7, 124, 125, 389, 624):
        x, dx, a, da = levels[list(np.unravel_index(number, [5] * 4))[::-1]] * [2.16, 1.35, *np.radians([3.6, 8.6])]
        start = np.array([x, a, 0, dx, da, 0])
        expected = np.array([start, two_poles(start, 0)])[:, :3] / [4.8, 0.52, 0.52]
        np.testing.assert_allclose(rollouts.record(np.zeros(4), number).observations[:2], expected, atol=1e-9)


def test_the_mazes_reward_changes_sides_once():
    left_at_the_junction = np.array([[0, 1, 0, 0, 0], [0, 0, 0, 0, 0.5], [0, 0, 0, 0, 0]]).ravel()
    lives = np.array([recorded("tmaze", left_at_the_junction, k).rewards.reshape(40, 3) for k in range(40)]).round(6)
    found = lives[:, :, 2]
    changes = np.nonzero(np.diff(found, axis=1))
    assert not lives[:, :, :2].any() and set(found[:, 0]) == {0.2, 1}
    assert changes[0].tolist() == list(range(40)) and 13 <= changes[1].min() < 16 and 23 < changes[1].max() <= 25
    assert recorded("tmaze", np.zeros(15)).rewards[0] == pytest.approx(-0.4)  # It turns left in the corridor.


@pytest.mark.parametrize("kind", ["recurrent", "modulated"])
def test_both_engines_and_any_number_of_lanes_give_the_same_returns(kind):
    environment = load_environment("Pendulum-v1", {"steps": 6})
    tree = f"i o biased changes(2) n(3, {kind})"
    compiled, reference = (network_for(environment, tree, engine=each) for each in ("compiled", "reference"))
    weights, episodes = np.random.default_rng(0).normal(size=(35, compiled.weights)), np.arange(35) % 2
    few, many = (environment.rollouts(compiled, usual)(weights, episodes) for usual in (1, 64))
    expected = environment.rollouts(reference, 1)(weights[-3:], episodes[-3:]).returns
    np.testing.assert_allclose([few.returns[-3:], many.returns[-3:]], [expected] * 2, rtol=1e-4)
    assert few.steps == many.steps == 35 * 6


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1", "Pendulum-v1"])
def test_an_action_that_is_nan_spoils_only_its_own_episode(name):
    environment = load_environment(name, {"steps": 5})
    weights = np.ones((3, (network := network_for(environment)).weights))
    weights[1, -1] = np.nan
    assert np.isnan(environment.rollouts(network, 1)(weights, [0, 0, 0]).returns).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("node environment", "node world", {}, "needs a node called 'environment'"),
        ("param steps = 5", "", {}, "needs 'steps', a whole number"),
        ("send Goal = goal", "", {}, "must send an observation"),
        ("Move_high = 3", "Move_high = -3", {}, "Move_low must be below Move_high"),
        ("Goal = goal", "Goal = gaol", {}, r"seeker.ag:8:\d+: .* Did you mean 'goal'"),
        ("", "", {"raech": 2}, "no param 'raech'. Did you mean 'reach'"),
        ("", "", {"reach": "far"}, "must be like 1.0"),
    ],
)
def test_a_faulty_environment_is_named(tmp_path, old, new, options, message):
    path = seeker(tmp_path)
    (tmp_path / "seeker.ag").write_text((tmp_path / "seeker.ag").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_environment(path, options)

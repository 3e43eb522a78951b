"""Agents beside evosax on gymnax, and on the double pole, the T-maze and Gymnasium. Pin it to one core with taskset.

    python benchmarks/agents.py steps classic commands poles maze fixed gymnasium [--alone] [--seeds N]
    python benchmarks/agents.py lander [--seeds N]   # up to five minutes for each seed, on two cores

The defaults were tuned on seeds from 100 up. These tables use seeds from 0.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import gymnasium
import numpy as np
from timing import seconds, show

from syntapse import Network, compare, load_config, load_grammar, run
from syntapse.experiments.environments.loading import load_environment

CLASSIC = ["CartPole-v1", "Acrobot-v1", "MountainCarContinuous-v0", "Pendulum-v1"]
FIXED_MODULES = ["direct", "n(6, fixed)", "n(6, recurrent)"]


def searched(environment, seed, **search):
    """The run and its wall time. It is run twice, so that compiling is left out."""
    config = {"seed": seed, "task": {"environment": environment}, "search": {"workers": 1} | search}
    run(config)
    began = perf_counter()
    return run(config), perf_counter() - began


def rollouts_of(name, hidden, usual):
    """With the agent grammar's one layer, which has the peer's weights and direct ones from inputs to outputs too."""
    environment, width = load_environment(name, {}), min(hidden, 8)
    body = f"n({width}, fixed)"
    while width < hidden:
        body, width = f"par({body}, {body})", 2 * width
    spaces = environment.spaces
    network = Network(
        load_grammar("agent").specify(f"i o biased plain {body}", inputs=spaces.inputs, outputs=spaces.outputs)
    )
    return environment.rollouts(network, usual), network.weights


def rate(play, span=0.2):
    """`play` gives the number of steps that it made. The clock is the processor's."""
    play()
    began, steps = process_time(), 0
    while (taken := process_time() - began) < span:
        steps += play()
    return steps / taken


def steps(options):
    """Millions of steps a second, for 32 random networks in 4 episodes each.

    Syntapse counts only the steps of episodes that have not ended, and the peer all that it computes. So that these
    are the same on CartPole, where random networks fall at once, the direct weights there hold the pole up.
    """
    show("Environment", "Hidden", "Syntapse", "evosax", "Ratio")
    for name in CLASSIC:
        for hidden in (8, 32):
            rollouts, size = rollouts_of(name, hidden, 128)
            weights = np.random.default_rng(0).normal(size=(32, size)).repeat(4, axis=0)
            if name == "CartPole-v1":
                weights[:, :4] = [0, 100, 200, 200]
            ours = max(rate(lambda r=rollouts, w=weights: r(w, np.arange(128) % 4).steps) for _ in range(3))
            peer = options.peer and options.peer(name, hidden)
            theirs = max(peer.steps_a_second() for _ in range(3)) if peer else np.nan
            show(name, hidden, ours / 1e6, theirs / 1e6, ours / theirs)


def in_gymnasium(agent, name, episodes=100):
    environment, returns = gymnasium.make(name), []
    for seed in range(episodes):
        (observation, _), total, over = environment.reset(seed=seed), 0.0, [False]
        agent.reset()
        while not any(over):
            observation, reward, *over, _ = environment.step(agent.act(observation))
            total += reward
        returns.append(total)
    return fmean(returns)


def classic(options):
    """Median seconds to solve, compiling apart. Syntapse's include the search for a structure, and the final test."""
    show("Environment", "Solved", "In Gymnasium", "Episodes", "Seconds", "evosax: solved", "Seconds")
    sums, seeds = np.zeros(2), range(options.seeds or 10)
    for name in CLASSIC:
        runs, times = zip(*(searched(name, seed) for seed in seeds), strict=True)
        summaries, goal = [each.summary() for each in runs], runs[0].config.search.target
        checked = sum(in_gymnasium(each.model(), name) >= goal for each in runs)
        solved, peer_times = [], [np.nan]
        if options.peer:
            (peer := options.peer(name)).solve(1000)
            peer_times = [seconds(lambda p=peer, s=seed, found=solved: found.append(p.solve(s))) for seed in seeds]
        sums += (medians := (median(times), median(peer_times)))
        episodes = round(median(each["episodes"] for each in summaries))
        show(name, sum(each["solved"] for each in summaries), checked, episodes, medians[0], sum(solved), medians[1])
    show("Sum", "", "", "", sums[0], "", sums[1])


def commands(options):
    """Median seconds of a whole process, with warm caches."""

    def whole(*arguments):
        return seconds(lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True))

    def ours(name, seed):
        with TemporaryDirectory() as folder:
            setting = f"task.environment={name}"
            return whole(
                "-m", "syntapse", "run", "cartpole", "--set", setting, "--seed", seed, "--out", f"{folder}/run"
            )

    show("Environment", "syntapse run", "evosax script")
    for name in CLASSIC:
        seeds, script = range(options.seeds or 3), Path(__file__).with_name("agents_evosax.py")
        theirs = median(whole(script, name, seed) for seed in seeds) if options.peer else np.nan
        show(name, median([ours(name, seed), ours(name, seed)][1] for seed in seeds), theirs)


def poles(options):
    """Medians. The seconds are the search's, with its trials. `no changes` leaves memory to the modules alone."""
    show("Environment", "Solved", "Episodes", "Mean episodes", "Trial episodes", "Seconds")
    cases = [("double_pole", {}), ("double_pole_blind", {})]
    for name, fix in cases + [("double_pole_blind", {"Senses": "plain"})] * options.slow:
        found = [searched(name, seed, fix=fix)[0].summary() for seed in range(options.seeds or 20)]
        episodes, trials, times = (
            [each.get(key, 0) for each in found] for key in ("episodes", "trial_episodes", "seconds")
        )
        counts = (round(each) for each in (median(episodes), fmean(episodes), median(trials)))
        show(name + ", no changes" * bool(fix), sum(each["solved"] for each in found), *counts, median(times))


def maze(options):
    """The shipped comparison: returns on unseen lives, of 40 at most."""
    config = load_config("tmaze_kinds", {"search.workers": 1, "repeats": options.seeds or 10})
    show("Modules", "Mean return", "Least", "Repeats with 36 or more")
    for arm in compare(config).series["tmaze"]:
        returns = [row.test_score for row in arm.rows]
        show(arm.rows[0].arm, fmean(returns), min(returns), sum(each >= 36 for each in returns))


def fixed(options):
    """Median episodes to solve, and the seeds solved. A fixed network has the same strategy, restarts included."""
    trees = [f"i o biased {senses} {module}" for module in FIXED_MODULES for senses in ("plain", "changes(10)")]
    names, seeds = ["Acrobot-v1", "Pendulum-v1", "double_pole_blind", "tmaze"], range(options.seeds or 10)
    show("Tree", *names)
    for tree in [None, *trees]:
        search, cells = {"workers": 1, "solve": True, "evaluations": 40, "fix": {"S": tree} if tree else {}}, []
        for name in names:
            found = [run({"seed": seed, "task": {"environment": name}, "search": search}).summary() for seed in seeds]
            episodes = median(each["episodes"] if each["solved"] else np.inf for each in found)
            cells.append(f"{episodes:,.0f} ({sum(each['solved'] for each in found)})")
        show(tree or "evolved", *cells)


def through_gymnasium(_):
    """Thousands of steps a second: 16 random networks in 2 episodes each, and the same actions with no agent."""
    show("Environment", "Syntapse", "Bare", "Share")
    for name in ("gymnasium:CartPole-v1", "gymnasium:Pendulum-v1", "LunarLander-v3"):
        (rollouts, size), bare = rollouts_of(name, 8, 32), gymnasium.make(name)
        weights, episodes = np.random.default_rng(0).normal(size=(16, size)).repeat(2, axis=0), np.arange(32) % 2
        as_actions = load_environment(name, {}).spaces.as_actions
        plays = [
            (int(k), list(as_actions(rollouts.record(w, int(k)).actions)))
            for w, k in zip(weights, episodes, strict=True)
        ]

        def replay(plays=plays, bare=bare):
            for seed, actions in plays:
                bare.reset(seed=seed)
                for action in actions:
                    bare.step(action)
            return sum(len(actions) for _, actions in plays)

        rounds = [(rate(lambda r=rollouts, w=weights, e=episodes: r(w, e).steps), rate(replay)) for _ in range(3)]
        ours, theirs = np.max(rounds, axis=0) / 1e3
        show(name, ours, theirs, ours / theirs)


def lander(options):
    show("Seed", "Test return", "Episodes", "Steps", "Seconds", "Tree")
    for seed in range(options.seeds or 5):
        search = {"seconds": 300, "target": 200, "workers": 2}
        summary = run({"seed": seed, "task": {"environment": "LunarLander-v3"}, "search": search}).summary()
        show(seed, *(summary[key] for key in ("test_score", "episodes", "steps", "seconds", "tree")))


TABLES = {each.__name__: each for each in (steps, classic, commands, poles, maze, fixed, lander)} | {
    "gymnasium": through_gymnasium
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--alone", action="store_true", help="Leave evosax out.")
    parser.add_argument("--slow", action="store_true", help="Also solve the blind poles without `changes`.")
    options = parser.parse_args()
    options.peer = None
    if not options.alone and {"steps", "classic", "commands"} & {*options.tables}:
        from agents_evosax import Peer

        options.peer = Peer
    for table in options.tables:
        print(f"\n{table}")
        TABLES[table](options)

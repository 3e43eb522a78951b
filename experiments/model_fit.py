"""The config that `syntapse fit` and the estimators run, so that neither needs one written."""

from collections.abc import Mapping
from typing import Any

from syntapse.experiments.config import BUDGETS, Config, load_config, overridden

GRAMMAR = "deep"
SECONDS = 10.0
SEARCH = {"population": 24, "members": 10, "refit": True}
FFS1_SEARCH = {"max_size": 140, "population": 14, "tournament": 3}
"""FFS1 grows node by node, at two productions each, so it needs room and many generations."""
DEEP_SIZE = 24
DEEP_START = tuple(
    f"i o f adam({rate}) train(32, cosine, {penalties}) phased(s t z_a) {body}"
    for rate, penalties, body in [
        (0.01, "0.003, 0.001, plain", "direct"),
        (0.01, "0.0001, 0.001, plain", "n(64, silu)"),
        (0.01, "0.003, 0.00001, gated(0.003)", "n(64, silu)"),
        (0.01, "0.0001, 0.0001, noisy(0.5)", "n(96, relu)"),
        (0.01, "0.001, 0.0001, gated(0.003)", "seq(n(64, silu), n(32, silu))"),
        (0.01, "0.0001, 0.00001, plain", "seq(n(64, relu), n(32, relu))"),
        (0.01, "0.01, 0.001, noisy(0.3)", "skip(n(16, silu))"),
        (0.02, "0.0001, 0.0003, gated(0.003)", "n(8, tanh)"),
        (0.01, "0.0001, 0.00003, curved(0.0003, 3, tanh)", "seq(n(64, silu), n(32, silu))"),
        (0.01, "0.0001, 0.0001, curved(0.001, 2, gaussian)", "n(64, relu)"),
    ]
)
"""A linear model, and networks that each suit some kind of table."""


def fit_config(
    task: Mapping[str, Any], search: Mapping[str, Any], grammar: str | None, seed: int, overrides: Mapping[str, Any]
) -> Config:
    """Keys whose value is None keep their defaults."""
    task, search = ({key: value for key, value in keys.items() if value is not None} for keys in (task, search))
    if search.keys().isdisjoint(BUDGETS):
        search["seconds"] = SECONDS
    grammar = overrides.get("grammar") or grammar or GRAMMAR
    keys = {"grammar": grammar, "seed": seed, "task": task, "training": {"adapt": True}}
    config = load_config(keys | {"search": SEARCH | (FFS1_SEARCH if grammar == "ffs1" else {}) | search}, overrides)
    population = config.search.population
    suited: dict[str, Any] = {"search.elite": population // 2}
    if config.search.pick == "compact":
        suited["search.tournament"] = 2
    if config.grammar == GRAMMAR and overrides.keys().isdisjoint({"search.start", "search.max_size"}):
        suited |= {"search.max_size": DEEP_SIZE, "search.start": DEEP_START[:population]}
    return overridden(config, {key: value for key, value in suited.items() if key not in overrides})

import copy
import json
import math
import random

import numpy as np
import pytest
from searching import small

from syntapse import InputError, Model, NetworkFailure, run

MALFORMED = [None, True, -1, 0.5, 10**30, 10**400, math.inf, math.nan, "", "x", [], [[1]], {}]


@pytest.fixture(scope="module")
def exported():
    data = json.loads(run(small(task__name="xor", search__generations=1)).model().to_json())
    del data["checksum"]
    return data


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def changed(data, path, value):
    inner = data = copy.deepcopy(data)
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    return json.dumps(data)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("seed",), math.inf, "seed is not a whole number"),
        (("dtype",), "object", "dtype"),
        (("state", "o.bias", 0), None, "'o.bias' is not a list of numbers"),
        (("state", "o.bias", 0), 1e300, "'o.bias' has a value that is not finite"),
        (("encoding", "columns", 0, "scale"), 0, "scaling of the column"),
        (("spec", "bounded"), "false", "true or false"),
        (("spec", "batch"), 10**30, "batch size"),
    ],
)
def test_a_malformed_value_is_named(exported, path, value, message):
    with pytest.raises(InputError, match=message):
        Model.from_json(changed(exported, path, value))


def test_any_malformed_value_gives_a_message_or_finite_predictions(exported):
    rng, paths, refused = random.Random(0), list(places(exported))[1:], 0
    for path in rng.sample([path for path in paths if "programs" not in path], 60) + rng.sample(paths, 60):
        try:
            model = Model.from_json(changed(exported, path, rng.choice(MALFORMED)))
            assert np.isfinite(model.probabilities(np.eye(2))).all(), path
        except (InputError, NetworkFailure):
            refused += 1
    assert refused > 80

import numpy as np
import pytest

from syntapse import Network, load_grammar
from syntapse.experiments.tasks.evolution import learned, set_learned
from syntapse.experiments.tasks.inheritance import inherit

PARENT = "i o unbiased plain par(n(3, fixed), n(4, recurrent))"


@pytest.mark.parametrize(
    ("grammar", "before", "after"),
    [
        ("agent", PARENT, "i o biased changes(3) par(n(3, fixed), n(4, recurrent))"),
        ("agent", PARENT, "i o unbiased plain par(n(3, fixed), n(7, recurrent))"),
        ("agent", PARENT, "i o unbiased plain par(n(5, fixed), par(n(3, fixed), n(4, recurrent)))"),
        ("ffs1", "i o f s t z_a par(n, n)", "i o f s z_a par(n, par(n, n))"),
    ],
)
def test_a_child_with_new_parts_acts_as_its_parent_did(grammar, before, after):
    specs = (load_grammar(grammar).specify(tree, inputs=2, outputs=2) for tree in (before, after))
    parent, child = (Network(spec, seed, "reference", "float64") for seed, spec in enumerate(specs))
    rng = np.random.default_rng(0)
    set_learned(parent, rng.normal(size=parent.weights))
    first = learned(child)
    inherit(child, parent)
    X = rng.normal(size=(1, 4, 2))
    np.testing.assert_allclose(child.predict(X), parent.predict(X), atol=1e-12)
    assert "changes" in after or (learned(child) == first).any()  # New nodes keep their random weights.

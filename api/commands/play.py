"""`syntapse play`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .predict import Individual
from .run import AsJson, TrustCode


def play(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of a run in an environment.")],
    episodes: Annotated[int, Option(min=1, max=10_000, help="How many episodes to play.")] = 100,
    out: Annotated[Path | None, Option(metavar="FILE", help="Draw the first episode: .png, .svg or .pdf.")] = None,
    individual: Individual = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Play an agent in episodes that its search never saw."""
    from ...experiments.runs.reader import open_run
    from ...experiments.tables.text import counted
    from ...experiments.views.playback import played, write_episode

    with open_run(folder, trust_code=trust_code) as run:
        if out is not None:
            write_episode(run, out, individual)
            print(f"Wrote the first episode to {out}.", file=sys.stderr)
        result = played(run, episodes, individual)
    if as_json:
        print(json.dumps(result))
        return
    returns = result["returns"]
    print(f"Individual {result['individual']} in {result['environment']}, {counted(episodes, 'unseen episode')}")
    print(f"Return {result['mean']:.5g} ± {result['deviation']:.3g}, from {min(returns):.5g} to {max(returns):.5g}")


COMMANDS = [play]

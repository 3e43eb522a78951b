"""Commands in real processes, to be killed."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

# Each command is forked from a process that has its imports behind it, so that a kill lands in the work itself.
SCRIPT = """
import os, sys, syntapse
from syntapse.api.cli import main
getattr(syntapse, sys.argv[1])("small.toml")
for line in sys.stdin:
    if not (child := os.fork()):
        os.dup2(2, 1)
        main(line.split())
    print(child, flush=True)
    sys.stdin.readline()  # its id stays ours until the kill has been sent
    print(os.waitpid(child, 0)[1], flush=True)
"""


@contextmanager
def launcher(warm_up):
    """Calls the function `warm_up` on small.toml. Gives `killed(command)`, which runs until its block ends."""

    @contextmanager
    def killed(command):
        print(command, file=parent.stdin)
        child = int(parent.stdout.readline())
        try:
            yield
        finally:
            os.kill(child, signal.SIGKILL)
            print(file=parent.stdin)
        assert int(parent.stdout.readline()) in (signal.SIGKILL, 0)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", SCRIPT, warm_up], text=True, bufsize=1, **pipes) as parent:
        yield killed

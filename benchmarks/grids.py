"""Convolutional and recurrent networks: `python benchmarks/grids.py PART ...`.

convolutions, recurrent, wide   training speed beside JAX and PyTorch; also run them with SYNTAPSE_CPU=avx2
gradients                       how far an update is from PyTorch's gradient
building                        the time from a new tree to training
mnist1d, compact, shuffled      searches on MNIST-1D
archive                         searches on UCR and UEA sets, beside MiniRocket
fashion                         a search on Fashion-MNIST, and its memory
"""

import argparse
import os
from importlib import import_module

PARTS = dict.fromkeys(("convolutions", "recurrent", "wide", "gradients", "building"), "grids_speed")
PARTS |= dict.fromkeys(("mnist1d", "compact", "shuffled", "archive", "fashion"), "grids_search")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=PARTS, metavar="PART")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--batch", type=int, nargs="+", default=[32, 1])
    parser.add_argument("--seconds", type=float, nargs="+", help="a search's budgets, in place of the usual ones")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="tuning used those from 100 up")
    parser.add_argument("--workers", type=int, help="by default two for fashion, and otherwise one")
    parser.add_argument("--sets", nargs="+", help="only these of the archive's")
    options, cores = parser.parse_args(), os.sched_getaffinity(0)
    for name in options.parts:
        # Speed is timed on one core, which must be set before JAX makes its threads.
        os.sched_setaffinity(0, {max(cores)} if PARTS[name] == "grids_speed" else cores)
        print(f"\n## {name}")
        getattr(import_module(PARTS[name]), name)(options)

"""Convolutional and recurrent networks: `python benchmarks/grids.py PART ...`.

convolutions, recurrent, wide   training speed beside JAX and PyTorch; also run them with SYNTAPSE_CPU=avx2
gradients                       how far an update is from PyTorch's gradient
building                        the time from a new tree to training
"""

import argparse
import os
from importlib import import_module

PARTS = {"grids_speed": ["convolutions", "recurrent", "wide", "gradients", "building"]}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=[name for names in PARTS.values() for name in names])
    parser.add_argument("--batch", type=int, nargs="+", default=[32, 1])
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # This must come before JAX makes its threads.
    for module, names in PARTS.items():
        for name in (name for name in names if name in options.parts):
            print(f"\n## {name}")
            getattr(import_module(module), name)(options)

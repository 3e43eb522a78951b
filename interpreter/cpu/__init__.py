"""The compiled engine: turns a plan into vector kernels, and runs them."""

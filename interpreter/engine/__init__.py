"""The compiled engine: groups, then a plan, then kernels, then the driver."""

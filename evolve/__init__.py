"""Typed variation and selection, as a step from one storable state to the next."""

"""Typed variation and selection."""

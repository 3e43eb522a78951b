"""The reference engine: the papers, literally."""

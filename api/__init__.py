"""Evolve neural networks from attribute grammars."""

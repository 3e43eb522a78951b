"""Attribute grammars, their trees, and the network specifications that trees evaluate to."""

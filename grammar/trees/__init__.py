"""Parse trees: their text, their random derivation and their canonical form."""

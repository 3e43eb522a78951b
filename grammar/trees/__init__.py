"""Parse trees: their productions, random derivation, canonical form and picture."""

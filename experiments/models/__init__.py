"""A trained network with its encoding, and its exports."""

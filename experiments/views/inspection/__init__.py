"""Looking into one tree: its attributes, its network, where it came from, and what a presentation does."""

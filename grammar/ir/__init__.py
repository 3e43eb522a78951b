"""Plain data: expressions, node programs, and the specs that trees evaluate to."""

"""The node language: from a node declaration to a `Program`."""

"""Writes a planned network in formats that run without Syntapse."""

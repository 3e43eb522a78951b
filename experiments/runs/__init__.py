"""A run: its loop, its store, and reading it afterwards."""

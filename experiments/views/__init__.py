"""Runs and networks for people to look at: in the terminal, as pictures and as a report."""

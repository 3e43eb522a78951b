"""Comparisons: tasks × arms × repeats, with statistics."""

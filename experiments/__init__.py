"""Configs, tasks, fitness, the run store, comparisons and reports."""

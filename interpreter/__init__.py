"""Runs network specifications."""

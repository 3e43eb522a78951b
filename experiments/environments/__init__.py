"""Environments, and what makes a network an agent in one."""

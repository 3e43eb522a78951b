"""Runs network specifications."""

from syntapse.interpreter.contract import NetworkFailure
from syntapse.interpreter.network import Network

__all__ = ["Network", "NetworkFailure"]

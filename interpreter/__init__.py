"""Runs network specifications."""

from .contract import NetworkFailure
from .network import Network

__all__ = ["Network", "NetworkFailure"]

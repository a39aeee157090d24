"""The `coherence` command. Each file parses its arguments, calls the API and prints."""

from .root import cli, main

__all__ = ["cli", "main"]

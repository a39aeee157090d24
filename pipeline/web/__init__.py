"""The HTTP service and the page for writers. Only `coherence serve` imports it."""

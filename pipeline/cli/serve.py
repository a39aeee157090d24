"""`serve`."""

import logging
from typing import Any

import click

from .. import api
from . import shared

log = logging.getLogger("coherence")


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs COHERENCE_TOKEN."
)
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=8000, show_default=True, help="0 takes any free one."
)
@shared.method
def serve(**options: Any) -> None:
    """Serve a page for writers, and an HTTP API.

    It is one process, so --jobs limits only the model's threads.

    \b
    coherence serve --port 8000
    """
    try:
        api.serve(**options)
    except KeyboardInterrupt:
        # Ctrl-C or SIGTERM is how a service is meant to end.
        log.info("Stopped.")

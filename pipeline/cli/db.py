import click

from .. import api
from . import shared
from .printing import print_rows


@click.group("db")
def command() -> None:
    """Start, stop and find the managed Neo4j."""


@command.command()
@shared.rows
def start(form: str | None) -> None:
    """Start the server, fetching it first if need be."""
    print_rows([api.db_start()], form)


@command.command()
@shared.rows
def stop(form: str | None) -> None:
    """Stop the server."""
    print_rows([api.db_stop()], form)


@command.command()
@shared.rows
def status(form: str | None) -> None:
    """Show whether the server is up, and how other Neo4j tools connect to it."""
    print_rows([api.db_status()], form)

import time
import webbrowser
from contextlib import suppress

import click

from .. import api
from . import shared
from .printing import print_rows


@click.group("db")
def command() -> None:
    """Start, stop, find and browse the managed Neo4j."""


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


@command.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), help="The page's port. The default is 7474, if that is free."
)
@click.option("--no-open", is_flag=True, help="Only print the address.")
def browser(port: int | None, no_open: bool) -> None:
    """Open Neo4j Browser on the database, with the named queries at hand."""
    with api.db_browser(port=port) as address, suppress(KeyboardInterrupt):
        click.echo(address)
        click.echo(
            f"Log in with the password in {api.db_status().password_file}. Ctrl-C ends this.", err=True
        )
        if not no_open:
            webbrowser.open(address)
        while True:
            time.sleep(3600)

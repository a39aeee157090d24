"""The commands for what is stored: `query`, `corpus`, `export` and `db`."""

import json
import time
import webbrowser
from contextlib import suppress
from typing import Any

import click

from .. import api
from ..options import CHOICES
from . import shared
from .printing import print_rows


@click.group()
def db() -> None:
    """Start, stop, find and browse the managed Neo4j."""


@db.command()
@shared.rows
def start(form: str | None) -> None:
    """Start the server, fetching it first if need be."""
    print_rows([api.db_start()], form)


@db.command()
@shared.rows
def stop(form: str | None) -> None:
    """Stop the server."""
    print_rows([api.db_stop()], form)


@db.command()
@shared.rows
def status(form: str | None) -> None:
    """Show whether the server is up, and how other Neo4j tools connect to it."""
    print_rows([api.db_status()], form)


@db.command()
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


@click.group()
def corpus() -> None:
    """List and drop stored corpora."""


@corpus.command("list")
@shared.rows
def list_corpora(form: str | None) -> None:
    """List the stored corpora."""
    print_rows(api.corpus_list(), form)


@corpus.command("drop")
@click.argument("name")
@shared.rows
def drop_corpus(name: str, form: str | None) -> None:
    """Remove a corpus's documents, graphs and scores."""
    print_rows([api.corpus_drop(name)], form)


def _parameter(given: str) -> tuple[str, object]:
    name, equals, value = given.partition("=")
    if not equals:
        raise click.UsageError(f"--param {given!r} has no value. Write it as KEY=VALUE.")
    try:
        parsed = json.loads(value)
    except ValueError:
        return name, value
    # 1e5 and 1.10 are more often ids than numbers, and would not survive as numbers.
    lossy = isinstance(parsed, int | float) and (json.dumps(parsed) != value or abs(parsed) >= 2**63)
    return name, value if lossy else parsed


@click.command()
@click.argument("cypher", required=False)
@click.option(
    "--named",
    metavar="NAME",
    help="A ready query: least-coherent, unlinked-neighbours, knowledge-bridges, edge-facts, compare-methods, "
    "entity-mentions, coreference-chains or misfit-names.",
)
@click.option("--param", metavar="KEY=VALUE", multiple=True, help="A parameter. VALUE is JSON, or else text.")
@click.option("--write", is_flag=True, help="Let the query change the database.")
@shared.rows
def query(
    cypher: str | None, named: str | None, param: tuple[str, ...], write: bool, form: str | None
) -> None:
    """Run Cypher over the facts and the document graphs.

    \b
    coherence query --named least-coherent --param limit=5
    coherence query "MATCH (d:Document) RETURN count(d)"
    """
    print_rows(api.query(cypher, named=named, params=dict(map(_parameter, param)), write=write), form)


@click.command()
@shared.files(required=False)
@click.option("--corpus", metavar="NAME", help="Export a stored corpus in place of files.")
@click.option("--to", type=click.Choice(CHOICES["to"]), required=True, help="The format.")
@shared.output("The file to write.")
@shared.graphs
@shared.rows
def export(files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Write document graphs for DGL, NumPy or a graph viewer.

    \b
    coherence export corpus/ --to dgl -o graphs.dgl
    """
    result = api.export(files, **options)
    print_rows([result], form)
    shared.exit_if_failed(result.failed)

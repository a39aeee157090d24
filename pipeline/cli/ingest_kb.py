import sys
from typing import Any

import click

from .. import api
from . import shared
from .printing import print_rows


def _ask(about: str) -> bool:
    click.echo(about, err=True)
    return sys.stdin.isatty() and click.confirm("Download it?", err=True)


@click.command("ingest-kb")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--source", metavar="NAME", help="The name to list and drop the facts by.  [default: each file's]"
)
@click.option("--replace", is_flag=True, help="Remove the source's facts that these files do not state.")
@click.option("--append", is_flag=True, help="Keep the facts that a changed file no longer states.")
@click.option("--kb-format", metavar="F", help="The layout, where it is not detected from the content.")
@click.option("--columns", metavar="A,B,C", help="The role of each column, or three of the file's headings.")
@click.option("--predicate", "predicates", metavar="P", multiple=True, help="Load only this predicate.")
@click.option(
    "--exclude-predicate", "exclude_predicates", metavar="P", multiple=True, help="Leave out a predicate."
)
@click.option(
    "--language",
    "languages",
    metavar="L",
    multiple=True,
    default=["en"],
    help="A language to keep, or all.  [default: en]",
)
@click.option("--min-confidence", type=float, default=0.0, metavar="X", help="Leave out less certain rows.")
@click.option("--yes", is_flag=True, help="Download a named release without asking.")
@shared.rows
def command(files: tuple[str, ...], columns: str | None, yes: bool, form: str | None, **options: Any) -> None:
    """Load YAGO, ReVerb, WordNet, RDF or plain triples into Neo4j.

    FILE may also be starter, or one of yago3, reverb-wikipedia and reverb-clueweb, which are downloaded.

    \b
    coherence ingest-kb yagoFacts.tsv.gz --source yago
    """
    named = [name.strip() for name in columns.split(",")] if columns else None
    print_rows(api.ingest_kb(files, columns=named, confirm=None if yes else _ask, **options), form)

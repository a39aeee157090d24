"""The commands for facts: `ingest-kb`, `extract-kb` and `kb`."""

import sys
from typing import Any

import click

from .. import api
from . import shared
from .printing import print_rows


@click.group()
def kb() -> None:
    """List, drop and look into the loaded facts."""


@kb.command("list")
@shared.rows
def list_sources(form: str | None) -> None:
    """List the sources of facts."""
    print_rows(api.kb_list(), form)


@kb.command()
@click.argument("source")
@shared.rows
def drop(source: str, form: str | None) -> None:
    """Remove a source's facts. Stored documents stay."""
    print_rows([api.kb_drop(source)], form)


@kb.command()
@click.argument("phrase")
@click.argument("other", metavar="[PHRASE]", required=False)
@shared.matching
@shared.rows
def lookup(phrase: str, other: str | None, form: str | None, **options: Any) -> None:
    """Show what a phrase matches, or the facts between two phrases.

    \b
    coherence kb lookup Gates Microsoft
    """
    found = api.kb_lookup(phrase, other, **options)
    print_rows(found.matches if other is None else found.facts, form)
    if other is not None:
        counts = (sum(match.phrase == asked for match in found.matches) for asked in (phrase, other))
        click.echo(
            "Entities matched: {} and {}. ".format(*counts) + f"Relatedness: {found.relatedness:.3f}.",
            err=True,
        )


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
def ingest_kb(
    files: tuple[str, ...], columns: str | None, yes: bool, form: str | None, **options: Any
) -> None:
    """Load YAGO, ReVerb, WordNet, RDF or plain triples into Neo4j.

    FILE may also be starter, or one of yago3, reverb-wikipedia and reverb-clueweb, which are downloaded.

    \b
    coherence ingest-kb yagoFacts.tsv.gz --source yago
    """
    named = [name.strip() for name in columns.split(",")] if columns else None
    print_rows(api.ingest_kb(files, columns=named, confirm=None if yes else _ask, **options), form)


@click.command("extract-kb")
@shared.files()
@shared.output("The file of facts to write; .gz and .xz are compressed.")
@click.option(
    "--min-count", type=click.IntRange(1), default=1, metavar="N", help="Keep facts stated at least N times."
)
@shared.reading
@shared.rows
def extract_kb(files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Extract facts from your own texts, ready for ingest-kb.

    \b
    coherence extract-kb manuals/ -o manuals.tsv.gz
    """
    result = api.extract_kb(files, **options)
    print_rows([result], form)
    shared.exit_if_failed(result.failed)

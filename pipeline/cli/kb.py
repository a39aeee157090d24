from typing import Any

import click

from .. import api
from . import shared
from .printing import print_rows


@click.group("kb")
def command() -> None:
    """List, drop and look into the loaded facts."""


@command.command("list")
@shared.rows
def list_sources(form: str | None) -> None:
    """List the sources of facts."""
    print_rows(api.kb_list(), form)


@command.command()
@click.argument("source")
@shared.rows
def drop(source: str, form: str | None) -> None:
    """Remove a source's facts. Stored documents stay."""
    print_rows([api.kb_drop(source)], form)


@command.command()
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

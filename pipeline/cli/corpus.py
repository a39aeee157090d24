import click

from .. import api
from . import shared
from .printing import print_rows


@click.group("corpus")
def command() -> None:
    """List and drop stored corpora."""


@command.command("list")
@shared.rows
def list_corpora(form: str | None) -> None:
    """List the stored corpora."""
    print_rows(api.corpus_list(), form)


@command.command()
@click.argument("name")
@shared.rows
def drop(name: str, form: str | None) -> None:
    """Remove a corpus's documents, graphs and scores."""
    print_rows([api.corpus_drop(name)], form)

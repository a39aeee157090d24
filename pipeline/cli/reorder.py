import logging
from typing import Any

import click

from .. import api
from ..explanation.results import Reordering
from . import shared
from .explain import wrapped
from .printing import harmless, print_rows

log = logging.getLogger("coherence")


def _show(found: Reordering) -> None:
    name = click.style(harmless(found.id), bold=True)
    if found.status != "ok":
        click.echo(f"{name}: {harmless(found.reason or '')}")
        return
    if found.order == sorted(found.order):
        click.echo(f"{name}: {found.before:.3f} by {found.method}; no better order was found\n")
    else:
        click.echo(f"{name}: {found.before:.3f} before, {found.after:.3f} after, by {found.method}\n")
    digits = len(str(len(found.order) - 1))
    for index, text in zip(found.order, found.sentences, strict=True):
        click.echo(wrapped(f"  {index:>{digits}}  ", text))


@click.command("reorder")
@shared.files()
@shared.method
@shared.rows
def command(files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Find the best order for a text's sentences.

    \b
    coherence reorder notes.txt --sentence-per-line
    """
    results = api.reorder(files, **options)
    if form in ("jsonl", "csv"):
        print_rows(results, form)
    else:
        for number, found in enumerate(own for own in results if own.status != "error"):
            click.echo(nl=number > 0)
            _show(found)
    failed = [own for own in results if own.status == "error"]
    for own in failed:
        log.error("%s", own.reason)
    shared.end(len(failed))

import logging
import sys
from typing import Any

import click

from .. import api
from ..explain.results import Reordering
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
    digits = len(str(len(found.order)))
    for i, (index, text) in enumerate(zip(found.order, found.sentences, strict=True)):
        click.echo(nl=i > 0 and found.paragraphs[i] != found.paragraphs[i - 1])
        click.echo(wrapped(f"  {index + 1:>{digits}}  ", " ".join(text.split())))


@click.command("reorder")
@shared.files()
@shared.method
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "jsonl", "csv", "text"]),
    help="text gives the document back as it was written, in the new order.  [default: table]",
)
def command(files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Find the best order for the sentences of each paragraph.

    \b
    coherence reorder notes.txt --sentence-per-line
    """
    results = api.reorder(files, **options)
    if form in ("jsonl", "csv"):
        print_rows(results, form)
    elif form == "text":
        # Part of the documents, or part of one, would pass for the whole.
        for found in (result for result in results if result.text is None and result.status != "error"):
            raise click.ClickException(
                f"{harmless(found.id)}: --format text would lose what is not prose, since it can write back only "
                "plain text, Markdown and HTML. Leave it out to see the order, or convert the document."
            )
        text = "\n\n".join(found.text for found in results if found.text)
        lines = map(harmless, text.expandtabs(4).splitlines())
        click.echo("\n".join(lines) if sys.stdout.isatty() else text, nl=sys.stdout.isatty())
    else:
        for number, found in enumerate(result for result in results if result.status != "error"):
            click.echo(nl=number > 0)
            _show(found)
    failed = [result for result in results if result.status == "error"]
    for found in failed:
        log.error("%s", found.reason)
    shared.end(len(failed))

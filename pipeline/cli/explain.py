"""`explain` and `reorder`."""

import logging
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

import click

from .. import api
from ..explain.results import Explanation, Reordering
from . import shared
from .printing import escaped, print_rows

log = logging.getLogger("coherence")
_WIDEST = 100


def wrap(lead: str, text: str) -> str:
    """`lead`, and then the text with a hanging indent."""
    width = max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST), len(lead) + 20)
    return textwrap.fill(
        escaped(text),
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )


def _show(explanation: Explanation) -> None:
    name = click.style(escaped(explanation.id), bold=True)
    from ..explain.notes import link_note

    if explanation.score is None:
        click.echo(f"{name}: {escaped(explanation.reason or '')}")
        return
    verdict = f"{explanation.verdict}, " if explanation.verdict else ""
    click.echo(f"{name}: {verdict}{explanation.score:.3f} by {explanation.method}")
    click.echo(wrap("", explanation.summary or "") + "\n")
    digits = len(str(len(explanation.sentences)))
    for sentence in explanation.sentences:
        strength = "" if sentence.strength is None else f"{sentence.strength:.2f}  "
        lead = f"{'!' if sentence.weak else ' '} {sentence.index + 1:>{digits}}  {strength}"
        click.secho(wrap(lead, sentence.text), bold=sentence.weak or None)
        follows = sentence.index - 1 in sentence.entities.values()
        if sentence.facts and sentence.facts[0].earlier == sentence.index - 1 and not follows:
            click.secho(wrap(" " * len(lead) + "~ ", link_note(sentence.facts)), dim=True)
        if sentence.note:
            fault = f"{sentence.fault}: " if sentence.fault else ""
            click.secho(wrap(" " * len(lead) + "^ ", fault + sentence.note), fg="red")


@click.command()
@shared.files()
@click.option("--html", type=shared.FILE, help="Write a report that opens in a browser, offline.")
@shared.method
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "jsonl", "csv"]),
    help="table shows the marked text; the others give a row for each sentence.  [default: table]",
)
def explain(files: tuple[str, ...], html: Path | None, form: str | None, **options: Any) -> None:
    """Show where a text breaks, and why.

    \b
    coherence explain draft.md --html report.html
    """
    explanations = api.explain(files, html=html, **options)
    readable = [found for found in explanations if found.status != "error"]
    if form in ("jsonl", "csv"):
        print_rows((sentence for found in readable for sentence in found.sentences), form)
    # A corpus is for reading in the page, and would flood the terminal.
    elif form or not html or len(explanations) == 1:
        for number, explanation in enumerate(readable):
            click.echo(nl=number > 0)
            _show(explanation)
    for found in explanations:
        if found.status == "error":
            log.error("%s", found.reason)
    if html:
        log.info("Wrote %s.", html)
    shared.exit_if_failed(len(explanations) - len(readable))


def _show_order(found: Reordering) -> None:
    name = click.style(escaped(found.id), bold=True)
    if found.status != "ok":
        click.echo(f"{name}: {escaped(found.reason or '')}")
        return
    if found.order == sorted(found.order):
        click.echo(f"{name}: {found.before:.3f} by {found.method}; no better order was found\n")
    else:
        click.echo(f"{name}: {found.before:.3f} before, {found.after:.3f} after, by {found.method}\n")
    digits = len(str(len(found.order)))
    for i, (index, text) in enumerate(zip(found.order, found.sentences, strict=True)):
        click.echo(nl=i > 0 and found.paragraphs[i] != found.paragraphs[i - 1])
        click.echo(wrap(f"  {index + 1:>{digits}}  ", " ".join(text.split())))


@click.command()
@shared.files()
@shared.method
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "jsonl", "csv", "text"]),
    help="text gives the document back as it was written, in the new order.  [default: table]",
)
def reorder(files: tuple[str, ...], form: str | None, **options: Any) -> None:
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
                f"{escaped(found.id)}: --format text would lose what is not prose, since it can write back only "
                "plain text, Markdown and HTML. Leave it out to see the order, or convert the document."
            )
        text = "\n\n".join(found.text for found in results if found.text)
        lines = map(escaped, text.expandtabs(4).splitlines())
        click.echo("\n".join(lines) if sys.stdout.isatty() else text, nl=sys.stdout.isatty())
    else:
        for number, found in enumerate(result for result in results if result.status != "error"):
            click.echo(nl=number > 0)
            _show_order(found)
    failed = [result for result in results if result.status == "error"]
    for found in failed:
        log.error("%s", found.reason)
    shared.exit_if_failed(len(failed))

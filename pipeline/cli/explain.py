import logging
import shutil
import textwrap
from pathlib import Path
from typing import Any

import click

from .. import api
from ..explain.results import Explanation
from . import shared
from .printing import harmless, print_rows

log = logging.getLogger("coherence")
_WIDEST = 100


def wrapped(lead: str, text: str) -> str:
    """`lead`, and then the text with a hanging indent."""
    width = max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST), len(lead) + 20)
    return textwrap.fill(
        harmless(text), width, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )


def _show(explanation: Explanation) -> None:
    name = click.style(harmless(explanation.id), bold=True)
    from ..explain.advice import bridge

    if explanation.score is None:
        click.echo(f"{name}: {harmless(explanation.reason or '')}")
        return
    verdict = f"{explanation.verdict}, " if explanation.verdict else ""
    click.echo(f"{name}: {verdict}{explanation.score:.3f} by {explanation.method}")
    click.echo(wrapped("", explanation.summary or "") + "\n")
    digits = len(str(len(explanation.sentences)))
    for sentence in explanation.sentences:
        strength = "" if sentence.strength is None else f"{sentence.strength:.2f}  "
        lead = f"{'!' if sentence.weak else ' '} {sentence.index + 1:>{digits}}  {strength}"
        click.secho(wrapped(lead, sentence.text), bold=sentence.weak or None)
        follows = sentence.index - 1 in sentence.entities.values()
        if sentence.facts and sentence.facts[0].earlier == sentence.index - 1 and not follows:
            click.secho(wrapped(" " * len(lead) + "~ ", bridge(sentence.facts)), dim=True)
        if sentence.note:
            fault = f"{sentence.fault}: " if sentence.fault else ""
            click.secho(wrapped(" " * len(lead) + "^ ", fault + sentence.note), fg="red")


@click.command("explain")
@shared.files()
@click.option("--html", type=shared.FILE, help="Write a report that opens in a browser, offline.")
@shared.method
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "jsonl", "csv"]),
    help="table shows the marked text; the others give a row for each sentence.  [default: table]",
)
def command(files: tuple[str, ...], html: Path | None, form: str | None, **options: Any) -> None:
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
    shared.end(len(explanations) - len(readable))

"""`compare`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from .. import api
from ..compare.results import Revision, System
from ..options import UNNAMED
from . import shared
from .explain import wrap
from .printing import escaped, print_rows

log = logging.getLogger("coherence")
_COLUMNS = "name documents mean low high difference p_value wins ties losses missing unscorable failed"
_COLOURS = {"new": "red", "remains": "yellow", "fixed": "green"}
_MOST_NAMED = 5


def _table(title: str, rows: Sequence[dict[str, object]]) -> None:
    if rows:
        click.secho(f"\n{title}", bold=True)
        print_rows(rows, "table")


def _show_systems(rows: Sequence[System]) -> None:
    from ..compare.systems import fault_shares

    print_rows([{name: getattr(row, name) for name in _COLUMNS.split()} for row in rows], "table")
    click.echo()
    for row in rows[1:]:
        click.secho(escaped(row.summary or ""), fg="red" if row.worse else None)
    if shares := fault_shares(rows):
        _table(
            "Documents with each kind of mark",
            [{"name": row.name} | {kind: shares[kind][i] for kind in shares} for i, row in enumerate(rows)],
        )
    # With many systems, the one widest gap of each is enough to read.
    pairs = _MOST_NAMED if len(rows) <= 3 else 1
    _table(
        "The pairs that differ most",
        [{"name": row.name, **vars(pair)} for row in rows for pair in row.differing[:pairs]],
    )
    _table(
        f"Outputs with no score (up to {_MOST_NAMED} of each system; --format jsonl lists all)",
        [{"name": row.name, **vars(output)} for row in rows for output in row.left_out[:_MOST_NAMED]],
    )
    click.echo(f"\nsignature: {escaped(rows[0].signature)}")


def _show_drafts(row: Revision) -> None:
    drafts = (
        (row.before, row.before_score, row.before_verdict),
        (row.after, row.after_score, row.after_verdict),
    )
    print_rows([dict(zip(("draft", "score", "verdict"), draft, strict=True)) for draft in drafts], "table")
    click.echo("\n" + wrap("", row.summary))
    for mark, colour in _COLOURS.items():
        for s in (sentence for sentence in row.sentences if sentence.mark == mark):
            earlier = row.before, s.before_line, s.before_index, s.before_text
            name, line, index, text = (
                earlier if mark == "fixed" else (row.after, s.after_line, s.after_index, s.after_text)
            )
            place = f"{name}:{line}" if line else f"{name}, sentence {(index or 0) + 1}"
            change = "" if s.change == "same" else f" ({s.change})"
            click.echo(f"\n{escaped(place)}: {click.style(mark, fg=colour)}: {s.fault or UNNAMED}{change}")
            click.echo(wrap("    ", " ".join((text or "").split())))
            if mark != "fixed":
                click.echo(wrap("    ^ ", s.note or ""))


@click.command()
@shared.files()
@click.option("--by", metavar="FIELD", help="The field that names each record's system.")
@click.option(
    "--pair-by", metavar="FIELD", help="The field that names each output's input.  [default: its id]"
)
@click.option(
    "--baseline", metavar="NAME", help="The system to test the others against.  [default: the first]"
)
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help="Exit with status 3 if any is worse than the first, or 1 if it cannot be told.",
)
@click.option("--html", type=shared.FILE, help="Write a page that opens in a browser, offline.")
@shared.method
@shared.rows
def compare(
    files: tuple[str, ...], fail_if_worse: bool, html: Path | None, form: str | None, **options: Any
) -> None:
    """Compare systems' outputs, or two drafts of one text.

    \b
    coherence compare old.jsonl new.jsonl --fail-if-worse
    coherence compare outputs.csv --by model --pair-by prompt
    coherence compare draft.md final.md --html changes.html
    """
    rows = api.compare(files, html=html, **options)
    systems = [row for row in rows if isinstance(row, System)]
    if form in ("jsonl", "csv"):
        print_rows(rows, form)
    elif isinstance(rows[0], Revision):
        _show_drafts(rows[0])
    else:
        _show_systems(systems)
    if html:
        log.info("Wrote %s.", html)
    failures = [(row.name, output) for row in systems for output in row.left_out if output.status == "error"]
    for name, output in failures:
        log.error("%s: %s", name, output.reason)
    shared.exit_if_failed(len(failures))
    judged = rows[1:] if systems else rows
    if fail_if_worse and (worse := [row for row in judged if row.worse]):
        for row in worse:
            log.info("Worse: %s", row.summary)
        raise click.exceptions.Exit(shared.GATE_FAILED)
    if all(row.difference is None for row in judged):
        raise click.ClickException(f"Nothing could be compared. {escaped(judged[0].summary or '')}")
    if fail_if_worse and (unsure := [row for row in judged if row.worse is None]):
        raise click.ClickException(
            f"There is too little evidence to pass. {escaped(unsure[0].summary or '')}"
        )

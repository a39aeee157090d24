"""`check`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..check import findings
from ..check.findings import FAULTS, Outcome
from ..options import CHOICES
from ..runtime.files import replacing
from . import shared
from .printing import escaped, print_rows

log = logging.getLogger("coherence")


def _text(outcome: Outcome) -> Iterator[str]:
    for finding in outcome.findings:
        row = finding.row
        if row.line:
            place = f"{row.path or row.id}:{row.line}:{row.column}"
        else:
            place = ": ".join(filter(None, (row.path, finding.where)))
        fault = click.style(finding.fault, fg="red")
        yield f"{click.style(escaped(place), bold=True)}: {fault}: {escaped(row.note or '')}"
        # With the bar, no sentence can pass for a finding or a workflow command.
        yield f"  | {escaped(finding.sentence)}"


def _print(outcome: Outcome, form: str, output: Path | None) -> None:
    if form in ("jsonl", "csv"):
        print_rows((finding.row for finding in outcome.findings), form, output)
        return
    lines = (
        [findings.sarif(outcome)]
        if form == "sarif"
        else (findings.github if form == "github" else _text)(outcome)
    )
    text = "".join(f"{line}\n" for line in lines)
    if output is None:
        click.echo(text, nl=False)
        return
    with replacing(output) as temporary:
        temporary.write_text(click.unstyle(text), encoding="utf-8", errors="backslashreplace", newline="\n")


@click.command()
@shared.files()
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "jsonl", "csv", "sarif", "github"]),
    help="How to print the marks.  [default: text]",
)
@click.option(
    "--strictness",
    type=click.Choice(CHOICES["strictness"]),
    help="low keeps only the surest marks, and high adds weaker ones.  [default: normal]",
)
@click.option("--ignore", type=click.Choice(tuple(FAULTS)), multiple=True, help="A fault not to report.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Paths to skip, as in .gitignore.")
@click.option("--since", metavar="REVISION", help="Report only on lines changed since a git revision.")
@click.option("--config", type=shared.FILE, help="The settings to use.  [default: the nearest to each file]")
@click.option("--allow-empty", is_flag=True, help="Pass even if no document has enough prose to check.")
@shared.output("Write the marks to a file.", required=False)
@shared.method
@click.pass_context
def check(
    context: click.Context, /, files: tuple[str, ...], form: str | None, output: Path | None, **options: Any
) -> None:
    """Find the sentences that break a text, by file and line.

    \b
    coherence check README.md docs/
    coherence check docs/ --since origin/main --format github
    """
    from ..check.run import check as run_check
    from ..scoring.inputs import check_output

    if output:
        check_output(output, files, options["model"], options["config"])
    source = context.get_parameter_source
    outcome = run_check(
        files, **{name: options[name] for name in options if source(name) != ParameterSource.DEFAULT}
    )
    suffix = output.suffix.lower()[1:] if output else ""
    _print(outcome, form or (suffix if suffix in ("sarif", "jsonl", "csv") else "text"), output)
    log.info("%s", outcome.summary())
    for problem in outcome.problems():
        log.error("%s", problem)
    if outcome.problems() or outcome.findings:
        context.exit(1 if outcome.problems() else shared.GATE_FAILED)

"""`score`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from .. import api
from ..readers.streams import is_pipe
from ..results import LATER_FIELDS, ScoreRow, prose_was_judged
from . import shared
from .printing import Row, escaped, print_rows

_MOST_NAMED = 3


@click.command()
@shared.files()
@shared.method
@click.option("--store/--no-store", default=True, help="Keep the graphs and scores in Neo4j, or not.")
@click.option(
    "--corpus", metavar="NAME", help="The corpus to store them in.  [default: the folder's or file's name]"
)
@click.option("--prune", is_flag=True, help="Remove the corpus's documents whose files or records are gone.")
@click.option("--keep", metavar="FIELD", multiple=True, help="Copy a field of the input to the row.")
@click.option("--fail-under", type=float, metavar="X", help="Exit with status 3 if any score is below X.")
@click.option(
    "--allow-empty", is_flag=True, help="Let --fail-under pass over documents that cannot be judged."
)
@click.option("--ray", metavar="ADDRESS", help="Run on a Ray cluster: HOST:PORT, auto or local.")
@shared.output("Write the rows to a file.", required=False)
@shared.rows
def score(
    files: tuple[str, ...],
    fail_under: float | None,
    allow_empty: bool,
    output: Path | None,
    form: str | None,
    **options: Any,
) -> None:
    """Score files, folders, exported graphs or stdin (-).

    \b
    coherence score corpus/ --format jsonl
    """
    if output:
        from ..scoring.inputs import check_output

        check_output(output, files, options["model"])
    if fail_under is not None and math.isnan(fail_under):
        raise click.UsageError("--fail-under needs a number.")
    seen: Counter[str] = Counter()
    unjudged: list[str] = []

    def flat(rows: Iterable[ScoreRow]) -> Iterator[Row]:
        for row in rows:
            seen[row.status] += 1
            seen["under"] += fail_under is not None and row.score is not None and row.score < fail_under
            if row.reason and len(unjudged) < _MOST_NAMED:
                unjudged.append(row.id)
            seen["unjudged"] += row.reason is not None
            seen["tested"] += prose_was_judged(row.reason)
            fields = asdict(row)
            kept = fields.pop("kept")
            # Columns keep the places that they had, and a kept one its value, as later ones are added.
            later = {name: fields.pop(name) for name in LATER_FIELDS}
            yield fields | kept | later | kept

    print_rows(flat(api.iter_scores(files, **options)), form, output, streaming=any(map(is_pipe, files)))
    if seen["error"]:
        raise click.ClickException(f"{seen['error']} of the documents failed; each row gives its reason.")
    if fail_under is not None and not seen["tested"]:
        raise click.ClickException(
            "No document could be scored and judged, so --fail-under had nothing to test."
        )
    if seen["under"]:
        click.echo(f"{seen['under']} of {seen['ok']} scores fell below {fail_under}.", err=True)
        raise click.exceptions.Exit(shared.GATE_FAILED)
    if fail_under is not None and unjudged and not allow_empty:
        raise click.ClickException(
            f"--fail-under cannot pass {seen['unjudged']} document(s) that were not judged, such as "
            f"{escaped(', '.join(unjudged))}. Each row gives its reason. Add --allow-empty to pass over them."
        )

from typing import Any

import click

from .. import api
from ..options import CHOICES
from . import shared
from .printing import print_rows


@click.command("evaluate")
@click.argument("task", type=click.Choice(CHOICES["task"]))
@shared.files()
@click.option(
    "--method",
    type=click.Choice(CHOICES["method"]),
    multiple=True,
    help="A method; repeat to compare.  [default: rgcn]",
)
@click.option("--model", metavar=shared.MODEL, multiple=True, help="A model; repeat to compare.")
@click.option(
    "--shuffles",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    metavar="N",
    help="Shuffles a document.",
)
@click.option("--exhaustive", is_flag=True, help="Have a reader model try every shuffle and insertion.")
@click.option("--fix-first", is_flag=True, help="Leave the first sentence in place.")
@click.option(
    "--block", type=click.IntRange(1), default=1, metavar="K", help="Shuffle blocks of K sentences."
)
@click.option("--permutations", is_flag=True, help="Use each record's own `permutations`.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="For the shuffles and the bootstrap."
)
@click.option(
    "--rating-field",
    default="coherence",
    show_default=True,
    metavar="NAME",
    help="The field with the rating.",
)
@click.option(
    "--group-field",
    default="group",
    show_default=True,
    metavar="NAME",
    help="The field that groups rated texts.",
)
@click.option("--by-length", is_flag=True, help="Add rows for bands of document length.")
@click.option("--plot", type=shared.FILE, help="Draw the results by length, as .png, .svg or .pdf.")
@shared.tuning
@shared.rows
def command(task: str, files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Test methods on shuffles, insertions, rated pairs, ratings or planted faults.

    \b
    coherence evaluate shuffle corpus/ --method rgcn --method entity-graph
    """
    rows = api.evaluate(task, files, **options)
    print_rows(rows, form)
    shared.end(rows[0].failed)

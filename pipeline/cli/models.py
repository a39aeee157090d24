"""The commands for models: `train` and `evaluate`."""

from typing import Any

import click

from .. import api
from ..options import CHOICES
from . import shared
from .printing import print_rows


@click.command()
@shared.files()
@shared.output("The model file to write.")
@click.option("--from", "from_model", metavar=shared.MODEL, help="Adapt this model, and do not start afresh.")
@click.option("--rating-field", metavar="NAME", help="Learn from the ratings in this field.")
@click.option(
    "--group-field", metavar="NAME", help="Compare ratings only within its groups.  [default: group]"
)
@click.option(
    "--method", type=click.Choice(["rgcn", "grid"]), default="rgcn", show_default=True, help="What to train."
)
@click.option(
    "--architecture",
    type=click.Choice(CHOICES["architecture"]),
    default="edge-aware",
    show_default=True,
    help="Which RGCN.",
)
@click.option(
    "--dev", metavar="PATH", multiple=True, help="Choose the best epoch on this.  [default: a tenth held out]"
)
@click.option(
    "--without", type=click.Choice(CHOICES["without"]), multiple=True, help="Switch a relation off."
)
@click.option(
    "--vectors", type=shared.FILE, help="A word2vec file, for the paper's RGCN.  [default: spaCy's md]"
)
@click.option("--epochs", type=click.IntRange(1), metavar="N", help="[default: 2; paper: 5; reader: 8]")
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    metavar="N",
    help="Documents or pairs a step.  [default: 4; paper: 5; reader: 16]",
)
@click.option(
    "--learning-rate", type=float, metavar="X", help="[default: 0.002; paper: 0.0001; reader: 0.0003]"
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The same seed gives the same model."
)
@shared.device
@shared.graphs
@shared.rows
def train(files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Train or adapt a model on coherent texts, rated texts or rated pairs.

    \b
    coherence train corpus/ --from standard -o mine.safetensors
    """
    result = api.train(files, **options)
    print_rows([result], form)
    shared.exit_if_failed(result.failed)


@click.command()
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
@click.option("--exhaustive", is_flag=True, help="Have the default model try every shuffle and insertion.")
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
def evaluate(task: str, files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Test methods on shuffles, insertions, rated pairs, ratings or planted faults.

    \b
    coherence evaluate shuffle corpus/ --method rgcn --method entity-graph
    """
    rows = api.evaluate(task, files, **options)
    print_rows(rows, form)
    shared.exit_if_failed(rows[0].failed)

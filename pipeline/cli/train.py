from typing import Any

import click

from .. import api
from ..options import CHOICES
from . import shared
from .printing import print_rows


@click.command("train")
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
def command(files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Train or adapt a model on coherent texts, rated texts or rated pairs.

    \b
    coherence train corpus/ --from standard -o mine.safetensors
    """
    result = api.train(files, **options)
    print_rows([result], form)
    shared.end(result.failed)

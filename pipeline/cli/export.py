from typing import Any

import click

from .. import api
from ..options import CHOICES
from . import shared
from .printing import print_rows


@click.command("export")
@shared.files(required=False)
@click.option("--corpus", metavar="NAME", help="Export a stored corpus in place of files.")
@click.option("--to", type=click.Choice(CHOICES["to"]), required=True, help="The format.")
@shared.output("The file to write.")
@shared.graphs
@shared.rows
def command(files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Write document graphs for DGL, NumPy or a graph viewer.

    \b
    coherence export corpus/ --to dgl -o graphs.dgl
    """
    result = api.export(files, **options)
    print_rows([result], form)
    shared.end(result.failed)

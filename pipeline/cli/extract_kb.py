from typing import Any

import click

from .. import api
from . import shared
from .printing import print_rows


@click.command("extract-kb")
@shared.files()
@shared.output("The file of facts to write; .gz and .xz are compressed.")
@click.option(
    "--min-count", type=click.IntRange(1), default=1, metavar="N", help="Keep facts stated at least N times."
)
@shared.reading
@shared.rows
def command(files: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Extract facts from your own texts, ready for ingest-kb.

    \b
    coherence extract-kb manuals/ -o manuals.tsv.gz
    """
    result = api.extract_kb(files, **options)
    print_rows([result], form)
    shared.end(result.failed)

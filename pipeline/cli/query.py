import json

import click

from .. import api
from . import shared
from .printing import print_rows


def _parameter(given: str) -> tuple[str, object]:
    name, equals, value = given.partition("=")
    if not equals:
        raise click.UsageError(f"--param {given!r} has no value. Write it as KEY=VALUE.")
    try:
        parsed = json.loads(value)
    except ValueError:
        return name, value
    # 1e5 and 1.10 are more often ids than numbers, and would not survive as numbers.
    lossy = isinstance(parsed, int | float) and (json.dumps(parsed) != value or abs(parsed) >= 2**63)
    return name, value if lossy else parsed


@click.command("query")
@click.argument("cypher", required=False)
@click.option(
    "--named",
    metavar="NAME",
    help="A ready query: least-coherent, unlinked-neighbours, knowledge-bridges, edge-facts, compare-methods, "
    "entity-mentions, coreference-chains or misfit-names.",
)
@click.option("--param", metavar="KEY=VALUE", multiple=True, help="A parameter. VALUE is JSON, or else text.")
@click.option("--write", is_flag=True, help="Let the query change the database.")
@shared.rows
def command(
    cypher: str | None, named: str | None, param: tuple[str, ...], write: bool, form: str | None
) -> None:
    """Run Cypher over the facts and the document graphs.

    \b
    coherence query --named least-coherent --param limit=5
    coherence query "MATCH (d:Document) RETURN count(d)"
    """
    print_rows(api.query(cypher, named=named, params=dict(map(_parameter, param)), write=write), form)

"""The whole of `export`, from files or from a stored corpus."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, UsageError
from ..graph import WINDOW, GraphWithMeta
from ..models.devices import import_dgl
from ..options import RunOptions, Texts
from ..readers import ReadOptions
from ..results import Exported
from ..runtime.files import replacing
from . import inputs
from .scorer import build_graphs, open_pipeline

if TYPE_CHECKING:
    from ..db.versions import Facts


def gather(
    paths: Sequence[str], texts: Texts | None, corpus: str | None, options: RunOptions
) -> tuple[list[GraphWithMeta], list[str]]:
    """The graphs, and the reasons why other documents have none."""
    if (corpus is None) == (not paths and texts is None):
        raise UsageError("Give either files or the name of a stored corpus.")
    if corpus is None:
        pairs = texts is None and all(map(inputs.holds_pairs, paths))
        items = inputs.read_pairs(paths) if pairs else inputs.read(paths, options.part(ReadOptions), texts)
        with open_pipeline(options, parsing=inputs.has_texts(paths, texts)) as pipeline:
            built = list(build_graphs(pipeline, inputs.distinct(items), options.jobs))
        return [b for b in built if isinstance(b, GraphWithMeta)], [
            b.reason for b in built if not isinstance(b, GraphWithMeta)
        ]
    from ..db import Client, corpora

    with closing(Client()) as connector, connector.opened() as database:
        if not options.knowledge:
            return [built.without_knowledge() for built in corpora.graphs(database, corpus, None)], []
        facts = connector.facts(database)
        return [_whole(built, facts) for built in corpora.graphs(database, corpus, facts.digest)], []


def _whole(built: GraphWithMeta, facts: "Facts") -> GraphWithMeta:
    """A long graph is stored without the links between distant phrases, which its other orders need."""
    from ..linking.linker import Linker

    if len(built.graph) <= 2 * WINDOW or built.settings["knowledge"] != facts.digest:
        return built
    linker = Linker(
        facts.snapshot().index, match=built.settings["match"], relatedness=built.settings["relatedness"]
    )
    return replace(built, graph=linker.link(built.graph.document))


def gather_all(
    paths: Sequence[str], texts: Texts | None, corpus: str | None, options: RunOptions
) -> list[GraphWithMeta]:
    documents, failures = gather(paths, texts, corpus, options)
    if failures:
        raise InputError(failures[0])
    return documents


def export(
    paths: Sequence[str], texts: Texts | None, corpus: str | None, to: str, output: Path, options: RunOptions
) -> Exported:
    inputs.check_output(output, paths)
    if to == "dgl":
        import_dgl()
        from ..graph.exports import write_dgl as write
    elif to == "npz":
        from ..graph.exports import write_npz as write
    else:
        from ..graph.exports import write_graphml as write
    documents, failures = gather(paths, texts, corpus, options)
    if not documents:
        raise InputError(f"No document could be read, so {output} was not written. Check the input.")
    with replacing(output) as temporary:
        write(documents, temporary)
    stale = sum(built.stale is not None for built in documents)
    return Exported(file=str(output), documents=len(documents), failed=len(failures), stale=stale)

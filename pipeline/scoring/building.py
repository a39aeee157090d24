"""The stages that turn passages into graphs: parse, resolve and link."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from ..errors import CoherenceError
from ..graph import Document, DocumentGraph
from ..graph.built import Built
from ..nlp.aliases import resolved
from ..nlp.parser import LIMIT, Limit, Parser
from ..readers import Passage, Unreadable
from ..runtime.lazy import Lazy
from .assessment import reason_for
from .inputs import Item

if TYPE_CHECKING:
    from ..db.database import Database
    from ..linking.linking import Linker

Piece = TypeVar("Piece")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Builder:
    """Builds graphs with one version of the facts. A worker can be sent it.

    `as_written` is for graphs that will not be shuffled, which spares a long one most of its links.
    """

    parser: Parser
    knowledge: bool
    settings: Mapping[str, str] = field(default_factory=dict)
    linker: "Lazy[Linker] | None" = None
    database: "Database | None" = None
    as_written: bool = False
    limit: Limit = LIMIT

    def graph(self, document: Document) -> DocumentGraph:
        document = resolved(document)
        if self.linker is None:
            return DocumentGraph(document)
        return self.linker().link(document, as_written=self.as_written)

    def __call__(self, chunk: Sequence[Item]) -> list[Built | Unreadable]:
        passages = [item for item in chunk if isinstance(item, Passage)]
        documents = iter(separately(lambda batch: self.parser.parse(batch, self.limit), passages))
        results: list[Built | Unreadable] = []
        for item in chunk:
            if isinstance(item, Unreadable):
                results.append(item)
            elif isinstance(item, Built) and len(item.graph) > self.limit.sentences:
                results.append(
                    Unreadable(item.id, "", str(self.limit.passed(item.id, f"{len(item.graph):,}")))
                )
            elif isinstance(item, Built):
                results.append(item if self.knowledge else item.without_knowledge())
            elif isinstance(document := next(documents), Exception):
                results.append(Unreadable(item.id, item.corpus, reason_for(item.id, document)))
            else:
                results.append(Built(self.graph(document), self.settings, item.fields))
        return results


def separately(
    stage: Callable[[Sequence[Piece]], Sequence[Result]], batch: Sequence[Piece]
) -> list[Result | Exception]:
    """Run a stage on a batch. If that fails, run it on each member, so that one cannot stop the rest."""
    try:
        return list(stage(batch)) if batch else []
    except CoherenceError:
        raise
    except Exception as error:
        if len(batch) == 1:
            return [error]
    return [result for member in batch for result in separately(stage, [member])]

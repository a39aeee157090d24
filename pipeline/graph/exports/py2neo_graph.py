"""A document graph as a py2neo Subgraph, which `Graph.create` can put in any Neo4j."""

from typing import Any

from py2neo import Node, Relationship, Subgraph

from .. import ROLE_NAMES, DocumentGraph
from . import arrays

_TYPES = {"adjacent": "NEXT", "entity": "SHARES_ENTITY", "knowledge": "KNOWLEDGE", "coreference": "COREFERS"}


def subgraph(graph: DocumentGraph, stale: str | None = None) -> Any:
    document = Node("Document", id=graph.document.id, stale=stale)
    sentences = [Node("Sentence", index=i, text=sentence.text) for i, sentence in enumerate(graph.sentences)]
    phrases = {key: Node("Phrase", key=key, text=text) for key, text in graph.document.phrase_texts().items()}
    for known in graph.known:
        phrases[known.key]["entities"] = list(known.entities)
    relationships = [Relationship(document, "HAS_SENTENCE", sentence) for sentence in sentences]
    for name, edges in arrays.edges(graph).items():
        for source, target, weight in zip(*(column.tolist() for column in edges), strict=True):
            properties = {} if name == "adjacent" else {"weight": weight}
            relationships.append(
                Relationship(sentences[source], _TYPES[name], sentences[target], **properties)
            )
    for node, sentence in zip(sentences, graph.sentences, strict=True):
        for key, role in sentence.phrase_roles().items():
            relationships.append(Relationship(node, "MENTIONS", phrases[key], role=ROLE_NAMES[role]))
    for link in graph.links:
        properties = {"relatedness": link.relatedness, "facts": link.facts, "via": link.via}
        relationships.append(Relationship(phrases[link.first], "RELATED", phrases[link.second], **properties))
    return Subgraph([document, *sentences, *phrases.values()], relationships)

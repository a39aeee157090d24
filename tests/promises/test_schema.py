"""Users' own Cypher depends on these labels, relationship types and properties. They may only be added to."""

import pytest
from handmade import GATES, write_facts

import coherence

NODES = {
    ("Alias", "CoherenceAlias"): "name",
    ("CoherenceCorpus", "Corpus"): "name",
    ("CoherenceDocument", "Document"): (
        "corpus id sentences entity_edges knowledge_edges settings knowledge text_hash layout built_by"
    ),
    ("CoherenceEntity", "Entity"): "name",
    ("CoherenceRecord",): "json",
    ("CoherenceStore",): "format id revision",
    ("Phrase",): "text key",
    ("Score",): "method options value weakest strengths weak_sentences signature built_by",
    ("Sentence",): "index text start end",
}
RELATIONSHIPS = {
    ("Entity", "FACT", "Entity"): "predicate source count",
    ("Alias", "ALIAS_OF", "Entity"): "source",
    ("Corpus", "HAS_DOCUMENT", "Document"): "",
    ("Document", "SCORED", "Score"): "",
    ("Document", "HAS_SENTENCE", "Sentence"): "",
    ("Document", "HAS_RECORD", "CoherenceRecord"): "",
    ("Sentence", "NEXT", "Sentence"): "",
    ("Sentence", "SHARES_ENTITY", "Sentence"): "weight",
    ("Sentence", "KNOWLEDGE", "Sentence"): "weight",
    ("Sentence", "COREFERS", "Sentence"): "key pronoun",
    ("Sentence", "MENTIONS", "Phrase"): "role",
    ("Phrase", "RELATED", "Phrase"): "relatedness facts",
    ("Phrase", "MATCHES", "Entity"): "",
}


@pytest.mark.usefixtures("database")
def test_the_graph_has_the_documented_schema(tmp_path):
    coherence.ingest_kb(
        [
            write_facts(tmp_path / "facts.tsv", ("Bill Gates", "founded", "Microsoft")),
            write_facts(tmp_path / "labels.tsv", ("", "<Microsoft>", "rdfs:label", '"MSFT"@eng', "")),
        ]
    )
    coherence.score(texts={"gates": f"{GATES} Mira Voss sold software. She left Microsoft."}, model="fast")
    nodes = coherence.query("MATCH (n) RETURN labels(n) AS labels, keys(n) AS keys")
    for labels, properties in NODES.items():
        found = [set(node["keys"]) for node in nodes if tuple(sorted(node["labels"])) == labels]
        assert found and all(keys >= set(properties.split()) for keys in found), labels
    edges = coherence.query(
        "MATCH (a)-[r]->(b) RETURN labels(a) AS a, type(r) AS type, labels(b) AS b, keys(r) AS keys"
    )
    for (start, kind, end), properties in RELATIONSHIPS.items():
        found = [edge for edge in edges if edge["type"] == kind]
        assert found, kind
        for edge in found:
            assert start in edge["a"] and end in edge["b"] and set(edge["keys"]) >= set(properties.split()), (
                edge
            )

"""Storing documents: several writers at once, texts with no id, and graphs of another release."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from faults.aftermath import STORED, blocked
from handmade import document
from xxhash import xxh3_128_hexdigest

import coherence
from coherence.db import corpora, documents, schema
from coherence.graph import Document, DocumentGraph

MADE = documents.Provenance("projection:weighted|distance:yes", "none", "m", "", "m|1", "weighted", True)


@pytest.fixture(autouse=True)
def _set_up(database):
    schema.set_up(database, starter=False)


def scored(id, word="boat", *, named=True, size=2):
    graph = DocumentGraph(Document(id, document(*[[(word, 3)]] * size).sentences))
    return documents.Scored("c", xxh3_128_hexdigest(word.encode()), "", graph, {"value": 0.5}, named=named)


def renamed(word):
    return f"1@{xxh3_128_hexdigest(word.encode())[:12]}"


def words(database):
    return {
        built.id: built.graph.sentences[0].phrases[0].key for built in corpora.graphs(database, "c", None)
    }


@pytest.mark.parametrize(("lock", "size"), [("document", 2), ("draft", 6)])
def test_a_writer_that_waits_for_its_document_stops_no_other(database, monkeypatch, lock, size):
    monkeypatch.setattr(documents, "_BATCH", 5)
    with ThreadPoolExecutor(4) as pool:
        with database.holding(documents.lock_name(lock, "c", "a"), "testing"):
            waiting = pool.submit(documents.save, database, [scored("a", size=size)], MADE)
            while not blocked():
                assert not waiting.done(), waiting.result()
                time.sleep(0.02)
            list(pool.map(lambda id: documents.save(database, [scored(id, size=size)], MADE), "bcd"))
            assert sorted(words(database)) == ["b", "c", "d"]
        waiting.result()
    assert [row["whole"] for row in coherence.query(STORED)] == [True] * 4


def test_a_writer_that_has_not_committed_leaves_its_corpus_open_to_others(database, monkeypatch):
    documents.save(database, [scored("a")], MADE)
    with ThreadPoolExecutor(1) as pool, monkeypatch.context() as patch:

        def before_commit():
            patch.undo()
            pool.submit(documents.save, database, [scored("c")], MADE).result(60)
            assert sorted(words(database)) == ["a", "c"]

        patch.setattr(database, "_check_locks", before_commit)
        documents.save(database, [scored("b")], MADE)
    assert sorted(words(database)) == ["a", "b", "c"]


def test_a_load_that_waits_for_another_says_so(database, monkeypatch, caplog):
    monkeypatch.setattr("coherence.db.database._QUIET_WAIT_SECONDS", 0.1)
    caplog.set_level(logging.INFO, "coherence")
    with ThreadPoolExecutor(1) as pool:
        with database.holding("knowledge", "testing"):
            dropping = pool.submit(coherence.kb_drop, "absent")
            while "Waiting for another command, which is loading or dropping facts." not in caplog.text:
                assert not dropping.done()
                time.sleep(0.02)
        assert "no source named" in str(dropping.exception())


def test_a_document_goes_back_into_a_corpus_whose_node_was_deleted(database):
    documents.save(database, [scored("a")], MADE)
    database.execute("MATCH (c:Corpus) DETACH DELETE c")
    documents.save(database, [scored("a"), scored("b")], MADE)
    assert coherence.corpus_list() == [coherence.Corpus(corpus="c", documents=2, sentences=4)]


def test_texts_without_ids_are_all_kept(database):
    other = documents.Provenance(**vars(MADE) | {"method": "other"})
    documents.save(database, [scored("1", "boat", named=False)], other)
    documents.save(
        database, [scored("1", word, named=False) for word in ("port", "boat", "boat", "port")], MADE
    )
    assert words(database) == {"1": "port", renamed("boat"): "boat", renamed("port"): "port"}
    kept = coherence.query(named="compare-methods", params={"id": renamed("boat")})
    assert [row["method"] for row in kept] == ["m", "other"]
    documents.save(database, [scored("1", "crane")], MADE)
    assert words(database)["1"] == "crane" and len(words(database)) == 3


def test_concurrent_callers_lose_no_text(database):
    texts = [f"word{i % 9}" for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda word: documents.save(database, [scored("1", word, named=False)], MADE), texts))
    assert set(words(database).values()) == set(texts)
    assert all(row["whole"] for row in coherence.query(STORED))
    coherence.corpus_drop("c")
    assert coherence.query("MATCH (n) WHERE NOT n:CoherenceStore RETURN n") == []


def test_what_another_release_built_is_not_served_and_is_replaced(database, caplog):
    boat = scored("a")
    wanted = [("c", "a", boat.text_hash, "")]
    for label in "Score", "Document":
        documents.save(database, [boat], MADE)
        assert documents.unchanged(database, wanted, MADE)["c", "a"]["score"] == 0.5
        database.execute(f"MATCH (n:{label}), (s:Sentence) SET n.built_by = '0', s.end = -1")
        assert documents.unchanged(database, wanted, MADE) == {}
    assert words(database) == {"a": "boat"} and "another release" in caplog.text
    documents.save(database, [boat], MADE)
    assert coherence.query("MATCH (s:Sentence) RETURN s.end < 0 AS old") == [{"old": False}] * 2


def test_a_users_relationship_between_two_documents_outlasts_writers_that_replace_both(database):
    documents.save(database, [scored("a"), scored("b")], MADE)
    database.execute(
        "MATCH (:Document {id: 'a'})-->(a:Sentence {index: 0}), (:Document {id: 'b'})-->(b:Sentence {index: 0}) CREATE (a)-[:CITES]->(b)"
    )
    with ThreadPoolExecutor() as pool:
        for number in range(10):
            made = replace(MADE, settings=f"{MADE.settings}|round:{number}")
            for done in [pool.submit(documents.save, database, [scored(id)], made) for id in "ab"]:
                done.result()
    cites = "MATCH (a:Document)-->(:Sentence)-[:CITES]->(:Sentence)<--(b:Document) RETURN a.id + b.id AS ids"
    assert coherence.query(cites) == [{"ids": "ab"}]

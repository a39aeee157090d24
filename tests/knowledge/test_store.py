import gzip
from dataclasses import replace

import pytest
from handmade import GATES, rows_of, write_facts

import coherence
import kb_loaders
from coherence.db import STARTER, schema, versions
from coherence.runtime import files

pytestmark = pytest.mark.usefixtures("database")
FOUNDED = ("Bill Gates", "founded", "Microsoft")


@pytest.fixture
def founders(tmp_path):
    return write_facts(tmp_path / "founders.tsv", FOUNDED, ("Mercury (planet)", "orbits", "Sun"))


def facts():
    rows = coherence.query(
        "MATCH (a:Entity)-[f:FACT]->(b:Entity) RETURN a.name, f.predicate, b.name, f.source, f.count"
    )
    return sorted(tuple(row.values()) for row in rows)


def gates():
    return coherence.score(texts=GATES, method="entity-graph")[0]


def test_loading_twice_changes_nothing(founders, database, run):
    first = rows_of(run("ingest-kb", founders, "--format", "jsonl"))
    assert first == [
        {
            "file": str(founders),
            "source": "founders",
            "format": "triples",
            "facts": 2,
            "aliases": 0,
            "new": 2,
            "skipped": 0,
            "reasons": {},
        }
    ]
    before = schema.state(database)
    assert rows_of(run("ingest-kb", founders, "--format", "jsonl")) == [first[0] | {"new": 0}]
    assert schema.state(database) == before
    assert facts() == [(*FOUNDED, "founders", 1), ("Mercury (planet)", "orbits", "Sun", "founders", 1)]


def test_one_fact_makes_one_edge_that_leads_back_to_it(founders):
    coherence.ingest_kb(founders)
    row, relatedness = gates(), coherence.kb_lookup("Gates", "Microsoft").relatedness
    assert (row.entity_edges, row.knowledge_edges) == (0, 1)
    # 0.3 * (log(100,002) - 1) * 1/2, between two subjects one sentence apart.
    assert relatedness == pytest.approx(1.57694, abs=1e-5)
    assert coherence.query("MATCH ()-[k:KNOWLEDGE]->() RETURN k.weight AS w") == [
        {"w": pytest.approx(relatedness * 3 * 3 / 2)}
    ]
    (behind,) = coherence.query(named="edge-facts", params={"id": 1, "from": 0, "to": 1})
    assert list(behind.values()) == ["texts", "Gates", "Microsoft", relatedness, *FOUNDED, "founders", None]


def test_lookup_shows_a_path_from_the_first_phrase_to_the_second(tmp_path):
    path = [("Kestrel", "belongs to", "Varn Navy"), ("Varn Navy", "operates", "Osprey")]
    coherence.ingest_kb(write_facts(tmp_path / "ships.tsv", *path, ("Varn Navy", "is based in", "Oss")))
    for step in 1, -1:
        found = coherence.kb_lookup(*["Kestrel", "Osprey"][::step])
        assert [(fact.subject, fact.predicate, fact.object) for fact in found.facts] == path[::step]
        assert found.relatedness > 0


def test_a_reverb_count_can_rise_but_is_not_added_twice(tmp_path):
    for count, stored in (3, 3), (7, 7), (5, 7):
        row = ("1", *FOUNDED, "bill gates", "found", "microsoft", str(count), "0.95", "http://a.example/")
        (path := tmp_path / "web.txt.gz").write_bytes(gzip.compress("\t".join(row).encode()))
        coherence.ingest_kb(path)
        assert facts() == [(*FOUNDED, "web", stored)]


@pytest.mark.parametrize("step", [1, -1])
def test_aliases_work_whichever_file_comes_first(tmp_path, step):
    labels = write_facts(tmp_path / "labels.tsv", ("", "<Bill_Gates>", "<redirectedFrom>", '"Trey"@eng', ""))
    for path in [labels, write_facts(tmp_path / "f.tsv", FOUNDED)][::step]:
        coherence.ingest_kb(path)
    assert coherence.kb_lookup("Trey").matches == [
        coherence.Match(phrase="Trey", entity="Bill Gates", facts=1)
    ]
    coherence.kb_drop("labels")
    assert coherence.kb_lookup("Trey").matches == coherence.query("MATCH (a:Alias) RETURN a") == []


def test_drop_keeps_shared_entities_and_stored_documents(founders, tmp_path, run):
    coherence.ingest_kb([founders, write_facts(tmp_path / "sky.tsv", ("Sun", "is a", "star"))])
    linked = gates()
    assert run("kb", "drop", "founders").stdout == "source    facts  aliases\nfounders      2        0\n"
    assert coherence.kb_list() == [coherence.Source(source="sky", facts=1, aliases=0)]
    assert coherence.query("MATCH (e:Entity) RETURN e.name AS n ORDER BY n") == [{"n": "Sun"}, {"n": "star"}]
    assert coherence.corpus_list() == [coherence.Corpus(corpus="texts", documents=1, sentences=2)]
    coherence.ingest_kb(founders)
    assert gates() == linked
    assert len(coherence.query(named="edge-facts", params={"id": 1, "from": 0, "to": 1})) == 1
    assert "no source named 'nope'. Loaded sources: founders, sky" in run("kb", "drop", "nope").stderr


def test_bad_rows_are_shown_and_a_bad_file_loads_nothing(founders, tmp_path, run):
    (junk := tmp_path / "junk.tsv").write_text("a\tb\tc\n" + "only one cell\n" * 50)
    refused = run("ingest-kb", founders, junk)
    assert (refused.exit_code, facts()) == (1, [])
    assert "junk.tsv" in refused.stderr
    junk.write_text("".join(f"a{i}\tb\tc\n" for i in range(50)) + "only one cell\n")
    loaded = run("ingest-kb", junk, "--format", "jsonl")
    assert [(row["facts"], row["skipped"]) for row in rows_of(loaded)] == [(50, 1)]
    assert "51" in loaded.stderr


def test_awkward_names_stay_text(tmp_path):
    odd = ('"Heroes" (album)', "rdf`]->() //", "Łódź \\ $x")
    coherence.ingest_kb(
        write_facts(tmp_path / "odd.tsv", *((f"a{i}", "b", "c") for i in range(9)), odd), source="it's"
    )
    assert (*odd, "it's", 1) in facts()


def test_another_tools_edit_to_a_small_base_is_seen_by_the_next_command(founders, database):
    coherence.ingest_kb(founders)
    before = gates()
    database.execute("MATCH (e:Entity {name: 'Bill Gates'}) SET e.name = 'Bill Yates'")
    assert (before.knowledge_edges, gates().knowledge_edges) == (1, 0)
    database.execute("MATCH (e:Entity {name: 'Bill Yates'}) SET e.name = 'Bill Gates'")
    assert gates() == before


def test_an_empty_base_scores_with_one_warning(run):
    result = run("score", "-", "--method", "reachability", input=GATES)
    assert result.exit_code == 0
    assert result.stderr.count("Warning") == 1 and "coherence ingest-kb" in result.stderr


def test_a_named_release_is_shown_asked_for_and_resumed(web, run, monkeypatch):
    web.files["/release.tsv"] = "".join(f"a{i}\tb\tc\n" for i in range(500)).encode()
    release = replace(kb_loaders.RELEASES["yago3"], url=f"{web.url}/release.tsv")
    monkeypatch.setitem(kb_loaders.RELEASES, "yago3", release)
    try:
        unasked = run("ingest-kb", "yago3")
        assert (unasked.exit_code, web.ranges) == (1, [])
        assert "licence: CC BY 3.0" in unasked.stderr and "--yes" in unasked.stderr
        web.cut_at = 1000
        assert run("ingest-kb", "yago3", "--yes").exit_code == 1
        web.cut_at = None
        assert run("ingest-kb", "yago3", "--yes").exit_code == 0
        assert web.ranges[-1] == "bytes=1000-"
        assert coherence.kb_list() == [coherence.Source(source="yago3", facts=500, aliases=0)]
    finally:
        for file in (files.cache() / "releases").glob("release.tsv*"):
            file.unlink()


def test_extracted_facts_load_with_their_counts(tmp_path, run):
    (notes := tmp_path / "notes.txt").write_text(
        "Ana Roe founded Altdorf. Ana Roe founded Altdorf. Bees make honey."
    )
    assert run("extract-kb", notes, "-o", tmp_path / "mine.tsv", "--min-count", 2).exit_code == 0
    assert (
        tmp_path / "mine.tsv"
    ).read_text() == "1\tAna Roe\tfounded\tAltdorf\tana roe\tfounded\taltdorf\t2\t1.0\tnotes.txt\n"
    assert coherence.extract_kb(notes, output=tmp_path / "mine.tsv.gz").facts == 2
    coherence.ingest_kb(tmp_path / "mine.tsv.gz")
    assert facts() == [("Ana Roe", "founded", "Altdorf", "mine", 2), ("bees", "make", "honey", "mine", 1)]


def test_an_open_scorer_comes_to_see_another_tools_edit(founders, database, monkeypatch):
    monkeypatch.setattr(versions, "_FRESH_SECONDS", 0)
    coherence.ingest_kb(founders)
    with coherence.Scorer(method="entity-graph", store=False) as scorer:
        assert [scorer.score(texts=GATES)[0].knowledge_edges for _ in range(2)] == [1, 1]
        database.execute("MATCH (e:Entity {name: 'Bill Gates'}) SET e.name = 'Bill Yates'")
        assert scorer.score(texts=GATES)[0].knowledge_edges == 0


def test_the_starter_is_a_small_base_that_can_be_loaded_by_name(founders, monkeypatch):
    rows = kb_loaders.read(STARTER, kb_loaders.Options(), kb_loaders.Report())
    assert STARTER.stat().st_size < 5e6 and sum(1 for _ in rows) < versions.SMALL
    monkeypatch.setattr("coherence.db.knowledge.STARTER", founders)
    coherence.ingest_kb("starter")
    assert coherence.kb_list() == [coherence.Source(source="starter", facts=2, aliases=0)]

"""A source holds one file's facts, and a later version of the file says what became of them."""

import random

import pytest
from handmade import write_facts

import coherence
from coherence.db import facts, schema

pytestmark = pytest.mark.usefixtures("database")
OSLO, BERGEN, FIRM = (
    ("Ana Roe", "lives in", "Oslo"),
    ("Ana Roe", "lives in", "Bergen"),
    ("Ana Roe", "runs", "Tolv"),
)


def stored(source=None):
    rows = coherence.query("MATCH (a)-[f:FACT]->(b) RETURN a.name, f.predicate, b.name, f.source AS source")
    return sorted(tuple(row.values())[:3] for row in rows if source in (None, row["source"]))


def sources():
    return {found.source: found.facts for found in coherence.kb_list()}


def in_folder(folder, *triples):
    folder.mkdir(exist_ok=True)
    return write_facts(folder / "facts.tsv", *triples)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.slow
def test_two_files_of_one_name_are_two_sources(tmp_path, together):
    files = in_folder(tmp_path / "hr", FIRM), in_folder(tmp_path / "geo", OSLO)
    for _ in range(2):
        for given in [files] if together else files:
            coherence.ingest_kb(given)
        assert sources() == {"facts": 1, "geo/facts.tsv": 1}
    coherence.kb_drop("facts")
    assert stored() == [OSLO]
    assert coherence.ingest_kb(in_folder(tmp_path / "geo", BERGEN), replace=True)[0].source == "geo/facts.tsv"
    assert stored() == [BERGEN]


def test_replace_never_takes_a_source_that_the_user_did_not_name(tmp_path):
    coherence.ingest_kb(in_folder(tmp_path / "hr", FIRM))
    coherence.ingest_kb(geo := in_folder(tmp_path / "geo", OSLO), replace=True)
    assert stored("facts") == [FIRM]
    coherence.ingest_kb(geo, source="facts", replace=True)
    assert stored("facts") == [OSLO]


def test_a_file_that_has_moved_keeps_its_source(tmp_path):
    coherence.ingest_kb(in_folder(tmp_path / "old", FIRM, OSLO))
    (tmp_path / "old").rename(tmp_path / "new")
    assert [(row.source, row.new) for row in coherence.ingest_kb(tmp_path / "new" / "facts.tsv")] == [
        ("facts", 0)
    ]
    coherence.ingest_kb(in_folder(tmp_path / "new", FIRM), replace=True)
    assert stored() == [FIRM]


@pytest.mark.parametrize("named", [[], ["--source", "mine"]])
def test_a_corrected_fact_is_refused_until_the_user_says_what_is_meant(run, tmp_path, database, named):
    run("ingest-kb", in_folder(tmp_path, FIRM, OSLO), *named)
    refused = run("ingest-kb", path := in_folder(tmp_path, FIRM, BERGEN), *named)
    assert (refused.exit_code, stored()) == (1, [OSLO, FIRM])
    assert all(
        said in refused.stderr for said in ("facts.tsv", "Ana Roe, lives in, Oslo", "--replace", "--append")
    )
    assert run("ingest-kb", path, "--replace", "--append", *named).exit_code == 2
    assert run("ingest-kb", path, "--append", *named).exit_code == 0
    assert run("ingest-kb", path, *named).exit_code == 0 and stored() == [BERGEN, OSLO, FIRM]
    assert run("ingest-kb", path, "--replace", *named).exit_code == 0 and stored() == [BERGEN, FIRM]
    assert coherence.kb_lookup("Oslo").matches == coherence.query("MATCH (e {name: 'Oslo'}) RETURN e") == []
    assert not schema.state(database).edited


def test_a_source_of_several_files(tmp_path):
    people, places = write_facts(tmp_path / "a.tsv", FIRM), write_facts(tmp_path / "b.tsv", OSLO)
    for file in people, places, write_facts(people, FIRM, ("Tolv", "makes", "rope")):
        coherence.ingest_kb(file, source="mine")
    write_facts(places, BERGEN)
    with pytest.raises(coherence.InputError, match="--append"):
        coherence.ingest_kb(places, source="mine")
    with pytest.raises(coherence.InputError, match=r"also holds the facts of .*a\.tsv"):
        coherence.ingest_kb(places, source="mine", replace=True)
    coherence.ingest_kb([people, places], source="mine", replace=True)
    assert stored() == [BERGEN, FIRM, ("Tolv", "makes", "rope")]


def test_an_unchanged_file_may_be_loaded_through_another_filter(tmp_path):
    for predicate in "runs", "lives in":
        coherence.ingest_kb(in_folder(tmp_path, FIRM, OSLO), predicates=predicate)
    assert stored() == [OSLO, FIRM]


def test_a_source_whose_file_an_older_release_did_not_record(tmp_path, database):
    coherence.ingest_kb(in_folder(tmp_path, FIRM, OSLO))
    database.execute("MATCH (s:CoherenceStore) REMOVE s.files")
    with pytest.raises(coherence.InputError, match="--replace"):
        coherence.ingest_kb(in_folder(tmp_path, FIRM, BERGEN))
    coherence.ingest_kb(in_folder(tmp_path, FIRM, OSLO, BERGEN))
    assert sources() == {"facts": 3}


@pytest.mark.slow
def test_replacing_gives_what_a_fresh_load_would(tmp_path):
    rng, path = random.Random(0), tmp_path / "f.csv"
    everything = (
        "MATCH (a)-[r:FACT|ALIAS_OF {source: $source}]->(b) RETURN a.name, r.predicate, b.name, r.count"
    )
    for _ in range(4):
        rows = [
            f"n{rng.randrange(5)},{rng.choice(['has', 'alias'])},m{rng.randrange(3)},{rng.randint(1, 3)}"
            for _ in range(9)
        ]
        path.write_text("\n".join(["subject,predicate,object,count", *rows]))
        coherence.ingest_kb(path, source="kept", replace=True)
        coherence.ingest_kb(path, source="fresh")
        kept, fresh = (
            sorted(map(repr, coherence.query(everything, params={"source": s}))) for s in ("kept", "fresh")
        )
        dropped = coherence.kb_drop("fresh")
        assert kept == fresh
        assert coherence.kb_list() == [
            coherence.Source(source="kept", facts=dropped.facts, aliases=dropped.aliases)
        ]


@pytest.mark.parametrize(("step", "seen"), [("commit_load", OSLO), ("delete_facts", BERGEN)])
def test_a_replacement_that_is_cut_short_is_seen_whole_or_not_at_all(tmp_path, monkeypatch, step, seen):
    coherence.ingest_kb(in_folder(tmp_path, FIRM, OSLO))
    write = facts.Database.write

    def interrupted(database, name, /, **parameters):
        if name.endswith(step):
            raise KeyboardInterrupt
        return write(database, name, **parameters)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(facts.Database, "write", interrupted)
        coherence.ingest_kb(in_folder(tmp_path, FIRM, BERGEN), replace=True)
    assert [city for city in ("Oslo", "Bergen") if coherence.kb_lookup("Ana Roe", city).facts] == [seen[2]]
    assert sources() == {"facts": 2}
    coherence.ingest_kb(write_facts(tmp_path / "other.tsv", ("bees", "make", "honey")))
    assert stored("facts") == [seen, FIRM]


@pytest.mark.parametrize(
    "edit",
    ["SET n:Reviewed", "SET n.note = 'mine'", "CREATE (:Rule)-[:MATCHES]->(n)", "CREATE (n)-[:IN]->(:Team)"],
)
def test_a_drop_keeps_the_entities_and_aliases_that_the_user_has_added_to(tmp_path, edit):
    coherence.ingest_kb(in_folder(tmp_path, FIRM, OSLO, ("Tolv", "alias", "Tolv AS")))
    coherence.query(f"MATCH (n) WHERE n.name IN ['Oslo', 'Tolv AS'] {edit}", write=True)
    coherence.kb_drop("facts")
    left = coherence.query("MATCH (n:Entity|Alias) RETURN n.name AS name ORDER BY name")
    assert [row["name"] for row in left] == ["Oslo", "Tolv AS"]

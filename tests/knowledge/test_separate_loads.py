"""What a load tells apart, a later load tells apart too."""

import pytest

import coherence
from coherence.errors import InputError

pytestmark = pytest.mark.usefixtures("database")
SKY = "<http://sky.example/Mercury> <http://sky.example/orbits> <http://sky.example/Sun> ."
LAB = "<http://lab.example/Mercury> <http://lab.example/melts> <http://lab.example/Gold> ."
ELEMENT = "Mercury (http://lab.example/Mercury)"


@pytest.fixture
def load(tmp_path):
    def load(name, content, **options):
        (tmp_path / name).write_text(content)
        coherence.ingest_kb(tmp_path / name, **options)

    return load


def subjects():
    rows = coherence.query("MATCH (a)-[f:FACT]->() RETURN f.source AS source, a.name AS name")
    return {row["source"]: row["name"] for row in rows}


def test_two_iris_stay_two_entities_and_a_plain_name_meets_the_first(load):
    load("table.csv", "Mercury,is near,Venus")
    for name, content in ("sky", SKY), ("lab", LAB), ("sky2", SKY):
        load(f"{name}.nt", content)
    assert subjects() == {"table": "Mercury", "sky": "Mercury", "sky2": "Mercury", "lab": ELEMENT}
    coherence.kb_drop("sky")
    coherence.kb_drop("sky2")
    load("lab2.nt", LAB)
    assert subjects() == {"table": "Mercury", "lab": ELEMENT, "lab2": ELEMENT}


def test_a_name_is_free_once_its_source_is_replaced_or_dropped(load):
    load("a.nt", SKY)
    load("a.nt", LAB, replace=True)
    assert subjects() == {"a": "Mercury"}
    coherence.kb_drop("a")
    assert coherence.query("MATCH (n) WHERE NOT n:CoherenceStore RETURN n") == []


def test_loading_a_file_again_records_the_iris_that_an_older_release_did_not(load, database):
    load("sky.nt", SKY)
    database.execute("MATCH (n:CoherenceNameRegistry) DELETE n")
    load("sky.nt", SKY)
    load("lab.nt", LAB)
    assert subjects()["lab"] == ELEMENT


@pytest.mark.parametrize(("id", "space"), [("7", ""), ("7", "(Person)"), ("p7", ""), ("ida", "(Person)")])
def test_an_id_of_another_export_needs_an_id_space_of_its_own(load, id, space):
    load("crew.csv", f":ID{space},name\n{id},Ida Vale\n8,Tom Vale\n")
    load("knows.csv", f":START_ID{space},:END_ID{space},:TYPE\n{id},8,KNOWS\n")
    with pytest.raises(InputError, match=r"staff\.csv: .* 'Bo Lind' here, but already 'Ida Vale'.*id space"):
        load("staff.csv", f":ID{space},name\n{id},Bo Lind\n")
    load("staff.csv", f":ID(Shop),name\n{id},Bo Lind\n")
    assert coherence.kb_lookup("Bo Lind", "Tom Vale").facts == []
    load("crew.csv", f":ID{space},name\n{id},Ida Marsh\n8,Tom Vale\n", replace=True)
    assert coherence.kb_lookup("Ida Marsh", "Tom Vale").facts[0].predicate == "KNOWS"

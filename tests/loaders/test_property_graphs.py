"""Neo4j's import files, APOC's export and KGTK."""

from itertools import permutations

import pytest

from kb_loaders import Alias, Fact, LoaderError, Options, Report, read

OWNS = [Fact("Ida Vale", "OWNS", "Sea Wren", 0)]


@pytest.mark.parametrize(
    "headings",
    [
        (":START_ID", ":TYPE", ":END_ID"),
        (":START_ID(Person)", ":TYPE", ":END_ID(Boat)"),
        ("owner:START_ID", "kind:TYPE", "name:END_ID(Boat)"),
        (":start_id", ":type", ":end_id"),
        ("_start", "_type", "_end"),
        ("_START", "_TYPE", "_END"),
        ("~from", "~label", "~to"),
        ("source_id", "relation", "target_id"),
        ("head_entity", "relation", "tail_entity"),
    ],
)
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_relationships_in_any_order(load, headings, delimiter):
    for columns in permutations(zip(headings, OWNS[0][:3], strict=True)):
        assert load("\n".join(map(delimiter.join, zip(*columns, strict=True)))).items == OWNS


def test_properties_are_not_roles(load):
    table = ":START_ID,source,to:date,weight:float,:END_ID,relation,:TYPE\n"
    table += "Ida Vale,log,2001-01-01,0.9,Sea Wren,close,OWNS\nIda Vale,log,,0.1,Gull,far,OWNS\n"
    assert load(table, min_confidence=0.5).items == OWNS


@pytest.mark.parametrize(
    "header",
    ["source,subject_id,predicate_id,object_id", "label,head,relation_name,tail", "subject_id,h,r,t"],
)
def test_a_further_column_does_not_take_a_role(load, header):
    assert load(f"{header}\nlog,Ida Vale,OWNS,Sea Wren\n").items == OWNS


def test_a_header_in_another_file_is_asked_for(load):
    rows = "Ida Vale,Sea Wren,OWNS\nTom Vale,Gull,OWNS\n"
    with pytest.raises(LoaderError, match="last column looks like the predicate"):
        load(rows)
    assert load(rows, columns=(":START_ID", ":END_ID", ":TYPE")).items[:1] == OWNS


@pytest.mark.parametrize("order", [1, -1])
def test_nodes_label_the_ids_of_their_own_id_space(tmp_path, order):
    files = {
        "people.csv": "personId:ID(Person),name,:LABEL\n1,Ida Vale,Sailor\n",
        "boats.csv": ":ID(Boat),title:string\n1,Sea Wren\n",
        "owns.csv": ":START_ID(Person),:END_ID(Boat),:TYPE\n1,1,OWNS\n",
    }
    options, items = Options(), set()
    for name, content in list(files.items())[::order]:
        (tmp_path / name).write_text(content)
        items.update(read(tmp_path / name, options, Report()))
    person, boat = "1 (node: Person)", "1 (node: Boat)"
    assert items == {Alias(person, "Ida Vale"), Alias(boat, "Sea Wren"), Fact(person, "OWNS", boat, 0)}


def test_an_id_that_looks_like_a_name(load):
    assert load(":ID,name,:LABEL\nida,Ida Vale,Sailor\nGull,Gull,Boat\n").items == [
        Alias("ida", "Ida Vale"),
        Alias("ida", "Ida Vale (preferred)"),
    ]
    assert load(":START_ID(Person),:END_ID(Boat),:TYPE\nIda,Ida,OWNS\n").items == [
        Fact("Ida", "OWNS", "Ida (Boat)", 0)
    ]


@pytest.mark.parametrize("header", ["id,name,kind", "id,label,description"])
def test_a_plain_list_of_nodes_gives_labels(load, header):
    items, report = load(f"{header}\nQ12,Ida Vale,sailor\n")
    assert items == [Alias("Q12", "Ida Vale")] and "a list of nodes" in report.notes[0]


def test_kgtk_nodes(load):
    items, _ = load("id\tlabel\talias\nQ12\t'Ida'@en|'Aida'@it\t'Captain'@en\n")
    assert items == [Alias("Q12", text) for text in ("Ida", "Captain", "Ida (preferred)")]


def test_apocs_export_of_a_whole_graph(load):
    items, report = load(
        '"_id","_labels","name","title","_start","_end","_type","since"\n'
        '"0",":Person","Ida Vale","",,,,\n"1",":Boat","","Sea Wren",,,,\n'
        '"2",":Person","Ida Vale","",,,,\n"3",":Log","","",,,,\n'
        ',,,,"0","1","OWNS","1999"\n,,,,"2","1","BUILT",""\n,,,,0.0,3.0,"KEEPS",""\n,,,,"0","9","SOLD",""\n'
    )
    assert items == [*OWNS, Fact("Ida Vale (2)", "BUILT", "Sea Wren", 0)]
    assert report.skipped == {"blank node": 2, "bad row": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (":START_ID,since,:END_ID\nIda,May,Gull\n", "no :TYPE"),
        (":START_ID,:END_ID\nIda,Gull\n", "no :TYPE"),
        ("_id,name,_start,_type\n0,Ida,,\n", "no :END_ID"),
        (":ID,born,:LABEL\nIda,May,Sailor\n", "an :ID but no names"),
    ],
)
def test_a_missing_column_is_named(load, content, cause):
    with pytest.raises(LoaderError, match=cause):
        load(content)


def test_kgtk_edges(load):
    rows = [
        ("id", "node1", "label", "node2"),
        ("e1", "Q12", "P7", "Q13"),
        ("e2", "e1", "P8", "Q14"),
        ("", "Q12-P7-Q13-0", "P8", "Q14"),
        ("", "Q12", "label", r"'Ida O\'Vale'@en"),
        ("", "Q12", "alias", "'The Captain'@en-gb|'La Capitaine'@fr"),
        ("", "Q13", "label", '"Sea Wren"'),
        ("", "P7", "label", "'owns'@en"),
        ("", "P7", "datatype", "wikibase-item"),
        ("", "Q12", "description", "'a sailor'@en"),
        *(
            ("", "Q12", "P9", value)
            for value in (
                *('"VAL-7"', "'Ahoy'@en", "^1961-05-01T00:00:00Z/11", "@52.1/4.3"),
                *("+12Q11573", "12[11,13]Q11573", "10m", "-3.5", "True"),
            )
        ),
    ]
    items, report = load("".join("\t".join(row) + "\n" for row in rows))
    assert items == [
        Fact("Q12", "P7", "Q13", 0),
        Alias("Q12", "Ida O'Vale"),
        Alias("Q12", "The Captain"),
        Alias("Q12", "Ida O'Vale (preferred)"),
        Alias("Q13", "Sea Wren"),
        Alias("P7", "owns"),
    ]
    assert report.skipped == {"literal": 10, "meta fact": 2, "other language": 1, "schema": 1}


@pytest.mark.parametrize(
    "table",
    [
        "node1\tlabel\tnode2\tnode1;label\tlabel;label\tnode2;label\nQ12\tP7\tQ13\t'Ida'@en\t'owns'@en\t'Gull'@en",
        '"node1"\t"label"\t"node2"\n"Q12"\t"P7"\t"Q13"\n"Q12"\t"label"\t"Ida"\n"P7"\t"label"\t"owns"\n'
        '"Q13"\t"label"\t"""Gull"""',
        "subject,subjectLabel,predicate,predicateLabel,object,objectLabel\nQ12,Ida,P7,owns,Q13,Gull",
        "Q12,P7,Q13\nQ12,label,Ida\nP7,label,'owns'@en\nQ13,http://www.w3.org/2000/01/rdf-schema#label,Gull",
    ],
)
def test_labels_beside_the_ids(load, table):
    labels = [Alias("Q12", "Ida"), Alias("P7", "owns"), Alias("Q13", "Gull")]
    assert load(table).items == [Fact("Q12", "P7", "Q13", 0), *labels]

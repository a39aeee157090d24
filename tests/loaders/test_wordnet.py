"""One small made-up WordNet, in each form that it is published in."""

import gzip
import io
import json
import zipfile

import pytest
import yaml

from kb_loaders import Alias, Fact, LoaderError, Options, Report, read

# Each synset's words, definition and relations. A word's senses are in this order.
SYNSETS = {
    "1": (["boat"], "a craft", {"hypernym": "9", "mero_part": "3", "mero_substance": "7"}),
    "2": (["punt", "flatboat"], "a flat boat", {"hypernym": "1"}),
    "3": (["keel"], "a spine", {}),
    "4": (["kick", "punt"], "a blow", {"hypernym": "6"}),
    "5": (["tub"], "a derogatory term for a boat", {"hypernym": "1"}),
    "6": (["blow"], "a stroke", {}),
    "7": (["timber"], "wood", {}),
    "8": (["Vale", "Ida Vale", "Captain Vale"], "a sailor", {"instance_hypernym": "10"}),
    "9": (["blow"], "a sense that no word commonly has", {"hypernym": "11"}),
    "10": (["sailor"], "one who sails", {}),
    "11": (["vehicle"], "a conveyance", {"mero_member": "10"}),
}
SENSES = {w: [id for id in SYNSETS if w in SYNSETS[id][0]] for words, _, _ in SYNSETS.values() for w in words}
EXPECTED = {
    Fact("boat", "is a kind of", "vehicle", 3),
    Fact("boat", "is made of", "timber", 3),
    Fact("punt", "is a kind of", "boat", 2),
    Fact("flatboat", "is a synonym of", "punt", 2),
    Alias("punt", "flatboat"),
    Fact("keel", "is part of", "boat", 3),
    Fact("kick", "is a kind of", "blow", 2),
    Fact("Ida Vale", "is an instance of", "sailor", 3),
    Alias("Ida Vale", "Captain Vale"),
    Fact("sailor", "is a member of", "vehicle", 3),
}


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in {"doc/table.csv": "not,a,fact\n", **files}.items():
            archive.writestr(f"release/{name}", content)
    return out.getvalue()


def lmf():
    entries = (
        f'<LexicalEntry id="{word.replace(" ", "_")}"><Lemma writtenForm="{word}" partOfSpeech="n"/>'
        + "".join(f'<Sense id="{word}-{id}" synset="{id}"/>' for id in ids)
        + "</LexicalEntry>"
        for word, ids in sorted(SENSES.items())
    )
    synsets = (
        f'<Synset id="{id}" members="{" ".join(w.replace(" ", "_") for w in words)}"><Definition>{gloss}</Definition>'
        + "".join(f'<SynsetRelation relType="{kind}" target="{to}"/>' for kind, to in relations.items())
        + "</Synset>"
        for id, (words, gloss, relations) in SYNSETS.items()
    )
    top = '<?xml version="1.0"?>\n<!DOCTYPE LexicalResource SYSTEM "absent.dtd">\n<LexicalResource><Lexicon>'
    return "\n".join([top, *entries, *synsets, "</Lexicon></LexicalResource>"])


def wndb():
    symbols = {"hypernym": "@", "instance_hypernym": "@i", "mero_substance": "%s"}
    holonyms = {"3": ["#p 1 n 0000"], "10": ["#m 11 n 0000"]}
    data = "  1 A licence.\n"
    for id, (words, gloss, relations) in SYNSETS.items():
        pointers = [f"{symbols[kind]} {to} n 0000" for kind, to in relations.items() if kind in symbols]
        pointers += holonyms.get(id, [])
        spelled = " ".join(f"{word.replace(' ', '_')} 0" for word in words)
        data += f"{id} 06 n {len(words):02x} {spelled} {len(pointers):03} {' '.join(pointers)} | {gloss}\n"
    index = (
        f"{w.lower().replace(' ', '_')} n {len(i)} 0 {len(i)} 0 {' '.join(i)}\n" for w, i in SENSES.items()
    )
    return {"data.noun": data, "index.noun": "".join(index)}


def source(dump, suffix):
    entries = {word: {"n": {"sense": [{"synset": id} for id in ids]}} for word, ids in SENSES.items()}
    synsets = {
        id: {"members": words, "definition": [gloss], **{kind: [to] for kind, to in relations.items()}}
        for id, (words, gloss, relations) in SYNSETS.items()
    }
    return {f"noun.artifact.{suffix}": dump(synsets), f"entries-a.{suffix}": dump(entries)}


FORMS = {
    "xml": lmf(),
    "xml.gz": gzip.compress(lmf().encode()),
    "zipped xml": zipped({"wn.xml": lmf()}),
    "wndb": zipped(wndb()),
    "yaml": zipped(source(yaml.dump, "yaml")),
    "json": zipped(source(json.dumps, "json")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_facts(load, form):
    items, report = load(FORMS[form])
    assert (set(items), report.formats) == (EXPECTED, ["wordnet"])


def test_counts_beside_the_data_file_decide_between_senses(tmp_path):
    for name, content in {**wndb(), "index.sense": "punt%1:06:00:: 2 1 0\npunt%1:04:00:: 4 2 30\n"}.items():
        (tmp_path / name).write_text(content)
    items = set(read(tmp_path / "data.noun", Options(), Report()))
    assert items - EXPECTED == {
        Fact("flatboat", "is a kind of", "boat", 3),
        Fact("punt (blow)", "is a synonym of", "kick", 3),
        Alias("kick", "punt (blow)"),
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data.noun", wndb()["data.noun"], "only a part of WordNet"),
        ("data.noun", wndb()["data.noun"][:40], "not a sound WordNet file"),
        ("wn.xml", lmf()[:-30], "not a sound WordNet file"),
        ("entries-a.yaml", "a: " + "[" * 100_000, "not a sound WordNet file"),
    ],
    ids=["part", "cut", "cut xml", "deep"],
)
def test_what_is_not_whole_is_refused(load, name, content, cause):
    with pytest.raises(LoaderError, match=cause):
        load(content, name)

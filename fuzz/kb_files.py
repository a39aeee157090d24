"""Knowledge files. Any input must give sound names or a LoaderError."""

import bz2
import gzip
import io
import lzma
import tarfile
import unicodedata
import zipfile
from collections.abc import Callable
from pathlib import Path

import py7zr
from target import Target

from kb_loaders import LoaderError, Options, Report, read

FILTERS = Options(min_confidence=0.5, exclude_predicates=("p",), languages=("all",))
TABLE_FORMATS = ("yago", "yago2-native", "reverb", "reverb-tool", "cesi", "care", "conceptnet", "triples")
TABLE_OPTIONS = [
    Options(),
    FILTERS,
    Options(columns=("id", "object", "predicate", "subject", "count")),
    Options(columns=("a", "b", "c")),
    *(Options(kb_format=kb_format) for kb_format in TABLE_FORMATS),
]
RDF_OPTIONS = [Options(), FILTERS, Options(kb_format="ntriples"), Options(kb_format="turtle")]
ID_TABLES = {"ent2id.txt": b"2\na\t0\nb\t1\n", "rel2id.txt": b"1\nr\t0\n"}
MEMBER_NAMES = ["a.tsv", "README", "../a.tsv", "/a.tsv", "._a", "a\\b.gz", "é\n.nt", "_a.tsv", *ID_TABLES]
ROW = b"Ida\towns\tboat\n"

TABLES = [
    '<id_1>\t<de/A_\\u0022>\t<p>\t<wordnet_b_100000001>\t\n\t<A>\trdfs:label\t"B"@eng\t\n\t<A>\t<p>\t<B>\t\n',
    "#1\tA_b\tgeoentity_C_12\n#2\t#1\t1999-##-##\n",
    '1\tA\tr\t" B\ta\tr\tb\t1,200\t0.9\thttp://x.example/\n',
    "f\t1\tA\tr\tB\t0\t1\t1\t2\t2\t3\t0.8\tA r B\tN\tO\ta\tr\tb\n",
    '{"triple": ["A", "r", "\\u00e9"]}\n',
    "2\n0\t0\t1\n",
    '/a/1\t/r/IsA\t/c/en/a_b/n\t/c/en/c\t{"weight": 1.0}\n',
    'Title\nsubject;predicate;object;score;count\n"A;\n""b";alias;C;0,9;2\nA;p;"1"^^x;90%;\n',
    "a:START_ID(A),:END_ID,:TYPE,weight:float\n1,b,R,0.5\n",
    "id:ID(A),name,:LABEL\n1,a,B\nb,c,B\n",
    "_id,name,_start,_end,_type\n0,a,,,\n1,a,,,\n,,0,1,R\n",
    "id\tnode1\tlabel\tnode2\tnode1;label\ne\tQ1\tP1\tQ2\t'a'@en|\"b\"\n\te\tP2\t+1[0,2]Q3\t\n",
    'IsA\ta\t"b, c"\t1.0\n',
]
RDF = [
    '<http://yago-knowledge.org/resource/A%2F_Q123> <http://schema.org/name> "a\\n"@en .\n_:b <p> <o> .',
    '@base <urn:b/> .\n@prefix : <urn:a:> .\n:a :p [ :q 1 ] ;\n :r """x\n""", :c .\nyago:A_u0028_ a :B .',
    'PREFIX : <urn:>\n:c_1 skosxl:prefLabel [ skosxl:literalForm "a" ] ; skosxl:altLabel :l .\n'
    ':l skosxl:literalForm "b"@en .',
    "<urn:a> <urn:p> <urn:b> <urn:g> .\n<< <urn:a> <urn:p> <urn:b> >> <urn:q> 1 .\n",
    "BASE <http://a.example/b>\nPREFIX : <#>\n<c> :p <../d> ~ :r {| :q <<( :a :p :b )>> |} .\n",
    '@prefix : <urn:a:> .\n:g { :a :p :b ; :label "c"@de . }\n',
    '{"@context": {"p": {"@id": "urn:p", "@type": "@id"}}, "@id": "urn:a", "p": "urn:b"}',
    '<!DOCTYPE r [<!ENTITY e "urn:">]><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<r:Description r:about="&e;a"><r:type r:resource="&e;b"/></r:Description></r:RDF>',
]
WORDNETS = {
    "wn.xml": '<LexicalResource><LexicalEntry id="a"><Lemma writtenForm="boat" partOfSpeech="n"/><Sense '
    'synset="1"><Count>2</Count></Sense><Sense synset="2"/></LexicalEntry><Synset id="1" members="a">'
    '<SynsetRelation relType="hypernym" target="2"/></Synset><Synset id="2"/></LexicalResource>',
    "data.noun": "1 06 n 02 punt 0 Ida_Vale 0 002 @ 2 n 0000 ;u 2 n 0201 | a\n2 06 n 01 boat 0 000 | b\n",
    "noun.act.yaml": "1:\n  members: [punt, skiff]\n  hypernym: [2]\n2:\n  members: [boat]\n"
    "punt: {n: {sense: [{synset: 1}]}}\nboat: {n: {sense: [{synset: 2, exemplifies: [a]}]}}\n",
    "noun.act.json": '{"1": {"members": ["punt", "skiff"], "hypernym": ["1"]}, '
    '"punt": {"n": {"sense": [{"synset": "1", "exemplifies": ["a"]}]}}}',
}
NAMES = [
    *"\ufeff\u200b\u0301\xa0\xad²",
    "\\ud83d",
    "\\U0001F600",
    "_u0020_",
    "%20",
    "%ff",
    "wikicat_",
    "_Q123",
]


def check_file(path: Path, options: Options) -> None:
    report = Report()
    try:
        items = list(read(path, options, report))
    except LoaderError as error:
        str(error).encode()
        return
    assert report.rows == len(items) + report.skipped.total()
    "".join(report.examples + report.notes).encode()
    for name in (name for item in items for name in item[:3]):
        assert 0 < len(name) <= 500
        assert name == " ".join(name.split()) == unicodedata.normalize("NFC", name)
        assert all(unicodedata.category(character) not in ("Cc", "Cs") for character in name)


def reader(options: list[Options], names: list[str]) -> Callable[[bytes, Path], None]:
    """The first byte of an input picks the options and the file's name."""

    def check(data: bytes, folder: Path) -> None:
        for name, table in (ID_TABLES | {"index.noun": b"punt n 1 0 1 0 1\nboat n 2 0 2 0 2 1\n"}).items():
            if not (folder / name).exists():
                (folder / name).write_bytes(table)
        name_choice, choice = divmod(data[0] if data else 0, len(options))
        (path := folder / names[name_choice % len(names)]).write_bytes(data[1:])
        check_file(path, options[choice])

    return check


def packed(kind: int, members: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    if kind == 0:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content)
    elif kind == 1:
        with tarfile.open(fileobj=out, mode="w") as tar:
            for name, content in members.items():
                info = tarfile.TarInfo(name)
                info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
        return out.getvalue().rstrip(b"\0") + bytes(1536)
    else:
        content = b"".join(members.values())
        if kind == 2:
            return gzip.compress(content, mtime=0)
        return bz2.compress(content, 1) if kind == 3 else lzma.compress(content, preset=0)
    return out.getvalue()


def seven_zip() -> bytes:
    out = io.BytesIO()
    with py7zr.SevenZipFile(out, "w", filters=[{"id": py7zr.FILTER_COPY}]) as archive:
        archive.set_encoded_header_mode(False)
        archive.writestr(ROW, "a.tsv")
        archive.writestr(ROW, "b/README")
    return out.getvalue()


def check_archive(data: bytes, folder: Path) -> None:
    """Checksums stop most damage at the outer layer, so the bytes before the first `|` add sound layers."""
    layers, _, content = data.partition(b"|")
    for layer in layers[:5]:
        choice, kind = divmod(layer, 5)
        members = {MEMBER_NAMES[choice % len(MEMBER_NAMES)]: content}
        content = packed(kind, members | ID_TABLES if choice > 30 and kind < 2 else members)
    (path := folder / "input").write_bytes(content)
    check_file(path, Options())
    assert list(folder.iterdir()) == [path]


TARGETS = {
    "kb-tables": Target(
        reader(TABLE_OPTIONS, ["means.tsv", "livesIn.tsv", "a.csv"]),
        [b"\0" + seed.encode() for seed in TABLES],
        [
            *NAMES,
            "sep=",
            '""',
            "\r\n",
            "subject",
            "object",
            "score",
            "count",
            "alias",
            "@en",
            "rdfs:label",
            "urn:",
        ],
    ),
    "rdf": Target(
        reader(RDF_OPTIONS, ["a.ttl", "a.ttl", "a.n3", "a.trig"]),
        [b"\0" + seed.encode() for seed in RDF],
        [
            *NAMES,
            '"""',
            "'''",
            "@prefix ",
            "BASE ",
            "^^",
            "rdfs:label",
            "schema:",
            ":wikiPageRedirects",
            " .\n",
        ],
    ),
    "wordnet": Target(
        reader([Options()], list(WORDNETS)),
        [bytes([number]) + seed.encode() for number, seed in enumerate(WORDNETS.values())],
        [*NAMES, "mero_part", "instance_hypernym", "definition", "@i", "null", "[]"],
    ),
    "archives": Target(
        check_archive,
        [
            *(b"|" + packed(kind, {"a.tsv": ROW, "README": ROW}) for kind in range(5)),
            *(layers + seven_zip() for layers in (b"|", b"\2|")),
            b"\1\2\0|" + ROW,
            b"\xc8|0\t0\t1\n",
        ],
    ),
}

import docx
import pytest
from handmade import parser

from coherence.graph import Break, DocumentGraph, record
from coherence.readers import ReadOptions, read_texts
from coherence.readers.records import given_text

SIGNS = {Break.NONE: ".", Break.PARAGRAPH: "P", Break.SECTION: "S", Break.LABEL: "L", Break.ITEM: "I"}


def parsed(path):
    [document] = parser.parse(list(read_texts([str(path)], ReadOptions())))
    return document


def layout(path):
    return "".join(SIGNS[mark] for mark in parsed(path).layout())


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("blank-lines.txt", "Rain fell. Rivers rose.\r\n\r\nBoats sank. Crews swam.", "P.P."),
        ("a-line-each.txt", "Rain fell. Rivers rose.\nBoats sank. Crews swam.", "P.P."),
        ("wrapped.txt", "Rain fell. Rivers rose.\nBoats sank. Crews\nswam.", "P..."),
        ("a-sentence-a-line.txt", "Rain fell.\nRivers rose.\nBoats sank.", "P.."),
        ("letter.txt", "Dear Jo,\n\nRain fell. Rivers rose.\n\nBest wishes,\nAl", "LP.L"),
        ("list.txt", "Buy these:\n- milk\n- Fresh eggs. Get six.\n\nPay in cash.", "PII.P"),
        ("list.md", "Buy these:\n\n1. **milk**\n   - whole\n\n# Later\n\n- eggs\n\nPay in cash.", "PIISP"),
        ("list.html", "<p>Buy these:<ul><li>milk<li><p>eggs</ul><p>Pay in cash.", "PIIP"),
        ("notes.txt", "milk\n\neggs\n\nflour", "PPP"),
        ("a.md", "# Floods\n\nRain fell.\n\nRivers rose.\n\n## Boats\n\nBoats sank. Crews swam.", "SPS."),
        ("bold.md", "Rain fell.\n\n**Boats**\n\nBoats sank.\n\n---\n\nCrews swam.\n\n# End", "PSS"),
        ("a.html", "<p>Rain fell.<p>Rivers rose.<section><h2>Boats</h2><p>Boats sank.</section>", "PPS"),
    ],
)
def test_paragraphs_and_headings(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content.encode())
    assert layout(tmp_path / name) == expected


def test_a_word_heading_begins_a_section(tmp_path):
    document = docx.Document()
    document.add_paragraph("Rain fell. Rivers rose.")
    document.add_heading("Boats")
    document.add_paragraph("Boats sank.")
    document.save(tmp_path / "a.docx")
    assert layout(tmp_path / "a.docx") == "P.S"


def test_breaks_are_stored_and_stay_in_place_when_sentences_move(tmp_path):
    (tmp_path / "a.txt").write_text("Rain fell. Rivers rose.\n\nBoats sank.")
    graph = DocumentGraph(parsed(tmp_path / "a.txt"))
    assert record.from_json(record.to_json(graph)) == graph
    assert graph.reordered([2, 0, 1]).document.paragraphs() == [0, 0, 1]


def test_headings_and_questions_are_stored_and_stay_in_place():
    turns = (
        ("user", "Why?"),
        ("assistant", "# Floods\n## Rain\nRain fell. It rose."),
        ("user", "And?"),
        ("assistant", "It sank."),
    )
    [document] = parser.parse([given_text("a", [{"role": role, "content": text} for role, text in turns])])
    graph = DocumentGraph(document)
    assert record.from_json(record.to_json(graph)) == graph
    moved = graph.reordered([1, 0, 2]).document
    assert (moved.headings, moved.contexts) == (("Floods: Rain", "", ""), ("Why?", "", "And?"))
    assert moved.answers() == [range(2), range(2, 3)]

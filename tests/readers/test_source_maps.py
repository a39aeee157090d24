"""From a sentence back to its file: places, ignored text, and the text rewritten."""

import html
import pickle
import random
import re

import docx
import pytest
from reportlab.pdfgen.canvas import Canvas

from coherence.explain.reorder import movable, rewritten
from coherence.readers import Heading, Passage, Place, ReadOptions, read_texts

SENTENCE = re.compile(r"S\d+\b.*?e\d+\.", re.DOTALL)
WRAPS = {
    "txt": ["{}"],
    "md": ["{}", "{}", "*{}*", "**{}**", "***{}***", "[{}](<S1 e1.> 'S2')", "`{}`", "<i>{}</i>"],
    "html": ["{}", "{}", "<em>{}</em>", '<a href="S1>"\ntitle=e1.>{}</a>', "<b><code>{}</code></b>"],
}
FILLERS = {
    "txt": ["café", "😀", "a\tb", "“so”", "&amp;"],
    "md": [
        "caf&eacute;",
        "😀",
        "a\tb",
        "\\*",
        "a_b",
        "![S1](x.png)",
        "~~S3~~",
        "<http://a.b>",
        "`` `a ``",
        "[",
    ],
    "html": [
        "caf&eacute;",
        "😀",
        "a\tb",
        "&#x1F600;",
        "a < b",
        "AT&T",
        "x<!-- S1 -->",
        "x<script>'<p>'</script>",
    ],
}
BLOCKS = {
    "txt": [("", "", ""), ("\t", "  ", ""), ("- ", "  ", "")],
    "md": [
        ("", "", ""),
        ("  ", "\t", "  "),
        ("> ", "> ", ""),
        (">\t1. ", "", ""),
        ("-\t", "\t", ""),
        ("# S1\n", "", ""),
    ],
    "html": [("<p>", "", ""), ("<div>\n\t", "\t", "</div>"), ("<h2>S1</h2><ul><li>", "<br>", "</ul>")],
}
OPENINGS = {
    "txt": "",
    "md": "---\ntitle: S1 e1.\n---\n\n$$\nx\n$$\n\n",
    "html": "<!doctype html>\n<title>S1</title>",
}


def document(kind, rng):
    def wrapped(word):
        return rng.choice(WRAPS[kind]).format(word)

    text, count = rng.choice(["", OPENINGS[kind]]), 0
    for _ in range(rng.randint(1, 4)):
        opening, indent, closing = rng.choice(BLOCKS[kind])
        words = []
        for _ in range(rng.randint(1, 3)):
            words += [wrapped(f"S{count}"), "is", *rng.sample(FILLERS[kind], 2), wrapped(f"e{count}.")]
            count += 1
        gaps = [rng.choice([" ", " ", "  ", f"\n{indent}"]) for _ in words[1:]]
        text += opening + "".join(map(str.__add__, words, [*gaps, closing])) + "\n\n"
    return rng.choice(["", "\ufeff"]) + text.replace("\n", rng.choice(["\n", "\r\n", "\r"])), count


def spans(passage):
    return [found.span() for found in re.finditer(r"[^\s.][^.]*\.", passage.content)]


@pytest.mark.parametrize("kind", WRAPS)
def test_the_source_at_a_sentences_place_is_that_sentence(write, kind):
    rng = random.Random(0)
    for _ in range(50):
        text, count = document(kind, rng)
        [passage] = read_texts([write(f"a.{kind}", text)], ReadOptions(sentence_per_line=rng.random() < 0.3))
        passage = pickle.loads(pickle.dumps(passage))
        lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        found = [sentence.span() for sentence in SENTENCE.finditer(passage.content)]
        assert len(found) == count, text
        for number, span in enumerate(found):
            line, column, end_line, end_column, page = passage.place(*span)
            assert lines[line - 1][column - 1 :].startswith(f"S{number}"), text
            assert lines[end_line - 1][: end_column - 1].endswith(f"e{number}."), text
            assert page is None
        assert rewritten(passage, found, range(count)) == passage.source == text.removeprefix("\ufeff")


@pytest.mark.parametrize("kind", WRAPS)
def test_a_rewritten_text_reads_as_the_same_sentences_in_the_new_order(write, kind):
    rng = random.Random(1)
    for _ in range(30):
        [passage] = read_texts([write(f"a.{kind}", document(kind, rng)[0])])
        found, order = list(SENTENCE.finditer(passage.content)), []
        for paragraph in re.split(r"\n\n|\r\r|\r\n\r\n", passage.content):
            inside = list(range(len(order), len(order) + len(SENTENCE.findall(paragraph))))
            assert movable(passage, [found[i].span() for i in inside]), passage.source
            order += rng.sample(inside, len(inside))
        text = rewritten(passage, [sentence.span() for sentence in found], order)
        [again] = read_texts([write(f"a.{kind}", text)])
        assert sorted(text) == sorted(passage.source)
        assert [s.split() for s in SENTENCE.findall(again.content)] == [found[i][0].split() for i in order], (
            text
        )


@pytest.mark.parametrize(
    ("name", "text", "swapped"),
    [
        (
            "a.md",
            "# T\n\n*One* “a”.[^1] See [two.](b)\n\n[^1]: N",
            "# T\n\nSee [two.](b) *One* “a”.[^1]\n\n[^1]: N",
        ),
        ("a.md", "> *One a. Two b.*", "> *Two b. One a.*"),
        ("a.md", "One *a. Two* b.", None),
        ("a.md", "One `a. Two` b.", None),
        ("a.md", "One a. # two b.", None),
        ("a.html", "<p>One a. <b>Two b.<p>", None),
        ("a.html", "<p>One &amp; a.<br>\n<i>Two b.</i></p>", "<p><i>Two b.</i><br>\nOne &amp; a.</p>"),
        ("a.jsonl", '{"text": "One a. Two b."}', "Two b. One a."),
    ],
)
def test_markup_moves_with_its_sentence_or_forbids_the_move(write, name, text, swapped):
    [passage] = read_texts([write(name, text)])
    assert movable(passage, spans(passage)) == (swapped is not None)
    if swapped:
        assert rewritten(passage, spans(passage), [1, 0]) == swapped


@pytest.mark.parametrize("name", ["a.md", "a.html"])
def test_an_entity_is_placed_whole(write, name):
    [passage] = read_texts([write(name, "&Eacute;a &hellip;")])
    assert passage.content == html.unescape(passage.source)
    assert passage.place(0, 4) == Place(1, 1, 1, 19)


def test_a_string_has_lines_and_records_have_none(write):
    assert Passage("a", "c", "\ufeffOne.\r\n Two.").place(1, 12) == Place(1, 1, 2, 6)
    path = write("a.jsonl", '{"text": "One."}')
    for passage in Passage("a", "c", "One.", ("One.",)), *read_texts([path]):
        assert (passage.place(0, 4), passage.source) == (Place(), None)
    assert passage.path == str(path)


def test_a_pdf_has_pages_and_headings(tmp_path):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    for title, size in ("Walls", 20), ("Stones", 14):
        canvas.setFont("Helvetica-Bold", size)
        canvas.drawString(72, 700, title)
        canvas.setFont("Helvetica", 11)
        canvas.drawString(72, 660, f"{title} stand by the quay.")
        canvas.showPage()
    canvas.save()
    [passage] = read_texts([tmp_path / "a.pdf"])
    assert [passage.place(*span) for span in spans(passage)] == [Place(page=1), Place(page=2)]
    assert passage.headings == (Heading(0, "Walls", 1), Heading(26, "Stones", 2))
    assert passage.sections == (0, 26)


def test_headings(write, tmp_path):
    word = docx.Document()
    for level, title in (1, "A wall"), (3, "Stone"):
        word.add_heading(title, level)
        word.add_paragraph("One.")
    word.save(tmp_path / "a.docx")
    paths = [
        write("a.md", "A *wall*\n===\nOne.\n### Stone ###\nOne."),
        write("a.html", "<header><h1>A\n<i>wall</i></h1></header>One.<h3>Stone</h3>One."),
        tmp_path / "a.docx",
    ]
    assert {text.headings for text in read_texts(paths)} == {
        (Heading(0, "A wall", 1), Heading(6, "Stone", 3))
    }
    by_line = read_texts(paths, ReadOptions(sentence_per_line=True))
    assert {text.headings[1].offset for text in by_line} == {5}


@pytest.mark.parametrize("per_line", [False, True])
@pytest.mark.parametrize("kind", ["md", "html"])
@pytest.mark.parametrize(
    ("paragraphs", "expected"),
    [
        ("A.|<!-- coherence-ignore -->|B. C.|D.", "BC"),
        ("A.|B. <!--coherence: ignore--> C.|D.", "BC"),
        ("A. <!-- coherence-ignore: it is a quotation -->|B.", "A"),
        ("A.|<!-- coherence-ignore-start -->|B.|C. <!-- coherence-ignore-end --> D.", "BC"),
        ("A.|<!-- coherence off -->|B.|<!-- coherence on -->|C.", "B"),
        ("A.|<!-- coherence-disable -->|B.|<!-- coherence-enable -->|C.|<!-- coherence off -->|D.", "BD"),
        ("A.|B.|<!-- coherence-ignore-file -->", "AB"),
        ("A <code><!-- coherence-ignore-file --></code>.|<!-- coherence on the whole is good -->|B.", ""),
        ("<!-- coherence off the record -->|A.|<pre><!-- coherence off --></pre>|B.", ""),
    ],
)
def test_ignored_text_is_read_and_known(write, kind, per_line, paragraphs, expected):
    text = paragraphs.replace("|", "\n\n" if kind == "md" else "<p>")
    [passage] = read_texts([write(f"a.{kind}", text)], ReadOptions(sentence_per_line=per_line))
    assert (
        "".join(passage.content[start] for start, _ in spans(passage) if passage.ignored(start)) == expected
    )


def test_a_comment_shown_as_code_ignores_nothing(write):
    [passage] = read_texts(
        [write("a.md", "```\n<!-- coherence off -->\n```\n\nA `<!-- coherence-ignore -->`.")]
    )
    assert not passage.ignored(0)

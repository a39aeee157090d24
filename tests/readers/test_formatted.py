"""One small report in each format: all must give the same prose."""

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, Preformatted, SimpleDocTemplate, Spacer, Table

from coherence.readers import read_texts
from coherence.readers.text import blocks

FIRST = "The harbour wall cracked in the January storms, and the council has now hired a mason to mend it."
ITEM = "The work starts in May."
LAST = "The café on the quay stays open."
PROSE = [FIRST, "granite", ITEM, LAST]


def prose(path):
    [text] = read_texts([path])
    return [block.text for block in blocks(text.content)]


def test_markdown(write):
    content = f"""---
title: A report.
---
# Is the wall safe?

{FIRST}[^1]

![A picture.](wall.png)

**Next steps**

- granite
- {ITEM}

| Item | Note |
|---|---|
| Stone | It is dear. |

```
print("Done.")
```

<!-- A remark. -->
> The *caf&eacute;* on the [quay](quay.html)
> stays ~~shut~~ open.

[^1]: A note.
"""
    assert prose(write("a.md", content)) == PROSE


def test_a_rule_is_not_front_matter(write):
    assert prose(write("a.md", f"---\n\n{FIRST}\n\n---\n\n{LAST}")) == [FIRST, LAST]


def test_padding_in_markdown_is_dropped(write):
    assert prose(write("a.md", f"{LAST}\0")) == [LAST]


def test_html(write):
    content = f"""<!doctype html><title>A report.</title><style>p {{}}</style>
<nav>Go home.</nav><div class="cookie-banner"><p>We use cookies.</p></div>
<h1>Is the wall safe?</h1><p>{FIRST}<sup><a href="#n">1</a></sup><script>run()</script>
<p><a href="more.html">Read more.</a><p hidden>Unseen.<p><b>Next steps</b>
<ul><li>granite<li><p>{ITEM}</ul><table><tr><th>Note<tr><td>It is dear.</table><pre>Done.</pre>
<figure><figcaption>A picture.</figcaption></figure><footer>All rights reserved.</footer></body></html>
<div>The <i>caf</i>&eacute; on the

quay<br>stays open.</div>"""
    assert prose(write("a.html", content)) == PROSE


@pytest.mark.parametrize(
    "page",
    [
        "<div>Sign in.</div><main><p>@</p></main>",
        "<p>Sign in.</p><article><p>@</p></article>",
        '<div class="sidebar"><p>@</p></div>',
        "<table><tr><td>Home<td><h1>Wall</h1><p>@</table>",
        '<?xml version="1.0" encoding="utf-8"?><html><body><form>@</form></body></html>',
    ],
)
def test_the_content_of_a_page_is_found(write, page):
    assert prose(write("a.html", page.replace("@", FIRST))) == [FIRST]


@pytest.mark.parametrize("encoding", ["iso-8859-2", "utf-8"])
def test_a_declared_encoding_holds_unless_the_page_is_unicode(write, encoding):
    assert prose(write("a.html", '<meta charset="iso-8859-2"><p>Łódź'.encode(encoding))) == ["Łódź"]


@pytest.mark.parametrize(
    "head", ["", '<meta charset="iso-8859-1">', '<meta charset="utf-8">', "<meta charset=hex>"]
)
def test_any_other_page_that_is_not_unicode_is_windows_1252(write, caplog, head):
    assert prose(write("a.html", f"{head}<p>Zoë paid €9.".encode("cp1252"))) == ["Zoë paid €9."]
    assert "read as Windows-1252" in caplog.text


def test_a_table_with_no_header_is_left_out_too(write):
    assert prose(write("a.html", f"<table><tr><td>1<td>{FIRST}</table>")) == []


def test_word(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "A header."
    document.add_heading("A report.", 0)
    document.add_heading("Is the wall safe?")
    document.add_paragraph(FIRST).add_run(" Unseen.").font.hidden = True
    document.add_paragraph().add_run("Next steps").bold = True
    document.add_paragraph("granite", "List Bullet")
    document.add_paragraph(ITEM, "List Number")
    document.add_table(1, 1).cell(0, 0).text = "It is dear."
    document.add_paragraph("A picture.", "Caption")
    last = document.add_paragraph("The café on the quay stays ")._p
    last.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>shut.</w:delText></w:r></w:del>"))
    last.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>open.</w:t></w:r></w:ins>"))
    document.save(tmp_path / "a.docx")
    assert prose(tmp_path / "a.docx") == PROSE


def test_pdf(tmp_path):
    styles = getSampleStyleSheet()
    body = styles["BodyText"]
    long = " ".join([FIRST] * 70)

    def header_and_footer(canvas, document):
        canvas.setFont("Helvetica", 10)
        canvas.drawString(72, 810, "Printed for the council.")
        canvas.drawString(300, 30, str(document.page))

    story = [
        Paragraph("Is the wall safe?", styles["Heading1"]),
        Paragraph("Next steps . . . . . . . . . . . .", body),
        Paragraph(f"{FIRST}<super size=6>1</super>", body),
        Paragraph("Next steps", styles["Heading4"]),
        Paragraph("granite", body, bulletText="-"),
        Paragraph(ITEM, body, bulletText="-"),
        Table([["Item", "Cost"], ["Stone", "90"]]),
        Paragraph("Table 1: What it costs.", body),
        Preformatted("echo Done.", styles["Code"]),
        Spacer(1, 20),
        Paragraph(long, body),
        Paragraph(LAST, body),
    ]
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build(story, header_and_footer, header_and_footer)
    found = prose(tmp_path / "a.pdf")
    assert found[:3] == PROSE[:3]
    assert " ".join(found[3:]) == f"{long} {LAST}"
    assert all(block.endswith(".") for block in found[3:])


def test_a_pdf_sentence_runs_on_past_a_page_number_in_a_wide_margin(tmp_path):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    for page, (height, line) in enumerate([(160, FIRST[:51]), (700, FIRST[51:])], 1):
        canvas.drawString(130, height, line)
        canvas.drawString(300, 110, str(page))
        canvas.showPage()
    canvas.save()
    assert prose(tmp_path / "a.pdf") == [FIRST]


def test_pdf_columns_are_read_in_turn_and_broken_words_rejoined(tmp_path):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    columns = {
        72: ["The mason began the restora-", "tion of the old and much-", "loved wall in May, when the"],
        320: ["tides were low and the days", "were long enough for work."],
    }
    for left, lines in columns.items():
        for row, line in enumerate(lines):
            canvas.drawString(left, 700 - 14 * row, line)
    canvas.save()
    assert prose(tmp_path / "a.pdf") == [
        "The mason began the restoration of the old and much-loved wall in May, "
        "when the tides were low and the days were long enough for work."
    ]


def test_a_pdf_sentence_survives_its_symbols_and_displayed_formulas(tmp_path, caplog):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    left = 72
    for words, rise in [("The load is the sum", 0), (" S", 9), ("i", -4), (" of the weights, and so", 0)]:
        canvas.drawString(left, 700 + rise, words)
        left += canvas.stringWidth(words)
    for left, height, line in [
        (250, 670, "w = m g ,"),
        (500, 670, "(1)"),
        (72, 640, "where the mass is known."),
        (72, 610, "The stress is then"),
        (250, 580, "s = w / a ."),
        (72, 550, FIRST),
    ]:
        canvas.drawString(left, height, line)
    canvas.save()
    assert prose(tmp_path / "a.pdf") == [
        "The load is the sum Si of the weights, and so w = m g , where the mass is known.",
        "The stress is then",
        FIRST,
    ]
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("line", "size", "angle", "warning"),
    [
        (FIRST[:-1], 12, 0, "may be prose, from 'The harbour wall cracked"),
        (FIRST, 16, 0, "may be prose, from 'The harbour wall cracked"),
        (FIRST * 4, 12, 45, "1 page(s) with text at an angle"),
    ],
    ids=["no stop", "large", "turned"],
)
def test_what_a_pdf_leaves_out_and_may_be_prose_gets_a_warning(tmp_path, caplog, line, size, angle, warning):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    for height in 700, 600:
        canvas.drawString(72, height, FIRST)
    canvas.rotate(angle)
    canvas.setFontSize(size)
    canvas.drawString(72, 400, line)
    canvas.save()
    assert prose(tmp_path / "a.pdf") == [FIRST, FIRST]
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("password", "cause"), [(None, "probably a scan"), ("open sesame", "has a password")]
)
def test_a_pdf_with_no_text_to_read(tmp_path, password, cause):
    canvas = Canvas(str(tmp_path / "a.pdf"), encrypt=password)
    canvas.drawInlineImage(Image.new("L", (20, 20)), 0, 0, 500, 800)
    canvas.save()
    [refusal] = read_texts([tmp_path / "a.pdf"])
    assert cause in refusal.reason

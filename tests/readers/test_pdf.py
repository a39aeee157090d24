"""One paragraph, set in many ways."""

import textwrap

import pytest
from PIL import Image
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from coherence.readers import read_texts
from coherence.readers.text import blocks

TEXT = (
    "The pump on the hill has lifted water for the village since 1890, and it has failed only twice in "
    "that time. A frost cracked its barrel in the first winter, as the smith's drawing shows in Figure 2. "
    "The second failure came when the well ran dry after 3 summers without any rain to speak of."
)
LINES = textwrap.wrap(TEXT, 42)
NOTE = "The smith kept a diary of it."


def column(canvas, lines, left=72, top=700, step=14, font=("Helvetica", 10)):
    canvas.setFont(*font)
    for row, line in enumerate(lines):
        canvas.drawString(left, top - step * row, line)


def numbers_in_the_line(canvas):
    column(canvas, [f"{number}  {line}" for number, line in enumerate(LINES, 11)], step=24)


def numbers_drawn_apart(canvas):
    for row, line in enumerate(LINES):
        column(canvas, [line], top=700 - 14 * row)
        column(canvas, [str(row + 97)], 290, 700 - 14 * row, font=("Helvetica", 6))


def columns_drawn_across(canvas):
    for row, line in enumerate(LINES[:4]):
        column(canvas, [line], top=700 - 14 * row)
        column(canvas, LINES[4 + row : 5 + row], 282, 700 - 14 * row)


def footnote_in_one_column(canvas):
    column(canvas, LINES[:2], top=200)
    column(canvas, [NOTE], top=165, font=("Helvetica", 8))
    column(canvas, LINES[2:], 320, 200)


def footnote_in_body_type(canvas):
    column(canvas, LINES[:2], top=200)
    column(canvas, ["1"], top=154, font=("Helvetica", 6))
    column(canvas, [NOTE], 77, 150)
    canvas.showPage()
    column(canvas, LINES[2:])


def floats_within_a_sentence(canvas):
    column(canvas, LINES[:2], top=200)
    canvas.showPage()
    column(canvas, [f"TABLE IV. {NOTE}", "Year", "1890"], top=740, step=20)
    canvas.drawInlineImage(Image.new("L", (2, 2)), 72, 600, 100, 50)
    column(canvas, [NOTE], top=585, font=("Helvetica-Oblique", 10))
    column(canvas, LINES[2:], top=550)


def references_at_the_end(canvas):
    column(canvas, LINES)
    column(canvas, ["References"], top=560, font=("Helvetica-Bold", 12))
    column(canvas, ["Abe, K. 1990. Pumps of the north. Hill Press."], top=530)


def a_line_in_smaller_type(canvas):
    column(canvas, LINES[:1])
    column(canvas, LINES[1:2], top=686, font=("Helvetica", 9.3))
    column(canvas, LINES[2:], top=672)


def a_numbered_heading_in_body_type(canvas):
    column(canvas, ["4.3. Pumps that have stood on the hill for a hundred years"], top=730)
    column(canvas, LINES)


@pytest.mark.parametrize(
    "draw",
    [
        a_line_in_smaller_type,
        a_numbered_heading_in_body_type,
        numbers_in_the_line,
        numbers_drawn_apart,
        columns_drawn_across,
        footnote_in_one_column,
        footnote_in_body_type,
        floats_within_a_sentence,
        references_at_the_end,
    ],
)
def test_only_the_running_text_is_read(tmp_path, draw, caplog):
    assert read(tmp_path, draw) == [TEXT]
    assert not caplog.text


def read(tmp_path, draw):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    draw(canvas)
    canvas.save()
    [text] = read_texts([tmp_path / "a.pdf"])
    return [block.text for block in blocks(text.content)]


def test_words_come_out_whole(tmp_path):
    def draw(canvas):
        lines = [
            "The smith found it very dif-",
            "ﬁcult to take the mea-",
            "surements of the horse-",
            "drawn, statically-",
            "mounted pump at the caf",
        ]
        registerFont(TTFont("Vera", "Vera.ttf"))
        column(canvas, lines, font=("Vera", 10))
        left = 72 + canvas.stringWidth(lines[-1])
        canvas.drawString(left + 1, 644, "´")
        canvas.drawString(left, 644, "e.")

    assert read(tmp_path, draw) == [
        "The smith found it very difficult to take the measurements of the horse-drawn, statically-mounted pump at the café."
    ]


def test_a_line_that_opens_like_a_caption_may_be_prose(tmp_path):
    lines = ["The smith drew the barrel, as we show in", "Figure 2. The drawing has since been lost."]
    assert read(tmp_path, lambda canvas: column(canvas, lines)) == [" ".join(lines)]


def page(font, drawn):
    return (
        b"%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type/Page/MediaBox[0 0 600 800]/Resources<</Font<</F<<%b>>>>>>/Contents 3 0 R>> endobj\n"
        b"3 0 obj <</Length %d>>\nstream\nBT /F 10 Tf 72 500 Td %b ET\nendstream endobj\n"
        b"trailer\n<</Root 1 0 R>>\n" % (font, len(drawn) + 25, drawn)
    )


def test_texs_bitmap_fonts_are_read_by_their_codes(write):
    names = b"".join(b"/a%d" % code for code in range(128))
    font = b"/Subtype/Type3/FontBBox[0 0 9 9]/FontMatrix[.1 0 0 .1 0 0]/CharProcs<</a97 3 0 R>>"
    font += b"/Widths[%b]/Encoding<</Differences[0 %b]>>" % (b"4 5 " * 64, names)
    [text] = read_texts([write("a.pdf", page(font, b"[(We)-400(\\034nd)-400(it.)] TJ"))])
    assert text.content == "We find it."


def test_a_ligature_of_a_standard_font_has_its_width(write):
    font = b"/Subtype/Type1/BaseFont/Times-Roman/Encoding<</Differences[1/f_i]>>"
    [text] = read_texts([write("a.pdf", page(font, b"(\\001nd a w) Tj 32.2 0 Td (ay.) Tj"))])
    assert text.content == "find a way."


def test_a_text_of_dingbats_is_refused(write):
    font = b"/Subtype/Type1/BaseFont/A/Encoding<</Differences[97/uni2701]>>"
    [refusal] = read_texts([write("a.pdf", page(font, b"(aaa aaa) Tj"))])
    assert "fonts do not say which letters" in refusal.reason

"""Word and PDF. An input is a script for a sound file, so that the time goes into our code, not the libraries'.

Each line of the script is a paragraph or a drawn line: a few bytes of style, then its text.
"""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from target import Target

from coherence.errors import InputError
from coherence.readers import pdf_layout
from coherence.readers.pdf import read_pdf
from coherence.readers.pdf_layout import Line
from coherence.readers.streams import InputFile
from coherence.readers.word import read_word

_OFFICE = "http://schemas.openxmlformats.org"
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_NAMESPACE = f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main"'
BLOCKS = [
    "{}",
    "<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt>",
    "<w:tbl><w:tc>{}</w:tc></w:tbl>",
    "<!--a-->{}",
]
PROPERTIES = [
    *("", "<w:pStyle/>", "<w:numPr/>", "<w:outlineLvl/>", '<w:outlineLvl w:val="9"/>'),
    *(f'<w:{tag} w:val="{key}"/>' for tag in ("pStyle", "basedOn") for key in "012"),
    *("<w:rPr><w:del/></w:rPr>", '<w:framePr w:dropCap="drop"/>'),
    *(f'<w:numPr><w:numId w:val="{number}"/></w:numPr>' for number in "01"),
]
RUNS = [
    *(f"<w:r>{start}<w:t>{{}}</w:t></w:r>" for start in ("", "<w:br/>", "<w:tab/>", "<w:t/>", "<?a b?>")),
    *(
        f"<w:r><w:rPr>{on}</w:rPr><w:t>{{}}</w:t></w:r>"
        for on in ("<w:b/>", '<w:b w:val="0"/>', "<w:vanish/>", '<w:vertAlign w:val="superscript"/>')
    ),
    *(f"<w:{tag}><w:r><w:t>{{}}</w:t></w:r></w:{tag}>" for tag in ("ins", "del", "hyperlink")),
    "<w:oMathPara/>{}",
    "<w:oMath><w:d><w:dPr><w:begChr/></w:dPr><w:sup><w:t>{}</w:t></w:sup></w:d></w:oMath>",
]
FONTS = [b"Helvetica", b"Helvetica-Bold", b"Courier", b"Symbol"]
SIZES = [10, 10, 10, 7, 14, 0, 0.01, -10]
SLANTS = [b"1 0 0 1", b"1 0 0 1", b"0 1 -1 0", b"0 0 0 0", b"-1 0 0 -1"]


def script(data: bytes) -> Iterator[tuple[bytes, str]]:
    for line in data.split(b"\n"):
        yield line[:4].ljust(4, b"\0"), line[4:].decode(errors="replace")


def pick(choices: list, byte: int):
    return choices[byte % len(choices)]


def relationship(kind: str, part: str) -> str:
    return (
        f'<Relationships xmlns="{_OFFICE}/package/2006/relationships"><Relationship Id="a" '
        f'Type="{_OFFICE}/officeDocument/2006/relationships/{kind}" Target="{part}.xml"/></Relationships>'
    )


def word_file(data: bytes) -> bytes:
    body, styles = [], []
    for (block, properties, run, style), text in script(data):
        text = escape("".join(filter(str.isprintable, text)))
        setting = pick(PROPERTIES, properties)
        if style % 4 == 3:
            styles.append(
                f'<w:style w:styleId="{block % 3}"><w:name w:val="{text.replace(chr(34), "")}"/>'
                f"{setting}<w:pPr>{setting}</w:pPr></w:style>"
            )
        else:
            runs = "".join(pick(RUNS, run + n).format(part) for n, part in enumerate(text.split("|")))
            body.append(pick(BLOCKS, block).format(f"<w:p><w:pPr>{setting}</w:pPr>{runs}</w:p>"))
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
        f'<Override PartName="/document.xml" ContentType="{_WORD_TYPE}.document.main+xml"/>'
        f'<Override PartName="/styles.xml" ContentType="{_WORD_TYPE}.styles+xml"/></Types>',
        "_rels/.rels": relationship("officeDocument", "document"),
        "_rels/document.xml.rels": relationship("styles", "styles"),
        "document.xml": f"<w:document {_NAMESPACE}><w:body>{''.join(body)}</w:body></w:document>",
        "styles.xml": f"<w:styles {_NAMESPACE}>{''.join(styles)}</w:styles>",
    }
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return out.getvalue()


def pdf_file(data: bytes) -> bytes:
    drawn = b"".join(
        b"BT /%d %.2f Tf %b %d %d Tm <%b> Tj ET\n"
        % (font % 4, pick(SIZES, size), pick(SLANTS, font // 4), 2 * x, 3 * y, text.encode().hex().encode())
        for (font, size, x, y), text in script(data)
    )
    fonts = b"".join(b"/%d<</Subtype/Type1/BaseFont/%b>>" % font for font in enumerate(FONTS))
    return (
        b"%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type/Page/MediaBox[0 0 600 %d]/Resources<</Font<<%b>>>>/Contents 3 0 R>> endobj\n"
        b"3 0 obj <</Length %d>>\nstream\n%b\nendstream endobj\ntrailer\n<</Root 1 0 R>>\n"
        % (800 * bool(len(data) % 16), fonts, len(drawn), drawn)
    )


def pdf_lines(data: bytes) -> list[Line]:
    lines, page = [], 1
    for (font, size, x, y), text in script(data):
        page += font > 200
        if text := " ".join(text.split()):
            points = abs(pick(SIZES, size))
            place = {"page": page, "left": 2 * x, "width": len(text) * points / 2, "y": y / 255}
            type_ = {"size": points, "is_bold": font % 4 == 1, "is_monospaced": font % 4 == 2}
            type_ |= {
                "is_italic": font % 5 == 1,
                "has_footnote_mark": font % 7 == 1,
                "is_below_picture": font % 3 == 1,
            }
            lines.append(Line(text, **place, **type_))
    return lines


def check(data: bytes, folder: Path) -> None:
    kind, data = data[0] % 4 if data else 0, data[1:]
    try:
        if kind == 0:
            read_word(InputFile("a", io.BytesIO(word_file(data)))).content.encode()
        elif kind == 1:
            read_pdf(InputFile("a", io.BytesIO(pdf_file(data[:300])))).content.encode()
        else:
            pdf_layout.analyze_layout(pdf_lines(data), "a").content.encode()
    except InputError as error:
        # The readers take any failure for damage, and these files have none.
        if error.__cause__:
            raise error.__cause__ from None


SCRIPT = (
    b"\1\4\x20\xf0Title\n\0\0\x20\xe0The mason began the restora-\n\0\0\x20\xdction of the wall.\n"
    b"\0\3\x70\xdd1\n\0\5\0\3heading 1\n\0\5\x20\x80Table 1: Costs|x = 2.\n\xcc\0\x80\x05Page 2\n"
)
TARGETS = {
    "layout": Target(
        check,
        [bytes([kind]) + SCRIPT for kind in range(3)],
        [
            "Figure 1.",
            ". . . . . . ",
            "end. The",
            "-\n\0\0\0\0",
            "and",
            "ing",
            "• ",
            " of 3",
            "caption",
            "References",
            "1990",
            "∑",
            "İ",
        ],
    )
}

"""Word files that python-docx cannot write."""

import zipfile

import pytest

from coherence.readers import read_texts

STRICT = "http://purl.oclc.org/ooxml"


def run(text, setting=""):
    return f"<w:r><w:rPr>{setting}</w:rPr><w:t>{text}</w:t></w:r>"


def symbol(text):
    return f"<m:r><w:rPr><w:i/></w:rPr><m:t>{text}</m:t></m:r>"


def content(tmp_path, body, member="word/document.xml", target="word/document.xml"):
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Type="a/thumbnail" Target="NULL"/>'
            f'<Relationship Type="{STRICT}/officeDocument/relationships/officeDocument" Target="{target}"/></Relationships>',
        )
        archive.writestr(
            member,
            f'<w:document xmlns:w="{STRICT}/wordprocessingml/main" xmlns:m="{STRICT}/officeDocument/math">'
            f"<w:body><w:p>{body}</w:p></w:body></w:document>",
        )
    [text] = read_texts([tmp_path / "a.docx"])
    return text.content


@pytest.mark.parametrize(
    ("member", "target"),
    [("word/document2.xml", "/word/document2.xml"), ("Word\\Document.xml", "./word/document.xml")],
)
def test_a_strict_file_is_read_wherever_its_text_is(tmp_path, member, target):
    assert content(tmp_path, run("Wet."), member, target) == "Wet."


RAISED = '<w:vertAlign w:val="superscript"/>'
POWER = f"<m:sSup><m:sSupPr/><m:e>{symbol('x')}</m:e><m:sup>{symbol('2')}</m:sup></m:sSup>"
RATIO = f"<m:d><m:e><m:f><m:num>{symbol('a')}</m:num><m:den>{symbol('b')}</m:den></m:f></m:e></m:d>"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{run('Let ')}<m:oMath>{POWER}{RATIO}</m:oMath>{run(' be.')}", "Let x^2(a/b) be."),
        (f"{run('So')}</w:p><w:p><m:oMathPara/></w:p><w:p>{run('holds.')}", "So \nholds."),
        (f"{run('So')}</w:p><w:p><m:oMath>{POWER}</m:oMath></w:p><w:p>{run('holds.')}", "So \nholds."),
        (
            run("It is 5 m") + run("2", RAISED) + run(" wide.") + run("3", RAISED) + run(",4", RAISED),
            "It is 5 m^2 wide.",
        ),
        (f'<w:pPr><w:framePr w:dropCap="drop"/></w:pPr>{run("W")}</w:p><w:p>{run("et.")}', "Wet."),
        (f"<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{run('It is ')}</w:p><w:p>{run('wet.')}", "It is wet."),
        (
            f"{run('Wet.')}<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Click.')}</w:sdtContent></w:sdt>",
            "Wet.",
        ),
    ],
    ids=["inline", "display", "alone", "raised", "initial", "deleted end", "prompt"],
)
def test_what_stands_in_a_sentence(tmp_path, body, expected):
    assert content(tmp_path, body) == expected

"""Tables and code blocks are not read, but every format counts them and their words."""

import json

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, Preformatted, SimpleDocTemplate, Spacer, Table

from coherence.readers import read_texts

FIRST = "The harbour wall cracked in the January storms, and the council has now hired a mason to mend it."
LAST = "The café on the quay stays open."
# Four words, and three that stand alone.
CELLS, CODE = [["Item", "Cost"], ["Stone", "90"]], ["import wall", "print wall.height(metres)"]
LINES, INDENTED = "\n".join(CODE), "\n".join(f"    {line}" for line in CODE)
PIPES = "| Item | Cost |\n|---|---|\n| Stone | 90 |"
TAGS = "<table><tr><th>Item</th><th>Cost</th></tr><tr><td>Stone</td><td>90</td></tr></table>"
TABULAR = "\\begin{tabular}{ll}\\hline Item&Cost\\\\ % not yet\n\\textbf{Stone} & 90\\end{tabular}"
TABLES = [
    ("md", PIPES),
    ("md", TAGS),
    ("html", TAGS),
    ("html", f"<figure>{TAGS}<figcaption>What it costs.</figcaption></figure>"),
    ("rst", "===== ====\nItem  Cost\n===== ====\nStone 90\n===== ===="),
    ("rst", ".. list-table::\n\n   * - Item\n     - Cost\n   * - Stone\n     - 90"),
    ("rst", '.. csv-table::\n   :widths: 1, 1\n\n   "Item", "Cost"\n   "Stone", 90'),
    ("tex", TABULAR),
    ("tex", f"\\begin{{table}}[h]\\centering{TABULAR}\\label{{costs}}\\end{{table}}"),
    ("adoc", "|===\n|Item|Cost\n\n|Stone\n|90\n|==="),
    ("org", PIPES.replace("-|-", "-+-")),
]
LISTINGS = [
    ("md", f"```python\n{LINES}\n```"),
    ("md", INDENTED),
    ("md", f"{{% highlight python %}}\n{LINES}\n{{% endhighlight %}}"),
    ("md", f":::{{code-block}} python\n{LINES}\n:::"),
    ("html", f"<pre><code><b>im</b>port wall<br>{CODE[1]}</code></pre>"),
    ("html", f"<figure class=highlight><pre>{LINES}</pre></figure>"),
    ("rst", f"::\n\n{INDENTED}"),
    ("rst", f".. code:: python\n\n{INDENTED}"),
    ("rst", f".. code-block:: python\n    :linenos:\n\n{INDENTED}"),
    ("tex", f"\\begin{{verbatim}}\n{LINES}\n\\end{{verbatim}}"),
    ("adoc", f"[source,python]\n----\n{LINES}\n----"),
    ("adoc", f"[source,python]\n{LINES}"),
    ("adoc", INDENTED),
    ("org", f"#+begin_src python\n{LINES}\n#+end_src"),
    ("org", "\n".join(f": {line}" for line in CODE)),
]
UNSEEN = [
    ("md", "```\n```\n\n---\n\n{% comment %}\nNot yet\n{% endcomment %}"),
    ("html", f"<nav>{TAGS}</nav><pre hidden>{LINES}</pre><figure><img src=wall.png></figure>"),
    ("html", TAGS.replace("<table>", "<table class=navbox>")),
    ("rst", f"..\n{INDENTED}"),
    ("tex", f"\\begin{{comment}}\n{LINES}\n\\end{{comment}}"),
    ("adoc", f"////\n{LINES}\n////\n\n[comment]\n{LINES}"),
    ("org", f"#+begin_comment\n{LINES}\n#+end_comment"),
]


def skipped(path):
    [text] = read_texts([path])
    assert text.content.startswith(FIRST[:20]) and text.content.endswith(LAST)
    assert "Stone" not in text.content and "import" not in text.content
    return text.skipped


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("suffix", "block", "words"),
    [(*case, words) for cases, words in ((TABLES, (4,)), (LISTINGS, (3,)), (UNSEEN, ())) for case in cases],
)
def test_markup(write, suffix, block, words, newline):
    content = f"{FIRST}\n\n{block}\n\n{LAST}\n".replace("\n", newline)
    assert skipped(write(f"a.{suffix}", content.encode())) == words


def test_word(tmp_path):
    document = docx.Document()
    document.add_paragraph(FIRST)
    for row, texts in zip(document.add_table(2, 2).rows, CELLS, strict=True):
        row.cells[0].text, row.cells[1].text = texts
    style = document.styles.add_style("Source Code", WD_STYLE_TYPE.PARAGRAPH)
    for line in CODE:
        document.add_paragraph(line, style)
    document.add_paragraph(LAST)
    document.save(tmp_path / "a.docx")
    assert skipped(tmp_path / "a.docx") == (4, 3)


def test_pdf(tmp_path):
    styles = getSampleStyleSheet()
    first, last = (Paragraph(text, styles["BodyText"]) for text in (FIRST, LAST))
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build(
        [first, Spacer(1, 12), Table(CELLS), Preformatted(LINES, styles["Code"]), last]
    )
    assert skipped(tmp_path / "a.pdf") == (4, 3)


def test_every_answer_of_a_chat_counts_even_one_with_no_prose(write):
    answers = f"{FIRST}\n\n{PIPES}", f"```\n{LINES}\n```", LAST
    turns = [
        {"role": role, "content": content}
        for answer in answers
        for role, content in (("user", f"And this?\n\n{PIPES}"), ("assistant", answer))
    ]
    assert skipped(write("a.jsonl", json.dumps({"messages": turns}))) == (4, 3)

"""One text in every format, made by the format's real producer: python benchmarks formats [FOLDER]

Needs pandoc, LibreOffice Writer, pdflatex, groff and Asciidoctor; a file whose producer is missing is
reported as not made. Each file has its usual furniture, and all should give the same sentences.
"""

import csv
import difflib
import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import openpyxl
import pyarrow.parquet
from PIL import Image

from coherence.nlp.parser import Parser
from coherence.readers import Passage, read_texts

SECTIONS = {
    "The wall": [
        "The harbour wall cracked in the January storms, and the council has hired a mason to mend it."
        "|The mason first surveyed the foundations, which had been difficult to reach for nearly forty years."
        "[^1]|She found that the *oldest* stones were sound, although the mortar between them had washed away.",
        "Okafor et al. (2011) measured the same wall after an earlier flood, cf. Fig. 3 of their report."
        "|Their measurements show that its height is $h$ and its thickness is $2w$ at the seaward end."
        "|The harbour office keeps a [copy of the report](report.html) for anyone who wishes to consult it.",
    ],
    "The repair": [
        "The repair begins in May, when the tides are low and the days are sufficiently long for the work."
        "|Barges will bring granite from the quarry that supplied the original builders of the harbour."
        "|The fishermen have agreed to moor their boats at the northern quay until the scaffolding comes down.",
        "The council expects the work to last eleven weeks, unless the autumn gales arrive unusually early."
        "|The café on the quay stays open throughout, and its owner has promised the workers a free breakfast.",
    ],
}
FURNITURE = """
![The wall at low tide, seen from the quay.](wall.png){width=3cm}

| Item | Cost |
|---|---|
| Granite | 900 |
| Mortar | 40 |

: What the repair will cost the council.

```python
print("This is not prose.")
```

- granite
- mortar

"""
# Several copies, so that paragraphs run over the ends of columns and pages.
COPIES = 6
PAGES = "-V header-includes=\\pagestyle{headings}"
NUMBERED = "-V header-includes=\\usepackage{lineno}\\linenumbers"
OFFICE = "soffice -env:UserInstallation=file://{folder}/profile --headless --convert-to"
COMMANDS = {
    **dict.fromkeys(["a.md", "a.txt", "a.txt.gz", "a.jsonl", "chat.jsonl", "a.json", "a.csv", "a.tsv"], ""),
    **dict.fromkeys(["a.xlsx", "a.parquet", "a.conllu"], ""),
    "github.md": "pandoc a.md -s -t gfm -L captions.lua -o {name}",
    "a.mdx": "pandoc a.md -s -t gfm -L captions.lua -o {name}",
    "a.qmd": "pandoc a.md -s -t markdown+pipe_tables-simple_tables -o {name}",
    "a.rst": "pandoc a.md -s -o {name}",
    "a.adoc": "pandoc a.md -s -t asciidoctor -o {name}",
    "a.org": "pandoc a.md -s -o {name}",
    "a.tex": "pandoc a.md -s -o {name}",
    "mathml.html": "pandoc a.md -s --toc --mathml -o {name}",
    "mathjax.html": "pandoc a.md -s --toc --mathjax -o {name}",
    "asciidoctor.html": "asciidoctor -a toc -a stem -o {name} a.adoc",
    "pandoc.html": "pandoc a.md -s -o {name}",
    "docutils.html": f"{sys.executable} -m docutils --writer html5 a.rst {{name}}",
    "a.docx": "pandoc a.md --toc -o {name}",
    "office/a.docx": OFFICE + " docx --outdir office a.docx",
    "office/a.pdf": OFFICE + " pdf --outdir office a.docx",
    "office/a.html": OFFICE + " html --outdir office a.docx",
    "latex.pdf": f"pandoc a.md -N {PAGES} -o {{name}}",
    "columns.pdf": "pandoc a.md -V classoption=twocolumn -V indent -L floats.lua -o {name}",
    "numbered.pdf": f"pandoc a.md {NUMBERED} -V linestretch=2 -V fontfamily=mathptmx -o {{name}}",
    "numbered-columns.pdf": f"pandoc a.md -V classoption=twocolumn {NUMBERED} -L floats.lua -o {{name}}",
    "bitmap-fonts.pdf": "pandoc a.md -V fontfamily=textcomp -V microtypeoptions=expansion=false -o {name}",
    "groff.pdf": "pandoc a.md -t ms -L floats.lua -o {name}",
}
# Pandoc's tables cannot be set in two columns, nor its pictures by groff.
FLOATS = r"""
function Table() return pandoc.RawBlock("latex", [[\begin{table}[t]\caption{What the repair will cost.}
\centering\begin{tabular}{ll}Item & Cost\\Granite & 900\end{tabular}\end{table}]]) end
function Image() if FORMAT == "ms" then return {} end end
"""
# GitHub's Markdown has no captions, and pandoc would write them as paragraphs.
CAPTIONS = "function Table(found) found.caption.long = {} return found end"


def source() -> str:
    text, notes = "---\ntitle: Mending the harbour\nauthor: The council\ndate: May 2020\n---\n\n", ""
    for copy in range(COPIES):
        for title, (first, second) in SECTIONS.items():
            body = f"# {title}\n\n{first}\n@\n{second}\n\n".replace("|", " ").replace("[^1]", f"[^{copy}]")
            text += body.replace("@", FURNITURE if title == "The wall" else "")
        notes += f"[^{copy}]: The last survey was made by a diver. His notes have since been lost.\n\n"
    return text + notes


def unmarked(text: str) -> str:
    return re.sub(r"\[\^1\]|[*$\[]|\]\(.*?\)", "", text)


def expected() -> list[str]:
    text = "|".join(paragraph for paragraphs in SECTIONS.values() for paragraph in paragraphs)
    return unmarked(text).split("|") * COPIES


def write_unformatted(folder: Path) -> None:
    """Plain text and records mark no headings or notes. Their furniture is wraps, bullets and other fields."""
    paragraphs = [
        textwrap.fill(unmarked(text).replace("|", " ")) for pair in SECTIONS.values() for text in pair
    ]
    text = "\n\n".join([*paragraphs, "- granite\n- mortar"] * COPIES)
    record = {"id": "wall", "title": "Mending the harbour", "year": 2020, "text": text}
    turns = [{"role": "user", "content": "Write on the wall."}, {"role": "assistant", "content": source()}]
    words = (
        f"# text = {sentence}\n"
        + "".join(f"{i}\t{word}" + "\t_" * 8 + "\n" for i, word in enumerate(sentence.split(), 1))
        for sentence in expected()
    )
    for name, content in {
        "a.txt": text,
        "a.jsonl": json.dumps(record),
        "chat.jsonl": json.dumps({"messages": turns}),
        "a.json": json.dumps({"version": 1, "data": [record]}, indent=2),
        "a.conllu": "# newdoc id = wall\n" + "\n".join(words),
    }.items():
        (folder / name).write_text(content + "\n", encoding="utf-8")
    (folder / "a.txt.gz").write_bytes(gzip.compress(text.encode()))
    rows = [["Council papers"], [], list(record), list(record.values())]
    for name, dialect in ("a.csv", "excel"), ("a.tsv", "excel-tab"):
        with (folder / name).open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, dialect).writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "a.xlsx")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), folder / "a.parquet")


def outcome(folder: Path, name: str, parser: Parser) -> str:
    command = [
        word.format(folder=folder, name=name) if "\\" not in word else word for word in COMMANDS[name].split()
    ]
    if command and not (folder / name).exists():
        if not shutil.which(command[0]):
            return f"not made: {command[0]} is missing"
        made = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if not (folder / name).exists():
            return f"not made: {made.stderr[-200:]}"
    [text] = read_texts([folder / name])
    if not isinstance(text, Passage):
        return f"refused: {text.reason}"
    [document] = parser.parse([text])
    found = [sentence.text for sentence in document.sentences]
    changes = [line for line in difflib.ndiff(expected(), found) if line[0] in "+-"]
    return "\n    ".join([f"{len(changes)} differ", *dict.fromkeys(changes)]) if changes else "same"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()
        folder.mkdir(exist_ok=True)
        (folder / "a.md").write_text(source(), encoding="utf-8")
        (folder / "floats.lua").write_text(FLOATS, encoding="utf-8")
        (folder / "captions.lua").write_text(CAPTIONS, encoding="utf-8")
        Image.new("L", (200, 100), 128).save(folder / "wall.png")
        write_unformatted(folder)
        print(f"{len(expected())} sentences, {len(COMMANDS)} files")
        parser = Parser()
        for name in COMMANDS:
            print(f"{name}: {outcome(folder, name, parser)}", flush=True)

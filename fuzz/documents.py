"""Documents that are text. The first byte of an input picks the suffix and the options."""

import datetime
import gzip
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from target import Target, numbered

from coherence.errors import InputError
from coherence.explain.reorder import movable, rewritten
from coherence.nlp.sentences import sentence_spans
from coherence.readers import Passage, ReadOptions, Unreadable, read_texts
from coherence.readers.records import Origin, to_json_value, to_passages
from coherence.readers.tables import grid_rows
from coherence.readers.text import blocks, looks_english

OPTIONS = [
    ReadOptions(),
    ReadOptions(sentence_per_line=True),
    ReadOptions("body", "key"),
    ReadOptions("a.0", "[-1]"),
]
CELLS = {"": "", "1": 1, "2": 2.0, "3": float("nan"), "4": True, "5": datetime.date(2020, 1, 2), "6": b"\xff"}


def check_texts(texts: Iterable[Passage | Unreadable]) -> None:
    for text in texts:
        assert text.id.encode()
        if isinstance(text, Unreadable):
            text.reason.encode()
        else:
            json.dumps(text.fields, allow_nan=False)
            assert text.sentences is None or text.content == "\n".join(text.sentences)
            check_places(text)


def check_places(text: Passage) -> None:
    spans = [found.span() for found in re.finditer(r"\S+", text.content)][:20]
    for span in spans:
        text.ignored(span[0])
        start, end = text.source_map.span(*span)
        assert text.source is None or 0 <= start <= end <= len(text.source)
        assert text.source is None or text.place(*span)[:2] <= text.place(*span)[2:4]
    if movable(text, spans) and (same := rewritten(text, spans, range(len(spans)))) is not None:
        assert sorted(rewritten(text, spans, range(len(spans))[::-1])) == sorted(same)


def reader(*suffixes: str) -> Callable[[bytes, Path], None]:
    def check(data: bytes, folder: Path) -> None:
        choice, kind = divmod(data[0] if data else 0, len(suffixes))
        path = folder / f"input{suffixes[kind]}"
        path.write_bytes(data[1:])
        check_texts(read_texts([path], OPTIONS[choice % len(OPTIONS)]))

    return check


def check_prose(data: bytes, folder: Path) -> None:
    (path := folder / "input.txt").write_bytes(data)
    for text in read_texts([path]):
        if isinstance(text, Passage):
            looks_english(text.content)
            for block in blocks(text.content):
                block.text.encode()
                assert block.text == " ".join(block.text.split())
                words = list(re.finditer(r"\w+|\S", block.text))
                spans = sentence_spans([w[0] for w in words], [w.start() for w in words], [0] * len(words))
                assert [i for span in spans for i in range(*span)] == list(range(len(words)))
                assert 0 <= block.source_offset(0) < block.source_end(len(block.text)) <= len(text.content)


def check_table(data: bytes, folder: Path) -> None:
    """A sheet's cells are made directly, since unpacking a workbook is openpyxl's work."""
    if not data or data[0] < 200:
        reader(".csv", ".tsv")(data, folder)
        return
    lines = data[1:].decode(errors="replace").split("\n")
    grid = enumerate(
        ([to_json_value(CELLS.get(cell, cell)) for cell in line.split(",")] for line in lines), 1
    )
    options = OPTIONS[data[0] % len(OPTIONS)]
    with suppress(InputError):
        check_texts(
            to_passages(grid_rows(grid, "row", options, is_sheet=True), Origin("a", "a", "a"), options)
        )


PROSE = "Kit:\n- oars\n1. We ro\xad\nwed.Then the cafe\u0301’s ﬁre died.\r\n\r\nEnd \x1b[1mder das und \u1100\u1161"
COLUMNS = ["text", "sentences", "id", "doc_id", "body", "key", "One two three four five six. ", "\ufeff"]

TARGETS = {
    "prose": Target(
        check_prose,
        [PROSE.encode(), PROSE.encode("utf-16"), PROSE.encode("cp1252", "replace"), gzip.compress(b"A. B.")],
        [
            *"•·…“\xad\u200b\u0301\u2028\u2029\x85\xa0\ufeff",
            "\r\n",
            "\n\n",
            "\n(a) ",
            "\n2) ",
            "-\n",
            "www.",
            "[1]",
        ],
    ),
    "tables": Target(
        check_table,
        [
            *numbered(
                'sep=;\nTitle\nid;sentences;\na;"[""A."", ""B.""]";\n',
                'id\ttext\na\t"Go," she said.\nb\t"Two\nlines."\n',
            ),
            b"\xc9Title\n\nid,,note,note\n2,3,One two three four five six.,5\n1,4,6",
        ],
        [*COLUMNS, "sep=", '""', '["', "\r\n"],
    ),
    "json": Target(
        reader(".jsonl", ".json", ""),
        numbered(
            '{"id": 1.0, "text": "A.\\ud800"}\n{"sentences": ["A.", "B."], "x": [NaN]}\n',
            '{"data": [{"doc_id": "a", "body": "One two three four five six."}, {"key": null}]}',
            '[{"text": "A."}, "B.", 3]',
            '{"messages": [{"role": "assistant", "content": [{"type": "text", "text": "*A.*"}]}]}',
        ),
        [*COLUMNS, "null", "true", "1e999", "-Infinity", "\\ud800", "[" * 50, "]" * 50, '{"a":', "{}", "[]"],
    ),
    "conll": Target(
        reader(".conll"),
        numbered(
            "# newdoc id = a\n# text = Go.\n1-2\tGo\t_\tSpaceAfter=No\n1\tG\t_\n2.1\to\t_\n\n",
            "#begin document (a); part 001\na 1 0 -LRB- _\na 1 1 n't _\n\n#end document\n",
        ),
        [
            "# newdoc",
            "#begin document",
            "#end document",
            "# text =",
            "SpaceAfter=No",
            "[WORD]",
            "``",
            "\xa0",
            "²",
        ],
    ),
    "markup": Target(
        reader(".html", ".md", ".html", ".mdx"),
        numbered(
            '<meta charset="koi8-r"><main><p class="ad">A.<li><b>B</b><br><table><tr><td><a href=x>C</table>',
            "---\na: b\n---\n# T\n\n> - A.[^1]\n\n|a|\n|-|\n\n$$x$$\n\n[^1]: <b>B</b>\n",
            "<article><p hidden>A.<sup><a>1</a></sup><table role=presentation><tr><th><p>B.</article>",
            "import A from 'a'\n\n!!! a\n    <Ab c={{d}}>{{ f }}$g$.[@h]</Ab>\n\n```{note}\n:a: b\n{a}`B`\n```\n",
        ),
        [
            *(
                f"<{tag}>"
                for tag in ("main", "article", "table", "tr", "td", "p", "/p", "sup", "body", "/html")
            ),
            *("<?x ", "<!--", "<![CDATA[", "&#xd800;", "&#0;", "&x;", " role=main", " style=display:none"),
            *("charset=", "utf-7", "idna", "punycode", "unicode_escape", "hex", "```", "[^1]", "$$", "+++"),
            *(
                "<math>",
                "<msup>",
                " class=math",
                " id=comments",
                "\\(",
                "\\)",
                "<!-- coherence off -->",
                "<script>",
            ),
            *(
                ":::",
                "{% ",
                " %}",
                "{{< ",
                " >}}",
                "[[",
                "]]",
                "^[",
                "{.a}",
                "\n: ",
                "=== '",
                "\r\n",
                "\\frac",
            ),
        ],
    ),
    "languages": Target(
        reader(".rst", ".tex", ".adoc", ".org"),
        numbered(
            "T\n===\n\n.. seealso:: A\n\n   :ref:`B <c>` *d* [1]_::\n\n     e\n\n- ``F``.\n\ng\n  H.\n\n| i\n",
            "\\def\\a{b}\\begin{document}\\section{T}\\a $x$~\\cite{c} % d\n\n\\begin{itemize}\\item \\verb|e|.",
            "= T\n\n[source]\n----\na\n----\n\nNOTE: *B* <<c,d>> stem:[e].footnote:[f]\n\n* G.\nh:: I.\n// j\n",
            "* T :a:\n#+begin_src\nb\n#+end_src\n/C/ [[d][e]] $f$ \\alpha.[fn:1]\n- g :: H.\n| i |\n# j\n",
        ),
        [
            *(
                "\r\n",
                "\n\n",
                "\t",
                "``",
                "**",
                "coherence off",
                "coherence-ignore",
                ".. math::",
                ".. list-table::",
            ),
            *(
                "\\begin{equation}",
                "\\end{",
                "\\href{",
                "\\textbf",
                "\\newcommand",
                "\\\\",
                "$$",
                "\\[",
                "\\'",
            ),
            *("++++", "|===", "[stem]", "link:", ":PROPERTIES:", ":END:", "-----", "+--+", "\x0c", "\u2028"),
        ],
    ),
}

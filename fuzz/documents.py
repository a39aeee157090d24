"""Fuzzes the text readers and the prose cleaner: python fuzz/documents.py -max_total_time=300

The first byte picks the format and the options. No input may raise, or give an offset outside its text.
"""

import json
import logging
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["coherence"]):
    from coherence.text.language import looks_english
    from coherence.text.prose import blocks
    from coherence.text.readers import ReadOptions, Text, html, markdown, read_texts  # noqa: F401

SEEDS = {
    "txt": "Kit:\n- oars\n1. We ro\xad\nwed.Then the cafe\u0301’s ﬁre died.\r\n\r\nEnd",
    "jsonl": '{"id": 1.0, "text": "A.\\ud800"}\n{"sentences": ["A.", "B."], "x": [NaN]}\n',
    "json": '{"data": [{"doc_id": "a", "body": "One two three four five six."}, "B."]}',
    "csv": 'sep=;\nTitle\nid;sentences;\na;"[""A."", ""B.""]";\n',
    "tsv": 'id\ttext\na\t"Go," she said.\nb\t"Two\nlines."\n',
    "conllu": "# newdoc id = a\n# text = Go.\n1-2\tGo\t_\tSpaceAfter=No\n1\tG\t_\n2.1\to\t_\n\n",
    "conll": "#begin document (a); part 001\na 1 0 -LRB- _\na 1 1 n't _\n\n#end document\n",
    "html": '<meta charset="koi8-r"><main><p class="ad">A.<li><b>B</b><br><table><tr><td><a href=x>C</table>',
    "md": "---\na: b\n---\n# T\n\n> - A.[^1]\n\n|a|\n|-|\n\n$$x$$\n\n[^1]: <b>B</b>\n",
}
SUFFIXES = list(SEEDS)
OPTIONS = [ReadOptions(), ReadOptions(sentence_per_line=True), ReadOptions("text", "id")]


def check(data: bytes, folder: Path) -> None:
    if not data:
        return
    choice, kind = divmod(data[0], len(SUFFIXES))
    path = folder / f"input.{SUFFIXES[kind]}"
    path.write_bytes(data[1:])
    for text in read_texts([path], OPTIONS[choice % len(OPTIONS)]):
        text.id.encode()
        if not isinstance(text, Text):
            text.reason.encode()
            continue
        json.dumps(text.fields, allow_nan=False)
        looks_english(text.content)
        for block in blocks(text.content):
            block.text.encode()
            assert block.text == " ".join(block.text.split())
            assert 0 <= block.source_offset(0) < block.source_end(len(block.text)) <= len(text.content)


def main() -> None:
    logging.getLogger("coherence").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        folder, corpus = Path(name), Path(name, "corpus")
        corpus.mkdir()
        for kind, (suffix, seed) in enumerate(SEEDS.items()):
            (corpus / suffix).write_bytes(bytes([kind]) + seed.encode())
        atheris.Setup([*sys.argv, str(corpus)], lambda data: check(data, folder))
        atheris.Fuzz()


if __name__ == "__main__":
    main()

"""CoNLL-U and CoNLL-2012: the tokens and the sentence boundaries. The annotation is not used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from ..errors import InputError
from .passage import Passage, Unreadable
from .records import Origin
from .streams import InputFile, check_document

_BEGIN = re.compile(r"#\s*(?:newdoc\b(?:\s+id\s*=)?|begin document)(.*)")
_PART = re.compile(r"\((.*)\)(?:; *part +0*([0-9]+))?;?")
_END = re.compile(r"#\s*end document")
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_TOKEN_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_ESCAPES = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"/.": ".", "/?": "?", "/-": "-", "``": "“", "''": "”"},
}
_JOINS_LEFT = re.compile(r"[.,;:!?%)\]}”’'/-]|\.\.\.|n['’]t|['’](?:s|re|ve|ll|d|m)", re.IGNORECASE)
_JOINS_RIGHT = frozenset("([{“‘`$£€/-")
_CONLLU_COLUMNS = 10
_MASKED_WORDS = {"_", "[WORD]"}


@dataclass
class _Document:
    id: str
    sentences: list[str] = field(default_factory=list)
    characters: int = 0
    problem: str | None = None
    has_words: bool = False
    has_breaks: bool = False
    # The sentence being read: its words, whether a space follows each (CoNLL-U only), its `# text`,
    # and the last id that a multiword token covers.
    words: list[str] = field(default_factory=list)
    spaces: list[bool] = field(default_factory=list)
    given: str = ""
    covered: int = 0

    def read(self, line: str) -> None:
        if not line.strip():
            self.has_breaks |= bool(self.words)
            self.end_sentence()
        elif given := _TEXT.match(line):
            self.end_sentence()
            self.given, self.has_breaks = given[1].strip(), True
        elif not line.startswith("#"):
            self._add_token(line)

    def _add_token(self, line: str) -> None:
        cells = line.split("\t") if "\t" in line.strip() else line.split()
        token_id = _TOKEN_ID.fullmatch(cells[0])
        if len(cells) > 3 and not token_id and cells[1].isdigit() and cells[2].isdigit():
            word = cells[3]
        elif token_id and len(cells) > 1:
            # Empty nodes are not in the text, and "1-2 don't" stands for the two rows after it.
            if token_id[2] == "." or 0 < int(token_id[1]) <= self.covered:
                return
            if token_id[2] == "-":
                self.covered = int(token_id[3])
            word = cells[1]
            # CoNLL-U always marks sentences, though a file's last blank line is often lost.
            self.has_breaks |= len(cells) == _CONLLU_COLUMNS
        else:
            raise InputError("it is not a CoNLL-U or CoNLL-2012 row. Mend its columns.")
        self.characters += len(word) + 1
        check_document(self.characters)
        self.has_words |= word not in _MASKED_WORDS
        self.words.append(word.strip())
        self.spaces.append("SpaceAfter=No" not in cells[-1])

    def end_sentence(self) -> None:
        if self.words:
            spaced = (word + " " * space for word, space in zip(self.words, self.spaces, strict=True))
            sentence = self.given or (_detokenize(self.words) if all(self.spaces) else "".join(spaced))
            self.sentences.append(sentence.strip())
            self.words, self.spaces, self.given, self.covered = [], [], "", 0


def read_conll(source: InputFile, origin: Origin) -> Iterator[Passage | Unreadable]:
    document, count = _Document(origin.id), 0
    for number, line in enumerate(chain(source.whole_lines(), ["#end document"]), 1):
        line = line.strip(" \r\n\ufeff\x1a")
        begin = _BEGIN.match(line)
        if begin or _END.match(line):
            if text := _finish(document, origin):
                count += 1
                yield text
            unnamed = f"{origin.id}:{count + 1}" if count else origin.id
            document = _Document(_identifier(begin[1].strip()) or unnamed if begin else unnamed)
        elif document.problem is None:
            try:
                document.read(line)
            except InputError as error:
                document.problem = f"{origin.name}, line {number}: {error}"


def _detokenize(words: list[str]) -> str:
    """Undoes Penn Treebank tokenisation."""
    parts: list[str] = []
    joins, in_quote = True, False
    for word in (_ESCAPES.get(word, word) for word in words):
        opens, closes = word == '"' and not in_quote, word == '"' and in_quote
        in_quote ^= word == '"'
        parts.append(word if joins or closes or _JOINS_LEFT.fullmatch(word) else " " + word)
        joins = opens or word in _JOINS_RIGHT
    return "".join(parts)


def _identifier(label: str) -> str:
    if not (part := _PART.fullmatch(label)):
        return label
    return part[1] if part[2] in (None, "0") else f"{part[1]}#{part[2]}"


def _finish(document: _Document, origin: Origin) -> Passage | Unreadable | None:
    document.end_sentence()
    content = "\n".join(document.sentences)
    try:
        check_document(len(content))
        if document.sentences and not document.has_words:
            raise InputError("its words are left out. Fill them in with the corpus's own script.")
    except InputError as error:
        document.problem = document.problem or f"{origin.name}: {error}"
    if document.problem:
        return Unreadable(document.id, origin.corpus, document.problem)
    # Some coreference files mark no sentences, and so leave them to the parser.
    sentences = tuple(document.sentences) if document.has_breaks else None
    return origin.passage(document.id, content, sentences=sentences) if document.sentences else None

"""From a string to its paragraphs of prose, in one canonical spelling, with a way back to the string."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ..nlp.sentences import AFTER_STOP, OPENER

# Replace text[start:end] with the string.
_Edit = tuple[int, int, str]

_BREAK = r"(?>\r{0,2}\n|[\r\v\x85\u2028])"
_BREAKS = r"\r\n\v\x85\u2028\u2029"
_INVISIBLE = (
    r"\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\ufe00-\ufe0f\ufeff\ufff9-\ufffc"
)
_GAP = rf"(?:[^\S{_BREAKS}]|[{_INVISIBLE}])"
_PARAGRAPH_END = re.compile(rf"(?=[{_BREAKS}])(?:{_BREAK}{_GAP}*+{_BREAK}|\u2029)")
_LINE = re.compile(rf"[^{_BREAKS}]+")

_BULLETS = "•◦▪▫‣⁃●○■□·\uf0b7\uf0a7"
_MARKER = re.compile(
    rf"{_GAP}*+(?:(?P<bullet>[{_BULLETS}])|(?:(?P<dash>[-*+–])|\(?(?P<number>[0-9]{{1,3}})[.)]"
    rf"|\(?(?P<letter>[a-z])\))(?={_GAP}|$))"
)
_LATER_MARKER = re.compile(rf"[{_BREAKS}]{_MARKER.pattern}")
_SENTENCE_END = re.compile(rf"[.!?…]{AFTER_STOP}$")
# A shorter line was ended by its writer, not wrapped.
_WRAP_WIDTH = 50

_SPELLINGS = {
    **dict.fromkeys("‘’‚‛ʼ", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    **{ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆĲĳ…"},
}
_ODD = re.compile(rf"[{''.join(_SPELLINGS)}\ud800-\udfff{_INVISIBLE}]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,30}m")
_WRAPPED_WORD = re.compile(rf"[-\xad\u2010](?<=\w.)({_GAP}*+{_BREAK}{_GAP}*+)(?=\w)(?!(?:and|or)\s)")
_NOT_ASCII = re.compile(r"[\x00-\x7f]?[^\x00-\x7f]+")
_SPACES = re.compile(r"\s(?:\s+|(?<! ))")
# Normalising takes time that grows with the square of a run of accents.
_LONGEST_CLUSTER = 32

_GLUED = re.compile(r"""[.!?](?:(?<=[^\W_]{2}.)|(?<=[)\]%"].))["')]?(?=([^\W\d_a-z][^\W\d_]*+)(.?.?))""")
_ADDRESS = re.compile(r"[@/\\_=]|www\.|\w\.[A-Za-z]", re.IGNORECASE)
_ENDINGS = frozenset({"Com", "Org", "Net", "Edu", "Gov", "Io", "Co", "Js", "Txt", "Pdf", "Exe", "Html"})
_LONGEST_ADDRESS = 200
# `module.Class` looks like a missing space. What comes before the stop, or after it, may show that it is none.
_MODULE = re.compile(
    r"(?:(?:^|[.!?] |`|\b(?:[Uu]s(?:es?|ing)|[Ii]mport|[Cc]alls?|[Ss]ubclass) )[a-z]\w*|\b(?:[b-df-hj-np-tv-xz]+"
    r"|[a-z]+[A-Z]\w*|\w+lib|(?:num|sci|sym)py|io|os|re|abc|asyncio|argparse|collections|dataclasses|datetime|enum"
    r"|functools|itertools|json|keras|multiprocessing|pandas|pydantic|pytest|React|spacy|sqlite3|subprocess|sync|sys"
    r"|System|threading|typing|unittest))$"
)
_CLASS = re.compile(
    r"(?:Pool|Thread|Lock|Queue|Path|Client|Server|Session|Module|Model|Tensor|Component|Config|Context|Error"
    r"|Exception|Logger|Handler|Request|Response|Reader|Writer|Parser|Builder|Buffer|Counter|String|Decimal)\b"
    r"|\w+(?:[;)`]| (?:class|object|instance|type|method|function|instead)(?:e?s)?\b)"
)


@dataclass(frozen=True)
class Block:
    """A paragraph or a list item: `text` is the canonical spelling of `raw`, which begins at `start`."""

    text: str
    raw: str = field(repr=False)
    start: int

    def source_offset(self, index: int) -> int:
        """Where `text[index]` begins in the original string; `len(text)` gives the block's end."""
        if self.text == self.raw:
            return self.start + index
        starts, ends = self._spans
        return self.start + (ends[-1] if index == len(self.text) else starts[index])

    def source_end(self, index: int) -> int:
        """Where `text[:index]` ends in the original string, exclusive."""
        if self.text == self.raw or index == 0:
            return self.source_offset(index)
        return self.start + self._spans[1][index - 1]

    @cached_property
    def _spans(self) -> "tuple[array[int], array[int]]":
        """Cleans `raw` again, this time carrying each character's span along."""
        text = self.raw
        starts, ends = array("i", range(len(text))), array("i", range(1, len(text) + 1))
        for step in _STEPS:
            edits = list(step(text))
            new_starts, new_ends, done = array("i"), array("i"), 0
            for start, end, replacement in edits:
                new_starts.extend(starts[done:start])
                new_starts.extend([starts[start]] * len(replacement))
                new_ends.extend(ends[done:start])
                new_ends.extend([ends[end - 1]] * len(replacement))
                done = end
            text, starts, ends = _apply(text, edits), new_starts + starts[done:], new_ends + ends[done:]
        return starts, ends


def blocks(content: str) -> list[Block]:
    """The paragraphs of `content`. A list item is a block if it ends as a sentence does, else left out."""
    found = []
    for paragraph in _paragraphs(content):
        for start, end, is_item in _parts(content, *paragraph):
            raw = content[start:end]
            text = clean(raw)
            if text and (not is_item or ends_sentence(text)):
                found.append(Block(text, raw, start))
    return found


def clean(content: str) -> str:
    """The canonical spelling of one sentence or paragraph."""
    for step in _STEPS:
        content = _apply(content, list(step(content)))
    return content


def ends_sentence(text: str) -> bool:
    """Whether `text` ends in a stop, allowing for closing quotes and footnote marks."""
    return _SENTENCE_END.search(text.rstrip()[-100:]) is not None


def starts_item(line: str) -> bool:
    """Whether `line` begins with a bullet or a list number."""
    return _MARKER.match(line) is not None


def _paragraphs(content: str) -> Iterator[tuple[int, int]]:
    start = 0
    for gap in _PARAGRAPH_END.finditer(content):
        if gap.start() > start:
            yield start, gap.start()
        start = gap.end()
    yield start, len(content)


def _parts(content: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """Splits a paragraph around its list items: (start, end, is an item), markers left out."""
    if not _MARKER.match(content, start, end) and not _LATER_MARKER.search(content, start, end):
        yield start, end, False
        return
    lines = list(_LINE.finditer(content, start, end))
    markers = [_MARKER.match(line[0]) for line in lines]
    in_item, previous = False, ""
    for line, marker, following in zip(lines, markers, [*markers[1:], None], strict=True):
        if marker and (in_item or _opens_list(marker, previous, following)):
            yield start, line.start(), in_item
            start, in_item = line.start() + marker.end(), True
        elif in_item and not _continues_item(line[0], previous):
            yield start, line.start(), True
            start, in_item = line.start(), False
        previous = line[0].rstrip()
    yield start, end, in_item


def _opens_list(marker: re.Match[str], previous: str, following: re.Match[str] | None) -> bool:
    """A wrap can put a dash or a number first on a line, so within prose a marker alone is not enough."""
    if not previous or (marker["bullet"] and marker["bullet"] != "·"):
        return True
    if following and following.lastgroup == marker.lastgroup:
        return True
    is_first = marker["dash"] or marker["bullet"] or marker["number"] == "1" or marker["letter"] == "a"
    return bool(is_first) and (previous.endswith(":") or ends_sentence(previous))


def _continues_item(line: str, previous: str) -> bool:
    if line[0].isspace() or line[0].islower():
        return True
    return len(previous) >= _WRAP_WIDTH and not ends_sentence(previous)


def _apply(text: str, edits: list[_Edit]) -> str:
    pieces, done = [], 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def _drop_colour_codes(text: str) -> Iterator[_Edit]:
    for match in _COLOUR_CODE.finditer(text):
        yield *match.span(), ""


def _join_wrapped_words(text: str) -> Iterator[_Edit]:
    if not text.isprintable():
        for match in _WRAPPED_WORD.finditer(text):
            yield *match.span(1), ""


def _respell(text: str) -> Iterator[_Edit]:
    for match in _ODD.finditer(text):
        yield *match.span(), "\ufffd" if "\ud800" <= match[0] <= "\udfff" else _SPELLINGS.get(match[0], "")


def _compose(text: str) -> Iterator[_Edit]:
    """NFC, a letter and its accents at a time, so that their neighbours keep exact offsets."""
    if unicodedata.is_normalized("NFC", text):
        return
    for run in _NOT_ASCII.finditer(text):
        start = run.start()
        for end in range(start + 1, run.end() + 1):
            cluster = text[start:end]
            if end < run.end() and len(cluster) < _LONGEST_CLUSTER and _attaches(text[end], cluster):
                continue
            if (composed := unicodedata.normalize("NFC", cluster)) != cluster:
                yield start, end, composed
            start = end


def _attaches(character: str, cluster: str) -> bool:
    if unicodedata.category(character).startswith("M"):
        return True
    # Hangul letters compose without being marks.
    return "\u1160" <= character <= "\u11ff" and "\u1100" <= cluster[0] <= "\ud7a3"


def _collapse_spaces(text: str) -> Iterator[_Edit]:
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    if first:
        yield 0, first, ""
    if "  " in text or not text.isprintable():
        for match in _SPACES.finditer(text, first, last):
            yield *match.span(), " "
    if first < last < len(text):
        yield last, len(text), ""


def _mend_missing_spaces(text: str) -> Iterator[_Edit]:
    for match in _GLUED.finditer(text):
        word, after, end = match[1], match[2], match.end()
        if word in ("I", "A"):
            if after[:1] not in (" ", "'"):
                continue
        elif len(word) == 1 or not word.istitle() or word in _ENDINGS:
            continue
        before = text[max(0, match.start() - _LONGEST_ADDRESS) : match.start()].rpartition(" ")[2]
        is_code = after[:1] in ("(", "_", "/", "@", "=") or (after[:1] == "." and after[1:].isalpha())
        if match[0] == "." and not OPENER.match(text, end):
            start = match.start()
            is_code |= bool(_CLASS.match(text, end) or _MODULE.search(text, max(0, start - 40), start))
        if not is_code and not _ADDRESS.search(before + "."):
            yield end - 1, end, text[end - 1] + " "


_STEPS: tuple[Callable[[str], Iterator[_Edit]], ...] = (
    _drop_colour_codes,
    _join_wrapped_words,
    _respell,
    _compose,
    _collapse_spaces,
    _mend_missing_spaces,
)

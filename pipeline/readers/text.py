"""Plain text: split it into paragraphs and list items, normalise it, and check that it is English."""

import re
import string
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from .passage import OffsetMap, SourceMap
from .punctuation import AFTER_STOP, OPENER


def word_set(*lists: str) -> frozenset[str]:
    return frozenset(" ".join(lists).split())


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
_SENTENCE_END = re.compile(rf"[.!?…]{AFTER_STOP}$")
# A shorter line was ended by its writer, not wrapped.
_WRAP_WIDTH = 50

_REPLACEMENTS = {
    **dict.fromkeys("‘’‚‛ʼ", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    **{ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆĲĳ…"},
}
_REPLACED = re.compile(rf"[{''.join(_REPLACEMENTS)}\ud800-\udfff{_INVISIBLE}]")
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;]{0,30}m")
_BREAK_AFTER_HYPHEN = re.compile(rf"(?<=\w[-\xad\u2010]){_GAP}*+{_BREAK}{_GAP}*+(?=\w)(?!(?:and|or)\s)")
_NOT_ASCII = re.compile(r"[\x00-\x7f]?[^\x00-\x7f]+")
_SPACES = re.compile(r"\s(?:\s+|(?<! ))")
# Normalising takes time that grows with the square of a run of accents.
_LONGEST_CLUSTER = 32

_MISSING_SPACE = re.compile(
    r"""[.!?](?:(?<=[^\W_]{2}.)|(?<=[)\]%"].))["')]?(?=([^\W\d_a-z][^\W\d_]*+)(.?.?))"""
)
_ADDRESS = re.compile(r"[@/\\_=]|www\.|\w\.[A-Za-z]", re.IGNORECASE)
_ADDRESS_SUFFIXES = frozenset(
    {"Com", "Org", "Net", "Edu", "Gov", "Io", "Co", "Js", "Txt", "Pdf", "Exe", "Html"}
)
_LONGEST_ADDRESS = 200
# `module.Class` looks like a missing space. The text on either side of the full stop may show that it is code.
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

_SAMPLE_CHARACTERS = 1200
_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"
# Neither list holds words that both sides use often: a, in, is, was, die, no, on, to, as.
_ENGLISH = word_set(
    "the and of that with for from this which were are been has have had by it its he she they you his her",
    "their not but or be at would can when there who what our your than then after into about",
)
_FOREIGN = word_set(
    # German
    "der das und ist nicht ein eine einen einem mit dem den sich auf für von zu im er sie es wir ich sehr",
    "auch wird wurde sind nach bei aus",
    # French
    "le la les de des du un une et est dans pour qui que sur avec il elle ils au aux ce cette sont nous",
    "vous je ne pas très été",
    # Spanish, Portuguese, Italian, Romanian
    "el los las del en y una por con para se su sus muy está pero como más al lo ella fue",
    "os um uma não é da dos das na em ele ela muito com foi",
    "di che è della nel nella gli non sono molto anche alla più și este cu pe în",
    # Dutch and Scandinavian
    "het een van niet zijn op voor hij zij ook naar te och att är det som på inte han hon med jag og ikke",
    "til af av har jeg",
    # Polish, Czech, Hungarian, Finnish, Turkish, Indonesian, Vietnamese
    "się nie jest że bardzo jak w z jsou není ve az egy és hogy nem ja ei oli hän että ovat bir bu için",
    "çok ile yang dan itu dengan tidak ini ke dari untuk và của là không có",
)


@dataclass(frozen=True)
class Block:
    """A paragraph or a list item, normalised. It begins at `start` in the original string."""

    text: str
    start: int
    is_item: bool
    offsets: SourceMap = field(compare=False, repr=False)

    def source_offset(self, index: int) -> int:
        """Where `text[index]` begins in the original string; `len(text)` gives the block's end."""
        if index == len(self.text):
            return self.source_end(index)
        return self.start + self.offsets.span(index, index + 1)[0]

    def source_end(self, index: int) -> int:
        """Where `text[:index]` ends in the original string, exclusive."""
        return self.start + self.offsets.span(0, index)[1]


def blocks(content: str) -> list[Block]:
    """The paragraphs and list items of `content`."""
    found = []
    gaps = [offset for gap in _PARAGRAPH_END.finditer(content) for offset in gap.span()]
    for paragraph in zip([0, *gaps[1::2]], [*gaps[::2], len(content)], strict=True):
        for start, end, is_item in _split_items(content, *paragraph):
            text, offsets = _normalize(content[start:end])
            if text:
                found.append(Block(text, start, is_item, offsets))
    return found


def clean(content: str) -> str:
    """One sentence or paragraph, normalised."""
    return _normalize(content)[0]


def ends_sentence(text: str) -> bool:
    """Whether `text` ends in terminal punctuation, allowing for closing quotes and footnote marks."""
    return _SENTENCE_END.search(text.rstrip()[-100:]) is not None


def starts_item(line: str) -> bool:
    """Whether `line` begins with a bullet or a list number."""
    return _MARKER.match(line) is not None


def looks_english(content: str) -> bool:
    """A stop-word test that passes a text when in doubt. It samples the start and the middle."""
    middle = max(_SAMPLE_CHARACTERS, len(content) // 2)
    words = _WORD.findall(f"{content[:_SAMPLE_CHARACTERS]} {content[middle : middle + _SAMPLE_CHARACTERS]}")
    english = sum(word.lower() in _ENGLISH for word in words)
    if english * 8 >= len(words):
        return True
    letters = "".join(words)
    if sum(letter > _LAST_LATIN for letter in letters) > max(8, len(letters) / 2):
        return False
    # Capitals are left out, since names such as Los Angeles and La Paz are common in English.
    foreign = [word for word in words if word in _FOREIGN]
    if len(set(foreign)) >= 3 and len(foreign) > max(3 * english, len(words) / 10):
        return False
    # A language that is not listed still shows by its accents and its lack of English words.
    plain = [word for word in words if word.islower()]
    accented = sum(not word.isascii() for word in plain)
    return accented < max(4, len(plain) / 6) or english * 30 > len(words)


def _split_items(content: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """Splits a paragraph around its list items: (start, end, is an item), markers left out."""
    lines = list(_LINE.finditer(content, start, end))
    markers = [_MARKER.match(line[0]) for line in lines]
    in_item, previous = False, ""
    for line, marker, following in zip(lines, markers, [*markers[1:], None], strict=False):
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


def _normalize(text: str) -> tuple[str, SourceMap]:
    """Applies each step's edits in turn, and maps the result's offsets back to `text`."""
    maps: tuple[OffsetMap, ...] = ()
    for step in _STEPS:
        if not (edits := list(step(text))):
            continue
        parts, offsets, size, done = [], OffsetMap(), 0, 0
        for start, end, replacement in [*edits, (len(text), len(text), "")]:
            for part, span in (text[done:start], (done, start)), (replacement, (start, end)):
                offsets.add(size, len(part), *span)
                parts.append(part)
                size += len(part)
            done = end
        text, maps = "".join(parts), (offsets, *maps)
    return text, SourceMap(maps=maps)


def _substitute(pattern: re.Pattern[str], replacement: str, text: str) -> Iterator[_Edit]:
    return ((*match.span(), replacement) for match in pattern.finditer(text))


def _replace_characters(text: str) -> Iterator[_Edit]:
    for match in _REPLACED.finditer(text):
        yield *match.span(), "\ufffd" if "\ud800" <= match[0] <= "\udfff" else _REPLACEMENTS.get(match[0], "")


def _compose(text: str) -> Iterator[_Edit]:
    """NFC, a letter and its accents at a time, so that their neighbours keep exact offsets."""
    for run in _NOT_ASCII.finditer(text):
        start = run.start()
        for end in range(start + 1, run.end() + 1):
            cluster = text[start:end]
            if end < run.end() and len(cluster) < _LONGEST_CLUSTER and _combines(text[end], cluster):
                continue
            if (composed := unicodedata.normalize("NFC", cluster)) != cluster:
                yield start, end, composed
            start = end


def _combines(character: str, cluster: str) -> bool:
    if unicodedata.category(character).startswith("M"):
        return True
    # Hangul letters compose without being marks.
    return "\u1160" <= character <= "\u11ff" and "\u1100" <= cluster[0] <= "\ud7a3"


def _insert_missing_spaces(text: str) -> Iterator[_Edit]:
    for match in _MISSING_SPACE.finditer(text):
        word, after, end = match[1], match[2], match.end()
        if word in ("I", "A"):
            if after[:1] not in (" ", "'"):
                continue
        elif len(word) == 1 or not word.istitle() or word in _ADDRESS_SUFFIXES:
            continue
        before = text[max(0, match.start() - _LONGEST_ADDRESS) : match.start()].rpartition(" ")[2]
        is_code = after[:1] in ("(", "_", "/", "@", "=") or (after[:1] == "." and after[1:].isalpha())
        if match[0] == "." and not OPENER.match(text, end):
            start = match.start()
            is_code |= bool(_CLASS.match(text, end) or _MODULE.search(text, max(0, start - 40), start))
        if not is_code and not _ADDRESS.search(before + "."):
            yield end - 1, end, text[end - 1] + " "


_STEPS: tuple[Callable[[str], Iterator[_Edit]], ...] = (
    partial(_substitute, _ANSI_ESCAPE, ""),
    partial(_substitute, _BREAK_AFTER_HYPHEN, ""),
    _replace_characters,
    _compose,
    partial(_substitute, _SPACES, " "),
    partial(_substitute, re.compile(r"\A | \Z"), ""),
    _insert_missing_spaces,
)


def count_words(text: str) -> int:
    """Words and numbers that stand alone, so that markup and most tokens of code do not count."""
    return sum(word.strip(string.punctuation + "“”‘’").isalnum() for word in text.split())

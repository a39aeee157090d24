"""Names that a base knows, where the parse missed them (`Tolvane shares`) or cut them short (`Mess of Blues`)."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain

from ..graph import OTHER, Document, Phrase, Sentence, names, titles

# Whether the base has this key as the name of something that is not a common noun; or else, if asked, as a surname.
IsName = Callable[[str, bool], bool]
_WORD = r"(?:[^\W_a-zß-ÿ]\w*(?:\.\w+)*(?:(?<!\w\w\w)\.(?= [A-Z]))?)"
# Words with capitals or digits, side by side.
_BLOCK = re.compile(rf"(?<![\w'.]){_WORD}(?:(?: | ?- ?){_WORD})*")
_SMALL = "of|the|and|for|in|on|at|to|an?|de|la|le|du|da|di|del|der|van|von|al|el|&"
_JOINT = re.compile(rf"(?: ?'s|:|-[a-z]+)? (?:(?:{_SMALL})[ -]){{0,3}}")
_MOST_BLOCKS = 4
# A large base has a film or an acronym for each of the small words that come before a noun.
_OPENERS = re.compile(
    rf"{_SMALL}|its?|his|her|their|our|my|your|th(is|at|ese|ose)|all|any|both|each|every|few|many|most|much|no|one|other"
    r"|several|some|such|as|by|from|with|after|before|during|since|under|but|if|when|while|then|there|he|she|they|we"
)


def _spans(text: str) -> Iterator[list[tuple[int, int]]]:
    """For each block, the names that could start with it, the longest first."""
    blocks = [found.span() for found in _BLOCK.finditer(text)]
    for i, (start, end) in enumerate(blocks):
        spans = [(start, end)]
        for following, last in blocks[i + 1 : i + _MOST_BLOCKS]:
            if not _JOINT.fullmatch(text, spans[0][1], following):
                break
            spans.insert(0, (start, last))
        words = text[start:end].split(" ")
        # Whose officer someone is: `Tolvane Chairman Voss`.
        if title := next((n for n, word in enumerate(words[:-1]) if word.lower() in titles.TITLES), 0):
            spans.append((start, start + len(" ".join(words[:title]))))
        yield spans


def _key(sentence: Sentence, start: int, end: int, is_name: IsName, short: Mapping[str, str]) -> str | None:
    """The key of this stretch, if it is a known name and no mere part of a longer one."""
    text = sentence.text
    if text[start:end].lower() == text[start:end] or len(key := names.normalise(text[start:end])) < 2:
        return None
    first = start + 4 * text.startswith("The ", start)
    if holder := next((p for p in sentence.phrases if p.proper and p.start <= first and end <= p.end), None):
        rest = names.normalise(text[end : holder.end]).split()
        whole = holder.start >= start and not rest
        return key if (whole or titles.TITLES.intersection(rest)) and is_name(key, False) else None
    # Any word may open a sentence with a capital, so there it must be a noun or be followed by one.
    opens = " " not in key and not text[:start].strip("\"'( ")
    if opens and not any(mention.start <= end + 1 for mention in sentence.mentions):
        return None
    if _OPENERS.fullmatch(key) and not text[start:end].isupper():
        return None
    # A singular noun that opens a sentence with no article may be a surname that the tagger missed.
    bare = any((p.start, p.end, p.key) == (start, end, text[start:end].lower()) for p in sentence.phrases)
    return short.get(key) or (key if is_name(key, bare or not opens) else None)


def _spotted(sentence: Sentence, is_name: IsName, short: Mapping[str, str]) -> tuple[Phrase, ...]:
    found, done = [], 0
    parsed = {(phrase.start, phrase.end) for phrase in sentence.phrases if phrase.proper}
    for start, end in chain.from_iterable(_spans(sentence.text)):
        if start < done:
            continue
        within = [(p.start, p.end) for p in sentence.phrases if start <= p.start and p.end <= end]
        bare = start + 4 * sentence.text.startswith("The ", start), end
        if within == [bare] and bare in parsed:
            has_officer = titles.TITLES.intersection(sentence.text[start:end].lower().split()[1:-1])
            done = start if has_officer else end
        elif key := _key(sentence, start, end, is_name, short):
            role = max((m.role for m in sentence.mentions if start <= m.start < end), default=OTHER)
            found.append(Phrase(key, role, start, end, True))
            done = end
    return tuple(found)


def with_spotted_names(document: Document, is_name: IsName) -> Document:
    surnames: dict[str, set[str]] = {}
    for key in {
        phrase.key for sentence in document.sentences for phrase in sentence.phrases if phrase.proper
    }:
        surnames.setdefault(names.head(key), set()).add(key)
    short = {surname: min(keys) for surname, keys in surnames.items() if len(keys) == 1}
    short |= {acronym: acronym for acronym, _ in document.acronyms}
    sentences = (
        sentence._replace(spotted=_spotted(sentence, is_name, short)) for sentence in document.sentences
    )
    return replace(document, sentences=tuple(sentences))

"""Corruptions: labelled faults put into sound texts, to train a model and to test one."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from random import Random

from ..errors import InputError
from ..graph import SUBJECT, Break, Document, DocumentGraph, Sentence
from ..models import discourse
from ..nlp.parser import Parser
from ..readers import Passage
from ..readers.text import ends_sentence

_SYNONYM_PAIRS = (
    "big large, small little, many numerous, often frequently, begin start, began started, show reveal, "
    "showed revealed, said stated, says states, help assist, use employ, used employed, need require, "
    "needs requires, get obtain, about around, because since, also too, very extremely, important vital, "
    "people individuals, make create, made created, found discovered, called named, usually normally, "
    "may might, must should, can could, several various, main chief, new fresh, great major, however but, "
    "went travelled, asked requested, told informed, wanted wished, almost nearly, only just, each every"
)
_SYNONYMS = {a: b for pair in _SYNONYM_PAIRS.split(", ") for a, b in (pair.split(), pair.split()[::-1])}
_FEMININE = {"he": "she", "him": "her", "his": "her", "himself": "herself"}
_MASCULINE = {"she": "he", "her": "his", "herself": "himself"}
_WORD = re.compile(r"[A-Za-z]+")
_CLAUSE = re.compile(r",\s+|;\s+|\s+(?=(?:because|when|after|while|although|if|before|so that)\s)")
_NUMBER = re.compile(r"(?<![\w.,-])[0-9]{1,4}(?![\w-]|[.,][0-9])")
_AUXILIARY = re.compile(r"\b(is|are|was|were|will|can|must|should)\b(?!')( not\b)?")
_ARTICLES = ("", "the ", "a ", "an ")


@dataclass(frozen=True)
class Line:
    """A sentence with its fault, if it has one. `weight` says how sure that is, and 0 that it is unknown."""

    text: str
    source: Sentence | None = None  # None once it has been changed or labelled.
    fault: str | None = None
    weight: float = 1.0
    related: str | None = None  # The text of the sentence that it repeats or contradicts.
    heading: str = ""

    def labelled(self, fault: str | None, weight: float = 1.0, related: str | None = None) -> "Line":
        return Line(self.text, None, fault, weight, related, self.heading)


@dataclass
class Example:
    """A text with a label on each sentence. Breaks belong to positions, so that they give no fault away."""

    lines: list[Line]
    breaks: list[Break]
    context: str = ""

    @classmethod
    def of(cls, document: Document, start: int = 0, end: int | None = None) -> "Example":
        pairs = zip_longest(document.sentences[start:end], document.headings[start:end])
        lines = [Line(sentence.text, sentence, heading=heading or "") for sentence, heading in pairs]
        return cls(lines, list(document.layout()[start:end]), "" if start else document.context())

    def document(self, id: str, parsed: tuple[Sentence, ...]) -> Document:
        """From the parse of each line."""
        headings, contexts = (
            tuple(line.heading for line in self.lines),
            (self.context, *[""] * (len(parsed) - 1)),
        )
        return Document(id, parsed, tuple(self.breaks), headings=headings, contexts=contexts)

    def copy(self) -> "Example":
        return Example(list(self.lines), list(self.breaks), self.context)

    def insert(self, at: int, line: Line) -> None:
        self.lines.insert(at, line)
        in_list = self.breaks[at - 1 : at + 1] in ([Break.ITEM], [Break.ITEM] * 2)
        self.breaks.insert(at, Break.ITEM if in_list else Break.NONE)

    def untouched(self, start: int, end: int) -> list[Sentence]:
        """These sentences, or none if any is missing, is a heading or has been touched."""
        stretch = zip(self.lines[start:end], self.breaks[start:end], strict=True)
        found = [line.source for line, kind in stretch if line.source and kind != Break.LABEL]
        return found if start >= 0 and len(found) == end - start else []

    def sources(self, end: int | None = None) -> list[Sentence]:
        return [line.source for line in self.lines[:end] if line.source]


def parse_examples(examples: Sequence[Example], parser: Parser) -> Iterator[Document]:
    texts = [tuple(line.text for line in example.lines) for example in examples]
    documents = parser.parse([Passage("A planted text", "", "\n".join(given), given) for given in texts])
    for example, document in zip(examples, documents, strict=True):
        if isinstance(document, InputError):
            raise document
        yield example.document(document.id, document.sentences)


def to_graphs(
    examples: Sequence[Example], parser: Parser, link: Callable[[Document], DocumentGraph]
) -> list[DocumentGraph]:
    """Parsed and linked afresh, so that no trace of a corruption is left in the graph."""
    return list(map(link, parse_examples(examples, parser)))


def corrupt(example: Example, fault: str, foreign: Sequence[Sentence], rng: Random) -> bool:
    """Put one fault in at a random place, if there is one for it. `foreign` are other texts' sentences."""
    places = range(len(example.lines) + 1)
    return any(_CORRUPTIONS[fault](example, at, foreign, rng) for at in rng.sample(places, len(places)))


def select(example: Example, order: Sequence[int], fault: str) -> Example:
    """The sentences at these places. Each that has lost the one before it has the fault."""
    lines = [example.lines[i] for i in order]
    if order[0]:
        sure = 1.0 if discourse.refers_back(lines[0].text) else 0.4
        lines[0] = lines[0].labelled("opening" if fault == "gap" else fault, sure)
    for k in range(1, len(order)):
        if (step := order[k] - order[k - 1]) != 1:
            lines[k] = lines[k].labelled(fault, 0.4 if step == 2 else 1.0)
    return Example(lines, example.breaks[: len(lines)] if fault == "order" else [Break.NONE] * len(lines))


def loop(example: Example, rng: Random) -> Example:
    """From some place on, the last sentence or two come again and again."""
    lines = example.lines
    start = rng.randrange(1, len(lines))
    repeated = [
        Line(line.text, None, "repeat", related=line.text)
        for line in lines[max(0, start - rng.randint(1, 2)) : start]
    ]
    return Example((lines[:start] + repeated * len(lines))[: len(lines)], example.breaks, example.context)


def pick_stray(foreign: Sequence[Sentence], rng: Random) -> str:
    """A sentence that neither its brevity nor an open quotation would give away."""
    tried = [rng.choice(foreign) for _ in range(8)]
    return next((s for s in tried if len(s.tokens) > 5 and s.text.count('"') % 2 == 0), tried[0]).text


def _stray(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    if not foreign or not example.untouched(at - 1, min(at + 1, len(example.lines))):
        return False
    example.insert(at, Line(pick_stray(foreign, rng), None, "stray"))
    if at + 1 < len(example.lines) and example.breaks[at + 1] == Break.PARAGRAPH:
        # It closes a paragraph, opens the next, or stands between them.
        both = [Break.NONE, Break.PARAGRAPH]
        example.breaks[at : at + 2] = rng.choice([both, both, both[::-1], both[::-1], both[1:] * 2])
    return True


def _gap(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    lost = rng.randint(2, 4)
    enough = len(example.lines) - lost >= 3
    if not enough or not example.untouched(at - 1, at + lost + 1) or example.breaks[at] != Break.NONE:
        return False
    del example.lines[at : at + lost], example.breaks[at + 1 : at + lost + 1]
    example.lines[at] = example.lines[at].labelled("gap")
    return True


def _order(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    """A sentence comes too early or too late. Those around it may look as wrong as it does."""
    end = at + rng.choice([2, 2, 3, 4])
    if not example.untouched(at, end) or (at and not example.untouched(at - 1, at)):
        return False
    moved = example.lines[at:end]
    if len(moved) == 2 or rng.random() < 0.5:
        moved = [moved[-1].labelled("order"), moved[0].labelled("order", 0.5), *moved[1:-1]]
    else:
        moved = [moved[1].labelled("order", 0.5), *moved[2:], moved[0].labelled("order")]
    example.lines[at:end] = moved
    if example.untouched(end, end + 1):
        example.lines[end] = example.lines[end].labelled(None, 0)
    return True


def _repeat(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    if not example.untouched(at - 1, at):
        return False
    said, way = rng.choice(example.sources(at)[-4:]), rng.random()
    if way < 0.25:
        text = _splice(said, rng.choice(example.sources()), rng)
    else:
        text = said.text if way < 0.4 and len(said.tokens) > 5 else _paraphrase(said, rng)
    if text:
        example.insert(at, Line(text, None, "repeat", related=said.text))
    return bool(text)


def _garbled(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    window = example.untouched(at, at + 1)
    if not window:
        return False
    if foreign and rng.random() < 0.12:
        text = swap_nouns(window[0], wrong_nouns(window, foreign, rng))
    else:
        others = [other for other in example.sources() if other is not window[0]]
        text = _garble(window[0], rng.choice(others or window), rng)
    if text:
        example.lines[at] = Line(text, None, "garbled")
    return bool(text)


def _reference(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    window = example.untouched(at - 1, at + 1)
    text = dangling_reference(window[1], example.sources(at), rng) if window else None
    if text:
        example.lines[at] = Line(text, None, "reference")
    return bool(text)


def _opening(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    fits = 0 < at < len(example.lines) - 2 and example.untouched(0, at + 1)
    if not fits or example.breaks[at] != Break.NONE or not discourse.refers_back(example.lines[at].text):
        return False
    del example.lines[:at], example.breaks[1 : at + 1]
    example.lines[0] = example.lines[0].labelled("opening")
    return True


def _contradiction(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    """An earlier sentence comes again, with another number or with its verb negated."""
    earlier = example.sources(at)[-6:] if example.untouched(at - 1, at) else []
    for said in rng.sample(earlier, len(earlier)):
        if "?" not in said.text and (text := _denied(_paraphrase(said, rng) or "", rng)):
            example.insert(at, Line(text, None, "contradiction", related=said.text))
            return True
    return False


def _denied(text: str, rng: Random) -> str | None:
    if numbers := list(_NUMBER.finditer(text)):
        old = rng.choice(numbers)
        new = str(int(old[0]) + rng.randint(2, 9))
    elif found := _AUXILIARY.search(text):
        old, new = found, found[1] if found[2] else "cannot" if found[1] == "can" else f"{found[1]} not"
    else:
        return None
    return text[: old.start()] + new + text[old.end() :]


def _truncated(example: Example, at: int, foreign: Sequence[Sentence], rng: Random) -> bool:
    """The text stops in its last sentence, as at a limit on tokens."""
    if at != len(example.lines) - 1 or not example.untouched(at, at + 1):
        return False
    if len(words := example.lines[at].text.split()) < 6:
        return False
    text = " ".join(words[: rng.randint(2, len(words) - 3)])
    if ends_sentence(text):
        return False
    example.lines[at] = replace(example.lines[at].labelled("truncated"), text=text)
    return True


_CORRUPTIONS = {
    "stray": _stray,
    "gap": _gap,
    "order": _order,
    "repeat": _repeat,
    "garbled": _garbled,
    "reference": _reference,
    "opening": _opening,
    "contradiction": _contradiction,
    "truncated": _truncated,
}


def wrong_nouns(sentences: Sequence[Sentence], foreign: Sequence[Sentence], rng: Random) -> dict[str, str]:
    """For each common noun, one from elsewhere that is as singular or plural."""

    def nouns(found: Sequence[Sentence]) -> list[str]:
        return [word for s in found for m in s.mentions if (word := s.text[m.start : m.end]).islower()]

    stock = nouns([rng.choice(foreign) for _ in range(30)])
    alike = {plural: [word for word in stock if word.endswith("s") == plural] for plural in (False, True)}
    return {word: rng.choice(options) for word in nouns(sentences) if (options := alike[word.endswith("s")])}


def _replaced(text: str, words: Mapping[str, str]) -> str:
    def other(found: re.Match[str]) -> str:
        word = words.get(found[0].lower())
        return found[0] if word is None else word.capitalize() if found[0].istitle() else word

    return _WORD.sub(other, text)


def _as_sentence(words: Sequence[str]) -> str:
    text = " ".join(words).strip(" ,;:")
    return text[:1].upper() + text[1:] + ("" if text.rstrip("\"')")[-1:] in ".?!" else ".")


def _uncapitalised(sentence: Sentence) -> str:
    """The text as it would stand after other words."""
    text = sentence.text
    named = any(p.proper and p.start == 0 for p in sentence.phrases) or re.match(r"I\b|\w[A-Z]", text)
    return text if named else text[:1].lower() + text[1:]


def _paraphrase(sentence: Sentence, rng: Random) -> str | None:
    """The same thing said again: clauses turned round or cut, and common words exchanged."""
    clauses = _CLAUSE.split(_uncapitalised(sentence).rstrip(".!?"))
    if len(sentence.tokens) < 6:
        return None
    if len(clauses) > 1:
        cut = rng.randrange(1, len(clauses))
        first, second = ", ".join(clauses[:cut]), ", ".join(clauses[cut:])
        longer = max(first, second, key=len)
        clauses = [longer] if rng.random() < 0.5 and longer.count(" ") > 4 else [f"{second},", first]
    return _as_sentence([_replaced(" ".join(clauses), _SYNONYMS)])


def _splice(sentence: Sentence, other: Sentence, rng: Random) -> str | None:
    """A few words of one sentence, run into most of another: how summarisers repeat themselves."""
    kept, added = sentence.text.split(), other.text.split()
    if len(kept) < 10 or len(added) < 5:
        return None
    return _as_sentence(added[: rng.randint(2, len(added) // 2)] + kept[rng.randint(1, len(kept) // 3) :])


def _garble(sentence: Sentence, other: Sentence, rng: Random) -> str | None:
    words, donor = sentence.text.split(), other.text.split()
    if len(words) < 7:
        return None
    cut, span = rng.randint(2, len(words) - 4), rng.randint(2, 4)
    scrambled = words[cut - 1 : cut + span + 1]
    ways = [
        words[:cut] + donor[rng.randint(1, max(1, len(donor) - 3)) :],  # spliced
        words[:cut] + donor[rng.randint(1, max(1, len(donor) // 2)) :],
        words[: cut + span - 1] + words[cut - 1 :],  # stuttering
        words[:cut] + words[cut + span :],  # with words lost
        words[: cut - 1] + rng.sample(scrambled, len(scrambled)) + words[cut + span + 1 :],
    ]
    # Only a stop after a small word is sure to leave a sentence unfinished.
    if ends := [i for i in range(3, len(words) - 1) if words[i].islower() and len(words[i]) <= 3]:
        ways.append(words[: rng.choice(ends) + 1])
    text = _as_sentence(rng.choice(ways))
    return text if text != sentence.text else None


def swap_nouns(sentence: Sentence, nouns: Mapping[str, str]) -> str | None:
    """Sound grammar about the wrong things."""
    text = _replaced(sentence.text, nouns)
    return text if sum(word.lower() in nouns for word in _WORD.findall(sentence.text)) > 1 else None


def dangling_reference(sentence: Sentence, before: Sequence[Sentence], rng: Random) -> str | None:
    """A pronoun or a connective with nothing to refer to."""
    text = sentence.text
    said = {word.lower() for earlier in before for word in earlier.tokens}
    ways = []
    for gendered, opposite in (_FEMININE, _MASCULINE), (_MASCULINE, _FEMININE):
        leading = {word.lower() for word in sentence.tokens[:4]}
        if leading & {"he", "she"} & gendered.keys() and not (said | leading) & opposite.keys():
            ways.append(_replaced(text, gendered))
    subject = next((p for p in sentence.phrases if p.role == SUBJECT), None)
    if subject and text[: subject.start].lower() in _ARTICLES:
        name, rest = text[subject.start : subject.end], text[subject.end :]
        before_verb = re.match(r" (?!of|in|for|and|with|that|who|from)[a-z]", rest)
        if before_verb and name.split()[-1].lower() not in said:
            plural = not subject.proper and name.endswith("s") and not name.endswith("ss")
            absent = ["He"] * said.isdisjoint(_FEMININE) + ["She"] * said.isdisjoint(_MASCULINE)
            ways += [rng.choice(["They", "These"] if plural else [*absent, *absent, "It"]) + rest] * 2
            if not subject.proper and rng.random() < 0.3:
                determiner = rng.choice(["These" if plural else "This", "The other", "The latter"])
                ways.append(f"{determiner} {name[:1].lower()}{name[1:]}{rest}")
    if text[:1].isalpha() and not discourse.connective(text) and rng.random() < 0.2:
        ways.append(f"{rng.choice(discourse.CONNECTIVES)}, {_uncapitalised(sentence)}")
    return rng.choice(ways) if ways else None

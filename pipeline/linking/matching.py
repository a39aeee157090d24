"""Matching text against a knowledge base's names: mention detection, and each mention's candidate entities."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..graph import OTHER, Document, Phrase, Sentence, names
from .index import LinkIndex

# Words that name nothing in particular, and would link any sentence to any other.
GENERIC = names.word_set("""
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
    century date day decade era hour minute moment month period time today week year
    ability addition amount appearance approach area aspect attempt basis beginning case cause change
    characteristic component concept condition control degree development difference effect effort element
    end event example extent fact factor feature form function group half idea increase individual instance
    interest issue item kind lack level line location lot majority manner matter mean mechanism member method
    name nature need number object one order origin other part percent person place point portion position
    presence problem process purpose range rate reason relationship rest result role section sense series set
    side situation size sort source subject system term thing total type unit use value variety version view
    way
""")
# A name, or a common noun, that ends more names than this says too little about which one is meant.
_MAX_NAME_CANDIDATES, _MAX_NOUN_CANDIDATES = 200, 3

# Whether the base has this key as the name of something that is not a common noun; or else, if asked, as a surname.
IsName = Callable[[str, bool], bool]
_WORD = r"(?:[^\W_a-zß-ÿ]\w*(?:\.\w+)*(?:(?<!\w\w\w)\.(?= [A-Z]))?)"
# Words with capitals or digits, side by side.
_CAPITALISED = re.compile(rf"(?<![\w'.]){_WORD}(?:(?: | ?- ?){_WORD})*")
_PARTICLES = "of|the|and|for|in|on|at|to|an?|de|la|le|du|da|di|del|der|van|von|al|el|&"
_CONNECTOR = re.compile(rf"(?: ?'s|:|-[a-z]+)? (?:(?:{_PARTICLES})[ -]){{0,3}}")
_MAX_RUNS = 4
# A large base has a film or an acronym for each function word that comes before a noun.
_FUNCTION_WORDS = re.compile(
    rf"{_PARTICLES}|its?|his|her|their|our|my|your|th(is|at|ese|ose)|all|any|both|each|every|few|many|most|much|no|one|other"
    r"|several|some|such|as|by|from|with|after|before|during|since|under|but|if|when|while|then|there|he|she|they|we"
)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """From each run of capitalised words, the spans that could be names, the longest first."""
    runs = [found.span() for found in _CAPITALISED.finditer(text)]
    for i, (start, end) in enumerate(runs):
        spans = [(start, end)]
        for following, last in runs[i + 1 : i + _MAX_RUNS]:
            if not _CONNECTOR.fullmatch(text, spans[0][1], following):
                break
            spans.insert(0, (start, last))
        words = text[start:end].split(" ")
        # Whose officer someone is: `Tolvane Chairman Voss`.
        if title := next((n for n, word in enumerate(words[:-1]) if word.lower() in names.TITLES), 0):
            spans.append((start, start + len(" ".join(words[:title]))))
        yield from spans


def _name_key(
    sentence: Sentence, start: int, end: int, is_name: IsName, short: Mapping[str, str]
) -> str | None:
    """The key of this span, if it is a known name and no mere part of a longer one."""
    text = sentence.text
    if text[start:end].lower() == text[start:end] or len(key := names.normalise(text[start:end])) < 2:
        return None
    first = start + 4 * text.startswith("The ", start)
    enclosing = next((p for p in sentence.phrases if p.proper and p.start <= first and end <= p.end), None)
    if enclosing:
        rest = names.normalise(text[end : enclosing.end]).split()
        whole = enclosing.start >= start and not rest
        return key if (whole or names.TITLES.intersection(rest)) and is_name(key, False) else None
    # Any word may open a sentence with a capital, so there it must be a noun or be followed by one.
    opens = " " not in key and not text[:start].strip("\"'( ")
    if opens and not any(mention.start <= end + 1 for mention in sentence.mentions):
        return None
    if _FUNCTION_WORDS.fullmatch(key) and not text[start:end].isupper():
        return None
    # A singular noun that opens a sentence with no article may be a surname that the tagger missed.
    bare = any((p.start, p.end, p.key) == (start, end, text[start:end].lower()) for p in sentence.phrases)
    return short.get(key) or (key if is_name(key, bare or not opens) else None)


def _detected(sentence: Sentence, is_name: IsName, short: Mapping[str, str]) -> tuple[Phrase, ...]:
    found, done = [], 0
    parsed = {(phrase.start, phrase.end) for phrase in sentence.phrases if phrase.proper}
    for start, end in _spans(sentence.text):
        if start < done:
            continue
        within = [(p.start, p.end) for p in sentence.phrases if start <= p.start and p.end <= end]
        bare = start + 4 * sentence.text.startswith("The ", start), end
        if within == [bare] and bare in parsed:
            has_officer = names.TITLES.intersection(sentence.text[start:end].lower().split()[1:-1])
            done = start if has_officer else end
        elif key := _name_key(sentence, start, end, is_name, short):
            role = max((m.role for m in sentence.mentions if start <= m.start < end), default=OTHER)
            found.append(Phrase(key, role, start, end, True))
            done = end
    return tuple(found)


def detect_names(document: Document, is_name: IsName) -> Document:
    """Add the known names that the parser missed (`Tolvane shares`) or cut short (`Mess of Blues`)."""
    surnames: dict[str, set[str]] = {}
    for key in {p.key for sentence in document.sentences for p in sentence.phrases if p.proper}:
        surnames.setdefault(names.head(key), set()).add(key)
    short = {surname: min(keys) for surname, keys in surnames.items() if len(keys) == 1}
    short |= {acronym: acronym for acronym, _ in document.acronyms}
    sentences = (s._replace(detected=_detected(s, is_name, short)) for s in document.sentences)
    return replace(document, sentences=tuple(sentences))


class Candidates(NamedTuple):
    """The first `exact` entities have the phrase as their whole name, or as an alias."""

    entities: tuple[int, ...] = ()
    exact: int = 0

    @classmethod
    def of(cls, exact: Sequence[int] = (), partial: Sequence[int] = ()) -> "Candidates":
        return cls(tuple(dict.fromkeys([*exact, *partial])), len(set(exact)))


class Matcher:
    """Candidate generation, in the manner that `--match` names."""

    def __init__(self, index: LinkIndex, match: str) -> None:
        self._index, self._match = index, match

    def candidates(self, key: str, proper: bool) -> Candidates:
        index = self._index
        if self._match == "exact":
            return Candidates.of(index.named(key))
        if self._match == "head":
            head = names.head(key)
            return Candidates.of(index.named(key), [*index.named(head), *index.ending_in(head)])
        if key in GENERIC or len(key) == 1:
            return Candidates()
        return self._for_name(key) if proper else self._for_noun(key)

    def is_name(self, key: str, or_surname: bool) -> bool:
        """A word that the base also has as a common noun needs more than a capital to be a name."""
        if entities := self._index.named(key):
            return " " in key or not any(map(self._is_noun, entities))
        return or_surname and " " not in key and bool(self._ending_in(key, _MAX_NOUN_CANDIDATES))

    def _bare_label(self, entity: int) -> str:
        return self._index.label(entity).partition(" (")[0]

    def _is_noun(self, entity: int) -> bool:
        """Some sources write names in lower case too, so this says only that it may be a common noun."""
        return self._bare_label(entity).islower()

    def _has_surname(self, entity: int) -> bool:
        words = self._bare_label(entity).split()
        return len(words) <= 3 and words[0] != "The" and not self._is_noun(entity)

    def _ending_in(self, key: str, limit: int = _MAX_NAME_CANDIDATES) -> list[int]:
        entities = self._index.ending_in(key)
        return list(entities) if len(entities) <= limit else []

    def _named(self, key: str) -> list[int]:
        """The entities of this name. Where some have capitals, those without are common nouns."""
        entities = list(self._index.named(key))
        return [entity for entity in entities if not self._is_noun(entity)] or entities

    def _same_person(self, person: str) -> list[int]:
        """The entities whose name differs from this one only in how fully it gives the given names."""
        entities = []
        for entity in self._ending_in(names.head(person)) if " " in person else ():
            label = self._index.label(entity)
            if label[:1].lower() == person[0] or not label[:1].isascii():
                key = names.without_suffixes(names.without_titles(names.normalise(label)))
                if names.may_be_one_person(person, key):
                    entities.append(entity)
        return entities

    def _for_name(self, key: str) -> Candidates:
        """The name as it stands, or else the first of its barer forms that is known."""
        untitled = names.without_titles(key)
        barest = names.without_suffixes(untitled)
        for form in dict.fromkeys([key, names.without_suffixes(key), untitled, barest]):
            whole, longer = self._named(form), self._ending_in(form)
            if " " not in form and (form in names.TITLES or (whole and self._is_noun(whole[0]))):
                # Mr. Baker is no baker, and the Court is not every court with a name.
                whole, longer = (whole if form == key else []), list(filter(self._has_surname, longer))
            if form != key and names.TITLES.intersection(key.split()[:-1]) and longer and form == untitled:
                return Candidates.of(partial=[*whole, *longer])  # President Washington is not the town.
            if whole or (longer and form not in GENERIC):
                return Candidates.of(whole, longer)
        if persons := self._same_person(barest):
            return Candidates.of(persons if len(persons) == 1 else [], persons)
        # Peter Voss is not whoever is called Voss, so what is left of a name must be two words or more.
        shorter = (self._named(tail) for tail in names.tails(key) if " " in tail)
        return Candidates.of(partial=next(filter(None, shorter), []))

    def _nouns(self, key: str) -> list[int]:
        """Less the entities that are plainly names: `Turkey` beside `turkey`, or `Alien (film)`."""
        found = list(self._index.named(key))
        nouns = [entity for entity in found if self._is_noun(entity)]
        return nouns or [entity for entity in found if not self._index.label(entity).endswith(")")]

    def _for_noun(self, key: str) -> Candidates:
        """The noun as it stands, or else with as few of its leading words dropped as it takes."""
        if whole := self._nouns(key):
            return Candidates.of(whole)
        shorter = (self._nouns(tail) for tail in names.tails(key) if tail not in GENERIC)
        if entities := next(filter(None, shorter), None):
            return Candidates.of(partial=entities)
        longer = self._ending_in(key, _MAX_NOUN_CANDIDATES)
        return Candidates.of(partial=[e for e in longer if self._bare_label(e).split()[-1].islower()])

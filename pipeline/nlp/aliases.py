"""Alias resolution within a document: short forms of names, and acronyms. Sentence order plays no part."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import combinations

from ..graph import Document, Sentence, names

_FEMALE_TITLES, _MALE_TITLES = names.word_set("mrs ms miss lady madam madame"), names.word_set("mr sir lord")
# Past this many names with one last word, it is a kind of thing and no surname.
_MAX_NAMESAKES = 30
_IN_BRACKETS = re.compile(r"""\(\s*["']?((?:[A-Z][a-z&.]?){2,8})["']?\s*[),;]""")
_WORD = re.compile(r"[^\W_]+")
# These need no introduction, so a name that happens to have their initials is not what they mean.
_WELL_KNOWN = names.word_set("us uk eu un tv pm am ad bc pc ii iv ok ai")


def resolve_aliases(document: Document) -> Document:
    """The document with its acronyms, and with each short form of a name keyed by its full name."""
    full = full_names({p.key for sentence in document.sentences for p in sentence.phrases if p.proper})
    sentences = []
    for sentence in document.sentences:
        phrases = (p._replace(key=full[p.key]) if p.proper and p.key in full else p for p in sentence.phrases)
        sentences.append(sentence._replace(phrases=tuple(phrases)))
    return replace(document, sentences=tuple(sentences), acronyms=_acronyms(sentences))


def full_names(keys: Collection[str]) -> dict[str, str]:
    """The full name for each surname, or name with titles or initials. One that fits two people is left out."""
    by_surname = defaultdict(list)
    for key in keys:
        by_surname[names.head(key)].append(key)
    groups = (group for group in by_surname.values() if 1 < len(group) <= _MAX_NAMESAKES)
    return {key: full for group in groups for key, full in _resolve_namesakes(group) if key != full}


def _is_short_for(short: str, full: str) -> bool:
    is_surname = " " not in short and short in names.tails(full)
    return short == full or is_surname or names.may_be_one_person(short, full)


def _are_one_person(keys: Iterable[str]) -> bool:
    pairs = combinations(keys, 2)
    return all(a in names.tails(b) or b in names.tails(a) or names.may_be_one_person(a, b) for a, b in pairs)


def _resolve_namesakes(keys: Collection[str]) -> Iterator[tuple[str, str]]:
    untitled = {key: names.without_titles(key) for key in keys}
    titles = {key.partition(" ")[0] for key in keys}
    is_couple = bool(titles & _FEMALE_TITLES and titles & _MALE_TITLES)
    for key, short in untitled.items():
        fuller = {other for other in untitled.values() if _is_short_for(short, other)}
        if " " not in short and (is_couple or not _are_one_person(fuller - {short})):
            continue
        if " " in short and not _are_one_person(fuller):
            fuller = {short}
        # Leading words that are no given names do not make a name fuller.
        plain = (name for name in fuller if (fuller - {short}).isdisjoint(names.tails(name)))
        best = max(plain, key=lambda name: (len(name), name))
        yield key, min((other for other in keys if untitled[other] == best), key=lambda k: (len(k), k))


def _initials(words: list[str]) -> set[str]:
    return {"".join(w[0] for w in words), "".join(w[0] for w in words if w not in names.LINKING_WORDS)}


def _defined_acronyms(sentence: Sentence) -> Iterator[tuple[str, str]]:
    """As in `natural language processing (NLP)`."""
    for found in _IN_BRACKETS.finditer(sentence.text):
        before, letters = sentence.text[: found.start()].rstrip(), re.sub("[^A-Z]", "", found[1]).lower()
        words = _WORD.findall(before[-200:].lower())
        spelt = any(letters in _initials(words[-size:]) for size in range(2, len(letters) + 4))
        if spelt and (ending := [p for p in sentence.phrases if p.end == len(before)]):
            yield names.normalise(found[1]), min(ending, key=lambda phrase: phrase.start).key


def _acronyms(sentences: Collection[Sentence]) -> tuple[tuple[str, str], ...]:
    """Pairs of phrase keys: an acronym, and its long form. One that fits two long forms is left out."""
    capitals = {p.key for s in sentences for p in s.phrases if s.text[p.start : p.end].isupper()}
    acronyms = {key for key in capitals - _WELL_KNOWN if len(key) > 1}
    long_forms = defaultdict(set)
    for key in {p.key for s in sentences for p in s.phrases if p.proper}:
        for acronym in _initials(key.split()) & acronyms:
            long_forms[acronym].add(key)
    found = {acronym: min(keys) for acronym, keys in long_forms.items() if len(keys) == 1}
    found.update(sorted(pair for sentence in sentences for pair in _defined_acronyms(sentence)))
    return tuple(sorted((acronym, full) for acronym, full in found.items() if acronym != full))

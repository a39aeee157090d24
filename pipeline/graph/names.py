"""Keys under which phrases and the names in a knowledge base are compared."""

import re
import unicodedata

_QUALIFIER = re.compile(r"(?<=\S)\s*\([^()]*\)$")
_POSSESSIVE = re.compile(r"['’]s\b")
_WORD = re.compile(r"[^\W_]+")
_UNDECOMPOSED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "þ": "th"})
_ARTICLES = frozenset({"the", "a", "an"})
_COMPANY = frozenset({"inc", "incorporated", "ltd", "corp", "corporation", "co", "llc", "plc", "gmbh"})
LINKING_WORDS = frozenset({"of", "and", "for", "the", "in", "on"})
_IRREGULAR = {
    "children": "child",
    "feet": "foot",
    "geese": "goose",
    "halves": "half",
    "knives": "knife",
    "leaves": "leaf",
    "lives": "life",
    "men": "man",
    "mice": "mouse",
    "movies": "movie",
    "news": "news",
    "series": "series",
    "species": "species",
    "teeth": "tooth",
    "wives": "wife",
    "wolves": "wolf",
    "women": "woman",
}


def normalise(name: str) -> str:
    """Drop case, accents, punctuation, a leading article, possessives, `Inc.` and a trailing `(film)`."""
    text = name.casefold()
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text.translate(_UNDECOMPOSED))
        text = "".join(c for c in decomposed if not unicodedata.combining(c))
    if text.endswith(")"):
        text = _QUALIFIER.sub("", text)
    if "'" in text or "’" in text:
        text = _POSSESSIVE.sub("", text)
    words = _WORD.findall(text.replace(".", ""))
    if len(words) > 1 and words[0] in _ARTICLES:
        del words[0]
    if len(words) > 1 and words[-1] in _COMPANY:
        del words[-1]
    return " ".join(words)


def singular(key: str) -> str:
    """The key with its last word in the singular. Both sides use it, so it need only be consistent."""
    lead, space, word = key.rpartition(" ")
    if word in _IRREGULAR:
        word = _IRREGULAR[word]
    elif word.endswith("ies") and len(word) > 4:
        word = word[:-3] + "y"
    elif word.endswith(("sses", "shes", "ches", "xes")):
        word = word[:-2]
    elif word.endswith("s") and len(word) > 3 and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    return lead + space + word


def phrase_key(text: str, *, proper: bool) -> str:
    key = normalise(text)
    return key if proper else singular(key)


def name_keys(name: str) -> tuple[str, ...]:
    """A name that ends in a lower-case word may be a plural (`dogs`) or not (`bill gates`): it gets both."""
    key = normalise(name)
    if not key:
        return ()
    if name.rpartition(" ")[2].islower() and name[-1] != ")" and (other := singular(key)) != key:
        return key, other
    return (key,)


def tails(key: str) -> list[str]:
    """What is left of a key as its leading words are dropped, longest first.

    Nothing is dropped across a word such as `of`: Mexico is not short for the Gulf of Mexico.
    """
    found: list[str] = []
    while True:
        word, _, key = key.partition(" ")
        if not key or word in LINKING_WORDS or key.partition(" ")[0] in LINKING_WORDS:
            return found
        found.append(key)


def head(key: str) -> str:
    return key.rpartition(" ")[2]

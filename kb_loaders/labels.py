"""Labels as aliases, and which of them stands for an opaque id such as `Q7186`."""

import re

from .filters import Filters
from .model import MAX_NAME_LENGTH, Alias, Parsed, Skip

# Stored aliases have no order or rank, so the one to show is stored again with this. Matching ignores a bracket.
PREFERRED = " (preferred)"
# Underscores are spaces by now. `Apollo 11`, `A380`, `carbon 14` and `1984 (novel)` are names.
_OPAQUE = re.compile(
    r"""(?: [QP]\d+ | [a-z]+\d+ | [a-z]{1,2}[ ]\d+ | [A-Z]{1,4}-?(?:0\d+|\d{4,})  # Q42, p7, c 201, C001
          | [A-Za-z]+(?:[ .:-]|::)?(?:0\d{2,}|\d{5,}X?) | [A-Za-z]+[ :][A-Z]\d{3,}\d  # GO 0008150, NCIT C1234
          | [A-Za-z]+::?\d+  # Gene::9021
          | (?:[a-z]+[ ])?(?=[a-f-]*\d)[\da-f][\da-f-]{7,}  # hashes and UUIDs
          | /\w+/.+ | [mg]\.[01][\w ]+  # Freebase
        )(?:[ ]\(.*\))?
        | (?:[\d .-]+|this|me|id)[ ]\((?:\w+:\S+|node(?::.+)?)\)  # a number, with its IRI or id space
    """,
    re.VERBOSE,
)
# `DOID 162` is an id and `Apollo 11` a name, which only their labels show.
_NUMBERED = re.compile(r"[A-Za-z]+[ .-]?(\d+)(?: \(.*\))?")


def is_opaque(name: str) -> bool:
    return bool(_OPAQUE.fullmatch(name))


def alias(name: str, other: str) -> Parsed:
    return Skip.SAME_NAME if name == other else Alias(name, other)


def _preferred_alias(name: str, text: str) -> Parsed:
    return Alias(name, text + PREFERRED) if len(text + PREFERRED) <= MAX_NAME_LENGTH else None


def label_filtered(filters: Filters, predicate: str, language: str) -> Skip | None:
    """The reason to skip a label that the filters exclude."""
    if not filters.keeps_label(predicate):
        return Skip.FILTERED
    return None if filters.keeps_language(language) else Skip.LANGUAGE


def label(
    filters: Filters, name: str, text: str, language: str = "", *, preferred: bool, is_id: bool = False
) -> Parsed:
    """An alias, and a second that marks the preferred label where the names alone would not tell it."""
    # YAGO 3, which tags English as `eng`, gives one entity many values of `rdfs:label`.
    preferred = preferred and language != "eng" and filters.is_first_language(language)
    if not is_opaque(name):
        numbered = _NUMBERED.fullmatch(name)
        is_id = name != text and (is_id or bool(numbered and numbered[1] not in text))
        return [alias(name, text), _preferred_alias(name, text)] if preferred and is_id else alias(name, text)
    labels = filters.options.labels
    if (known := labels.setdefault(name, (text, preferred))) is None:
        return alias(name, text)
    first, first_preferred = known
    if first != text and (first_preferred or preferred):
        labels[name] = None
        return [alias(name, text), _preferred_alias(name, first if first_preferred else text)]
    labels[name] = first if first == text else "", first_preferred or preferred
    return alias(name, text)

"""Surnames, titles and initials, joined to the full name that the document gives."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import combinations

from ..graph import names
from ..graph.titles import may_be_one_person, untitled

_WOMEN, _MEN = {"mrs", "ms", "miss", "lady", "madam", "madame"}, {"mr", "sir", "lord"}
# Past this many names with one last word, it is a kind of thing and no surname.
_MOST_NAMESAKES = 30


def _is_short_for(short: str, full: str) -> bool:
    return (
        short == full or may_be_one_person(short, full) or (" " not in short and short in names.tails(full))
    )


def _one(full: Iterable[str]) -> bool:
    return all(
        a in names.tails(b) or b in names.tails(a) or may_be_one_person(a, b)
        for a, b in combinations(full, 2)
    )


def _family(bare: dict[str, str]) -> dict[str, str]:
    """Among names with one last word, each given with its form without titles."""
    titles = {key.partition(" ")[0] for key in bare}
    couple = bool(titles & _WOMEN and titles & _MEN)
    found = {}
    for key, short in bare.items():
        fuller = {other for other in bare.values() if _is_short_for(short, other)}
        if " " not in short and (couple or not _one(fuller - {short})):
            continue
        if " " in short and not _one(fuller):
            fuller = {short}
        # A name with words before it that are no given names is not the fuller for them.
        best = max(
            (name for name in fuller if not (fuller - {short}) & {*names.tails(name)}),
            key=lambda name: (len(name), name),
        )
        found[key] = min(
            (other for other in bare if bare[other] == best), key=lambda other: (len(other), other)
        )
    return found


def full_names(keys: Collection[str]) -> dict[str, str]:
    """A short form that fits two different people is left alone."""
    families: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for key in keys:
        families[names.head(key)][key] = untitled(key)
    several = (family for family in families.values() if 1 < len(family) <= _MOST_NAMESAKES)
    return {key: full for family in several for key, full in _family(family).items() if key != full}

"""The user's choice of predicates, languages and confidence."""

import math
import unicodedata

from .model import BadRow, Fact, LoaderError, Options, Parsed, Skip
from .names import predicate_name

# YAGO 2s and 3 tag strings with three-letter codes. Other languages are asked for by that code.
_TWO_LETTERS = {
    "ara": "ar", "ces": "cs", "dan": "da", "deu": "de", "ell": "el", "eng": "en", "fas": "fa", "fin": "fi",
    "fra": "fr", "heb": "he", "hin": "hi", "hun": "hu", "ita": "it", "jpn": "ja", "kor": "ko", "nld": "nl",
    "nor": "no", "pol": "pl", "por": "pt", "ron": "ro", "rus": "ru", "spa": "es", "swe": "sv", "tur": "tr",
    "ukr": "uk", "zho": "zh",
}  # fmt: skip


class Filters:
    def __init__(self, options: Options) -> None:
        self.predicates = _predicate_keys(options.predicates)
        self._excluded = _predicate_keys(options.exclude_predicates)
        self._languages = {_language(tag) for tag in options.languages}
        self._first_language = next((_language(tag) for tag in options.languages if tag != "all"), "en")
        self.by_predicate = bool(self.predicates or self._excluded)
        self.options = options

    def keeps_predicate(self, name: str) -> bool:
        key = name.casefold()
        return key not in self._excluded and (not self.predicates or key in self.predicates)

    def filter_fact(self, subject: str, predicate: str, value: str, count: int = 0) -> Parsed:
        return Fact(subject, predicate, value, count) if self.keeps_predicate(predicate) else Skip.FILTERED

    def keeps_label(self, predicate: str) -> bool:
        """Labels go only when excluded by name: the facts that were chosen still need their aliases."""
        return predicate.casefold() not in self._excluded

    def keeps_language(self, tag: str) -> bool:
        # Wikidata tags a name that is the same in every language "mul".
        return tag in ("", "mul") or "all" in self._languages or _language(tag) in self._languages

    def is_first_language(self, tag: str) -> bool:
        return tag in ("", "mul") or _language(tag) == self._first_language

    def keeps_confidence(self, cell: str) -> bool:
        """The cell is parsed only if there is a threshold."""
        if not self.options.min_confidence:
            return True
        text = unicodedata.normalize("NFKC", cell).strip().replace(",", ".")
        try:
            value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise BadRow("the confidence is not a number")
        return value >= self.options.min_confidence


def _predicate_keys(predicates: tuple[str, ...]) -> set[str]:
    try:
        return {predicate_name(predicate).casefold() for predicate in predicates}
    except BadRow as error:
        raise LoaderError(f"Cannot filter by {predicates}: {error}. Give a name such as wasBornIn.") from None


def _language(tag: str) -> str:
    code = tag.lower().partition("-")[0]
    return _TWO_LETTERS.get(code, code)

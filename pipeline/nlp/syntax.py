"""A sentence's nouns, grammatical roles and noun phrases, from its dependency parse."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ..graph import OBJECT, OTHER, SUBJECT, Mention, Phrase, Sentence
from ..graph.names import phrase_key
from .coreference.mentions import detect_markables
from .sentences import sentence_spans

if TYPE_CHECKING:
    from spacy.tokens import Doc

NOUNS = frozenset({"NN", "NNS", "NNP", "NNPS"})
PROPER = frozenset({"NNP", "NNPS"})
# The Penn tag set files these pronouns under nouns.
_PRONOUNS = frozenset(
    {"none"} | {a + b for a in ("some", "any", "every", "no") for b in ("one", "body", "thing")}
)
_ROLES = {"nsubj": SUBJECT, "csubj": SUBJECT, "nsubjpass": OBJECT, "dobj": OBJECT, "dative": OBJECT}
_ROLES_BY_PREPOSITION = {"agent": SUBJECT, "dative": OBJECT}
_INHERITS_ROLE = frozenset({"compound", "conj", "appos"})
_MODIFIERS = frozenset({"compound", "amod", "nmod"})
_LETTER = re.compile(r"[^\W\d_]")


class Parse:
    """A spaCy parse as plain lists, which are many times faster to walk than Token objects."""

    def __init__(self, doc: "Doc") -> None:
        columns: list[int | str] = ["ORTH", "TAG", "DEP", "HEAD", "IDX", "SENT_START"]
        table, strings = doc.to_array(columns), doc.vocab.strings
        self.words, self.tags, self.deps = ([strings[i] for i in row] for row in table.T[:3].tolist())
        head_offsets, starts, self._sentence_starts = table.T[3:].astype("int64").tolist()
        self.heads: list[int] = [i + offset for i, offset in enumerate(head_offsets)]
        self.starts: list[int] = starts
        self.ends = [start + len(word) for start, word in zip(self.starts, self.words, strict=True)]

    def sentence_spans(self) -> Iterator[tuple[int, int]]:
        return sentence_spans(self.words, self.starts, self._sentence_starts)

    def role(self, i: int) -> int:
        while self.deps[i] in _INHERITS_ROLE and self.heads[i] != i:
            i = self.heads[i]
        if self.deps[i] == "pobj":
            return _ROLES_BY_PREPOSITION.get(self.deps[self.heads[i]], OTHER)
        return _ROLES.get(self.deps[i], OTHER)

    def is_noun(self, i: int) -> bool:
        word = self.words[i]
        return self.tags[i] in NOUNS and word.lower() not in _PRONOUNS and bool(_LETTER.search(word))

    def _modifies(self, i: int) -> bool:
        return self.heads[i] > i and (self.deps[i] in _MODIFIERS or self.words[i + 1] == "-")

    def heads_phrase(self, i: int) -> bool:
        """A noun heads a phrase unless it only modifies the next one. A name does even then."""
        if not self._modifies(i):
            return True
        return self.tags[i] in PROPER and self.tags[self.heads[i]] not in PROPER

    def phrase_start(self, i: int, limit: int) -> int:
        """The first token of the phrase that `i` heads, without determiners and possessors."""
        proper, start = self.tags[i] in PROPER, i
        while start > limit:
            before = start - 1
            if self.words[before] == "-" and before > limit and self.ends[before] == self.starts[start]:
                before -= 1
            if not self._modifies(before) or self.heads[before] > i:
                break
            if proper and self.tags[before] not in PROPER and not self.words[before][0].isupper():
                break
            start = before
        return start

    def phrase_end(self, i: int, limit: int) -> int:
        """The last token of the phrase: a name goes on in `Bank of England`."""
        if self.tags[i] not in PROPER or i + 2 >= limit or self.words[i + 1] != "of":
            return i
        end = i + 2 if self.words[i + 2] == "the" else i + 1
        first = end
        while end + 1 < limit and self.tags[end + 1] in PROPER:
            end += 1
        return end if end > first else i


def sentence(
    parse: Parse, text: str, span: tuple[int, int], source: tuple[int, int], lemma: Callable[[str], str]
) -> Sentence:
    """The sentence over a token range of `text`. `lemma` gives the singular of a plural common noun."""
    first, last = span
    starts, ends, origin = parse.starts, parse.ends, parse.starts[first]
    mentions, phrases, headed = [], [], {}
    for i in filter(parse.is_noun, range(first, last)):
        word, role = parse.words[i].lower(), parse.role(i)
        entity = lemma(word) if parse.tags[i] == "NNS" else word
        mentions.append(Mention(entity, role, starts[i] - origin, ends[i] - origin))
        if parse.heads_phrase(i):
            start, end = starts[parse.phrase_start(i, first)], ends[parse.phrase_end(i, last)]
            proper = parse.tags[i] in PROPER
            if key := phrase_key(text[start:end], proper=proper):
                phrases.append(Phrase(key, role, start - origin, end - origin, proper))
                headed[i] = start - origin, end - origin, role
    words, markables = tuple(parse.words[first:last]), detect_markables(parse, span, headed)
    return Sentence(text[origin : ends[last - 1]], *source, words, tuple(mentions), tuple(phrases), markables)

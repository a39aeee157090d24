"""A mention-ranking network for the antecedents of `he` and `she`, and its features."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...graph import Document
from .candidates import Candidate, EntityType
from .mentions import Flag, Function, Kind

MAX_CANDIDATES, MAX_SENTENCES = 16, 8
_CONTEXT = 12  # Markables on either side of a pronoun.
_MIN_PROBABILITY = 0.01
_FUNCTIONS = Function.OTHER + 1
# How many values each categorical feature takes. The flags of the candidate and of the pronoun follow them.
_SIZES = (
    *(3, _FUNCTIONS, EntityType.COUNT, EntityType.COUNT, 4, 6, 3, 3, 4, 5, 5),  # the candidate
    *(_FUNCTIONS, 3, 4),  # the pronoun
    *(5, 8, 5, 4, 3, 8, 2, 5, 7 * 3 * 3, 3 * 3, 2, 4),  # the pair
)
_OFFSETS = np.cumsum(_SIZES) - _SIZES
WIDTH = sum(_SIZES) + 2 * Flag.COUNT
_OTHER_GENDER = {EntityType.MAN: EntityType.WOMAN, EntityType.LIKELY_MAN: EntityType.LIKELY_WOMAN}
_OTHER_GENDER |= {female: male for male, female in _OTHER_GENDER.items()}
_GENDERED = Flag.MALE | Flag.FEMALE
_ANIMATE = (EntityType.PERSON, EntityType.ROLE, EntityType.ANIMAL)
_NEXT_CHARACTER = {",": 1, "'": 2, "’": 2, ":": 3, ".": 4}
Features = tuple[int, ...]


class Ranker(NamedTuple):
    """One hidden layer. A candidate's score is its log odds against having no antecedent."""

    hidden: NDArray[np.float32]  # [WIDTH, units]
    output: NDArray[np.float32]  # [units]
    # The probability, above a half, that a link needs: to an earlier sentence, and within its own.
    across: float
    within: float

    def probabilities(self, rows: Sequence[Features]) -> list[float]:
        scores = np.maximum(one_hot(rows) @ self.hidden, 0) @ self.output
        odds = np.exp(scores.astype(np.float64))
        probabilities: list[float] = (odds / (1 + odds.sum())).tolist()
        return probabilities


def one_hot(rows: Sequence[Features]) -> NDArray[np.float32]:
    """[rows, WIDTH]: each categorical feature one-hot, and then the bits of the flags."""
    table = np.array(rows, dtype=np.int64).reshape(len(rows), len(_SIZES) + 2)
    hot = np.zeros((len(rows), WIDTH), dtype=np.float32)
    hot[np.arange(len(rows))[:, None], table[:, :-2] + _OFFSETS] = 1
    hot[:, -2 * Flag.COUNT :] = (table[:, -2:, None] >> np.arange(Flag.COUNT) & 1).reshape(-1, 2 * Flag.COUNT)
    return hot


def _may_be_person(one: Candidate) -> bool:
    if one.kind == Kind.NAME:
        is_thing = one.head_type in (EntityType.THING, EntityType.ORGANISATION)
        return not (is_thing and one.first_type == EntityType.THING and one.flags & Flag.DEFINITE)
    return one.kind == Kind.NOUN and (one.head_type in _ANIMATE or one.is_person())


def _agrees(kind: int, one: Candidate) -> bool:
    """A title outranks a given name: Mrs. John Voss is a woman."""
    if one.kind >= Kind.HE:
        return one.kind == kind
    if one.flags & _GENDERED:
        return bool(one.flags & (Flag.MALE if kind == Kind.HE else Flag.FEMALE))
    return one.first_type != (EntityType.WOMAN if kind == Kind.HE else EntityType.MAN)


def _salience(one: Candidate) -> int:
    """0 for a subject, 1 for a possessor, and 2 for the rest."""
    return 0 if one.is_subject() else 1 if one.function == Function.POSSESSOR else 2


def _clause_relation(pronoun: Candidate, one: Candidate) -> int:
    if one.sentence != pronoun.sentence:
        return 5 if one.sentence == pronoun.sentence - 1 and one.flags & Flag.MAIN else 6
    if one.clause == pronoun.clause:
        return 0
    if one.clause == pronoun.parent_clause:
        return 1
    return 2 if one.parent_clause == pronoun.clause else 3 + (one.parent_clause == pronoun.parent_clause)


class _Antecedent(NamedTuple):
    """An earlier `he`, `she` or mention of what may be a person."""

    position: int  # Among the document's candidates.
    text: str  # Of its sentence.
    earlier_mentions: int
    ordinal: int  # Among such mentions in its sentence.


def _mention_features(one: Candidate, antecedent: _Antecedent, kind: int) -> tuple[Features, int]:
    """The features and the flags. Genders are swapped for `she`, so that it shares its weights with `he`."""
    first, head, flags = one.first_type, one.head_type, one.flags
    if kind == Kind.SHE:
        first, head = _OTHER_GENDER.get(first, first), _OTHER_GENDER.get(head, head)
        if flags & _GENDERED in (Flag.MALE, Flag.FEMALE):
            flags ^= _GENDERED
    key, text = one.key or "", antecedent.text
    letter = key.partition(" ")[0][-1:] if one.kind == Kind.NAME else ""
    name_ending = 1 + ((letter in "aeiy") == (kind == Kind.SHE)) + 2 * (letter in "aodkrs") if letter else 0
    preceded_by = 1 + (text[one.start - 2 : one.start - 1] == ",") + 2 * text.endswith(" as ", 0, one.start)
    return (
        *(min(one.kind, 2), one.function, first, head),
        min(text.count(" ", one.start, one.end), 3),
        min(antecedent.earlier_mentions.bit_length(), 5),
        min(antecedent.ordinal, 2),
        min(key.count(" "), 2),
        preceded_by if one.start else 0,
        _NEXT_CHARACTER.get(text[one.end : one.end + 1], 0),
        name_ending,
    ), flags


def _pair_features(
    found: Sequence[Candidate],
    anaphor: _Antecedent,
    antecedents: Sequence[_Antecedent],
    maleness: Counter[str | None],
    frequency: Counter[str | None],
) -> Iterator[Features]:
    """A row for each antecedent. They come nearest first."""
    pronoun = found[anaphor.position]
    context = found[max(0, anaphor.position - _CONTEXT) : anaphor.position + _CONTEXT]
    context = [one for one in context if one.sentence == pronoun.sentence and one is not pronoun]
    later = [one for one in context if one.start > pronoun.start]
    later_keys, clauses = {one.key for one in later if one.key}, (pronoun.clause, pronoun.parent_clause)
    subject = next((one for one in context if one.is_subject() and one.clause == pronoun.clause), None)
    # The subject to which the pronoun may be cataphoric: `In his youth, Tom`.
    coming = next((one for one in later if one.is_subject() and one.clause in clauses), None)
    subject_key, coming_key = (one.key if one and one.key else "" for one in (subject, coming))
    cataphora = 0 if not coming else 1 if coming.kind == pronoun.kind else 2 + _may_be_person(coming)
    # What lies between the pronoun and each antecedent.
    persons = subjects = pronouns = 0
    keys = set()
    for rank, antecedent in enumerate(antecedents):
        one = found[antecedent.position]
        features, flags = _mention_features(one, antecedent, pronoun.kind)
        distance = pronoun.sentence - one.sentence
        gender_match = maleness[one.key] if pronoun.kind == Kind.HE else -maleness[one.key]
        yield (
            *features,
            *(pronoun.function, min(anaphor.ordinal, 2), cataphora),
            *(min(distance, 4), min(rank, 7), min(persons, 4), min(subjects, 3), min(pronouns, 2)),
            min((pronoun.start - one.end).bit_length(), 7) if distance == 0 else 0,
            one.key in keys,
            max(-2, min(gender_match, 2)) + 2,
            _clause_relation(pronoun, one) * 9 + _salience(one) * 3 + _salience(pronoun),
            3 * (2 if one.key == coming_key else one.key == subject_key) + _salience(pronoun),
            one.key in later_keys,
            min(frequency[one.key].bit_length(), 3) if one.key else 0,
            *(flags, pronoun.flags),
        )
        is_likely_person = one.is_person() or (one.kind == Kind.NAME and one.head_type == EntityType.UNKNOWN)
        if one.key is None:
            pronouns += 1
        elif one.key not in keys:
            keys.add(one.key)
            persons += is_likely_person
        subjects += is_likely_person and one.is_subject()


def instances(
    document: Document, found: Sequence[Candidate]
) -> Iterator[tuple[int, list[int], list[Features]]]:
    """For each `he` and `she`: its position in `found`, those of its possible antecedents, and their features."""
    recent: deque[_Antecedent] = deque(maxlen=2 * MAX_CANDIDATES)
    seen: Counter[str | None] = Counter()
    frequency = Counter(one.key for one in found)
    # Above 0 for a key that has had a man's title, or has been a subject just before `he`.
    maleness: Counter[str | None] = Counter()
    subject: Candidate | None = None
    for position, one in enumerate(found):
        is_pronoun = one.kind in (Kind.HE, Kind.SHE)
        if not is_pronoun and not _may_be_person(one):
            continue
        ordinal = (
            recent[0].ordinal + 1 if recent and found[recent[0].position].sentence == one.sentence else 0
        )
        mention = _Antecedent(position, document.sentences[one.sentence].text, seen[one.key], ordinal)
        if is_pronoun:
            agreeing = [a for a in recent if _agrees(one.kind, found[a.position])][:MAX_CANDIDATES]
            near = [a for a in agreeing if one.sentence - found[a.position].sentence <= MAX_SENTENCES]
            rows = list(_pair_features(found, mention, near, maleness, frequency))
            yield position, [a.position for a in near], rows
            if _salience(one) < 2:
                if subject and one.sentence - subject.sentence <= 1:
                    maleness[subject.key] += 1 if one.kind == Kind.HE else -1
                subject = None
        else:
            seen[one.key] += 1
            maleness[one.key] += 2 * (bool(one.flags & Flag.MALE) - bool(one.flags & Flag.FEMALE))
            if one.is_subject():
                subject = one
        recent.appendleft(mention)


def key_probabilities(
    document: Document, found: Sequence[Candidate], ranker: Ranker
) -> dict[int, dict[str, float]]:
    """For the position of each `he` and `she`, the probability that it refers to each phrase key.

    Probabilities multiply along a chain of pronouns, so a chain is no surer than its start.
    """
    resolved: dict[int, dict[str, float]] = {}
    for pronoun, antecedents, rows in instances(document, found):
        totals: dict[str, float] = {}
        for position, probability in zip(antecedents, ranker.probabilities(rows), strict=True):
            own = found[position].key
            for key, share in (resolved[position] if own is None else {own: 1.0}).items():
                totals[key] = totals.get(key, 0) + share * probability
        resolved[pronoun] = {key: total for key, total in totals.items() if total > _MIN_PROBABILITY}
    return resolved

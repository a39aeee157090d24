"""Whom `he` and `she` stand for: a small network ranks the mentions before each."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .candidates import Candidate, Sort
from .document import Document
from .referents import Function, Kind, Mark

MOST_CANDIDATES, MOST_SENTENCES = 16, 8
_PRONOUNS_AT_ONCE = 200
_REACH = 12
_NEGLIGIBLE = 0.01
_FUNCTIONS = Function.LOOSE + 1
# How many values each column of a row takes. Two columns of marks follow them.
_SIZES = (
    *(3, _FUNCTIONS, Sort.COUNT, Sort.COUNT, 4, 6, 3, 3, 4, 5, 5),  # the candidate
    *(_FUNCTIONS, 3, 4),  # the pronoun
    *(5, 8, 5, 4, 3, 8, 2, 5, 7 * 3 * 3, 3 * 3, 2, 4),  # the two together
)
_OFFSETS = tuple(sum(_SIZES[:i]) for i in range(len(_SIZES)))
WIDTH = sum(_SIZES) + 2 * Mark.COUNT
_OPPOSITE = {
    Sort.MAN: Sort.WOMAN,
    Sort.WOMAN: Sort.MAN,
    Sort.MANLIKE: Sort.WOMANLIKE,
    Sort.WOMANLIKE: Sort.MANLIKE,
}
_GENDERED = Mark.MALE | Mark.FEMALE
_ANIMATE = frozenset({Sort.PERSON, Sort.ROLE, Sort.ANIMAL})
_FOLLOWING = {",": 1, "'": 2, "’": 2, ":": 3, ".": 4}


class Choice(NamedTuple):
    """A pronoun and its candidates, nearest first, as places in the document's candidates. Each has a row."""

    pronoun: int
    options: list[int]
    rows: list[tuple[int, ...]]


class Ranker(NamedTuple):
    """One hidden layer. A candidate's score is its log odds against `none of these`."""

    hidden: NDArray[np.float32]  # (WIDTH, units)
    output: NDArray[np.float32]  # (units,)
    # The chance, above a half, that a link needs: to an earlier sentence, and within its own.
    across: float
    within: float

    def odds(self, rows: Sequence[tuple[int, ...]]) -> list[float]:
        scores = np.maximum(encoded(rows) @ self.hidden, 0) @ self.output
        odds: list[float] = np.exp(scores.astype(np.float64)).tolist()
        return odds


def encoded(rows: Sequence[tuple[int, ...]]) -> NDArray[np.float32]:
    """(rows, WIDTH): each column one-hot, and then the bits of the marks."""
    table = np.array(rows, dtype=np.int64).reshape(len(rows), len(_SIZES) + 2)
    hot = np.zeros((len(rows), WIDTH), dtype=np.float32)
    hot[np.arange(len(rows))[:, None], table[:, :-2] + _OFFSETS] = 1
    hot[:, -2 * Mark.COUNT :] = (table[:, -2:, None] >> np.arange(Mark.COUNT) & 1).reshape(-1, 2 * Mark.COUNT)
    return hot


def _may_be_person(one: Candidate) -> bool:
    if one.kind == Kind.NAME:
        return not (
            one.first == Sort.THING and one.head in (Sort.THING, Sort.BODY) and one.marks & Mark.DEFINITE
        )
    return one.kind == Kind.NOUN and (one.head in _ANIMATE or one.is_person())


def _agrees(kind: int, one: Candidate) -> bool:
    """A title outranks a given name: Mrs. John Voss is a woman."""
    if one.kind >= Kind.HE:
        return one.kind == kind
    if one.marks & _GENDERED:
        return bool(one.marks & (Mark.MALE if kind == Kind.HE else Mark.FEMALE))
    return one.first != (Sort.WOMAN if kind == Kind.HE else Sort.MAN)


def _rank(function: int) -> int:
    return 0 if function <= Function.PASSIVE_SUBJECT else 1 if function == Function.POSSESSOR else 2


def _relation(pronoun: Candidate, one: Candidate) -> int:
    if one.sentence != pronoun.sentence:
        return 5 if one.sentence == pronoun.sentence - 1 and one.marks & Mark.MAIN else 6
    if one.clause == pronoun.clause:
        return 0
    return (
        1
        if one.clause == pronoun.above
        else 2
        if one.above == pronoun.clause
        else 3 + (one.above == pronoun.above)
    )


class _Option(NamedTuple):
    """A candidate as a pronoun of one gender sees it, so that `he` and `she` share their weights."""

    place: int
    one: Candidate
    columns: tuple[int, ...]
    marks: int
    is_likely: bool


def _option(place: int, one: Candidate, kind: int, text: str, seen: int, order: int) -> _Option:
    first, head, marks = one.first, one.head, one.marks
    key = one.key or ""
    ending = key.partition(" ")[0][-1:] if one.kind == Kind.NAME else ""
    sounds = 0 if not ending else 1 + ((ending in "aeiy") == (kind == Kind.SHE)) + 2 * (ending in "aodkrs")
    if kind == Kind.SHE:
        first, head = _OPPOSITE.get(first, first), _OPPOSITE.get(head, head)
        if marks & _GENDERED != _GENDERED and marks & _GENDERED:
            marks ^= _GENDERED
    columns = (
        min(one.kind, 2),
        one.function,
        first,
        head,
        min(text.count(" ", one.start, one.end), 3),
        min(seen.bit_length(), 5),
        min(order, 2),
        min(key.count(" "), 2),
        0
        if one.start == 0
        else 1 + (text[one.start - 2 : one.start - 1] == ",") + 2 * text.endswith(" as ", 0, one.start),
        _FOLLOWING.get(text[one.end : one.end + 1], 0),
    )
    is_likely = one.is_person() or (one.kind == Kind.NAME and head == Sort.UNKNOWN)
    return _Option(place, one, (*columns, sounds), marks, is_likely)


def _surroundings(
    found: Sequence[Candidate], place: int
) -> tuple[Candidate | None, Candidate | None, set[str | None]]:
    """The subject of a pronoun's clause, one that it anticipates (`In his youth, Tom`), and the later keys."""
    pronoun = found[place]
    same = [one for one in found[max(0, place - _REACH) : place + _REACH] if one.sentence == pronoun.sentence]
    subjects = [one for one in same if one.function <= Function.PASSIVE_SUBJECT and one is not pronoun]
    subject = next((one for one in subjects if one.clause == pronoun.clause), None)
    coming = (
        one for one in subjects if one.start > pronoun.start and one.clause in (pronoun.clause, pronoun.above)
    )
    return subject, next(coming, None), {one.key for one in same if one.start > pronoun.start} - {None}


def _choice(
    found: Sequence[Candidate],
    place: int,
    order: int,
    options: Sequence[_Option],
    leaning: Counter[str | None],
    total: Counter[str | None],
) -> Choice:
    choice, pronoun = Choice(place, [], []), found[place]
    subject, coming, later = _surroundings(found, place)
    subject_key, coming_key = (one.key if one and one.key else "" for one in (subject, coming))
    awaits = 0 if not coming else 1 if coming.kind == pronoun.kind else 2 + _may_be_person(coming)
    likely = subjects = pronouns = 0
    keys = set()
    sign = 1 if pronoun.kind == Kind.HE else -1
    about = pronoun.function, min(order, 2), awaits
    rank = _rank(pronoun.function)
    for at, one, columns, marks, is_likely in reversed(options):
        apart = pronoun.sentence - one.sentence
        if apart > MOST_SENTENCES:
            break
        lean = sign * leaning.get(one.key, 0)
        choice.options.append(at)
        choice.rows.append(
            (
                *columns,
                *about,
                min(apart, 4),
                min(len(choice.rows), 7),
                min(likely, 4),
                min(subjects, 3),
                min(pronouns, 2),
                min((pronoun.start - one.end).bit_length(), 7) if apart == 0 else 0,
                one.key in keys,
                max(-2, min(lean, 2)) + 2,
                _relation(pronoun, one) * 9 + _rank(one.function) * 3 + rank,
                3 * (2 if one.key == coming_key else one.key == subject_key) + rank,
                one.key in later,
                min(total.get(one.key, 0).bit_length(), 3) if one.key else 0,
                marks,
                pronoun.marks,
            )
        )
        if one.key is None:
            pronouns += 1
        elif one.key not in keys:
            keys.add(one.key)
            likely += is_likely
        subjects += is_likely and one.function <= Function.PASSIVE_SUBJECT
    return choice


def choices(document: Document, found: Sequence[Candidate]) -> Iterator[Choice]:
    """One for each `he` and `she`, in order."""
    recent: deque[tuple[int, int, int]] = deque(maxlen=2 * MOST_CANDIDATES)
    options: dict[tuple[int, int], _Option] = {}
    seen: Counter[str | None] = Counter()
    total = Counter(one.key for one in found)
    # Above 0 for a key that has had a man's title, or has been a subject just before `he`.
    leaning: Counter[str | None] = Counter()
    subject: Candidate | None = None
    sentence = order = 0
    for place, one in enumerate(found):
        if one.sentence != sentence:
            sentence, order = one.sentence, 0
        if one.kind in (Kind.HE, Kind.SHE):
            before = [entry for entry in recent if _agrees(one.kind, found[entry[0]])]
            seeing = []
            for at, times, nth in before[-MOST_CANDIDATES:]:
                if (at, one.kind) not in options:
                    text = document.sentences[found[at].sentence].text
                    options[at, one.kind] = _option(at, found[at], one.kind, text, times, nth)
                seeing.append(options[at, one.kind])
            yield _choice(found, place, order, seeing, leaning, total)
            if subject and one.sentence - subject.sentence <= 1 and _rank(one.function) < 2:
                leaning[subject.key] += 1 if one.kind == Kind.HE else -1
            if _rank(one.function) < 2:
                subject = None
            recent.append((place, 0, order))
        elif _may_be_person(one):
            recent.append((place, seen[one.key], order))
            seen[one.key] += 1
            if one.marks & _GENDERED:
                leaning[one.key] += 2 * (bool(one.marks & Mark.MALE) - bool(one.marks & Mark.FEMALE))
            if one.function <= Function.PASSIVE_SUBJECT:
                subject = one
        else:
            continue
        order += 1


def beliefs(document: Document, found: Sequence[Candidate], ranker: Ranker) -> dict[int, dict[str, float]]:
    """For the place of each `he` and `she`, the chance that it stands for each key.

    A pronoun that continues an earlier one takes on that one's doubts, so a chain is no surer than its start.
    """
    believed: dict[int, dict[str, float]] = {}
    waiting = choices(document, found)
    while batch := list(islice(waiting, _PRONOUNS_AT_ONCE)):
        all_odds = iter(ranker.odds([row for choice in batch for row in choice.rows]))
        for pronoun, options, _ in batch:
            odds = list(islice(all_odds, len(options)))
            total = 1 + sum(odds)
            chances: dict[str, float] = {}
            for at, odd in zip(options, odds, strict=True):
                key = found[at].key
                for meant, chance in believed[at].items() if key is None else ((key, 1.0),):
                    chances[meant] = chances.get(meant, 0) + chance * odd / total
            believed[pronoun] = {key: chance for key, chance in chances.items() if chance > _NEGLIGIBLE}
    return believed

"""What `it` and `they` stand for, by rules that give no answer where a rival is near."""

from collections.abc import Container, Sequence

from .candidates import Candidate, Sort
from .referents import Function, Kind, Mark

# These only repeat or qualify another phrase.
_ASIDE = Mark.APPOSITIVE | Mark.CONJUNCT | Mark.BRACKETED
_QUALIFYING = (Function.MODIFIER, Function.PREDICATE)


def _agrees(pronoun: Candidate, one: Candidate, persons: Container[str]) -> bool:
    if one.kind >= Kind.HE:
        return one.kind == pronoun.kind
    if one.marks & _ASIDE & ~pronoun.marks or one.function in _QUALIFYING or one.head == Sort.TIME:
        return False
    if pronoun.kind == Kind.THEY:
        return one.kind in (Kind.PLURAL, Kind.GROUP) or (one.head == Sort.BODY and _is_subject(one))
    return one.kind <= Kind.NAME and not one.is_person() and one.key not in persons


def _is_subject(one: Candidate) -> bool:
    return one.function <= Function.PASSIVE_SUBJECT


def _is_barred(pronoun: Candidate, one: Candidate) -> bool:
    """In `the wall hid it` and `near the wall it stopped`, it is not the wall."""
    if (
        pronoun.function == Function.POSSESSOR
        or pronoun.marks & Mark.REFLEXIVE
        or one.clause != pronoun.clause
    ):
        return False
    if _is_subject(pronoun):
        return one.kind < Kind.HE and not one.marks & Mark.NESTED
    return _is_subject(one) and not pronoun.marks & Mark.NESTED


def _is_awaited(pronoun: Candidate, one: Candidate) -> bool:
    """In `despite its age, the wall held`, it is the subject that follows."""
    is_fronted = one.clause == pronoun.above or (
        one.clause == pronoun.clause and not pronoun.marks & Mark.IN_SUBJECT
    )
    return _is_subject(one) and is_fronted


def _within(pronoun: Candidate, near: Sequence[Candidate]) -> Candidate | None:
    last = near[-1]
    if last.kind == pronoun.kind:
        return last if last.clause == pronoun.clause or last.function == pronoun.function else None
    if _is_subject(last) and pronoun.function == Function.POSSESSOR and last.clause == pronoun.clause:
        return last
    is_parallel = last.function == pronoun.function == Function.OBJECT or (
        _is_subject(last) and (_is_subject(pronoun) or pronoun.function == Function.POSSESSOR)
    )
    return last if is_parallel and len(near) == 1 else None


def _across(pronoun: Candidate, near: Sequence[Candidate]) -> Candidate | None:
    leading = [one for one in near if one.function <= Function.OBJECT or one.kind == pronoun.kind]
    if not leading or pronoun.marks & Mark.QUOTED != leading[0].marks & Mark.QUOTED:
        return None
    best, *rivals = leading
    if (
        _is_subject(best)
        and best.marks & Mark.MAIN
        and (_is_subject(pronoun) or pronoun.function == Function.POSSESSOR)
    ):
        # An `it` that goes on as the subject is still the topic, whatever its objects were.
        goes_on = best.kind == pronoun.kind
        return (
            None
            if any(one.kind != pronoun.kind and (_is_subject(one) or not goes_on) for one in rivals)
            else best
        )
    if pronoun.function > Function.OBJECT:
        return None
    others = [one for one in near if one is not best and one.function != Function.PLACE]
    return best if not others and best.marks & Mark.MAIN and not best.marks & Mark.NESTED else None


def antecedent(pronoun: Candidate, around: Sequence[Candidate], persons: Container[str]) -> Candidate | None:
    """`around` are the candidates of its sentence and of the one before; `persons` are keys of people."""
    before = around[: around.index(pronoun)]
    if any(
        _is_awaited(pronoun, one) and one.kind < Kind.HE and _agrees(pronoun, one, persons)
        for one in around[len(before) + 1 :]
    ):
        return None
    agreeing = [one for one in before if _agrees(pronoun, one, persons)]
    near = [one for one in agreeing if one.sentence == pronoun.sentence and not _is_barred(pronoun, one)]
    if near:
        return _within(pronoun, near)
    if pronoun.function == Function.POSSESSOR and any(
        one.sentence == pronoun.sentence and one.function <= Function.OBJECT for one in before
    ):
        return None  # It more likely belongs to a phrase beside it that was taken not to agree.
    if (
        pronoun.kind == Kind.THEY
        and sum(
            one.is_person() and one.kind != Kind.PLURAL and one.function <= Function.OBJECT for one in before
        )
        > 1
    ):
        return None  # It may be those people together.
    return _across(pronoun, [one for one in agreeing if one.sentence < pronoun.sentence])

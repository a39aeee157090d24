"""Rules for the antecedents of `it` and `they`. They abstain where two candidates compete."""

from collections.abc import Container, Sequence

from .candidates import Candidate, EntityType
from .mentions import Flag, Function, Kind

# These only repeat or qualify another phrase.
_ASIDE = Flag.APPOSITIVE | Flag.CONJUNCT | Flag.BRACKETED
_QUALIFYING = (Function.MODIFIER, Function.PREDICATE)


def _agrees(pronoun: Candidate, one: Candidate, persons: Container[str]) -> bool:
    if one.kind >= Kind.HE:
        return one.kind == pronoun.kind
    if one.flags & _ASIDE & ~pronoun.flags or one.function in _QUALIFYING or one.head_type == EntityType.TIME:
        return False
    if pronoun.kind == Kind.THEY:
        return one.kind in (Kind.PLURAL, Kind.GROUP) or (
            one.head_type == EntityType.ORGANISATION and one.is_subject()
        )
    return one.kind <= Kind.NAME and not one.is_person() and one.key not in persons


def _is_possessive(one: Candidate) -> bool:
    return one.function == Function.POSSESSOR


def _is_disjoint(pronoun: Candidate, one: Candidate) -> bool:
    """Binding constraints: in `the wall hid it` and `near the wall it stopped`, it is not the wall."""
    if _is_possessive(pronoun) or pronoun.flags & Flag.REFLEXIVE or one.clause != pronoun.clause:
        return False
    if pronoun.is_subject():
        return one.kind < Kind.HE and not one.flags & Flag.NESTED
    return one.is_subject() and not pronoun.flags & Flag.NESTED


def _is_cataphoric(pronoun: Candidate, one: Candidate) -> bool:
    """In `despite its age, the wall held`, it is the subject that follows."""
    is_fronted = one.clause == pronoun.clause and not pronoun.flags & Flag.IN_SUBJECT
    return one.kind < Kind.HE and one.is_subject() and (is_fronted or one.clause == pronoun.parent_clause)


def _in_same_sentence(pronoun: Candidate, near: Sequence[Candidate]) -> Candidate | None:
    last = near[-1]
    if last.kind == pronoun.kind:
        return last if last.clause == pronoun.clause or last.function == pronoun.function else None
    if last.is_subject() and _is_possessive(pronoun) and last.clause == pronoun.clause:
        return last
    is_parallel = last.function == pronoun.function == Function.OBJECT or (
        last.is_subject() and (pronoun.is_subject() or _is_possessive(pronoun))
    )
    return last if is_parallel and len(near) == 1 else None


def _in_previous_sentence(pronoun: Candidate, near: Sequence[Candidate]) -> Candidate | None:
    salient = [one for one in near if one.function <= Function.OBJECT or one.kind == pronoun.kind]
    if not salient or pronoun.flags & Flag.QUOTED != salient[0].flags & Flag.QUOTED:
        return None
    best, *rivals = salient
    if best.is_subject() and best.flags & Flag.MAIN and (pronoun.is_subject() or _is_possessive(pronoun)):
        # An `it` that goes on as the subject is still the topic, whatever its objects were.
        continues = best.kind == pronoun.kind
        has_rival = any(one.kind != pronoun.kind and (one.is_subject() or not continues) for one in rivals)
        return None if has_rival else best
    if pronoun.function > Function.OBJECT:
        return None
    others = [one for one in near if one is not best and one.function != Function.PLACE]
    return best if not others and best.flags & Flag.MAIN and not best.flags & Flag.NESTED else None


def antecedent(pronoun: Candidate, around: Sequence[Candidate], persons: Container[str]) -> Candidate | None:
    """`around` are the candidates of its sentence and of the one before; `persons` are keys of people."""
    position = around.index(pronoun)
    before, after = around[:position], around[position + 1 :]
    if any(_is_cataphoric(pronoun, one) and _agrees(pronoun, one, persons) for one in after):
        return None
    agreeing = [one for one in before if _agrees(pronoun, one, persons)]
    near = [one for one in agreeing if one.sentence == pronoun.sentence and not _is_disjoint(pronoun, one)]
    if near:
        return _in_same_sentence(pronoun, near)
    arguments = [one for one in before if one.function <= Function.OBJECT]
    if _is_possessive(pronoun) and any(one.sentence == pronoun.sentence for one in arguments):
        return None  # It more likely belongs to a phrase beside it that was taken not to agree.
    people = sum(one.is_person() and one.kind != Kind.PLURAL for one in arguments)
    if pronoun.kind == Kind.THEY and people > 1:
        return None  # It may have a split antecedent: those people together.
    return _in_previous_sentence(pronoun, [one for one in agreeing if one.sentence < pronoun.sentence])

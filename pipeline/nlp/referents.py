"""A sentence's pronouns and what pronouns could stand for, read off its dependency parse."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..graph.referents import Function, Kind, Mark, Referent

if TYPE_CHECKING:
    from .syntax import Parse


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_PRONOUNS = {
    spelling: kind
    for kind, forms in (
        (Kind.HE, "he him his himself"),
        (Kind.SHE, "she her hers herself"),
        (Kind.IT, "it its itself"),
        (Kind.THEY, "they them their theirs themselves"),
    )
    for form in forms.split()
    for spelling in (form, form.title())
}
_MALE = _words(
    """mr mister sir lord king prince duke earl count baron emperor tsar sultan pope monsieur herr signor don
    man boy gentleman lad guy father dad papa son brother husband uncle nephew grandfather grandson stepfather
    boyfriend widower bridegroom monk friar businessman spokesman policeman congressman nobleman statesman"""
)
_FEMALE = _words(
    """mrs ms miss madam madame mme mademoiselle lady dame queen princess duchess countess baroness empress
    woman girl lass mother mum mom mamma daughter sister wife aunt niece grandmother granddaughter stepmother
    girlfriend widow bride nun actress waitress hostess mistress governess goddess heroine maid maiden landlady
    businesswoman spokeswoman chairwoman policewoman congresswoman"""
)
_GENDERS = dict.fromkeys(_MALE, Mark.MALE) | dict.fromkeys(_FEMALE, Mark.FEMALE)
_FUNCTIONS = {
    "nsubj": Function.SUBJECT,
    # A heading, or a subject whose verb was taken for a participle: `The ferry left at noon.`
    "ROOT": Function.SUBJECT,
    "nsubjpass": Function.PASSIVE_SUBJECT,
    "dobj": Function.OBJECT,
    "dative": Function.OBJECT,
    "poss": Function.POSSESSOR,
    "attr": Function.PREDICATE,
    "oprd": Function.PREDICATE,
    "compound": Function.MODIFIER,
    "nmod": Function.MODIFIER,
    "amod": Function.MODIFIER,
}
_SUBJECTS = _words("nsubj nsubjpass csubj expl")
_PLACES = _words("in at on near into during throughout across within since until")
_DEFINITE = _words("the this that these those")
_SPEECH = _words(
    """said says asked asks told tells replied answered cried added wrote writes stated states explained noted
    exclaimed continued thought claimed argued announced"""
)
_OPENING, _CLOSING = _words("“ ``"), _words("” ''")
_PUNCTUATION = _OPENING | _CLOSING | _words('" ( ) [ ]')

_WEATHER = _words(
    """rain rains rained raining snow snows snowed snowing hailed hailing drizzled drizzling pouring
    thundered"""
)
_SEEMING = _words(
    """seem seems seemed appear appears appeared happen happens happened follows matter matters mattered
    occurred depends turns turned looks looked sounds sounded feels felt emerged transpired"""
)
_BEING = _words(
    "is was be been being 's ’s were become becomes became remains remained get gets got grew getting"
)
_COSTING = _words("take takes took taken helps pays hurts makes cost costs")
_AMBIENT = _words(
    """time late early dark cold hot warm sunny cloudy windy rainy foggy noon midnight night morning evening
    afternoon dawn dusk day o'clock spring summer autumn winter monday tuesday wednesday thursday friday
    saturday sunday true clear unclear possible impossible likely unlikely necessary obvious"""
)
_IMPERSONAL = _words("decided agreed hoped proposed resolved recommended")
_IDIOMS = _words(
    "make makes made making do does did done doing put puts get got mean meant know knew believe"
)
_QUESTIONS = _words("whether if how why what when")


class _Tree:
    """One sentence of a parse."""

    def __init__(self, parse: "Parse", first: int, last: int) -> None:
        self.words, self.tags, self.deps, self.heads = parse.words, parse.tags, parse.deps, parse.heads
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        self.finite: dict[int, int] = {}
        for i in range(first, last):
            head = self.heads[i]
            if head == i or not first <= head < last:
                self.finite.setdefault(i, len(self.finite) + 1)
            else:
                self.children[head].append(i)
                if self.deps[i] in _SUBJECTS:
                    self.finite.setdefault(head, len(self.finite) + 1)
        self._places: dict[int, tuple[int, int]] = {}
        self.first, self.last = first, last

    def place(self, i: int) -> tuple[int, int]:
        """The token that heads the clause of `i`, and the marks that the way up to it gives."""
        way = []
        while i not in self.finite and i not in self._places:
            way.append(i)
            i = self.heads[i]
        verb, marks = self._places.get(i, (i, 0))
        for step in reversed(way):
            if self.deps[step] in _SUBJECTS:
                marks |= Mark.IN_SUBJECT
            elif self.tags[step].startswith("V"):
                marks |= Mark.NESTED
            self._places[step] = verb, marks
        return verb, marks

    def above(self, verb: int) -> tuple[int, int]:
        """The number of the clause that holds this one, and MAIN if this one is at most joined to it."""
        head = self.heads[verb]
        if head == verb or not self.first <= head < self.last:
            return 0, Mark.MAIN
        return self.finite[self.place(head)[0]], Mark.MAIN * (self.deps[verb] == "conj")

    def function(self, i: int) -> int:
        head = self.heads[i]
        if self.deps[i] != "pobj":
            return _FUNCTIONS.get(self.deps[i], Function.LOOSE)
        if self.deps[head] == "agent":
            return Function.AGENT
        if self.words[head].lower() in _PLACES:
            return Function.PLACE
        return Function.COMPLEMENT if self.tags[self.heads[head]].startswith("N") else Function.OBLIQUE

    def noun_marks(self, i: int) -> int:
        words, is_name = self.words, self.tags[i] == "NNP"
        marks = _GENDERS.get(words[i].lower(), 0) if not is_name or i not in self.children else 0
        for child in self.children.get(i, ()):
            dep = self.deps[child]
            if dep == "det":
                marks |= Mark.DEFINITE if words[child].lower() in _DEFINITE else Mark.INDEFINITE
            elif dep == "poss":
                marks |= Mark.POSSESSED
            elif dep == "relcl":
                marks |= Mark.DESCRIBED
                if any(words[k] in ("who", "whom") for k in self.children.get(child, ())):
                    marks |= Mark.PERSON
            elif dep == "appos":
                marks |= Mark.DESCRIBED | _GENDERS.get(words[child], 0)
            elif is_name and dep in ("compound", "nmod"):
                marks |= _GENDERS.get(words[child].lower().rstrip("."), 0)
        if self.deps[i] == "appos":
            marks |= _GENDERS.get(words[self.heads[i]], 0)
        return marks

    def group_end(self, i: int) -> int | None:
        """The last conjunct, if `i` is the first of some that `and` joins."""
        last, is_joined = i, False
        while True:
            children = self.children.get(last, ())
            is_joined |= any(self.words[child] == "and" for child in children)
            following = [child for child in children if self.deps[child] == "conj"]
            if not following:
                return last if is_joined and last > i else None
            last = following[-1]

    def is_empty(self, i: int) -> bool:
        """Whether an `it` stands for nothing, or for a clause: `it rained`, `it is hard to say`."""
        head = self.heads[i]
        verb, children = self.words[head].lower(), self.children.get(head, [])
        if self.deps[i] == "dobj":
            return verb in _IDIOMS
        if self.deps[i] not in _SUBJECTS:
            return False
        said = [k for k in children if self.deps[k] in ("acomp", "attr", "oprd", "advmod", "npadvmod")]
        later = [k for parent in (head, *said) for k in self.children.get(parent, ()) if k > parent]
        clauses = [k for k in later if self._is_clause(k)]
        if verb in _WEATHER or any(self.words[k].lower() in _WEATHER for k in clauses):
            return True
        if not self.tags[head].startswith("V"):
            return bool(clauses) or verb in _AMBIENT
        if verb in _BEING:
            is_cleft = any(self.deps[k] == "relcl" and self._is_named(self.heads[k]) for k in later)
            is_ambient = any(self.words[k].lower() in _AMBIENT or self.tags[k] == "CD" for k in said)
            return bool(clauses) or is_cleft or is_ambient
        if self.deps[i] == "nsubjpass":
            return any(self.deps[k] != "xcomp" or verb in _IMPERSONAL for k in clauses if not self._is_aim(k))
        return verb in _SEEMING or (verb in _COSTING and bool(clauses))

    def _is_named(self, i: int) -> bool:
        return self.tags[i] in ("NNP", "PRP")

    def _is_aim(self, i: int) -> bool:
        return bool(self.deps[i] == "advcl" and self.tags[i] == "VB")

    def _is_clause(self, i: int) -> bool:
        if self.deps[i] in ("ccomp", "xcomp", "csubj"):
            return True
        return self.deps[i] == "advcl" and any(
            self.tags[k] == "TO" or self.words[k] in _QUESTIONS or self.words[k] == "that"
            for k in self.children.get(i, ())
        )


def _enclosed(parse: "Parse", first: int, last: int) -> list[int]:
    """QUOTED and BRACKETED for each token. A quotation may have begun in an earlier sentence."""
    marks = [0] * (last - first)
    opened: dict[int, int] = {}
    closed: set[int] = set()
    spans = []
    for i, word in enumerate(parse.words[first:last]):
        if word not in _PUNCTUATION:
            continue
        mark = Mark.BRACKETED if word in "()[]" else Mark.QUOTED
        follows_space = i == 0 or parse.ends[first + i - 1] < parse.starts[first + i]
        if word in "([" or word in _OPENING or (word == '"' and follows_space and mark not in opened):
            opened.setdefault(mark, i)
        elif mark in opened or mark not in closed:
            spans.append((mark, opened.pop(mark, 0), i))
            closed.add(mark)
    for mark, start, end in spans + [(mark, start, len(marks)) for mark, start in opened.items()]:
        marks[start:end] = [before | mark for before in marks[start:end]]
    return marks


def referents(
    parse: "Parse", span: tuple[int, int], phrases: Mapping[int, tuple[int, int, int]]
) -> tuple[Referent, ...]:
    """In the order of the text. `phrases` has the start, end and role of the phrase that each token heads."""
    first, last = span
    words, tags, deps, heads, origin = parse.words, parse.tags, parse.deps, parse.heads, parse.starts[first]
    tree, enclosed = _Tree(parse, first, last), _enclosed(parse, first, last)
    aboves = {verb: tree.above(verb) for verb in tree.finite}
    found, reached = [], 0
    for i in range(first, last):
        if i in phrases:
            start, end, role = phrases[i]
            if end <= reached:  # `England` in `Bank of England`
                continue
            kind = Kind.PLURAL if tags[i][-1] == "S" else Kind.NAME if tags[i] == "NNP" else Kind.NOUN
            marks = tree.noun_marks(i)
        elif words[i] in _PRONOUNS:
            kind = _PRONOUNS[words[i]]
            if kind == Kind.IT and tree.is_empty(i):
                continue
            start, end, role = parse.starts[i] - origin, parse.ends[i] - origin, parse.role(i)
            marks = Mark.REFLEXIVE * ("sel" in words[i])
        else:
            continue
        reached, leader = end, i
        while deps[leader] in ("conj", "appos") and first <= heads[leader] < leader:
            marks |= Mark.CONJUNCT if deps[leader] == "conj" else Mark.APPOSITIVE
            leader = heads[leader]
        function = tree.function(leader)
        verb, on_the_way = tree.place(leader if leader in tree.finite else heads[leader])
        above, main = aboves[verb]
        marks |= on_the_way | main | enclosed[i - first]
        if function == Function.SUBJECT and words[verb] in _SPEECH:
            marks |= Mark.SPEAKER
        if deps[i] != "conj" and i in tree.children and (final := tree.group_end(i)) is not None:
            whole = marks & ~(Mark.MALE | Mark.FEMALE)
            until = parse.ends[final] - origin
            found.append(Referent(start, until, role, Kind.GROUP, function, tree.finite[verb], above, whole))
            marks |= Mark.CONJUNCT
        found.append(Referent(start, end, role, kind, function, tree.finite[verb], above, marks))
    return tuple(found)

"""Mention detection: a sentence's pronouns and possible antecedents, with features from its parse alone."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...graph import Markable
from ...graph.names import word_set

if TYPE_CHECKING:
    from ..syntax import Parse


class Kind:
    """A GROUP is noun phrases coordinated by `and`. A pronoun's kind covers all its forms."""

    NOUN, NAME, PLURAL, GROUP, HE, SHE, IT, THEY = range(8)


class Function:
    """Grammatical function. A conjunct or an appositive has that of the phrase that it follows."""

    SUBJECT, PASSIVE_SUBJECT, OBJECT, AGENT, POSSESSOR, PREDICATE = range(6)
    # After a preposition: one of place or time, else one that hangs on a noun, else any.
    PLACE, COMPLEMENT, OBLIQUE = range(6, 9)
    MODIFIER, OTHER = range(9, 11)


class Flag:
    """Bits, the commonest first so that stored numbers are short."""

    MAIN = 1 << 0  # Its clause depends on no other.
    DEFINITE = 1 << 1
    NESTED = 1 << 2  # Under a verb that has no subject of its own.
    INDEFINITE = 1 << 3
    IN_SUBJECT = 1 << 4  # Part of a longer subject.
    CONJUNCT = 1 << 5
    APPOSITIVE = 1 << 6
    DESCRIBED = 1 << 7  # An appositive or a relative clause follows.
    BRACKETED = 1 << 8
    QUOTED = 1 << 9
    POSSESSED = 1 << 10
    SPEAKER = 1 << 11
    MALE = 1 << 12  # By a title or a noun such as `uncle`. Given names are looked up on resolving.
    FEMALE = 1 << 13
    PERSON = 1 << 14  # `who` follows.
    REFLEXIVE = 1 << 15
    COUNT = 16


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
_MALE = word_set(
    """mr mister sir lord king prince duke earl count baron emperor tsar sultan pope monsieur herr signor don
    man boy gentleman lad guy father dad papa son brother husband uncle nephew grandfather grandson stepfather
    boyfriend widower bridegroom monk friar businessman spokesman policeman congressman nobleman statesman"""
)
_FEMALE = word_set(
    """mrs ms miss madam madame mme mademoiselle lady dame queen princess duchess countess baroness empress
    woman girl lass mother mum mom mamma daughter sister wife aunt niece grandmother granddaughter stepmother
    girlfriend widow bride nun actress waitress hostess mistress governess goddess heroine maid maiden landlady
    businesswoman spokeswoman chairwoman policewoman congresswoman"""
)
_GENDERS = dict.fromkeys(_MALE, Flag.MALE) | dict.fromkeys(_FEMALE, Flag.FEMALE)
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
_SUBJECTS = word_set("nsubj nsubjpass csubj expl")
_PLACE_PREPOSITIONS = word_set("in at on near into during throughout across within since until")
_DEFINITE = word_set("the this that these those")
_SPEECH_VERBS = word_set(
    """said says asked asks told tells replied answered cried added wrote writes stated states explained noted
    exclaimed continued thought claimed argued announced"""
)
_OPENING, _CLOSING = word_set("“ ``"), word_set("” ''")
_PUNCTUATION = _OPENING | _CLOSING | word_set('" ( ) [ ]')

# Words that go with a pleonastic `it`.
_WEATHER = word_set(
    """rain rains rained raining snow snows snowed snowing hailed hailing drizzled drizzling pouring
    thundered"""
)
_RAISING_VERBS = word_set(
    """seem seems seemed appear appears appeared happen happens happened follows matter matters mattered
    occurred depends turns turned looks looked sounds sounded feels felt emerged transpired"""
)
_COPULAS = word_set(
    "is was be been being 's ’s were become becomes became remains remained get gets got grew getting"
)
_COST_VERBS = word_set("take takes took taken helps pays hurts makes cost costs")
_AMBIENT = word_set(
    """time late early dark cold hot warm sunny cloudy windy rainy foggy noon midnight night morning evening
    afternoon dawn dusk day o'clock spring summer autumn winter monday tuesday wednesday thursday friday
    saturday sunday true clear unclear possible impossible likely unlikely necessary obvious"""
)
_IMPERSONAL = word_set("decided agreed hoped proposed resolved recommended")
_IDIOMS = word_set(
    "make makes made making do does did done doing put puts get got mean meant know knew believe"
)
_WH_WORDS = word_set("whether if how why what when")


class _Tree:
    """One sentence's dependency tree."""

    def __init__(self, parse: "Parse", first: int, last: int) -> None:
        self.words, self.tags, self.deps, self.heads = parse.words, parse.tags, parse.deps, parse.heads
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        self.finite: dict[int, int] = {}  # The head of each finite clause, and the clause's number.
        for i in range(first, last):
            head = self.heads[i]
            if head == i or not first <= head < last:
                self.finite.setdefault(i, len(self.finite) + 1)
            else:
                self.children[head].append(i)
                if self.deps[i] in _SUBJECTS:
                    self.finite.setdefault(head, len(self.finite) + 1)
        self.first, self.last = first, last

    def clause(self, i: int) -> tuple[int, int]:
        """The token that heads the clause of `i`, and the flags that the path up to it gives."""
        flags = 0
        while i not in self.finite:
            if self.deps[i] in _SUBJECTS:
                flags |= Flag.IN_SUBJECT
            elif self.tags[i].startswith("V"):
                flags |= Flag.NESTED
            i = self.heads[i]
        return i, flags

    def parent_clause(self, verb: int) -> tuple[int, int]:
        """The number of the clause that holds this one, and MAIN if this one is at most coordinated with it."""
        head = self.heads[verb]
        if head == verb or not self.first <= head < self.last:
            return 0, Flag.MAIN
        return self.finite[self.clause(head)[0]], Flag.MAIN * (self.deps[verb] == "conj")

    def function(self, i: int) -> int:
        head = self.heads[i]
        if self.deps[i] != "pobj":
            return _FUNCTIONS.get(self.deps[i], Function.OTHER)
        if self.deps[head] == "agent":
            return Function.AGENT
        if self.words[head].lower() in _PLACE_PREPOSITIONS:
            return Function.PLACE
        return Function.COMPLEMENT if self.tags[self.heads[head]].startswith("N") else Function.OBLIQUE

    def noun_flags(self, i: int) -> int:
        words, is_name = self.words, self.tags[i] == "NNP"
        flags = _GENDERS.get(words[i].lower(), 0) if not is_name or i not in self.children else 0
        for child in self.children.get(i, ()):
            dep = self.deps[child]
            if dep == "det":
                flags |= Flag.DEFINITE if words[child].lower() in _DEFINITE else Flag.INDEFINITE
            elif dep == "poss":
                flags |= Flag.POSSESSED
            elif dep == "relcl":
                flags |= Flag.DESCRIBED
                if any(words[k] in ("who", "whom") for k in self.children.get(child, ())):
                    flags |= Flag.PERSON
            elif dep == "appos":
                flags |= Flag.DESCRIBED | _GENDERS.get(words[child], 0)
            elif is_name and dep in ("compound", "nmod"):
                flags |= _GENDERS.get(words[child].lower().rstrip("."), 0)
        if self.deps[i] == "appos":
            flags |= _GENDERS.get(words[self.heads[i]], 0)
        return flags

    def last_conjunct(self, i: int) -> int | None:
        """The last conjunct, if `i` is the first of some that `and` joins."""
        last, is_joined = i, False
        while True:
            children = self.children.get(last, ())
            is_joined |= any(self.words[child] == "and" for child in children)
            following = [child for child in children if self.deps[child] == "conj"]
            if not following:
                return last if is_joined and last > i else None
            last = following[-1]

    def is_pleonastic(self, i: int) -> bool:
        """Whether an `it` stands for nothing, or for a clause: `it rained`, `it is hard to say`."""
        deps, tags, head = self.deps, self.tags, self.heads[i]
        verb, children = self.words[head].lower(), self.children.get(head, [])
        if deps[i] == "dobj":
            return verb in _IDIOMS
        if deps[i] not in _SUBJECTS:
            return False
        predicates = [k for k in children if deps[k] in ("acomp", "attr", "oprd", "advmod", "npadvmod")]
        later = [k for parent in (head, *predicates) for k in self.children.get(parent, ()) if k > parent]
        clauses = [k for k in later if self._is_clause(k)]
        if verb in _WEATHER or any(self.words[k].lower() in _WEATHER for k in clauses):
            return True
        if not tags[head].startswith("V"):
            return bool(clauses) or verb in _AMBIENT
        if verb in _COPULAS:
            is_cleft = any(deps[k] == "relcl" and tags[self.heads[k]] in ("NNP", "PRP") for k in later)
            is_ambient = any(self.words[k].lower() in _AMBIENT or tags[k] == "CD" for k in predicates)
            return bool(clauses) or is_cleft or is_ambient
        if deps[i] == "nsubjpass":
            purposes = [k for k in clauses if deps[k] == "advcl" and tags[k] == "VB"]
            return any(deps[k] != "xcomp" or verb in _IMPERSONAL for k in clauses if k not in purposes)
        return verb in _RAISING_VERBS or (verb in _COST_VERBS and bool(clauses))

    def _is_clause(self, i: int) -> bool:
        if self.deps[i] in ("ccomp", "xcomp", "csubj"):
            return True
        return self.deps[i] == "advcl" and any(
            self.tags[k] == "TO" or self.words[k] in _WH_WORDS or self.words[k] == "that"
            for k in self.children.get(i, ())
        )


def _enclosure_flags(parse: "Parse", first: int, last: int) -> list[int]:
    """QUOTED and BRACKETED for each token. A quotation may have begun in an earlier sentence."""
    flags = [0] * (last - first)
    opened: dict[int, int] = {}
    closed: set[int] = set()
    spans = []
    for i, word in enumerate(parse.words[first:last]):
        if word not in _PUNCTUATION:
            continue
        flag = Flag.BRACKETED if word in "()[]" else Flag.QUOTED
        follows_space = i == 0 or parse.ends[first + i - 1] < parse.starts[first + i]
        if word in "([" or word in _OPENING or (word == '"' and follows_space and flag not in opened):
            opened.setdefault(flag, i)
        elif flag in opened or flag not in closed:
            spans.append((flag, opened.pop(flag, 0), i))
            closed.add(flag)
    for flag, start, end in spans + [(flag, start, len(flags)) for flag, start in opened.items()]:
        flags[start:end] = [before | flag for before in flags[start:end]]
    return flags


def detect_markables(
    parse: "Parse", span: tuple[int, int], phrases: Mapping[int, tuple[int, int, int]]
) -> tuple[Markable, ...]:
    """In the order of the text. `phrases` has the start, end and role of the phrase that each token heads."""
    first, last = span
    words, tags, deps, heads, origin = parse.words, parse.tags, parse.deps, parse.heads, parse.starts[first]
    tree, enclosed = _Tree(parse, first, last), _enclosure_flags(parse, first, last)
    found, reached = [], 0
    for i in range(first, last):
        if i in phrases:
            start, end, role = phrases[i]
            if end <= reached:  # `England` in `Bank of England`
                continue
            kind = Kind.PLURAL if tags[i][-1] == "S" else Kind.NAME if tags[i] == "NNP" else Kind.NOUN
            flags = tree.noun_flags(i)
        elif words[i] in _PRONOUNS:
            kind = _PRONOUNS[words[i]]
            if kind == Kind.IT and tree.is_pleonastic(i):
                continue
            start, end, role = parse.starts[i] - origin, parse.ends[i] - origin, parse.role(i)
            flags = Flag.REFLEXIVE * ("sel" in words[i])
        else:
            continue
        reached, anchor = end, i
        while deps[anchor] in ("conj", "appos") and first <= heads[anchor] < anchor:
            flags |= Flag.CONJUNCT if deps[anchor] == "conj" else Flag.APPOSITIVE
            anchor = heads[anchor]
        function = tree.function(anchor)
        verb, path_flags = tree.clause(anchor if anchor in tree.finite else heads[anchor])
        parent, main = tree.parent_clause(verb)
        flags |= path_flags | main | enclosed[i - first]
        if function == Function.SUBJECT and words[verb] in _SPEECH_VERBS:
            flags |= Flag.SPEAKER
        if deps[i] != "conj" and i in tree.children and (final := tree.last_conjunct(i)) is not None:
            whole = flags & ~(Flag.MALE | Flag.FEMALE)
            until = parse.ends[final] - origin
            found.append(Markable(start, until, role, Kind.GROUP, function, tree.finite[verb], parent, whole))
            flags |= Flag.CONJUNCT
        found.append(Markable(start, end, role, kind, function, tree.finite[verb], parent, flags))
    return tuple(found)

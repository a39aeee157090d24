"""Name normalisation: the keys by which phrases and entities are compared, and the variants of one name."""

import re
import unicodedata


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_QUALIFIER = re.compile(r"(?<=\S)\s*\([^()]*\)$")
_POSSESSIVE = re.compile(r"['’]s\b")
_WORD = re.compile(r"[^\W_]+")
_UNDECOMPOSED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "þ": "th"})
_ARTICLES = word_set("the a an")
_COMPANY = word_set("inc incorporated ltd corp corporation co llc plc gmbh")
LINKING_WORDS = word_set("of and for the in on")
_IRREGULAR_PLURALS = {
    "children": "child",
    "feet": "foot",
    "geese": "goose",
    "halves": "half",
    "knives": "knife",
    "leaves": "leaf",
    "lives": "life",
    "men": "man",
    "mice": "mouse",
    "movies": "movie",
    "news": "news",
    "series": "series",
    "species": "species",
    "teeth": "tooth",
    "wives": "wife",
    "wolves": "wolf",
    "women": "woman",
}
TITLES = word_set("""
    mr mrs ms miss mx dr prof sir dame lord lady madam madame monsieur mme herr frau senor senora hon rev fr
    gen col lt maj capt sgt cpl adm cmdr gov sen rep pres supt det insp ceo cfo cto coo pm mp
    abbot actor actress admiral adviser advisor agent ambassador analyst archbishop architect artist astronaut
    attorney aunt author baron baroness biologist bishop boss brother candidate captain cardinal chair chairman
    chairperson chairwoman champion chancellor chef chemist chief coach cofounder colleague colonel commander
    commissioner composer comrade congressman congresswoman constable corporal councillor councilman count
    countess cousin dean defendant defender deputy designer detective developer director doctor driver duchess
    duke earl economist editor emperor empress engineer entrepreneur executive explorer father founder general
    goalkeeper governor historian host imam inspector inventor investor journalist judge justice king lawyer
    leader lieutenant major manager marshal mathematician mayor midfielder minister mother musician novelist
    nurse officer owner painter partner pastor philosopher photographer physicist pilot player poet politician
    pope premier president prince princess principal private producer professor prosecutor quarterback queen rabbi
    reporter representative researcher reverend scientist secretary senator sergeant sheikh sheriff singer sister
    speaker spokesman spokesperson spokeswoman striker sultan superintendent teacher treasurer tsar uncle writer
""")
_ADJECTIVES = word_set("""
    young old elderly late former poor dear little famous veteran legendary ambitious brilliant giant tiny
    rival modern ancient medieval historic central downtown northern southern eastern western sunny rainy
    african american arab asian australian austrian belgian brazilian british canadian chinese czech danish dutch
    egyptian english european finnish french german greek hungarian indian iranian irish israeli italian japanese
    korean mexican nigerian norwegian polish portuguese roman russian scottish soviet spanish swedish swiss
    turkish ukrainian welsh born based led owned
""")
_PARTICIPLE = re.compile(r"\w{4,}(?:[^er]ed|ing)")
_SUFFIXES = word_set("""
    inc incorporated ltd limited corp corporation co company llc llp lp plc gmbh ag kg se sa sas sarl spa srl nv
    bv ab as asa oy oyj pty pte lda group holdings holding jr sr phd md esq
""")
# A name that ends in one of these is not a person's, so its first words are no title and no given name.
_NON_PERSON_HEADS = word_set("""
    academy act agency airlines airport army assembly association avenue award bank bay beach board bridge building
    castle center centre channel church city club college commission committee conference council county court cup
    department district electric empire festival force foundation games hall hill hospital hotel house institute
    island islands journal lake league library mills motors mountain mountains museum navy news office park party
    post press prize province railway records republic river road school sea service society square stadium state
    states station street team theatre times union university valley war
""")
_NOT_GIVEN = _ADJECTIVES | word_set(
    "new north south east west united national international royal great grand san los"
)


def normalise(name: str) -> str:
    """Drop case, accents, punctuation, a leading article, possessives, `Inc.` and a trailing `(film)`."""
    text = name.casefold()
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text.translate(_UNDECOMPOSED))
        text = "".join(c for c in decomposed if not unicodedata.combining(c))
    if text.endswith(")"):
        text = _QUALIFIER.sub("", text)
    if "'" in text or "’" in text:
        text = _POSSESSIVE.sub("", text)
    words = _WORD.findall(text.replace(".", ""))
    if len(words) > 1 and words[0] in _ARTICLES:
        del words[0]
    if len(words) > 1 and words[-1] in _COMPANY:
        del words[-1]
    return " ".join(words)


def singular(key: str) -> str:
    """The key with its last word in the singular. Both sides use it, so it need only be consistent."""
    lead, space, word = key.rpartition(" ")
    if word in _IRREGULAR_PLURALS:
        word = _IRREGULAR_PLURALS[word]
    elif word.endswith("ies") and len(word) > 4:
        word = word[:-3] + "y"
    elif word.endswith(("sses", "shes", "ches", "xes")):
        word = word[:-2]
    elif word.endswith("s") and len(word) > 3 and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    return lead + space + word


def phrase_key(text: str, *, proper: bool) -> str:
    key = normalise(text)
    return key if proper else singular(key)


def name_keys(name: str) -> tuple[str, ...]:
    """A name that ends in a lower-case word may be a plural (`dogs`) or not (`bill gates`): it gets both."""
    key = normalise(name)
    if not key:
        return ()
    if name.rpartition(" ")[2].islower() and name[-1] != ")" and (other := singular(key)) != key:
        return key, other
    return (key,)


def tails(key: str) -> list[str]:
    """What is left of a key as its leading words are dropped, longest first.

    Nothing is dropped across a word such as `of`: Mexico is not short for the Gulf of Mexico.
    """
    found: list[str] = []
    while True:
        word, _, key = key.partition(" ")
        if not key or word in LINKING_WORDS or key.partition(" ")[0] in LINKING_WORDS:
            return found
        found.append(key)


def head(key: str) -> str:
    return key.rpartition(" ")[2]


def without_titles(key: str) -> str:
    """`Tolvane Chief Executive Voss` and `Young Voss` are `Voss`."""
    words = key.split()
    if words[-1] in _NON_PERSON_HEADS:
        return key
    last = max((i for i, word in enumerate(words[:-1]) if word in TITLES or word in _ADJECTIVES), default=-1)
    if last < 0 and len(words) > 1 and _PARTICIPLE.fullmatch(words[0]):
        last = 0
    return key if LINKING_WORDS.intersection(words[last + 1 :]) else " ".join(words[last + 1 :])


def without_suffixes(key: str) -> str:
    """`Tolvane Holdings S.A.` is `Tolvane`."""
    words = key.split()
    while len(words) > 1 and (words[-1] in _SUFFIXES or words[-1] == "and"):
        words.pop()
    return " ".join(words)


def _agree(one: str, other: str) -> bool:
    return one == other or (min(len(one), len(other)) == 1 and one[0] == other[0])


def _split_initials(words: list[str]) -> list[str]:
    """The key of `J.K. Rowling` has its initials in one word."""
    run = len(words) == 1 and len(words[0]) in (2, 3) and not re.search("[aeiouy]", words[0])
    return list(words[0]) if run else words


def may_be_one_person(one: str, other: str) -> bool:
    """Whether two names with given names or initials differ only in how fully they give them."""
    (*given, surname), (*other_given, other_surname) = one.split(), other.split()
    if surname != other_surname or surname in _NON_PERSON_HEADS or not given or not other_given:
        return False
    if LINKING_WORDS.intersection(given + other_given) or _NOT_GIVEN.intersection((given[0], other_given[0])):
        return False
    given, other_given = _split_initials(given), _split_initials(other_given)
    return max(len(given), len(other_given)) <= 3 and all(map(_agree, given, other_given))

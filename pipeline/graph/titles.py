"""The ways in which people write one name: with titles, initials, middle names and company suffixes.

Everything here works on name keys, which are in lower case and have no punctuation.
"""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TITLES = _words("""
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
_ADJECTIVES = _words("""
    young old elderly late former poor dear little famous veteran legendary ambitious brilliant giant tiny
    rival modern ancient medieval historic central downtown northern southern eastern western sunny rainy
    african american arab asian australian austrian belgian brazilian british canadian chinese czech danish dutch
    egyptian english european finnish french german greek hungarian indian iranian irish israeli italian japanese
    korean mexican nigerian norwegian polish portuguese roman russian scottish soviet spanish swedish swiss
    turkish ukrainian welsh born based led owned
""")
_PARTICIPLE = re.compile(r"\w{4,}(?:[^er]ed|ing)")
SUFFIXES = _words("""
    inc incorporated ltd limited corp corporation co company llc llp lp plc gmbh ag kg se sa sas sarl spa srl nv
    bv ab as asa oy oyj pty pte lda group holdings holding jr sr phd md esq
""")
# A name that ends in one of these is not a person's, so its first words are no title and no given name.
_THINGS = _words("""
    academy act agency airlines airport army assembly association avenue award bank bay beach board bridge building
    castle center centre channel church city club college commission committee conference council county court cup
    department district electric empire festival force foundation games hall hill hospital hotel house institute
    island islands journal lake league library mills motors mountain mountains museum navy news office park party
    post press prize province railway records republic river road school sea service society square stadium state
    states station street team theatre times union university valley war
""")
_NOT_GIVEN = _ADJECTIVES | _words(
    "new north south east west united national international royal great grand san los"
)
_LINKING = _words("of and for the in on")


def untitled(key: str) -> str:
    """`Tolvane Chief Executive Voss` and `Young Voss` are `Voss`."""
    words = key.split()
    if words[-1] in _THINGS:
        return key
    last = max((i for i, word in enumerate(words[:-1]) if word in TITLES or word in _ADJECTIVES), default=-1)
    if last < 0 and len(words) > 1 and _PARTICIPLE.fullmatch(words[0]):
        last = 0
    return key if _LINKING.intersection(words[last + 1 :]) else " ".join(words[last + 1 :])


def unsuffixed(key: str) -> str:
    """`Tolvane Holdings S.A.` is `Tolvane`."""
    words = key.split()
    while len(words) > 1 and (words[-1] in SUFFIXES or words[-1] == "and"):
        words.pop()
    return " ".join(words)


def _agree(one: str, other: str) -> bool:
    return one == other or (min(len(one), len(other)) == 1 and one[0] == other[0])


def _given(words: list[str]) -> list[str]:
    """The key of `J.K. Rowling` has its initials in one word."""
    run = len(words) == 1 and len(words[0]) in (2, 3) and not re.search("[aeiouy]", words[0])
    return list(words[0]) if run else words


def may_be_one_person(one: str, other: str) -> bool:
    """Whether two names with given names or initials differ only in how fully they give them."""
    (*given, surname), (*other_given, other_surname) = one.split(), other.split()
    if surname != other_surname or surname in _THINGS or not given or not other_given:
        return False
    if _LINKING.intersection(given + other_given) or _NOT_GIVEN.intersection((given[0], other_given[0])):
        return False
    given, other_given = _given(given), _given(other_given)
    return max(len(given), len(other_given)) <= 3 and all(map(_agree, given, other_given))

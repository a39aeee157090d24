"""A cheap check that a text is English, for a warning. In doubt it says that it is."""

import re

_SAMPLE = 1200
_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"


def _words(*lists: str) -> frozenset[str]:
    return frozenset(" ".join(lists).split())


# Neither list holds words that both sides use often: a, in, is, was, die, no, on, to, as.
_ENGLISH = _words(
    "the and of that with for from this which were are been has have had by it its he she they you his her",
    "their not but or be at would can when there who what our your than then after into about",
)
_FOREIGN = _words(
    # German
    "der das und ist nicht ein eine einen einem mit dem den sich auf für von zu im er sie es wir ich sehr",
    "auch wird wurde sind nach bei aus",
    # French
    "le la les de des du un une et est dans pour qui que sur avec il elle ils au aux ce cette sont nous",
    "vous je ne pas très été",
    # Spanish, Portuguese, Italian, Romanian
    "el los las del en y una por con para se su sus muy está pero como más al lo ella fue",
    "os um uma não é da dos das na em ele ela muito com foi",
    "di che è della nel nella gli non sono molto anche alla più și este cu pe în",
    # Dutch and Scandinavian
    "het een van niet zijn op voor hij zij ook naar te och att är det som på inte han hon med jag og ikke",
    "til af av har jeg",
    # Polish, Czech, Hungarian, Finnish, Turkish, Indonesian, Vietnamese
    "się nie jest że bardzo jak w z jsou není ve az egy és hogy nem ja ei oli hän että ovat bir bu için",
    "çok ile yang dan itu dengan tidak ini ke dari untuk và của là không có",
)


def looks_english(content: str) -> bool:
    """Judged on the start and the middle, so that an opening quotation does not decide."""
    middle = max(_SAMPLE, len(content) // 2)
    words = _WORD.findall(f"{content[:_SAMPLE]} {content[middle : middle + _SAMPLE]}")
    english = sum(word.lower() in _ENGLISH for word in words)
    if english * 8 >= len(words):
        return True
    letters = "".join(words)
    if sum(letter > _LAST_LATIN for letter in letters) > max(8, len(letters) / 2):
        return False
    # Capitals are left out, since names such as Los Angeles and La Paz are at home in English.
    foreign = [word for word in words if word in _FOREIGN]
    if len(set(foreign)) >= 3 and len(foreign) > max(3 * english, len(words) / 10):
        return False
    # A language that is not listed still shows by its accents and its lack of English words.
    plain = [word for word in words if word.islower()]
    accented = sum(not word.isascii() for word in plain)
    return accented < max(4, len(plain) / 6) or english * 30 > len(words)

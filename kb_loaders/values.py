"""Numbers and dates, which a table writes just as it writes names."""

import re

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    r"oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_TIME = r"\d\d?:\d\d[\d:.]*+(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+][\d:]++))?"
_DATE = (
    rf"{_WEEKDAY}(?:(?:{_DAY}(?: of |[-. /]+))?{_MONTH}(?:[-, /]+{_DAY})?(?:[-, /]+\d{{2,4}})?|"
    rf"\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?|\d[\d#]*+(?:[-/.] ?[\d#]++)++\.?)"
)
_NUMBER = r"[-+−]?[$€£¥]? ?[-+−]?[.,]?\d[\d.,'’ ]*+(?:e[-+]?\d++|[mb]illion)?[%$€£¥]?"
_VALUE = re.compile(rf"{_NUMBER}|{_TIME}|{_DATE}(?:,?[ t]{_TIME})?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


def is_value(name: str) -> bool:
    return bool(_DIGIT.search(name) and _VALUE.fullmatch(name))

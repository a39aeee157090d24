"""Bytes to text, for knowledge files and for documents."""

import codecs
import re

# No code page is a candidate: a stream's start cannot rule one in or out, and a wrong guess between
# them turns accents into other letters unnoticed.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def codec_of(start: bytes) -> tuple[str, str]:
    """The encoding and the error handler for a stream that begins so.

    A byte that is not UTF-8 comes out as a surrogate, which `translate(WINDOWS_1252)` makes a character.
    """
    import chardet

    found = chardet.detect(start, include_encodings=_UNICODE, no_match_encoding=None)
    encoding = codecs.lookup(found["encoding"] or "utf-8").name
    return encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace"


def has_stray_bytes(text: str) -> bool:
    try:
        text.encode()  # Many times quicker than a search for surrogates.
    except UnicodeEncodeError:
        return True
    return False


def is_binary(opening: str) -> bool:
    return len(_CONTROL.findall(opening)) > max(2, len(opening) // 50)

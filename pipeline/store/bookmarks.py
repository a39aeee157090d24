"""The transaction number inside a bookmark, which is the only place where the Community edition shows it.

The layout is not documented. A bookmark that does not fit it exactly gives None, and callers then trust no cache.
"""

import base64
from collections.abc import Collection

_SYSTEM_DATABASE = (1).to_bytes(16)
# PackStream's markers: a short list, 16 bytes, and the sizes of the integers above 127.
_LIST, _UUID = 0x90, b"\xcc\x10"
_INTEGER_SIZES = {0xC9: 2, 0xCA: 4, 0xCB: 8}


def transaction_number(bookmarks: Collection[str]) -> int | None:
    """A bookmark is `FB:` and, in base 64, a list of (database id, transaction) and an empty list."""
    try:
        (bookmark,) = bookmarks
        data = base64.b64decode(bookmark.removeprefix("FB:"), validate=True)
        numbers, rest = [], data[1:]
        for _ in range(data[0] - _LIST):
            marker, database, first, rest = rest[:2], rest[2:18], rest[18], rest[19:]
            if marker != _UUID:
                return None
            size = 0 if first < 0x80 else _INTEGER_SIZES[first]
            if database != _SYSTEM_DATABASE:
                numbers.append(int.from_bytes(rest[:size]) if size else first)
            rest = rest[size:]
        return numbers[0] if len(numbers) == 1 and rest == bytes([_LIST]) else None
    except (ValueError, IndexError, KeyError):
        return None

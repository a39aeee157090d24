"""Where the sentences of a parsed paragraph end."""

from collections.abc import Iterator, Sequence

_CLOSERS = frozenset("\"')]”’»")


def sentence_spans(
    words: Sequence[str], starts: Sequence[int], breaks: Sequence[int]
) -> Iterator[tuple[int, int]]:
    """Token ranges of the sentences. A sentence ends only at end punctuation followed by a space.

    `starts` are the words' offsets, and `breaks` is 1 where the parser begins a sentence.
    """
    first = 0
    for i in range(1, len(words)):
        if starts[i] == starts[i - 1] + len(words[i - 1]):
            continue
        mark = i - 1
        while mark > first and words[mark] in _CLOSERS:
            mark -= 1
        if words[mark][-1] in ".?!…" and _ends_sentence(words, breaks, mark, i):
            yield first, i
            first = i
    if first < len(words):
        yield first, len(words)


def _ends_sentence(words: Sequence[str], breaks: Sequence[int], mark: int, following: int) -> bool:
    if 1 in breaks[mark + 1 : following + 1]:
        return True
    # The parser misses some ends; a full stop after a word that is no abbreviation leaves no doubt.
    before = words[mark - 1] if mark else ""
    opening = "".join(words[following : following + 2]).lstrip("\"'(")
    plain = len(before) > 4 or (len(before) > 2 and before.islower() and before != "etc")
    return words[mark] == "." and plain and opening[:1].isupper()

"""What `explain` says of thirty everyday texts, each sound and with one fault: python benchmarks everyday"""

import re
from collections import Counter
from pathlib import Path

from workspace import publish

import coherence

_CHOICE = re.compile(r"\[\[(.*?)\|(.*?)\]\]", re.DOTALL)


def versions() -> list[tuple[str, str, str, str, range]]:
    """The kind of text, its fault, both versions, and the characters of the faulty one that the fault touches."""
    found = []
    for entry in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split("=== ")[1:]:
        title, _, text = entry.strip().partition("\n")
        sound, faulty = (_CHOICE.sub(side, text) for side in (r"\1", r"\2"))
        first = _CHOICE.search(text)
        found.append(
            (*title.split(": "), sound, faulty, range(first.start(), first.start() + len(first[2]) + 1))
        )
    return found


def main() -> None:
    texts, tally = versions(), Counter()
    explained = coherence.explain(texts=[text for version in texts for text in version[2:4]])
    for (kind, fault, _, _, span), sound, faulty in zip(texts, explained[::2], explained[1::2], strict=True):
        marks = [sentence for sentence in faulty.sentences if sentence.weak]
        right = [
            sentence
            for sentence in marks
            if sentence.start < max(span.stop - 1, span.start + 1) and span.start < sentence.end
        ]
        counts = {
            "Texts": True,
            "Sound version marked": any(sentence.weak for sentence in sound.sentences),
            "Sound version called `sound`": sound.verdict == "sound",
            "Fault marked": bool(right),
            "Named rightly": any(sentence.fault == fault for sentence in right),
            "Faulty version scores lower": faulty.score < sound.score,
        }
        tally.update({(row, name): int(yes) for name, yes in counts.items() for row in (fault, "all")})
        print(f"{kind}, {fault}: {sound.verdict} {sound.score:.2f}, {faulty.verdict} {faulty.score:.2f}")
        for side, explanation in ("sound", sound), ("faulty", faulty):
            for sentence in explanation.sentences:
                if sentence.weak:
                    print(f"  {side}: {sentence.text}\n    {sentence.fault}: {sentence.note}")
    faults = [*dict.fromkeys(version[1] for version in texts), "all"]
    publish(
        "everyday",
        ["Fault", *counts],
        ([row, *(tally[row, n] for n in counts)] for row in faults),
    )

"""Choose the starter facts from those that `coherence extract-kb` found, and write them into the package.

coherence extract-kb TRAIN_FILES... -o extracted.tsv
python scripts/build_starter.py extracted.tsv
"""

import lzma
import sys
from collections import Counter
from pathlib import Path

TARGET = Path(__file__).parent.parent / "pipeline" / "data" / "starter.tsv.xz"
# More would fit in 5 MB, but every first run waits for them to load.
ROWS = 250_000


def chosen(rows: list[list[str]]) -> list[list[str]]:
    """The facts most likely to link some other text: those of pairs that several articles relate, and then
    those between things that several articles mention, the more specific first."""
    articles: dict[object, set[str]] = {}
    for row in rows:
        origins = {origin.partition("#")[0] for origin in row[9].split("|")}
        for key in row[4], row[6], frozenset((row[4], row[6])):
            articles.setdefault(key, set()).update(origins)

    taken: Counter[frozenset[str]] = Counter()
    ranked = []
    for row in sorted(rows, key=lambda row: -int(row[7])):
        pair = frozenset((row[4], row[6]))
        rarer, commoner = sorted(len(articles[key]) for key in pair)
        taken[pair] += 1
        support = len(articles[pair])
        if rarer > 1 and taken[pair] <= support:
            ranked.append(
                (support * support * rarer**0.5 / commoner**0.5 * min(rarer, 10) / taken[pair], row)
            )
    ranked.sort(key=lambda entry: -entry[0])
    return sorted((row for _, row in ranked[:ROWS]), key=lambda row: row[4:7])


def main() -> None:
    with Path(sys.argv[1]).open(encoding="utf-8") as file:
        rows = chosen([line.rstrip("\n").split("\t") for line in file])
    with lzma.open(TARGET, "wt", encoding="utf-8", newline="\n") as file:
        for number, row in enumerate(rows, 1):
            # One origin is enough to credit a fact to its article.
            print(number, *row[1:9], row[9].partition("|")[0], sep="\t", file=file)
    print(f"{len(rows):,} facts, {TARGET.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()

"""Precision and recall of pronoun links on GAP and LitBank."""

import csv
import random
import re
import tarfile
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from workspace import arguments, publish

from coherence.graph import Document
from coherence.graph.names import normalise
from coherence.nlp.aliases import resolve_aliases
from coherence.nlp.coreference import CorefLink, resolve_pronouns
from coherence.nlp.coreference.mentions import Flag, Function, Kind
from coherence.nlp.parser import Parser
from coherence.readers import Passage

GAP_FILES = {"train": "development", "dev": "validation", "test": "test"}
LITBANK_PARTS = {"train": slice(80), "dev": slice(80, 90), "test": slice(90, 100)}
FORMS = {
    form: forms.split()[0]
    for forms in (
        "he him his himself",
        "she her hers herself",
        "it its itself",
        "they them their theirs themselves",
    )
    for form in forms.split()
}
# A sentence's number and an offset in its text.
Place = tuple[int, int]


class Labelled(NamedTuple):
    """`pronouns` has the word and the entity of those that are scored, and `entities` those of the mentions.

    A GAP pronoun's entity is 0, and that of a false candidate is 1. Where both are false, nothing has 0.
    """

    document: Document
    pronouns: dict[Place, tuple[str, int]]
    entities: dict[Place, int]
    is_whole: bool
    given: str = ""


def _parsed(parser: Parser, passages: Sequence[Passage]) -> list[Document]:
    return [resolve_aliases(document) for document in parser.parse(passages)]


def _gap_example(row: dict[str, str], document: Document) -> Labelled:
    # Cleaning changes spaces and quotes, so a place is counted in letters.
    letters = [
        (i, m.start()) for i, s in enumerate(document.sentences) for m in re.finditer("[A-Za-z]", s.text)
    ]

    def place(offset: int) -> Place:
        return letters[min(len(re.findall("[A-Za-z]", row["Text"][:offset])), len(letters) - 1)]

    spans = {c: (place(at := int(row[f"{c}-offset"])), place(at + len(row[c]) - 1)) for c in "AB"}
    words = {c: set(normalise(row[c]).split()) for c in "AB"}
    entities = {}
    for i, sentence in enumerate(document.sentences):
        for phrase in sentence.phrases:
            written = set(normalise(sentence.text[phrase.start : phrase.end]).split())
            named = [c for c, (a, b) in spans.items() if (i, phrase.start) <= b and a < (i, phrase.end)]
            if not named and phrase.proper:
                named = [c for c in "AB" if written <= words[c] or words[c] <= written]
            if named:
                entities[i, phrase.start] = int(any(row[f"{c}-coref"] == "FALSE" for c in named))
    given = "".join(row[c] for c in "AB" if row[f"{c}-coref"] == "TRUE")
    pronoun = {place(int(row["Pronoun-offset"])): (FORMS[row["Pronoun"].lower()], 0)}
    return Labelled(document, pronoun, entities, False, given)


def gap(data: Path, part: str, parser: Parser) -> list[Labelled]:
    with (data / f"corpora/coreference/gap/gap-{GAP_FILES[part]}.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    # GAP writes an opening quote as `` and each letter outside ASCII as *, which would be read as markup.
    texts = (row["Text"].replace("``", '"').replace("''", '"').replace("*", "é") for row in rows)
    passages = [Passage(row["ID"], "gap", text) for row, text in zip(rows, texts, strict=True)]
    return list(map(_gap_example, rows, _parsed(parser, passages)))


def _conll(text: str) -> Iterator[tuple[str, list[tuple[int, int, int]]]]:
    """Each sentence as it would be written, with the start, end and entity of its mentions."""
    for block in re.sub(r"(?m)^#.*\n?", "", text).strip("\n").split("\n\n"):
        written, mentions, opened, is_tight = "", [], defaultdict(list), True
        for columns in (line.split("\t") for line in block.split("\n")):
            word = columns[3]
            opens = word in "(“‘" or (word == '"' and written.count('"') % 2 == 0)
            closes = re.fullmatch(r"[.,;:!?)”’\"]|n['’]t|['’](s|d|m|ll|re|ve)", word) and not opens
            written += word if is_tight or closes else f" {word}"
            is_tight = opens
            for begins, entity, ends in re.findall(r"(\(?)(\d+)(\)?)", columns[-1]):
                if begins:
                    opened[entity].append(len(written) - len(word))
                if ends:
                    mentions.append((opened[entity].pop(), len(written), int(entity)))
        yield written, mentions


def _litbank_example(sentences: Sequence[tuple[str, list]], document: Document) -> Labelled:
    pronouns, entities = {}, {}
    for i, ((written, mentions), sentence) in enumerate(zip(sentences, document.sentences, strict=True)):
        before, after = ([m.start() for m in re.finditer("[A-Za-z]", t)] for t in (written, sentence.text))
        if len(before) != len(after):
            raise ValueError(f"{document.id}: cleaning changed the letters of {written!r}")
        spans = []
        for start, end, entity in sorted(mentions, key=lambda m: m[1] - m[0]):
            first, last = bisect_right(before, start - 1), bisect_right(before, end - 1) - 1
            if first <= last:
                spans.append((after[first], after[last] + 1, entity))
        labels = {(start, end): entity for start, end, entity in spans}
        for match in re.finditer(r"\w+", sentence.text):
            if form := FORMS.get(match[0].lower()):
                pronouns[i, match.start()] = form, labels.get(match.span(), -1)
        taken = set()
        for one in sentence.markables:
            # `hat` lies within `the man in the hat`, but only the first phrase of a mention stands for it.
            span = next((s for s in spans if s[0] < one.end <= s[1] + 1), None)
            if span and one.kind != Kind.GROUP and (span not in taken or one.flags & Flag.APPOSITIVE):
                if one.function in (Function.MODIFIER, Function.POSSESSOR) and span[1] > one.end + 2:
                    continue
                taken.add(span)
                entities[i, one.start] = span[2]
    return Labelled(document, pronouns, entities, True)


def litbank(data: Path, part: str, parser: Parser) -> list[Labelled]:
    with tarfile.open(data / "corpora/coreference/litbank/conll.tar.gz") as archive:
        files = {m.name: archive.extractfile(m).read().decode() for m in archive if m.name.endswith(".conll")}
    names = random.Random(0).sample(sorted(files), len(files))[LITBANK_PARTS[part]]
    read = [[s for s in _conll(files[name]) if re.search("[A-Za-z]", s[0])] for name in names]
    texts = [tuple(written for written, _ in sentences) for sentences in read]
    passages = [Passage(name, "litbank", "\n".join(t), t) for name, t in zip(names, texts, strict=True)]
    return list(map(_litbank_example, read, _parsed(parser, passages)))


def outcomes(example: Labelled, links: Iterable[CorefLink]) -> Iterator[tuple[Place, str, bool, bool]]:
    """For each link that can be judged: its place, its pronoun, whether it crosses sentences, and is right."""
    phrases: dict[Place, Place] = {}
    for link in links:
        place, antecedent = (link.sentence, link.start), (link.antecedent_sentence, link.antecedent_start)
        phrases[place] = phrase = phrases.get(antecedent, antecedent)
        if place not in example.pronouns:
            continue
        form, entity = example.pronouns[place]
        if (entity < 0 or not (example.is_whole or example.given)) and phrase not in example.entities:
            continue
        judged = (phrase, antecedent) if example.is_whole else (phrase,)
        yield place, form, antecedent[0] != place[0], all(example.entities.get(p) == entity for p in judged)


def rows(
    name: str, examples: Iterable[Labelled], resolver: Callable[[Document], list[CorefLink]]
) -> list[list]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        for form, entity in example.pronouns.values():
            for group in form, "all":
                counts[group]["pronouns"] += entity >= 0 and (example.is_whole or bool(example.given))
        for _, form, crosses, is_right in outcomes(example, resolver(example.document)):
            for group in form, "all":
                counts[group].update(
                    links=1, right=+is_right, across=+crosses, right_across=+(crosses and is_right)
                )

    def share(part: int, whole: int) -> str:
        return f"{part / whole:.1%}" if whole else "-"

    return [
        [
            *(name, form, c["pronouns"], c["links"], share(c["right"], c["links"])),
            *(share(c["right"], c["pronouns"]), c["across"], share(c["right_across"], c["across"])),
        ]
        for form in ("he", "she", "it", "they", "all")
        if (c := counts.get(form))
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--part", choices=["dev", "test"], default="test", help="only `test` is published")
    options, reader = parser.parse_args(), Parser()
    table = [
        row
        for name, read in (("GAP", gap), ("LitBank", litbank))
        for row in rows(name, read(options.data, options.part, reader), resolve_pronouns)
    ]
    header = [
        "Corpus",
        "Pronoun",
        "Pronouns",
        "Links",
        "Precision",
        "Recall",
        "Links across",
        "Precision across",
    ]
    if options.part == "test":
        publish("pronouns", header, table)
    else:
        print(*(" | ".join(map(str, row)) for row in [header, *table]), sep="\n")

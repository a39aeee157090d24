"""Make pipeline/data/pronouns.json: the lexicon, and the ranker for `he` and `she`. It takes two minutes.

python scripts/train_pronouns.py DATA
"""

import gzip
import json
import re
import sys
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parent.parent / "benchmarks"))
from pronouns import FORMS, Labelled, gap, litbank, rows

from coherence.graph.names import normalise, singular
from coherence.nlp import coreference
from coherence.nlp.coreference.candidates import EntityType, Lexicon, find_candidates
from coherence.nlp.coreference.ranker import MAX_CANDIDATES, WIDTH, instances, one_hot
from coherence.nlp.parser import Parser

# The thresholds of a link, chosen on dev.
ACROSS, WITHIN = 0.7, 0.85
FOLDS, NETWORKS, UNITS, EPOCHS, BATCHES, SCALE = 5, 6, 12, 16, 20, 200
DECAY = 0.6
# A GAP pronoun counts for more, since LitBank has four times as many and most are easy.
GAP_WEIGHT = 3.0
MAX_CHAIN = 5
_NAME = re.compile(r"(?<![\w-])[A-Z][^\W\d_]+(?:[ -](?:[A-Z]\. )*[A-Z][^\W\d_]+)*")
_PRONOUN = r"(he|his|him|himself|she|her|herself|it|its)\b"
_SOON = re.compile(rf"(?: \([^()]*\))?[^A-Z.;]{{0,80}}?\b{_PRONOUN}")
_NEXT_SUBJECT = re.compile(r"(?: \([^()]*\))? [a-z][^.]*\. (He|His|She|Her|It|Its)\b")
_PERSON_BEFORE = {
    **dict.fromkeys(["mr", "sir", "son", "brother", "father", "husband", "uncle", "king", "prince"], "he"),
    **dict.fromkeys(["daughter", "sister", "mother", "wife", "actress", "aunt", "queen", "princess"], "she"),
}
_NOUN_FILES = {
    "18": EntityType.PERSON,
    "14": EntityType.ORGANISATION,
    "28": EntityType.TIME,
    "05": EntityType.ANIMAL,
}
Counts = defaultdict[str, Counter[str]]


def texts(data: Path) -> Iterator[str]:
    for corpus in "wikipedia_leads", "wikipedia_sections", "wikinews", "onestop":
        with gzip.open(data / "corpora" / corpus / "train.jsonl.gz", "rt", encoding="utf-8") as lines:
            yield from (json.loads(line)["text"] for line in lines)


def name_counts(corpus: Iterable[str]) -> Counts:
    """For each word of a name: how often it opens a longer one, follows `the` or `in`, or precedes a pronoun."""
    counts: Counts = defaultdict(Counter)
    for text in corpus:
        for match in _NAME.finditer(text):
            words = normalise(match[0]).split()
            before = text[max(0, match.start() - 12) : match.start()].lower().replace(",", "").split()[-1:]
            before = match[0].split()[0].lower() if match[0].startswith(("The ", "In ")) else "".join(before)
            cues = []
            if soon := _SOON.match(text, match.end()):
                cues.append(FORMS[soon[1]])
            if (not before or before.endswith(".")) and (soon := _NEXT_SUBJECT.match(text, match.end())):
                cues.append(FORMS[soon[1].lower()])
            if before in ("the", "in", "at", "a", "an"):
                cues = ["thing"]
            for i, word in enumerate(words):
                titled = _PERSON_BEFORE.get(words[i - 1] if i else before)
                counts[word].update(["all", *cues])
                if titled and (i < len(words) - 1 or i == 0):
                    counts[word].update([f"given {titled}"] * 2)
                elif i == 0 and len(words) > 1:
                    counts[word].update(["opens", *(f"given {cue}" for cue in cues)])
                elif len(words) == 1:
                    counts[word].update(f"alone {cue}" for cue in cues)
    return counts


def name_type(count: Counter[str]) -> int:
    if count["thing"] > 0.3 * count["all"] + 0.5 + 2 * count["labelled"]:
        return EntityType.THING if count["all"] >= 5 else EntityType.UNKNOWN
    # Men far outnumber women in these texts, so a stray `he` after a name says less than a stray `she`.
    he, she = count["given he"], 2 * count["given she"]
    if count["alone she"] > count["alone he"] + 1:
        she += count["alone she"]
    if count["opens"] + count["labelled"] >= 0.15 * count["all"] and max(he, she) >= 2 + 0.02 * count["all"]:
        if max(he, she) >= 5 * min(he, she) + 4:
            return EntityType.MAN if he > she else EntityType.WOMAN
        if max(he, she) >= 2 * min(he, she):
            return EntityType.LIKELY_MAN if he > she else EntityType.LIKELY_WOMAN
    if (
        count["opens"] >= 0.5 * count["all"]
        and max(he, she)
        and not (min(he, she) or count["thing"] or count["it"])
    ):
        return EntityType.LIKELY_MAN if he else EntityType.LIKELY_WOMAN
    people = count["he"] + count["she"]
    if people >= 2 + 0.06 * count["all"] + 2 * count["it"]:
        return EntityType.PERSON
    is_common = count["all"] >= 15 and count["opens"] < 0.4 * count["all"]
    return (
        EntityType.THING if is_common and people < 0.03 * count["all"] + count["it"] else EntityType.UNKNOWN
    )


def names(counts: Counts, examples: Iterable[Labelled]) -> dict[str, int]:
    """The types by the counts, with the given names of these GAP examples added."""
    added: Counts = defaultdict(Counter)
    for example in examples:
        words = [word for word in normalise(example.given).split() if len(word) > 1]
        ((form, _),) = example.pronouns.values()
        if words and "*" not in example.given:
            added[words[0]].update({"labelled": 1, f"given {form}": 2 if len(words) > 1 else 1})
    types = {word: name_type(count) for word, count in counts.items() if count["all"] > 1}
    types |= {word: name_type(counts.get(word, Counter()) + count) for word, count in added.items()}
    return {word: kind for word, kind in types.items() if kind}


def nouns(data: Path, corpus: Iterable[str]) -> dict[str, int]:
    """Each noun of the corpus by its first sense in WordNet. A later sense as a person makes a ROLE."""
    used = Counter(word for text in corpus for word in re.findall(r"\b[a-z]{3,}\b", text))
    senses = defaultdict(list)
    with tarfile.open(data / "kb/wordnet/oewn-yaml.tar.gz") as archive:
        for member in archive:
            if "entries-" in member.name:
                entries = archive.extractfile(member).read().decode()
                for word, file in re.findall(r"id: '([a-z]+)%1:(\d\d)", entries):
                    senses[word].append(_NOUN_FILES.get(file, EntityType.UNKNOWN))
    types = {
        singular(word): found[0] or EntityType.ROLE * (EntityType.PERSON in found[:3])
        for word, found in sorted(senses.items(), reverse=True)
        if used[word] + used[f"{word}s"] > 1
    }
    # WordNet files these with its topmost nouns, or lists a rare sense first.
    types |= dict.fromkeys(["person", "individual", "human"], EntityType.PERSON)
    types |= dict.fromkeys(["animal", "creature"], EntityType.ANIMAL) | {
        "group": EntityType.ORGANISATION,
        "time": EntityType.TIME,
    }
    return {word: kind for word, kind in types.items() if kind}


class Batch(NamedTuple):
    """Pronouns by their antecedents. One is right, wrong, or a pronoun without a label, which `chained` names."""

    rows: torch.Tensor  # (antecedents, WIDTH)
    present: torch.Tensor  # (pronouns, MAX_CANDIDATES), as are the next two
    right: torch.Tensor
    chained: torch.Tensor
    none: torch.Tensor  # (pronouns,): 1 where having no antecedent is right
    weights: torch.Tensor


def batch(examples: Iterable[tuple[Labelled, Lexicon]]) -> Batch:
    table, labels, none, weights = [], [], [], []
    for example, lexicon in examples:
        found = find_candidates(example.document, lexicon)
        entities = [example.entities.get((one.sentence, one.start)) for one in found]
        numbers: dict[int, int] = {}
        for pronoun, antecedents, features in instances(example.document, found):
            _, entity = example.pronouns.get((found[pronoun].sentence, found[pronoun].start), ("", -1))
            is_open = not example.is_whole and not example.given
            label = np.zeros((3, MAX_CANDIDATES), dtype=np.int64)
            for i, at in enumerate(antecedents):
                if example.is_whole:
                    label[:, i] = 1, entities[at] == entity, -1
                elif at in numbers:
                    label[:, i] = 1, 0, numbers[at]
                else:
                    label[:, i] = 1, entities[at] == (None if is_open else 0), -1
            label[2, len(antecedents) :] = -1
            numbers[pronoun] = len(labels)
            table += features
            labels.append(label)
            is_reached = label[1].any() or any(not none[n] for n in label[2] if n >= 0)
            none.append(is_open or (not is_reached and (example.is_whole or entity >= 0)))
            weights.append(0 if entity < 0 else 1 if example.is_whole else GAP_WEIGHT)
    present, right, chained = torch.tensor(np.stack(labels, 1))
    hot = torch.tensor(one_hot(table))
    return Batch(
        hot, present.bool(), right.float(), chained, torch.tensor(none).float(), torch.tensor(weights)
    )


def loss(scores: torch.Tensor, of: Batch) -> torch.Tensor:
    """Minus the log of the probability of reaching a right mention, through unlabelled pronouns too."""
    padded = torch.full(of.present.shape, -1e9).masked_scatter(of.present, scores)
    probabilities = torch.nn.functional.pad(padded, (0, 1)).softmax(1)
    direct = (probabilities[:, :-1] * of.right).sum(1) + probabilities[:, -1] * of.none
    reached = direct
    for _ in range(MAX_CHAIN):
        reached = direct + (probabilities[:, :-1] * reached[of.chained] * (of.chained >= 0)).sum(1)
    return -((reached + 1e-4).log() * of.weights).sum() / of.weights.sum()


def train(batches: Sequence[Batch]) -> tuple[np.ndarray, np.ndarray]:
    """Several networks side by side, whose mean score is that of one wider network."""
    torch.manual_seed(0)
    hidden = (0.1 * torch.randn(WIDTH, NETWORKS, UNITS)).requires_grad_()
    output = (0.2 * torch.randn(NETWORKS, UNITS)).requires_grad_()
    optimiser = torch.optim.AdamW([hidden, output], weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=EPOCHS * len(batches))
    for _ in range(EPOCHS):
        for i in torch.randperm(len(batches)):
            units = (batches[i].rows @ hidden.flatten(1)).relu().unflatten(1, (NETWORKS, UNITS))
            scores = (torch.nn.functional.dropout(units, 0.1) * output).sum(2)
            optimiser.zero_grad()
            sum(loss(column, batches[i]) for column in scores.T).backward()
            optimiser.step()
            schedule.step()
    return hidden.detach().flatten(1).numpy(), output.detach().flatten().numpy() / NETWORKS


def dataset(
    counts: Counts, common: dict[str, int], snippets: list[Labelled], novels: list[Labelled]
) -> list[Batch]:
    # No example is seen with a lexicon that learned its names, or the ranker would trust the lexicon too far.
    others = ([e for i, e in enumerate(snippets) if i % FOLDS != fold] for fold in range(FOLDS))
    lexicons = [Lexicon(names(counts, examples), common) for examples in others]
    paired = [(example, lexicons[i % FOLDS]) for i, example in enumerate(snippets + novels)]
    return [batch(paired[i::BATCHES]) for i in range(BATCHES)]


def write(lexicon: Lexicon, hidden: np.ndarray, output: np.ndarray) -> None:
    stored: dict[str, object] = {"across": ACROSS, "within": WITHIN, "scale": SCALE}
    for part, types in lexicon._asdict().items():
        stored[part] = {
            s: " ".join(sorted(w for w in types if types[w] == s)) for s in sorted(set(types.values()))
        }
    for part, weights in ("hidden", hidden), ("output", output):
        stored[part] = np.rint(weights * SCALE).astype(int).tolist()
    coreference.MODEL_FILE.write_text(json.dumps(stored, separators=(",", ":")) + "\n", encoding="utf-8")


def main(data: Path) -> None:
    torch.set_num_threads(1)
    parser, corpus = Parser(), list(texts(data))
    counts, common, snippets = name_counts(corpus), nouns(data, corpus), gap(data, "train", parser)
    weights = train(dataset(counts, common, snippets, litbank(data, "train", parser)))
    write(Lexicon(names(counts, snippets), common), *weights)
    for name, read in ("GAP", gap), ("LitBank", litbank):
        print(*rows(name, read(data, "dev", parser), coreference.resolve_pronouns)[-1])


if __name__ == "__main__":
    main(Path(sys.argv[1]))

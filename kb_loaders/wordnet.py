"""Reads WordNet's nouns as facts between words, from WN-LMF XML, WNDB, or Open English WordNet's YAML or JSON.

A text gives a word and not its sense, so a word stands only for the senses that it commonly has.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .archives import Member, Unpacker
from .decoding import TextFile, codec_of
from .filters import Filters
from .labels import alias
from .model import MAX_IN_MEMORY, Alias, Fact, LoaderError, Parsed, Report, Skip, attempt
from .names import clean

KIND, INSTANCE, SYNONYM = "is a kind of", "is an instance of", "is a synonym of"
PART, MEMBER, MADE_OF = "is part of", "is a member of", "is made of"
# Links a synset, or "its-id word", to the synset or sense that says how it is used, such as "slang".
USAGE = "usage"

# The least relative frequency of a word's first sense, and of a later one.
_MIN_FREQUENCIES = 0.1, 0.25
_MAX_COUNT = 3
_MAX_HOPS = 3
_EXCLUDED_USAGE = re.compile("archaism|colloquialism|derogation|disparagement|obscenity|slang|slur")
_EXCLUDED_DEFINITION = re.compile(
    r"\b(?:offensive|derogatory|disparaging|pejorative|insulting|obscene|vulgar|slang|archaic|obsolete|"
    r"old-fashioned)\b[^;]{0,30}\b(?:term|name|word|expression)s?\b|\b(?:term of abuse|ethnic slur)|"
    r"\((?:[\w ]{0,20} )?(?:offensive|derogatory|pejorative|slang|archaic|obsolete|vulgar)\b"
)

_POINTERS = {"@": KIND, "@i": INSTANCE, "#p": PART, "#m": MEMBER, "%s": MADE_OF, ";u": USAGE}
_RELATIONS = {
    "hypernym": KIND, "instance_hypernym": INSTANCE, "holo_part": PART, "holo_member": MEMBER,
    "mero_substance": MADE_OF, "exemplifies": USAGE,
}  # fmt: skip
_INVERSES = {
    "hyponym": KIND, "instance_hyponym": INSTANCE, "mero_part": PART, "mero_member": MEMBER,
    "holo_substance": MADE_OF, "is_exemplified_by": USAGE,
}  # fmt: skip
_WNDB = ("data.noun", "index.noun", "index.sense")
_OEWN_FILE = re.compile(r"(?:entries-\w|noun\.[a-zA-Z]+)\.(?:yaml|json)")
_MAX_NESTING = 20


@dataclass
class Synset:
    words: list[str]
    definition: str = ""


@dataclass
class Wordnet:
    synsets: dict[str, Synset] = field(default_factory=dict)
    # From a predicate to its subjects' objects, all by synset id. The inner dict is an ordered set.
    relations: defaultdict[str, dict[str, dict[str, None]]] = field(default_factory=lambda: defaultdict(dict))
    # Each word's synsets, the commonest first.
    senses: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # How often a word in lower case was tagged with a sense, where the release says.
    counts: dict[tuple[str, str], int] = field(default_factory=dict)

    def relate(self, subject: str, predicate: str, other: str) -> None:
        self.relations[predicate].setdefault(subject, {})[other] = None

    def objects(self, subject: str, predicate: str) -> list[str]:
        return [other for other in self.relations[predicate].get(subject, ()) if other in self.synsets]

    def facts(self, keeps: Callable[[str, str], bool] = lambda word, synset: True) -> Iterator[Fact | Alias]:
        """A fact counts from 1 to 3, by how surely its words have these senses. `keeps` narrows the words."""
        named = {}
        for id in self.synsets:
            if names := [(name, frequency) for word, name, frequency in self._names(id) if keeps(word, id)]:
                named[id] = names
        for id, ((name, frequency), *synonyms) in named.items():
            for synonym, other_frequency in synonyms:
                yield Alias(name, synonym)
                if not name[:1].isupper():
                    yield Fact(synonym, SYNONYM, name, _count(frequency * other_frequency))
            for predicate in KIND, INSTANCE, PART, MEMBER, MADE_OF:
                for other in self._nearest(id, predicate, named.__contains__):
                    other_name, other_frequency = named[other][0]
                    if other_name != name:
                        yield Fact(name, predicate, other_name, _count(frequency * other_frequency))

    def _nearest(self, id: str, predicate: str, is_named: Callable[[str], bool]) -> list[str]:
        """The objects. A hypernym that no word stands for is replaced by its own."""
        level = self.objects(id, predicate)
        for _ in range(_MAX_HOPS - 1 if predicate in (KIND, INSTANCE) else 0):
            if not any(map(is_named, level)):
                level = list(dict.fromkeys(above for kind in level for above in self.objects(kind, KIND)))
        return list(filter(is_named, level))

    def _names(self, id: str) -> list[tuple[str, str, float]]:
        """The words that stand for a synset, each with its entity name and the sense's relative frequency."""
        synset = self.synsets[id]
        if self._has_excluded_usage(id) or _EXCLUDED_DEFINITION.search(synset.definition):
            return []
        words = synset.words
        # People are listed by surname, and then in full.
        if self.objects(id, INSTANCE) and any(word.endswith(f" {words[0]}") for word in words):
            words = sorted(words[1:], key=lambda word: not word.endswith(f" {synset.words[0]}"))
        found = []
        for word in words:
            senses = self.senses.get(word, [])
            if (
                id not in senses
                or self._is_ambiguous(word, synset)
                or self._has_excluded_usage(f"{id} {word}")
            ):
                continue
            frequency = self._frequency(word, id)
            if frequency < _MIN_FREQUENCIES[id != senses[0]]:
                continue
            if id == senses[0]:
                found.append((word, word, frequency))
            else:
                kinds = [self.synsets[kind] for kind in self.objects(id, KIND) + self.objects(id, INSTANCE)]
                found.append((word, f"{word} ({kinds[0].words[0] if kinds else id})", frequency))
        return found

    def _has_excluded_usage(self, subject: str) -> bool:
        return any(
            _EXCLUDED_USAGE.search(" ".join(self.synsets[usage].words) if usage in self.synsets else usage)
            for usage in self.relations[USAGE].get(subject, ())
        )

    def _is_ambiguous(self, word: str, synset: Synset) -> bool:
        """Names are matched whatever their case and number, so `letters` would be taken for `letter`."""
        first = synset.words[0]
        if word.islower():
            is_plural = word.endswith("s") and not word.endswith("ss") and word[:-1] in self.senses
            return len(word) < 3 or is_plural
        # Symbols, and the likes of `Energy` for a ministry and `Einstein` for a genius.
        return len(word) < 3 or (
            word != first and " " not in word and (word.lower() in self.senses or first.islower())
        )

    def _frequency(self, word: str, id: str) -> float:
        """The sense's relative frequency, smoothed by one use split by the inverse square of the rank."""
        senses = self.senses[word]
        prior = (senses.index(id) + 1) ** -2 / sum(rank**-2 for rank in range(1, len(senses) + 1))
        counts = [self.counts.get((word.lower(), sense), 0) for sense in senses]
        return float((counts[senses.index(id)] + prior) / (sum(counts) + 1))


def _count(certainty: float) -> int:
    return max(1, round(_MAX_COUNT * certainty))


def load_wordnet(path: Path) -> Wordnet | None:
    """The WordNet that a file is or holds, if any. A release has much else in it, which is not triples."""
    if not path.is_file():
        return None
    wordnet = Wordnet()
    found = False
    for member in _members(path):
        if parse := _parser_of(member):
            found = True
            try:
                parse(TextFile(member.name, member.stream, Report()), wordnet)
            except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, RecursionError) as error:
                cause = " ".join(str(error).split())[:200]
                raise LoaderError(
                    f"{member.name}: not a sound WordNet file ({cause}). Download it again."
                ) from None
    if found and not (wordnet.synsets and wordnet.senses):
        raise LoaderError(
            f"{path}: only a part of WordNet, without its nouns or the order of their senses. "
            "Give the release's whole archive, or its XML file."
        )
    _restore_case(wordnet)
    return wordnet if found else None


def wordnet_rows(wordnet: Wordnet, filters: Filters) -> list[Parsed]:
    def parse_item(item: Fact | Alias) -> Parsed:
        if isinstance(item, Alias):
            return alias(*map(clean, item)) if filters.keeps_label("alias") else Skip.FILTERED
        return filters.filter_fact(clean(item.subject), item.predicate, clean(item.object), item.sentences)

    return [attempt(parse_item, item) for item in wordnet.facts()]


def _members(path: Path) -> Iterator[Member]:
    files = [path.with_name(name) for name in _WNDB] if path.name in _WNDB else [path]
    for file in filter(Path.is_file, files):
        with closing(Unpacker(file, notes=[]).members()) as members:
            for member in members:
                yield member
                # No archive of WordNet is this large, and looking through YAGO's would take minutes.
                if file.stat().st_size > MAX_IN_MEMORY:
                    break


def _parser_of(member: Member) -> Callable[[TextFile, Wordnet], None] | None:
    if member.path.name in _WNDB:
        return (_parse_data, _parse_index, _parse_counts)[_WNDB.index(member.path.name)]
    if _OEWN_FILE.fullmatch(member.path.name):
        return _parse_oewn
    start = member.stream.peek(2048)[:2048]
    opening = start.decode(*codec_of(start)).lstrip()
    return _parse_lmf if opening.startswith("<") and "<LexicalResource" in opening else None


def _fields(text: TextFile) -> Iterator[tuple[list[str], str]]:
    """Each line's fields and its gloss. The licence at the top is indented."""
    for line in text.read().split("\n"):
        if line[:1].strip():
            fields, _, gloss = line.lstrip("\ufeff").partition(" | ")
            yield fields.split(), gloss


def _parse_data(text: TextFile, wordnet: Wordnet) -> None:
    for fields, gloss in _fields(text):
        end = 4 + 2 * int(fields[3], 16)
        words = [word.replace("_", " ") for word in fields[4:end:2]]
        if words:
            wordnet.synsets[fields[0]] = Synset(words, gloss.partition('"')[0])
        for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
            symbol, other, part_of_speech, between_words = fields[at : at + 4]
            if symbol in _POINTERS and part_of_speech == "n":
                word = int(between_words[:2], 16)
                subject = f"{fields[0]} {words[word - 1]}" if word else fields[0]
                wordnet.relate(subject, _POINTERS[symbol], other)


def _parse_index(text: TextFile, wordnet: Wordnet) -> None:
    for fields, _ in _fields(text):
        wordnet.senses[fields[0].replace("_", " ")] = fields[-int(fields[2]) :]


def _parse_counts(text: TextFile, wordnet: Wordnet) -> None:
    for (key, synset, _, count), _ in _fields(text):
        word, is_noun, _ = key.partition("%1:")
        if is_noun and int(count) > 0:
            wordnet.counts[word.replace("_", " "), synset] = int(count)


def _restore_case(wordnet: Wordnet) -> None:
    """WNDB's index is in lower case, and so lists the senses of `Turkey` among those of `turkey`."""
    listed = dict(wordnet.senses)
    wordnet.senses.clear()
    for word, ids in listed.items():
        for id in ids:
            words = wordnet.synsets[id].words if id in wordnet.synsets else []
            for spelling in [word] if word in words else [w for w in words if w.lower() == word]:
                wordnet.senses[spelling].append(id)


def _relate(wordnet: Wordnet, id: str, relation: str, other: str) -> None:
    if relation in _RELATIONS:
        wordnet.relate(id, _RELATIONS[relation], other)
    elif relation in _INVERSES:
        wordnet.relate(other, _INVERSES[relation], id)


def _parse_lmf(text: TextFile, wordnet: Wordnet) -> None:
    from lxml import etree

    parser = etree.XMLPullParser(tag=("LexicalEntry", "Synset"), encoding="utf-8", resolve_entities=False)
    # For each synset, its words by the ids of their entries and their senses: `members` may list either.
    members: dict[str, dict[str, str]] = {}
    for chunk in text.chunks():
        parser.feed(chunk.encode())
        element: Any
        for _, element in parser.read_events():
            id = element.get("id", "")
            lemma = element.find("Lemma")
            if lemma is not None and lemma.get("partOfSpeech") == "n":
                word = lemma.attrib["writtenForm"]
                for sense in element.iterfind("Sense"):
                    synset = sense.attrib["synset"]
                    wordnet.senses[word].append(synset)
                    members.setdefault(synset, {}).update({id: word, sense.get("id", id): word})
                    wordnet.counts[word.lower(), synset] = max(0, int(sense.findtext("Count") or 0))
                    for usage in sense.iterfind("SenseRelation[@relType='exemplifies']"):
                        wordnet.relate(f"{synset} {word}", USAGE, usage.attrib["target"])
            elif element.tag == "Synset" and (words := members.get(id)):
                listed = [words[member] for member in element.get("members", "").split() if member in words]
                ordered = list(dict.fromkeys([*listed, *words.values()]))
                wordnet.synsets[id] = Synset(ordered, element.findtext("Definition") or "")
                for relation in element.iterfind("SynsetRelation"):
                    _relate(wordnet, id, relation.get("relType"), relation.attrib["target"])
            element.clear()
    parser.close()


def _parse_oewn(text: TextFile, wordnet: Wordnet) -> None:
    content = text.read()
    for key, record in (json.loads(content) if content.lstrip()[:1] == "{" else _yaml(content)).items():
        if record.get("members"):
            words = [word.strip() for word in record["members"]]
            wordnet.synsets[key] = Synset(words, " ".join(record.get("definition", ())))
            for relation in record:
                for other in record[relation] if relation in _RELATIONS or relation in _INVERSES else ():
                    _relate(wordnet, key, relation, other)
            continue
        # Nouns that are spelled alike and spoken differently are `n-1` and `n-2`.
        for part_of_speech, entry in record.items():
            for sense in entry["sense"] if part_of_speech.startswith("n") else ():
                wordnet.senses[key].append(synset := sense["synset"].strip())
                for usage in sense.get("exemplifies", ()):
                    wordnet.relate(f"{synset} {key}", USAGE, usage)


def _yaml(content: str) -> Any:
    """Built from the parser's events, because `yaml.load` is slower and crashes on deep nesting."""
    import yaml

    stack: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent):
                stack[-1].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                stack.append([])
                if len(stack) > _MAX_NESTING:
                    raise ValueError("it is nested too deeply")
            elif isinstance(event, yaml.CollectionEndEvent):
                items = stack.pop()
                is_mapping = isinstance(event, yaml.MappingEndEvent)
                stack[-1].append(dict(zip(items[::2], items[1::2], strict=True)) if is_mapping else items)
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    return stack[0][0]

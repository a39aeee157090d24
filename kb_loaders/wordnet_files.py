"""WordNet as it is published: WN-LMF XML, the WNDB files, and Open English WordNet's YAML or JSON."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from .archives import Member, Unpacker
from .decoding import codec_of
from .filters import Filters
from .labels import alias
from .limits import WHOLE_FILE
from .model import Alias, Fact, LoaderError, Report
from .names import clean
from .rows import FILTERED, BadRow, Outcome
from .text import TextFile
from .wordnet import INSTANCE, KIND, MADE_OF, MEMBER, PART, USAGE, Synset, Wordnet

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
_SOURCE = re.compile(r"(?:entries-\w|noun\.[a-zA-Z]+)\.(?:yaml|json)")
_DEEPEST = 20


def gather(path: Path) -> Wordnet | None:
    """The WordNet that a file is or holds, if any. A release has much else in it, which is not triples."""
    if not path.is_file():
        return None
    wordnet = Wordnet()
    found = False
    for member in chain.from_iterable(_members(file) for file in _with_neighbours(path)):
        if reader := _reader_of(member):
            found = True
            try:
                reader(TextFile(member.name, member.stream, Report()), wordnet)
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
    _spell_senses(wordnet)
    return wordnet if found else None


def outcomes(wordnet: Wordnet, filters: Filters) -> list[Outcome]:
    def judged(item: Fact | Alias) -> Outcome:
        try:
            if isinstance(item, Alias):
                return alias(*map(clean, item)) if filters.keeps_label("alias") else FILTERED
            fact = item._replace(subject=clean(item.subject), object=clean(item.object))
        except BadRow as error:
            return error
        return fact if filters.keeps_predicate(fact.predicate) else FILTERED

    return [judged(item) for item in wordnet.facts()]


def _with_neighbours(path: Path) -> list[Path]:
    if path.name not in _WNDB:
        return [path]
    return [file for name in _WNDB if (file := path.with_name(name)).is_file()]


def _members(path: Path) -> Iterator[Member]:
    with closing(Unpacker(path, Report()).members()) as members:
        for member in members:
            yield member
            # No archive of WordNet is this large, and looking through YAGO's would take minutes.
            if path.stat().st_size > WHOLE_FILE:
                return


def _reader_of(member: Member) -> Callable[[TextFile, Wordnet], None] | None:
    if member.path.name in _WNDB:
        return (_synset_lines, _index_lines, _count_lines)[_WNDB.index(member.path.name)]
    if _SOURCE.fullmatch(member.path.name):
        return _source
    start = member.stream.peek(2048)[:2048]
    opening = start.decode(*codec_of(start)).lstrip()
    return _lmf if opening.startswith("<") and "<LexicalResource" in opening else None


def _fields(text: TextFile) -> Iterator[tuple[list[str], str]]:
    """Each line's fields and its gloss. The licence at the top is indented."""
    for line in text.whole().split("\n"):
        if line[:1].strip():
            fields, _, gloss = line.lstrip("\ufeff").partition(" | ")
            yield fields.split(), gloss


def _synset_lines(text: TextFile, wordnet: Wordnet) -> None:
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


def _index_lines(text: TextFile, wordnet: Wordnet) -> None:
    for fields, _ in _fields(text):
        wordnet.senses[fields[0].replace("_", " ")] = fields[-int(fields[2]) :]


def _count_lines(text: TextFile, wordnet: Wordnet) -> None:
    for (key, synset, _, count), _ in _fields(text):
        word, is_noun, _ = key.partition("%1:")
        if is_noun and int(count) > 0:
            wordnet.counts[word.replace("_", " "), synset] = int(count)


def _spell_senses(wordnet: Wordnet) -> None:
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


def _lmf(text: TextFile, wordnet: Wordnet) -> None:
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


def _source(text: TextFile, wordnet: Wordnet) -> None:
    content = text.whole()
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
                if len(stack) > _DEEPEST:
                    raise ValueError("it is nested too deeply")
            elif isinstance(event, yaml.CollectionEndEvent):
                items = stack.pop()
                is_mapping = isinstance(event, yaml.MappingEndEvent)
                stack[-1].append(dict(zip(items[::2], items[1::2], strict=True)) if is_mapping else items)
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    return stack[0][0]

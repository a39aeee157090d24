import random
from dataclasses import replace

import pytest
from handmade import document, parser

from coherence.graph import DocumentGraph, record
from coherence.nlp.aliases import resolve_aliases
from coherence.nlp.coreference import CorefLink, resolve_pronouns
from coherence.readers import Passage

STORY = (
    "Mira Voss founded Tolvane.",
    "She sold it in 2010.",
    "The engineers met.",
    "They agreed.",
    'Tom (her brother) said, "It is late," and he left.',
    "The ferry left at noon.",
    "It came back at six.",
)


def read(*sentences):
    (parsed,) = parser.parse([Passage("doc", "test", "\n".join(sentences), sentences)])
    return resolve_aliases(parsed)


def links(text):
    found = read(*text.split(" | "))
    return [f"{found.sentences[r.sentence].text[r.start : r.end]}={r.key}" for r in resolve_pronouns(found)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mira Voss founded Tolvane. | She sold it in 2010.", ["She=mira voss", "it=tolvane"]),
        ("The ferry left at noon. | It came back at six.", ["It=ferry"]),
        ("The engineers met. | They agreed.", ["They=engineer"]),
        ("Anna met Tom. | He smiled.", ["He=tom"]),
        ("Anna met Tom. | She smiled.", ["She=anna"]),
        ("Anna sold her boat.", ["her=anna"]),
        ("The doctor arrived late. | She apologised.", ["She=doctor"]),
        ("Anna bought a boat and sold it.", ["it=boat"]),
        ("Mira Voss founded a firm. | Voss grew rich. | She retired.", ["She=mira voss"]),
    ],
)
def test_everyday_pronouns_are_resolved(text, expected):
    assert links(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "It rained.",
        "The ferry left. | It rained.",
        "The plan failed. | It is hard to say why.",
        "The plan failed. | It seems that nobody cared.",
        "The plan failed. | It was announced that nobody would be paid.",
        "She smiled. | Anna left.",
        "Tom left. | She smiled.",
        "The truck hit the wall. | It was damaged.",
        "The boats sank. | Anna and Tom swam. | They were cold.",
        "The storm passed. | Despite its age, the wall held.",
    ],
)
def test_an_empty_or_doubtful_pronoun_links_nothing(text):
    assert links(text) == []


def test_the_antecedent_is_the_nearest_mention_even_a_pronoun():
    found = resolve_pronouns(read("Tom opened the door.", "He was tired.", "His feet hurt."))
    assert [r[:3] + r[4:] for r in found] == [(1, 0, 2, 0, 0, 3, "tom"), (2, 0, 3, 1, 0, 2, "tom")]
    assert found[0] == CorefLink(1, 0, 2, 3, 0, 0, 3, "tom")


@pytest.mark.parametrize("seed", range(5))
def test_a_reordered_document_is_resolved_as_if_it_had_been_written_so(seed):
    story, order = read(*STORY), random.Random(seed).sample(range(len(STORY)), len(STORY))
    moved = replace(story, sentences=tuple(story.sentences[i] for i in order))
    found = resolve_pronouns(moved)
    assert found == resolve_pronouns(read(*(STORY[i] for i in order))) != resolve_pronouns(story)
    assert all((r.antecedent_sentence, r.antecedent_end) <= (r.sentence, r.start) for r in found)


def test_a_long_document_is_resolved_to_its_end():
    pair = read("Anna left.", "She smiled.")
    found = resolve_pronouns(replace(pair, sentences=pair.sentences * 300, breaks=()))
    assert [(r.sentence, r.antecedent_sentence) for r in found] == [(i + 1, i) for i in range(0, 600, 2)]


def test_a_record_keeps_the_markables_and_one_without_them_gives_no_links():
    story = read(*STORY)
    kept = record.to_record(DocumentGraph(story, ()))
    assert record.from_record(kept).document == story
    for sentence in kept["sentences"]:
        del sentence["referents"]
    assert resolve_pronouns(record.from_record(kept).document) == []
    assert resolve_pronouns(document([("Anna", 3)], [("boat", 2)])) == []

import pytest
from handmade import parser
from spacy.tokens import Doc
from spacy.vocab import Vocab

from coherence.errors import InputError
from coherence.nlp import syntax
from coherence.nlp.extraction import extractions
from coherence.readers import Passage


def parsed(annotated):
    """From word/tag/dependency/head items."""
    words, tags, deps, heads = zip(*(item.split("/") for item in annotated.split()), strict=True)
    doc = Doc(Vocab(), words=list(words), tags=list(tags), deps=list(deps), heads=[int(h) for h in heads])
    return syntax.Parse(doc), doc.text


def read(annotated):
    parse, text = parsed(annotated)
    return syntax.sentence(parse, text, (0, len(parse.words)), (0, len(text)), lambda word: word[:-1])


def test_a_passive_subject_is_an_object_and_its_agent_a_subject():
    found = read(
        "Boats/NNS/nsubjpass/2 were/VBD/auxpass/2 sold/VBN/ROOT/2 by/IN/agent/2 Ana/NNP/pobj/3 in/IN/prep/2 town/NN/pobj/5"
    )
    assert found.entity_roles() == {"boat": 2, "ana": 3, "town": 1}


def test_a_noun_in_a_compound_takes_the_phrases_role():
    found = read("The/DT/det/3 old/JJ/amod/3 harbour/NN/compound/3 wall/NN/nsubj/4 fell/VBD/ROOT/4")
    assert found.entity_roles() == {"harbour": 3, "wall": 3}
    assert found.phrase_roles() == {"old harbour wall": 3}


def test_pronouns_are_not_entities():
    assert read("It/PRP/nsubj/1 broke/VBD/ROOT/1 something/NN/dobj/1").mentions == ()


def test_a_name_runs_on_through_of():
    found = read("Bank/NNP/nsubj/3 of/IN/prep/0 England/NNP/pobj/1 paid/VBD/ROOT/3")
    assert found.phrase_roles() == {"bank of england": 3, "england": 1}


def test_the_three_shapes_of_relation():
    found = extractions(
        *parsed(
            "Ana/NNP/nsubj/1 sold/VBD/ROOT/1 old/JJ/amod/3 maps/NNS/dobj/1 of/IN/prep/3 Peru/NNP/pobj/4 to/IN/prep/1 Ben/NNP/pobj/6"
        )
    )
    assert {fact[:3] for fact in found} == {
        ("Ana", "sold", "maps"),
        ("Ana", "sold to", "Ben"),
        ("Ana", "sold old maps of", "Peru"),
    }


def test_offsets_point_into_the_source():
    content = "  The caf\u0065\u0301\u00a0closed.\r\nIts owner\r\nleft.\n\n* * *\n\nNobody came."
    (document,) = parser.parse([Passage("a", "c", content)])
    assert [s.text for s in document.sentences] == ["The café closed.", "Its owner left.", "Nobody came."]
    assert [content[s.start : s.end] for s in document.sentences[1:]] == [
        "Its owner\r\nleft.",
        "Nobody came.",
    ]


def test_given_sentences_keep_their_boundaries():
    given = ("It rained. It poured.", "and then")
    (document,) = parser.parse([Passage("a", "c", "\n".join(given), given)])
    assert tuple(s.text for s in document.sentences) == given


@pytest.mark.parametrize("words", [2_100, 300_000])
def test_an_overlong_sentence_is_refused_and_its_neighbour_parsed(words):
    refused, kept = parser.parse([Passage("long", "c", "word " * words), Passage("b", "c", "It rained.")])
    assert isinstance(refused, InputError)
    assert "long" in str(refused) and "2,000 tokens" in str(refused)
    assert len(kept.sentences) == 1

from pathlib import Path

import pytest

from coherence.readers import read_texts

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "formats"


def conllu(*rows):
    """Each row is an id, a form and, if it has one, its last column."""
    cells = [(*row.split(), "_")[:3] for row in rows]
    return "".join("\t".join([key, form, *"_______", last]) + "\n" for key, form, last in cells) + "\n"


def conll2012(part, *sentences):
    rows = [
        "".join(
            f"nw/a   {part}   {index}   {word}   NN   *   -\n" for index, word in enumerate(words.split())
        )
        for words in sentences
    ]
    return f"#begin document (nw/a); part 00{part}\n" + "\n".join(rows) + "\n#end document\n"


def test_conllu(write):
    content = (
        "# newdoc id = first\n# text = Rain fell!\n"
        + conllu("1 Rain", "2 fell", "3 !")
        + conllu("1 It", "2-3 won't", "2 wo", "3 n't", "3.1 ever", "4 stop SpaceAfter=No", "5 .")
        + "# newdoc\n"
        + conllu("1 Dry", "2 now", "3 .")
    )
    assert [(text.id, text.sentences) for text in read_texts([write("a.conllu", content)])] == [
        ("first", ("Rain fell!", "It won't stop.")),
        ("a.conllu:2", ("Dry now.",)),
    ]


def test_a_conllu_sentence_is_given_even_without_its_blank_line(write):
    [text] = read_texts([write("a.conllu", conllu("1 Go", "2 .", "3 Stay").rstrip())])
    assert text.sentences == ("Go. Stay",)


def test_conll2012(write):
    content = conll2012(
        0, "Ana 's well - fed cat -LRB- Tom -RRB- did n't move /.", 'It cost $ 5 , " or so " .'
    )
    content += conll2012(1, "`` Go , '' she said .")
    assert [(text.id, text.sentences) for text in read_texts([write("a.v4_gold_conll", content)])] == [
        ("nw/a", ("Ana's well-fed cat (Tom) didn't move.", 'It cost $5, "or so".')),
        ("nw/a#1", ("“Go,” she said.",)),
    ]


def test_a_bad_document_does_not_stop_the_next(write):
    content = conll2012(0, "[WORD] [WORD]") + "#begin document (b)\nnonsense\n" + conll2012(1, "Fine .")
    withheld, broken, good = read_texts([write("a.conll", content)])
    assert "words are left out" in withheld.reason
    assert "line 7: it is not a CoNLL" in broken.reason
    assert good.content == "Fine."


def test_without_sentence_breaks_the_parser_finds_them(write):
    [text] = read_texts(
        [write("a.conll", "# begin document\n0\tGo\t_\n1\t.\t_\n2\tStay\t_\n# end document\n")]
    )
    assert (text.content, text.sentences) == ("Go. Stay", None)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the shared data folder is absent")
def test_real_files():
    treebank, coreference, novel = read_texts(
        [SAMPLES / name for name in sorted(p.name for p in SAMPLES.glob("*.conll*"))]
    )
    assert len(treebank.sentences) == (SAMPLES / "GUM_news_nasa.conllu").read_text("utf-8").count("# sent_id")
    assert "".join(coreference.content.split()) == "".join(treebank.content.split())
    assert novel.id == "158_emma_brat"
    assert " ," not in novel.content

import pytest

from coherence.nlp.parser import Parser
from coherence.readers import Passage

TEXTS = [
    "The mill was built by weavers.[1]|Its wheel broke in a flood.[2][3]|Masons mended it.[4, 7–9]|It turns.",
    'The mill closed. [12] [13]|Weavers called it "a loss."[a]|Nobody knows why.[citation needed]|Rain fell.',
    "Salt slows the growth.12|Yeast recovers later.3,5–7|Sugar speeds it.¹²|Heat stops it.(4)|Cold does not.",
    "Salt slows the growth [1].|Yeast recovers (Abe et al., 2011; cf. Ruiz 2009, p. 4).|Sugar speeds it.",
    '"The dough will not rise." (Abe, 2011, p. 4)|Bakers know this.',
    "Abe et al. [2011] weighed the dough.|Ruiz et al. (2015) baked it.|Ito et al. [3] ate it.",
    "The dough was weighed by Abe et al.|The loaf was not.",
    "The loaves are in Fig. 3, Figs. S1 and S2, Tab. 2 and Eq. (4) of Sec. IV in Vol. 2, pp. 3-9.|They rose.",
    "Some flours, e.g. Manitoba, rise well (cf. Table 2).|Others, i.e. The Rest, do not, vs. Ref. [4].",
    "We call the first side a.|Bakers call the second x.|Nobody takes vitamin C.|The end came in the U.S.|It was late.",
    "Dr. He and J. A. Abe met Prof. Ruiz at 3.5 km.|They spoke of Roe v. Wade.",
    "The count is $n! + k. M$ in all.|It costs $5.|The rest costs $6.",
    "There are two steps: 1. The dough rests.|2. The oven heats.",
    '"Is the pump dry?" she said.|"Prime it!" Mrs. Abe shouted from the yard.|"With what?" I asked.|"Water!" cried Ruiz.',
    "'Is it working?' the old man wanted to know.|'Not yet!'|He said nothing more.|'Why not?'|The handle broke.",
    "We start a multiprocessing.Pool for each core.|Each worker has a cache.Entry object.|Use store.Shelf to keep it.",
    "She ate a fig.|The baker said no.|We left.",
]


@pytest.fixture(scope="module")
def documents():
    return Parser().parse([Passage("a", "c", text.replace("|", " ")) for text in TEXTS])


@pytest.mark.parametrize("number", range(len(TEXTS)))
def test_citations_and_abbreviations_neither_join_nor_split(documents, number):
    assert "|".join(sentence.text for sentence in documents[number].sentences) == TEXTS[number]


def test_a_citation_mark_is_no_part_of_a_noun(documents):
    assert [mention.entity for mention in documents[0].sentences[0].mentions] == ["mill", "weaver"]

import pytest

from coherence.graph import names
from coherence.nlp.aliases import full_names


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("The Beatles", "beatles"),
        ("Colón", "colon"),
        ("Łódź", "lodz"),
        ("Ada's boat", "ada boat"),
        ("Ada’s boat", "ada boat"),
        ("Apple Inc.", "apple"),
        ("Alien (film)", "alien"),
        ("U.S.", "us"),
        ("Dallas/Fort Worth", "dallas fort worth"),
        ("The", "the"),
        ("(film)", "film"),
    ],
)
def test_normalise(name, key):
    assert names.normalise(name) == key


def test_only_common_nouns_lose_their_plural():
    assert names.phrase_key("iron gates", proper=False) == "iron gate"
    assert names.phrase_key("Gates", proper=True) == "gates"
    assert names.name_keys("Bill Gates") == ("bill gates",)
    assert names.name_keys("cities") == ("cities", "city")


def test_tails_stop_at_linking_words():
    assert names.tails("sir walter scott") == ["walter scott", "scott"]
    assert names.tails("northern gulf of mexico") == ["gulf of mexico"]


def test_short_forms_take_the_one_full_name():
    keys = ["gates", "bill gates", "chairman bill gates", "mr gates", "b gates", "ursula nye"]
    assert full_names(keys) == dict.fromkeys(keys[:1] + keys[2:5], "bill gates")


@pytest.mark.parametrize(
    "keys",
    [
        ["gates", "bill gates", "melinda gates"],
        ["mr roe", "mrs roe", "ana roe"],
        ["king county", "orange county"],
    ],
)
def test_an_ambiguous_short_form_is_left_alone(keys):
    assert full_names(keys) == {}

import textwrap
import time
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence.readers.text import blocks, clean, looks_english

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)
awkward = st.text("abIA1.-*•:) \n\r\t\xa0\xad\u200b\u0301\u0323é’ﬁ\u1100\u1161\u11a8\u2029\x00", max_size=40)


def texts(content):
    return [block.text for block in blocks(content)]


@pytest.mark.parametrize(
    ("raw", "canonical"),
    [
        ("cafe\u0301", "café"),
        ("\u1112\u1161\u11ab", "한"),
        ("the ﬁrst ﬂoor…", "the first floor..."),
        (" a\xa0b\u2009c\t d\u3000", "a b c d"),
        ("\ufeffhar\xadbour\u200b\x07", "harbour"),
        ("\x1b[1;32mharbour\x1b[0m", "harbour"),
        ("har\xad\nbour", "harbour"),
        ("a well-\r\nknown song", "a well-known song"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("“It’s ‘odd’”", "\"It's 'odd'\""),
        ("a\ud83db", "a\ufffdb"),
        (
            "She lost the ticket.Maria found it.Prices rose.",
            "She lost the ticket. Maria found it. Prices rose.",
        ),
        ("It sank.Then it rose!Why?I know.A seal did.", "It sank. Then it rose! Why? I know. A seal did."),
        (
            'She said "stop."Émile stopped in 1999.We left.',
            'She said "stop." Émile stopped in 1999. We left.',
        ),
    ],
)
def test_clean(raw, canonical):
    assert clean(raw) == canonical


@pytest.mark.parametrize(
    "text",
    [
        "See example.Com or ASP.Net today.",
        "Write to ana.Silva@example.org or Ana.Silva@example.org.",
        "Open https://example.org/a.Page now.",
        "J.R.Hart has a Ph.D. from the U.S.Army, and 3.50 dollars.",
        "A threading.Event and an asyncio.Task wait. widgets.Slider moves, as `ui.Knob` does, in a pathlib.PurePath.",
        "Call System.Console.Write, then file.Close() or list.AddRange.",
    ],
)
def test_addresses_initials_and_code_get_no_space(text):
    assert clean(text) == text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n", "\u2028"])
def test_only_a_blank_line_ends_a_block(end):
    assert texts(f"Hello{end} \u200b{end}The tide{end}turned.{end}") == ["Hello", "The tide turned."]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Bring:\n- oars\n- a map\nWe row at six.", ["Bring:", "oars", "a map", "We row at six."]),
        ("1. Boil the\n   water.\n2. Salt\n3) Add rice.", ["Boil the water.", "Salt", "Add rice."]),
        ("Plan\n•Row out.\n•Row back.", ["Plan", "Row out.", "Row back."]),
        ("Kit\n* oars\n* a map", ["Kit", "oars", "a map"]),
        ("The pier\n- built of oak - fell.", ["The pier - built of oak - fell."]),
        ("She lived at number\n12. It was small.", ["She lived at number 12. It was small."]),
        ("1999. A wet year", ["1999. A wet year"]),
        ("-5 degrees is cold", ["-5 degrees is cold"]),
    ],
)
def test_each_list_item_is_a_block(content, expected):
    assert texts(content) == expected


def test_wrapping_makes_no_difference():
    text = (
        "The well-known pier - built of oak - fell in gale number 12. Its up-to-date twin stood until 1990."
    )
    assert {tuple(texts(textwrap.fill(text, width))) for width in range(12, 90)} == {(text,)}


def test_offsets_point_into_the_original():
    content = "Title\r\n\r\n  The ﬁne cafe\u0301—shut.Then\r\nit burnt."
    block = blocks(content)[1]

    def source(word):
        start = block.text.index(word)
        return content[block.source_offset(start) : block.source_end(start + len(word))]

    assert [source(word) for word in ("fine", "café", "—", "shut.", "Then it")] == [
        "ﬁne",
        "cafe\u0301",
        "—",
        "shut.",
        "Then\r\nit",
    ]
    assert block.source_offset(len(block.text)) == len(content)


@quick
@given(awkward)
def test_blocks_are_canonical_and_their_offsets_ordered(content):
    reached = 0
    for block in blocks(content):
        assert block.text == " ".join(block.text.split()) == unicodedata.normalize("NFC", block.text)
        for index, character in enumerate(block.text):
            start, end = block.source_offset(index), block.source_end(index + 1)
            assert reached <= start < end <= len(content)
            assert character not in "b1" or character in content[start:end]
            reached = start


@quick
@given(awkward)
def test_unicode_form_makes_no_difference(content):
    assert clean(unicodedata.normalize("NFD", content)) == clean(unicodedata.normalize("NFC", content))


@pytest.mark.parametrize(
    "unit", [" ", "\r", "\n ", "\u0301\u0323", "ab.Cd", "- \n", "a-\t", "\u200b", ".[1]"]
)
def test_no_repetition_takes_quadratic_time(unit):
    start = time.process_time()
    blocks("- a" + unit * (100_000 // len(unit)) + "b")
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Go. Stop.",
        "Install libfoo-dev. Run make -j4. Export PATH. Reboot.",
        "Los Angeles beat La Paz. El Salvador drew. Van der Berg scored.",
        "Let α, β, γ be angles; sin α = cos β.",
        "The sign said «Выход», which is the Russian word for an exit.",
        "Café serves crème brûlée, à la carte.",
    ],
)
def test_english(text):
    assert looks_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "Die Fähre ist heute nicht gekommen. Wir warten mit den Koffern auf sie.",
        "Le bateau est parti à midi. Il reviendra dans la soirée.",
        "El barco salió por la mañana. Los pasajeros dormían en cubierta.",
        "La nave è partita con il sole. Non sono rimasti passeggeri nel porto.",
        "O barco saiu de manhã. Ele não voltou com os passageiros.",
        "De boot is niet op tijd. Hij komt morgen met een nieuwe motor naar het eiland.",
        "Łódź nie wróciła z morza. Rybacy martwią się, że jest bardzo późno.",
        "Kuģis izbrauca no ostas rītā. Pasažieri gulēja uz klāja līdz pusdienām.",
        "Паром ушёл в полдень. Он вернётся вечером.",
        "船は正午に出発しました。夕方に戻ります。",
    ],
)
def test_not_english(text):
    assert not looks_english(text)

import contextlib
import csv
import io
import unicodedata

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kb_loaders import FORMATS, Fact, LoaderError
from kb_loaders.names import is_literal

quick = settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))

words = st.text("AbcéŁ中1.,;'\"()&-", min_size=1, max_size=6)
names = st.lists(words, min_size=1, max_size=3).map(" ".join)
pieces = st.sampled_from([*'\t\t\n<>"_ .,:#@\\%aA1é\u0301\0\u2028', "\\u0022", "de/", "\t<p>\t", "http://"])
noise = st.lists(pieces, max_size=30).map("".join)
entities = names.filter(lambda name: not is_literal(name))


@quick
@given(st.lists(st.tuples(entities, names, entities), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_a_spreadsheet_saves_is_read_back(load, rows, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("subject", "predicate", "object"), *rows])
    assert load(out.getvalue()).items == [Fact(*row, 0) for row in rows]


@quick
@given(noise.filter(lambda text: "\n" not in text))
def test_the_fast_path_for_yago_agrees_with_the_general_one(load, text):
    def outcome(padding):
        rows = f"\t<A>\t<p>\t<B>\t\n\t<A{text}>\t<p>{padding}\t<de/B_{text}>\t\n"
        items, report = load(rows, kb_format="yago")
        return items, report.skipped

    assert outcome("") == outcome(" ")


@quick
@given(noise, st.sampled_from([None, *FORMATS]))
def test_any_text_gives_sound_names_or_a_loader_error(load, text, kb_format):
    with contextlib.suppress(LoaderError):
        for item in load(f"<A>\t<p>\t<B{text}> .\n" + text, kb_format=kb_format).items:
            for name in item[:3]:
                assert 0 < len(name) <= 500
                assert name == " ".join(name.split()) == unicodedata.normalize("NFC", name)
                assert all(unicodedata.category(character) not in ("Cc", "Cs") for character in name)

"""The report in real browsers."""

import shutil
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from browsers import DESKTOP, PHONE, in_both, soon
from handmade import document, explained, link, parser, random_graph
from pdfminer.high_level import extract_pages
from pdfminer.layout import LTTextContainer
from PIL import Image
from selenium.webdriver import Keys

from coherence import Explanation
from coherence.explain.evidence import FactLookup
from coherence.explain.page import report
from coherence.explain.run import explain_document
from coherence.graph import DocumentGraph, KnownPhrase, Link
from coherence.models.base import Mark, Score
from coherence.models.graph_methods import EntityGraph
from coherence.readers import read_texts
from coherence.scoring.assessment import Assessment

pytestmark = pytest.mark.slow
MARKUP = '</script><img src="x.png"><b>$style & "more"</b>'
GUIDE = """# The mill

Anna bought a mill. She mended the roof.

Taxes rose. The mill had a wheel.

## The wheel

The wheel was old. The wheel was old.
"""


def explanation(graph, predicate="shelters", score=None):
    fact = {"subject": "harbour", "predicate": predicate, "object": "boat", "source": "port"}
    return explained(graph, EntityGraph(), score, FactLookup(lambda _: [fact]))


def short(id="short", noun="tax"):
    # The emoji is one character to Python and two to JavaScript.
    rows = [("😀", 1), ("boat", 3)], [("boat", 3), ("mill", 2)], [(noun, 3)], [("harbour", 3), ("mill", 1)]
    return DocumentGraph(document(*rows, id=id), (link("boat", "harbour"),))


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    (path := tmp_path_factory.mktemp("guide") / "guide.md").write_text(GUIDE)
    [passage] = read_texts([path])
    [parsed] = parser.parse([passage])
    marks = Mark(2, "stray"), Mark(5, "repeat", related=4)
    score = Score(0.49, 5, (0.9, 0.9, 0.1, 0.2, 0.9, 0.02), marks, verdict="uneven")
    assessment = Assessment("guide.md", "rgcn", "s", passage=passage).scored(DocumentGraph(parsed), score)
    return explain_document(assessment, EntityGraph)


@pytest.fixture
def opened(tab, tmp_path):
    """Opens a report, and fails the test if it makes a request."""

    def visit(*explanations, html=None, size=DESKTOP):
        (file := tmp_path / "report.html").write_text(html or report(explanations), encoding="utf-8")
        return tab.open(file.as_uri(), size)

    yield visit
    assert tab.requests() == []


@in_both
def test_the_text_its_arcs_and_its_grid_are_drawn(opened):
    tab = opened(explanation(short()))
    assert [len(tab.texts(kind)) for kind in (".sentence", ".arc.entity", ".arc.knowledge")] == [4, 2, 1]
    assert "brings in “tax”" in tab.texts(".weak .note")[0]
    tab.shows("h1", "1 weak place")
    tab.shows(".grid tbody th", "boat", "mill")
    tab.shows(".grid tbody td", "S", "S", "", "", "", "O", "", "X")
    assert tab.one("meta[http-equiv]").get_attribute("content").startswith("default-src 'none';")


def test_it_leads_with_the_verdict_and_the_worst_place(opened, guide):
    tab = opened(guide)
    tab.shows("h1", "Uneven: it follows poorly in places")
    tab.shows(".places .tag", "Repeated sentence 6, line 9", "Off the subject sentence 3, line 5")
    # The fourth is low only because of the third.
    tab.shows(".weak .index", "3", "6")
    layout = tab.js("return [...document.querySelectorAll('.reading > :not(.arc)')].map(e => e.tagName)")
    assert " ".join(layout) == "H2 DIV DIV HR DIV DIV H3 DIV DIV"
    tab.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    tab.shows(".chosen .text", "Taxes rose.")
    tab.driver.refresh()
    tab.shows(".chosen .text", "Taxes rose.")


def test_a_pronoun_is_tied_to_what_it_stands_for(opened, guide):
    tab = opened(guide)
    tab.one(".sentence", 1).click()
    tab.shows("mark.pronoun", "Anna", "She")
    tab.shows(".details .chips", "She → Anna")
    assert len(tab.texts(".arc.pronoun.lit")) == len(tab.texts(".key .pronoun")) == 1


def test_a_path_of_two_facts_and_a_doubtful_name_are_shown(opened):
    path = Link("boat", "harbour", 1.0, 2, (("boat", "sea"), ("sea", "harbour")), via="sea")
    graph = short(noun="Oslo")
    key = graph.sentences[2].phrases[0].key
    graph = replace(
        graph, links=(path,), known=(KnownPhrase(key, ("Oslo",), fact=("Oslo", "is in", "Norway")),)
    )
    tab = opened(explanation(graph, score=Score(0.5, 2, (0.9, 0.9, 0.1, 0.9), (Mark(2, "name", name=key),))))
    tab.shows(".places .tag b", "Doubtful name")
    tab.one(".sentence", 3).click()
    tab.shows(".doubted", "Oslo")
    tab.shows(".pair", "boat ↔ harbour by way of sea")
    tab.shows(".details li", "boat is related to sea", "sea is related to harbour")


def test_the_facts_stay_while_the_pointer_moves_to_them(opened):
    tab = opened(explanation(short()))
    grid = tab.box(".grid")
    tab.point_at(".arc.knowledge")
    tab.shows("mark", "boat", "harbour")
    tab.point_at(".sentence", 3)
    tab.shows("mark", "boat", "mill", "harbour", "mill")
    tab.point_at(".details li")
    time.sleep(0.2)
    tab.shows(".details li", "harbour shelters boat port")
    assert tab.box(".grid") == grid


@in_both
def test_the_keyboard_reaches_every_sentence_and_arc(opened):
    tab = opened(explanation(short()))
    for keys, chosen, lit in [
        (Keys.TAB * 2, ["1"], []),
        (Keys.DOWN, ["2"], ["boat", "boat"]),
        (Keys.END, ["4"], ["boat", "mill", "harbour", "mill"]),
        (Keys.RIGHT, ["4"], ["mill", "mill"]),
        (Keys.RIGHT, ["4"], ["boat", "harbour"]),
        (Keys.UP, ["3"], []),
        (Keys.ESCAPE, [], []),
    ]:
        tab.press(keys)
        assert (tab.texts(".chosen .index"), tab.texts("mark")) == (chosen, lit)
    tab.press(Keys.TAB)
    assert tab.driver.switch_to.active_element.get_attribute("aria-label") == "Entity grid"


@in_both
def test_markup_is_shown_as_text(opened):
    tab = opened(explanation(short(MARKUP, MARKUP), MARKUP))
    tab.one(".sentence", 3).click()
    for place in ".above", ".weak .text", ".note", ".details", ".places":
        assert MARKUP in tab.texts(place)[0]
    assert tab.texts("img") == []


def test_a_corpus_sorts_and_filters(opened):
    found = [explanation(random_graph(seed, 4 + seed)) for seed in (2, 10, 1)]
    failed = Explanation(id="bad", status="error", reason="It is broken.", method="rgcn", signature="s")
    tab, rising = opened(failed, *found), [one.id for one in sorted(found, key=lambda one: one.score)]
    assert sum(map(int, tab.texts(".spread small"))) == 3
    tab.shows("tbody th", *rising, "bad")
    tab.one("thead button", 1).click()
    tab.shows("tbody th", *reversed(rising), "bad")
    tab.one("thead button").send_keys(Keys.ENTER)
    tab.shows("tbody th", "1", "2", "10", "bad")
    tab.one("input").send_keys("BA")
    tab.shows("tbody tr", "badIt is broken.")


@in_both
def test_back_and_reload_keep_the_order_the_filter_and_the_place(opened):
    found = [explanation(short(f"{name} #{i}&.txt")) for i in range(25) for name in ("memo", "note")]
    tab, names = opened(*found), [f"note #{i}&.txt" for i in reversed(range(25))]
    tab.one("input").send_keys("note")
    for _ in range(2):
        tab.one("thead button").click()
    tab.js("scrollTo(0, 400)")
    tab.one("tbody a", 15).click()
    tab.shows(".above bdi", names[15])
    address = tab.driver.current_url
    for step in tab.driver.back, tab.driver.refresh:
        step()
        tab.shows(".listing tbody th", *names)
        soon(lambda: tab.js("return [scrollY, document.querySelector('input').value]"), [400, "note"])
    # A later report of fewer documents, in another order.
    opened(*found[::-2]).open(address).shows(".above bdi", names[15])
    tab.one(".back a").click()
    soon(tab.focused, names[15])


@in_both
def test_on_a_phone_the_panel_opens_under_its_sentence(opened):
    tab = opened(explanation(random_graph(0, 120)), size=PHONE)
    tab.one(".places a", 3).click()
    assert tab.fits() and tab.in_view(".chosen.weak .text")
    assert tab.box(".details")["top"] >= tab.box(".chosen .note")["bottom"]
    after = ".chosen ~ .sentence .text"
    tab.js("arguments[0].scrollIntoView({block: 'center'})", tab.one(after))
    top = tab.box(after)["top"]
    tab.one(after).click()
    assert tab.box(".chosen .text")["top"] == pytest.approx(top, abs=1.5)


@in_both
def test_in_print_an_arc_joins_its_sentences_and_the_key_is_there(opened, tmp_path):
    if not shutil.which("pdftoppm"):
        pytest.skip("pdftoppm is not on PATH")
    rows = [[(f"thing{i}", 3), *[("harbour", 1)] * (i in (50, 53))] for i in range(60)]
    score = Score(0.9, 1, (0.9,) * 60, verdict="sound")
    pdf = opened(explanation(DocumentGraph(document(*rows)), score=score)).printed(tmp_path / "report.pdf")
    lines = [
        (number, sheet.height - (line.y0 + line.y1) / 2, line.get_text())
        for number, sheet in enumerate(extract_pages(pdf), 1)
        for box in sheet
        if isinstance(box, LTTextContainer)
        for line in box
    ]
    assert any("A noun that is taken up again" in text for *_, text in lines)
    (number, top, _), (same, bottom, _) = (line for line in lines if "harbour" in line[2])
    assert number == same > 1
    subprocess.run(
        ["pdftoppm", "-r", "144", "-f", str(number), "-singlefile", pdf, tmp_path / "p"], check=True
    )
    pixels = np.asarray(Image.open(tmp_path / "p.ppm"), int)
    blue = np.flatnonzero((pixels[..., 2] - pixels[..., 1] > 25).any(1)) / 2
    assert (blue.min(), blue.max()) == pytest.approx((top, bottom), abs=8)


@in_both
def test_two_reports_share_a_notebook(opened):
    tab = opened(html="".join(explanation(short(id))._repr_html_() for id in ("first", MARKUP)))
    for number, id in enumerate(("first", MARKUP)):
        tab.driver.switch_to.frame(number)
        tab.shows(".above", id)
        tab.one(".places a").send_keys(Keys.ENTER)
        tab.shows(".chosen .index", "3")
        tab.driver.switch_to.default_content()


def test_it_follows_the_screens_light_or_dark_setting(opened):
    tab, colours = opened(explanation(short())), []
    for scheme in "dark", "light":
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        tab.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        colours.append(tab.js("return getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(18, 20, 24)", "rgb(247, 246, 243)"]

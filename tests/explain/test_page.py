"""The report in real Chromium."""

import re
import shutil

import pytest
from handmade import document, explained, link, random_graph
from playwright.sync_api import expect, sync_playwright

from coherence import Explanation
from coherence.explanation.page import page
from coherence.graph import DocumentGraph
from coherence.methods.entity_graph import EntityGraph

MARKUP = '</script><img src="x.png"><b>$style & "more"</b>'


def explanation(graph, predicate="shelters"):
    fact = {"subject": "harbour", "predicate": predicate, "object": "boat", "source": "port"}
    scorer = EntityGraph()
    return explained(graph, scorer, scorer.score(graph), lambda _: [fact])


def short(id="short", noun="tax"):
    # The emoji is one character to Python and two to JavaScript.
    rows = [("😀", 1), ("boat", 3)], [("boat", 3), ("mill", 2)], [(noun, 3)], [("harbour", 3), ("mill", 1)]
    return DocumentGraph(document(*rows, id=id), (link("boat", "harbour"),))


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report, and fails the test if it makes a request or logs an error."""
    tab, file, requests, errors = browser.new_page(), tmp_path / "report.html", [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("console", lambda message: errors.append(message.text))

    def visit(*explanations, html=None):
        file.write_text(html or page(map(vars, explanations)), encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield visit
    tab.close()
    assert (set(requests), errors) == ({file.as_uri()}, [])


def point_at(tab, arc):
    expect(arc.locator(".reach")).to_have_attribute("d", re.compile("M"))
    middle = arc.locator(".reach").evaluate(
        "p => DOMPoint.fromPoint(p.getPointAtLength(p.getTotalLength() / 2))"
        ".matrixTransform(p.getScreenCTM()).toJSON()"
    )
    tab.mouse.move(middle["x"], middle["y"])


def test_the_text_its_arcs_and_its_grid_are_drawn(opened):
    tab = opened(explanation(short()))
    assert [tab.locator(kind).count() for kind in (".sentence", ".arc.entity", ".arc.knowledge")] == [4, 2, 1]
    expect(tab.locator(".weak .note")).to_contain_text("brings in “tax”")
    expect(tab.locator(".grid tbody th")).to_have_text(["boat", "mill"])
    expect(tab.locator(".grid tbody td")).to_have_text(["S", "S", "", "", "", "O", "", "X"])
    assert tab.locator("meta[http-equiv]").get_attribute("content").startswith("default-src 'none';")


def test_pointing_at_an_arc_lights_its_phrases_and_shows_its_facts(opened):
    tab = opened(explanation(short()))
    point_at(tab, tab.locator(".arc.knowledge"))
    expect(tab.locator("mark")).to_have_text(["boat", "harbour"])
    expect(tab.locator(".details li")).to_have_text("harbour shelters boat port")
    tab.mouse.move(0, 0)
    expect(tab.locator("mark")).to_have_count(0)
    grid = tab.locator(".grid").evaluate("grid => grid.offsetTop")
    tab.locator(".sentence").last.hover()
    assert tab.locator(".grid").evaluate("grid => grid.offsetTop") == grid
    expect(tab.locator("mark")).to_have_text(["boat", "mill", "harbour", "mill"])
    expect(tab.locator(".details li")).to_have_text("harbour shelters boat port")


def test_the_keyboard_reaches_every_arc(opened):
    tab = opened(explanation(short()))
    for key, lit in [
        ("Tab", ["boat", "boat"]),
        ("ArrowDown", ["mill", "mill"]),
        ("ArrowDown", ["boat", "harbour"]),
        ("Home", ["boat", "boat"]),
        ("Escape", []),
    ]:
        tab.keyboard.press(key)
        assert tab.locator("mark").all_inner_texts() == lit


def test_markup_is_shown_as_text(opened):
    tab = opened(explanation(short(MARKUP, MARKUP), MARKUP))
    tab.locator(".arc.knowledge").focus()
    for place in "h1", ".weak .text", ".note", ".details":
        expect(tab.locator(place)).to_contain_text(MARKUP)
    assert tab.locator("img").count() == 0


def test_a_corpus_sorts_filters_and_opens_its_documents(opened):
    found = [explanation(random_graph(seed, 4 + seed)) for seed in (2, 10, 1)]
    failed = Explanation(id="bad", status="error", reason="It is broken.")
    tab = opened(failed, *found)
    names, rising = tab.locator("tbody th"), [own.id for own in sorted(found, key=lambda own: own.score)]
    assert sum(map(int, tab.locator(".spread small").all_inner_texts())) == 3
    expect(names).to_have_text([*rising, "bad"])
    tab.get_by_role("button", name="Score").click()
    expect(names).to_have_text([*reversed(rising), "bad"])
    tab.get_by_role("button", name="Document").press("Enter")
    expect(names).to_have_text(["1", "2", "10", "bad"])
    tab.get_by_role("link", name="10").click()
    expect(tab.locator(".sentence")).to_have_count(14)
    tab.go_back()
    tab.get_by_role("searchbox").fill("BA")
    expect(tab.locator("tbody tr")).to_have_text(["badIt is broken."])


def test_a_long_text_fits_a_phone_in_light_and_dark(opened):
    tab = opened(explanation(random_graph(0, 300)))
    tab.set_viewport_size({"width": 360, "height": 740})
    colours = set()
    for scheme in "light", "dark":
        tab.emulate_media(color_scheme=scheme)
        colours.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    tab.locator(".jumps button").last.click()
    expect(tab.locator(".sentence.weak").last).to_be_in_viewport()


def test_two_reports_share_a_notebook(opened):
    tab = opened(html="".join(explanation(short(id))._repr_html_() for id in ("first", MARKUP)))
    for number, id in enumerate(("first", MARKUP)):
        expect(tab.locator("iframe").nth(number).content_frame.locator("h1")).to_have_text(id)

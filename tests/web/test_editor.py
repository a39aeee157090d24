"""The page for writers, in real browsers and with the default model."""

from urllib.parse import urlsplit

import docx
import pytest
from browsers import DESKTOP, PHONE, in_both, soon
from handmade import BOAT
from pdfminer.high_level import extract_text
from selenium.webdriver import Keys

pytestmark = pytest.mark.slow
STRAY = "The airline will refund all tickets bought before June."
# The emoji is one character to the service and two to the page.
BEFORE = (
    "A honeybee colony 🐝 has a single queen and thousands of workers. "
    "The queen lays all of the eggs, while the workers gather food and defend the hive. "
)
AFTER = (
    "In spring the colony grows so quickly that the hive becomes crowded. "
    "Half of the bees then leave with the queen to find a new home. "
    "Those that stay behind raise a new queen to replace her."
)
DRAFT = f"{BEFORE}{STRAY} {AFTER}"


@pytest.fixture
def page(tab, model_service):
    """Opens the page, pastes a text, and fails the test if it asks anything of another site."""

    def visit(text="", size=DESKTOP, address=model_service):
        tab.open(address, size)
        tab.js("arguments[0].focus()", tab.one("#draft"))
        tab.js("document.execCommand('insertText', false, arguments[0])", text)
        return tab

    yield visit
    tab.js("localStorage.clear(); sessionStorage.clear()")
    assert {urlsplit(name).netloc for name in tab.requests()} == {urlsplit(tab.driver.current_url).netloc}


def draft(tab):
    return tab.one("#draft").get_property("value")


@in_both
def test_a_mark_is_found_and_mended_by_keyboard_and_a_reload_keeps_the_draft(page):
    tab = page(DRAFT)
    tab.shows("#marks .weak", STRAY)
    tab.shows("#findings .tag b", "Off the subject")
    assert "“airline”" in tab.texts("#findings .places")[0]
    tab.press(Keys.TAB, Keys.ENTER)
    tab.shows("#marks .here", STRAY)
    tab.press(Keys.DELETE * len(f"{STRAY} "))
    tab.shows("#findings h1", "Sound: it hangs together")
    assert tab.texts("#marks .weak") == []
    tab.driver.refresh()
    tab.shows("#findings h1", "Sound: it hangs together")
    assert draft(tab) == BEFORE + AFTER


@in_both
def test_on_a_phone_the_text_and_its_findings_are_both_in_view_and_it_prints_as_the_report(page, tmp_path):
    tab = page(DRAFT, PHONE)
    tab.shows("#marks .weak", STRAY)
    tab.one(".places a").click()
    assert tab.fits() and tab.in_view("#marks .here") and tab.in_view(".places .tag")
    assert tab.box("#paper")["bottom"] <= tab.box("#findings")["top"]
    # Or the marks would lie under the wrong words.
    assert tab.one("#draft").get_property("scrollHeight") == pytest.approx(tab.box("#marks")["height"], abs=1)
    printed = " ".join(extract_text(tab.printed(tmp_path / "page.pdf")).split())
    assert "A noun that is taken up again" in printed and "Open a file" not in printed
    tab.one("#read").click()
    tab.shows("#report .weak .text", STRAY)
    assert tab.fits()


def test_a_file_opens_as_its_prose_and_the_draft_can_be_brought_back(page, tmp_path):
    word = docx.Document()
    word.add_heading("Bees <b>", 1)
    word.add_paragraph(DRAFT)
    word.save(tmp_path / "bees.docx")
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.4")
    tab = page(BOAT)
    tab.one("#file").send_keys(str(tmp_path / "bees.docx"))
    tab.shows("#marks .weak", STRAY)
    assert draft(tab) == f"# Bees \\<b>\n\n{DRAFT}"
    tab.one("#notice button").click()
    assert draft(tab) == BOAT
    tab.one("#file").send_keys(str(tmp_path / "broken.pdf"))
    soon(lambda: tab.texts("#notice")[0].startswith("broken.pdf: "), True)
    assert draft(tab) == BOAT
    tab.js(
        """const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], "bees.md"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));""",
        "```\ncode\n```\n\n" + DRAFT.replace("airline", "*airline*"),
    )
    tab.shows("#marks .weak", STRAY.replace("airline", "*airline*"))


def test_pasted_markdown_is_read_as_markdown(page):
    tab = page(f"# Bees\n\n{DRAFT}")
    tab.actions().key_down(Keys.CONTROL).send_keys("axv").key_up(Keys.CONTROL).perform()
    assert tab.one("#markdown").is_selected()
    tab.shows("#findings .tag", "Off the subject sentence 3, line 3")


def test_it_asks_for_the_token_and_outlasts_a_restart(page, start_service, monkeypatch):
    monkeypatch.setenv("COHERENCE_TOKEN", "s3cret")
    with start_service() as address:
        tab = page(BOAT, address=address)
        tab.shows("#notice p", "This service needs its token.")
        tab.one("#token").send_keys("s3cret", Keys.ENTER)
        tab.shows("#findings h1", "No weak place")
    tab.press(" Taxes rose.")
    tab.shows("#status", "Not checked")
    with start_service(urlsplit(address).port):
        tab.shows("#marks .weak", "Taxes rose.")
    assert not tab.one("#notice").is_displayed()

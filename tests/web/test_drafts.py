"""No draft is lost on the page for writers, in real browsers."""

import json

import pytest
from browsers import PHONE, Tab, in_both, launch, soon
from handmade import story
from selenium.webdriver import Keys

pytestmark = pytest.mark.slow
MINE, ONE, TWO = "My own words. I typed them.", "<b>First</b> file.", "Another file entirely."
# Leaves not one character of room.
FILL = """for (let size = 1 << 23, i = 0; size; ) {
  try { localStorage.setItem(`filler${i++}`, "x".repeat(size)); } catch { size >>= 1; }
}
try { for (;;) localStorage.filler1 = `${localStorage.filler1 ?? ""}x`; } catch {}"""


class Writer:
    def __init__(self, tab, address, folder):
        self.tab, self.driver, self.address, self.folder = tab, tab.driver, address, folder

    def text(self):
        return self.tab.one("#draft").get_property("value")

    def write(self, text, over=False):
        self.tab.js(
            """const field = document.getElementById("draft"), end = field.value.length;
            field.focus();
            field.setSelectionRange(arguments[1] ? 0 : end, end);
            document.execCommand(arguments[0] ? "insertText" : "delete", false, arguments[0]);""",
            text,
            over,
        )

    def open(self, text):
        (file := self.folder / "a.txt").write_text(text, newline="\r\n")
        self.tab.one("#file").send_keys(str(file))
        soon(self.text, text)

    def reloaded(self):
        self.driver.refresh()
        return self.text()

    def new_tab(self, duplicate=False):
        before = self.driver.window_handles
        # Like "Duplicate tab", `open` copies sessionStorage.
        self.tab.js("open(location.href, '', arguments[0])", "" if duplicate else "noopener")
        soon(lambda: len(self.driver.window_handles), len(before) + 1)
        [handle] = set(self.driver.window_handles) - set(before)
        self.driver.switch_to.window(handle)
        soon(lambda: len(self.tab.texts("#findings h1") or ()), 1)

    def listed(self):
        self.tab.one("#browse").click()
        found = self.tab.texts("#drafts .quote")
        self.tab.one("#close").click()
        return found

    def remove(self, selector, confirm=True):
        self.tab.one("#browse").click()
        self.tab.one(selector).click()
        (self.driver.switch_to.alert.accept if confirm else self.driver.switch_to.alert.dismiss)()
        self.tab.one("#close").click()

    def stored(self):
        return self.tab.js("return JSON.stringify([localStorage, sessionStorage])")

    def is_warned(self):
        """On the page, and by the browser when the page is left."""
        leaves = self.tab.js("return dispatchEvent(new Event('beforeunload', { cancelable: true }))")
        assert self.tab.one("#unsaved").is_displayed() != leaves
        return not leaves


@pytest.fixture
def writer(tab, service, tmp_path):
    first = tab.driver.current_window_handle
    yield Writer(tab.open(service), service, tmp_path)
    for handle in set(tab.driver.window_handles) - {first}:
        tab.driver.switch_to.window(handle)
        tab.driver.close()
    tab.driver.switch_to.window(first)
    tab.js("localStorage.clear(); sessionStorage.clear()")


@in_both
def test_opening_files_keeps_what_was_there_through_a_reload(writer):
    writer.write(MINE)
    for text in ONE, f"{TWO}\nIts end.", ONE:
        writer.open(text)
    assert writer.reloaded() == ONE
    assert writer.listed() == [ONE, f"{TWO}\nIts end.", MINE]


def test_bringing_a_draft_back_keeps_the_edited_file(writer):
    writer.write(MINE)
    writer.open(ONE)
    writer.write(" Edited.")
    writer.tab.one("#notice button").click()
    assert writer.reloaded() == MINE
    assert writer.listed() == [f"{ONE} Edited.", MINE]


def test_a_draft_that_is_brought_back_does_not_wait_for_a_long_files_check(writer, model_service):
    writer.tab.open(model_service)
    writer.write(MINE)
    writer.open(" ".join(story(0, 6_000)))
    writer.tab.shows("#status", "Checking…")
    writer.tab.one("#notice button").click()
    writer.tab.shows("#status", "6 words checked")


def test_a_closed_tabs_draft_outlasts_the_reload_of_another(writer):
    first = writer.driver.current_window_handle
    writer.write(MINE)
    writer.new_tab()
    writer.write(TWO, over=True)
    writer.driver.close()
    writer.driver.switch_to.window(first)
    assert writer.reloaded() == MINE
    assert TWO in writer.stored() and writer.listed() == [TWO, MINE]


@pytest.mark.parametrize("duplicate", [False, True])
@in_both
def test_two_tabs_on_one_draft_each_keep_their_own(writer, duplicate):
    first = writer.driver.current_window_handle
    writer.write(MINE)
    writer.new_tab(duplicate)
    second = writer.driver.current_window_handle
    writer.write(" Second.")
    writer.driver.switch_to.window(first)
    soon(writer.listed, [f"{MINE} Second.", MINE])
    assert writer.reloaded() == MINE
    writer.write(" First.")
    writer.driver.switch_to.window(second)
    assert writer.reloaded() == f"{MINE} Second."
    soon(writer.listed, [f"{MINE} First.", f"{MINE} Second."])


def test_a_text_that_is_written_over_or_emptied_is_kept_and_small_edits_add_none(writer):
    writer.write(MINE)
    writer.write(TWO, over=True)
    writer.tab.press(Keys.BACKSPACE * 3, "ty!")
    writer.write("", over=True)
    assert writer.reloaded() == ""
    assert writer.listed() == ["Another file entirety!", MINE]


def test_a_draft_is_reopened_by_keyboard_on_a_phone(writer):
    tab = writer.tab.open(writer.address, PHONE)
    writer.open(f"# {ONE} {'long' * 50}")
    tab.one("#markdown").click()
    text = writer.text()
    tab.one("#browse").click()
    tab.one("#new").click()
    tab.press(MINE)
    tab.one("#browse").send_keys(Keys.ENTER)
    assert tab.fits() and tab.box("#drafts li .action", 1)["right"] < PHONE[0]
    tab.press(Keys.TAB * 3, Keys.ENTER)
    assert writer.text() == text and tab.one("#markdown").is_selected()
    assert tab.js("return document.activeElement.id") == "draft"


@in_both
def test_removing_asks_first_and_leaves_nothing_in_any_tab(writer):
    first = writer.driver.current_window_handle
    writer.write(TWO)
    writer.write(MINE, over=True)
    writer.new_tab(duplicate=True)
    writer.remove("#drafts li .action", confirm=False)
    assert writer.listed() == [MINE, TWO]
    writer.remove("#drafts li .action")
    assert (writer.text(), writer.listed()) == ("", [TWO]) and MINE not in writer.stored()
    writer.driver.switch_to.window(first)
    soon(writer.text, "")
    writer.tab.one("#draft").send_keys(Keys.CONTROL, "z")
    assert writer.text() == "" and MINE not in writer.stored()
    writer.remove("#remove-all")
    assert writer.reloaded() == "" and TWO not in writer.stored()


def test_no_number_of_drafts_pushes_out_an_old_one(writer):
    texts = [letter * 9 for letter in map(chr, range(0x4E00, 0x4E00 + 120))]
    writer.tab.js(
        """for (const text of arguments[0]) {
          document.getElementById("draft").select();
          document.execCommand("insertText", false, text);
        }""",
        texts,
    )
    assert writer.reloaded() == texts[-1] and sorted(writer.listed()) == texts


@in_both
def test_full_storage_is_told_and_the_draft_is_saved_once_there_is_room(writer):
    writer.write(old := "An old draft. " * 20)
    writer.open(MINE)
    writer.tab.js(FILL)
    writer.write(" Some more.")
    writer.open(ONE)
    assert writer.is_warned() and writer.listed() == [ONE, f"{MINE} Some more.", old[:120]]
    writer.remove("#drafts li:last-child .action")
    assert not writer.is_warned()
    assert writer.reloaded() == ONE and writer.listed() == [ONE, f"{MINE} Some more."]


def test_drafts_that_the_page_kept_before_it_had_a_list_appear_and_can_be_removed(writer):
    kept = [json.dumps({"text": text, "markdown": True, "caret": 2}) for text in (MINE, TWO)]
    writer.tab.js(
        "sessionStorage.clear(); [sessionStorage['coherence-draft'], localStorage['coherence-draft']] = arguments",
        *kept,
    )
    writer.tab.open(writer.address)
    assert writer.reloaded() == MINE and writer.tab.one("#markdown").is_selected()
    assert writer.listed() == [MINE, TWO]
    writer.remove("#remove-all")
    assert "coherence-draft" not in json.loads(writer.stored())[1] and writer.listed() == []


def test_blocked_storage_is_told_and_drafts_last_while_the_page_does(service, tmp_path):
    with launch(storage=False) as driver:
        writer = Writer(Tab(driver).open(service), service, tmp_path)
        assert not writer.is_warned()
        writer.write(MINE)
        writer.open(ONE)
        assert writer.is_warned() and writer.listed() == [ONE, MINE]
        assert writer.tab.js("return troubles") == []

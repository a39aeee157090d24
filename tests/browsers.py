"""Real Chromium and Firefox, driven by Selenium. Each is started once, when a test first asks for it."""

import base64
import os
import shutil
import time
from contextlib import ExitStack
from functools import cache

import pytest

DESKTOP, PHONE = (1200, 800), (360, 740)
# For what depends on the engine: layout, focus, history, printing, storage and the policy. The rest uses Chromium.
in_both = pytest.mark.parametrize("tab", ["chromium", "firefox"], indirect=True)
# The browser's names on PATH, and its driver's.
_PROGRAMS = {
    "chromium": (("chromium", "chromium-browser", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}
_WATCH = """() => {
  window.troubles = [];
  addEventListener("error", (event) => troubles.push(event.message));
  addEventListener("unhandledrejection", (event) => troubles.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => troubles.push(`blocked: ${event.blockedURI}`));
}"""


def launch(name="chromium", storage=True):
    """Without `storage`, Chromium blocks cookies and site data."""
    from selenium import webdriver

    names, driver = _PROGRAMS[name]
    program, driver = next(filter(None, map(shutil.which, names)), None), shutil.which(driver)
    if not (program and driver):
        pytest.skip(f"{names[0]} or {_PROGRAMS[name][1]} is not on PATH")
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("--headless")
    options.unhandled_prompt_behavior = "ignore"
    if name == "chromium":
        # No request can leave the machine. As root, Chromium has no sandbox.
        flags = ["--disable-component-update", "--disable-dev-shm-usage"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        for flag in flags:
            options.add_argument(flag)
        if not storage:
            options.add_experimental_option("prefs", {"profile.default_content_setting_values.cookies": 2})
        return webdriver.Chrome(options, webdriver.ChromeService(driver))
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def soon(read, expected, seconds=30):
    """Wait for a page to catch up, and then assert."""
    end = time.monotonic() + seconds
    while (found := read()) != expected and time.monotonic() < end:
        time.sleep(0.03)
    assert found == expected


class Tab:
    def __init__(self, driver):
        self.driver, self.js = driver, driver.execute_script
        driver.script.add_preload_script(_WATCH)

    def open(self, address, size=DESKTOP):
        # An address that differs only after its # would not load the page again.
        self.driver.get("about:blank")
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": size[0], "height": size[1]}
        )
        self.driver.get(address)
        return self

    def one(self, selector, number=0):
        return self.driver.find_elements("css selector", selector)[number]

    def texts(self, selector):
        return self.js(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def shows(self, selector, *texts):
        soon(lambda: self.texts(selector), list(texts))

    def box(self, selector, number=0):
        return self.js("return arguments[0].getBoundingClientRect().toJSON()", self.one(selector, number))

    def in_view(self, selector, number=0):
        box = self.box(selector, number)
        return box["top"] >= 0 and box["bottom"] <= self.js("return innerHeight")

    def fits(self):
        return self.js("return document.documentElement.scrollWidth <= innerWidth")

    def focused(self):
        return self.js("return document.activeElement.textContent")

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def point_at(self, selector, number=0):
        self.actions().move_to_element(self.one(selector, number)).perform()

    def printed(self, path):
        path.write_bytes(base64.b64decode(self.driver.print_page()))
        return path

    def requests(self):
        return self.js("return performance.getEntriesByType('resource').map(entry => entry.name)")


@pytest.fixture(scope="session")
def browser():
    """Gives the shared tab of a browser, by name."""
    with ExitStack() as running:
        yield cache(lambda name: Tab(running.enter_context(launch(name))))


@pytest.fixture
def tab(browser, request):
    """Fails the test if its page threw an error, or tried what its policy forbids."""
    yield (tab := browser(getattr(request, "param", "chromium")))
    troubles = tab.js("return troubles")
    tab.driver.get("about:blank")  # Or the page would go on asking its service.
    assert troubles == []

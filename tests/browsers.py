"""Real Chromium and Firefox, driven through WebDriver."""

import base64
import os
import shutil
import time

import pytest

DESKTOP, PHONE = (1200, 800), (360, 740)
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


def launch(name, dark=False, storage=True):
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
        # chromedriver turns off the other background requests. As root, Chromium has no sandbox.
        flags = ["--disable-component-update", "--disable-dev-shm-usage"]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        for flag in *flags, f"--blink-settings=preferredColorScheme={int(not dark)}":
            options.add_argument(flag)
        if not storage:
            options.add_experimental_option("prefs", {"profile.default_content_setting_values.cookies": 2})
        return webdriver.Chrome(options, webdriver.ChromeService(driver))
    options.set_preference("layout.css.prefers-color-scheme.content-override", int(not dark))
    if not storage:
        options.set_preference("network.cookie.cookieBehavior", 2)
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


@pytest.fixture(scope="module", params=_PROGRAMS)
def browser(request):
    with launch(request.param) as driver:
        yield Tab(driver)


@pytest.fixture
def tab(browser):
    """Fails the test if its page threw an error, or tried what its policy forbids."""
    yield browser
    assert browser.js("return troubles") == []

"""Draw docs/page.png and docs/report.png from real runs: `python scripts/pictures.py`. Needs Chromium on PATH."""

import base64
import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Keys

import coherence
from coherence.options import RunOptions
from coherence.web import serving

DOCS = Path(__file__).parents[1] / "docs"
WIDTH, HEIGHT = 1120, 630
DRAFT = """\
For three years our release build ran at midnight on a single machine. It took about four hours, so nobody saw \
the result until the next morning. When it failed, we lost a day finding out which commit had broken it.

Last spring Priya proposed building every commit instead. She measured the steps and found that most of the \
time went into compiling libraries that had not changed. The cafeteria will be closed on Friday for a private \
event. A shared cache removed that work, and a typical build now takes eleven minutes.

The cache was not free, because it only helps when the same input gives the same output. We spent two weeks \
making the build reproducible. Timestamps in generated files were the worst offender. The worst offender was \
the timestamps in the files that we generate. Once they were gone, nine builds in ten came from the cache."""


def capture(driver: Chrome, name: str, height: float = HEIGHT) -> None:
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": height, "scale": 1}
    shot = driver.execute_cdp_cmd("Page.captureScreenshot", {"clip": clip, "captureBeyondViewport": True})
    picture = Image.open(io.BytesIO(base64.b64decode(shot["data"]))).convert("RGB")
    # A palette makes the file a third of the size.
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(DOCS / name, optimize=True)


def draw_page(driver: Chrome) -> None:
    with serving.running("127.0.0.1", 0, RunOptions()) as address:
        driver.get(address)
        driver.find_element("id", "draft").click()
        driver.execute_script("document.execCommand('insertText', false, arguments[0])", DRAFT)
        driver.find_element("css selector", ".places a").send_keys(Keys.ENTER)
        capture(driver, "page.png")


def draw_report(driver: Chrome, report: Path) -> None:
    coherence.ingest_kb(DOCS / "wrong-name" / "facts.csv")
    coherence.explain(DOCS / "wrong-name" / "curie.txt", html=report)
    driver.get(report.as_uri())
    driver.find_elements("css selector", ".sentence")[-1].click()
    driver.execute_script("scrollTo(0, 0)")
    capture(driver, "report.png", driver.find_element("css selector", ".grid").rect["y"] - 1)


def main() -> None:
    if not (chromium := shutil.which("chromium")) or not (chromedriver := shutil.which("chromedriver")):
        raise SystemExit("Chromium or chromedriver is not on PATH. Install both, and run this again.")
    options = ChromeOptions()
    options.binary_location = chromium
    # As root, Chromium starts only without its sandbox. It opens nothing but our own pages.
    for flag in "--headless", "--hide-scrollbars", "--no-sandbox":
        options.add_argument(flag)
    with tempfile.TemporaryDirectory() as folder, Chrome(options, ChromeService(chromedriver)) as driver:
        os.environ.pop("NEO4J_URI", None)
        os.environ["COHERENCE_HOME"] = str(Path(folder, "home"))
        screen = {"width": WIDTH, "height": HEIGHT, "deviceScaleFactor": 1.5, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        driver.implicitly_wait(60)
        try:
            draw_page(driver)
            draw_report(driver, Path(folder, "report.html"))
        finally:
            coherence.db_stop()


if __name__ == "__main__":
    main()

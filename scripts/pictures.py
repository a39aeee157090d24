"""Draw docs/page.png and docs/report.png from real runs: `python scripts/pictures.py`. Needs Chromium on PATH."""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

import coherence
from coherence.options import RunOptions
from coherence.web import serving

DOCS = Path(__file__).parents[1] / "docs"
DRAFT = """\
For three years our release build ran at midnight on a single machine. It took about four hours, so nobody saw \
the result until the next morning. When it failed, we lost a day finding out which commit had broken it.

Last spring Priya proposed building every commit instead. She measured the steps and found that most of the \
time went into compiling libraries that had not changed. The cafeteria will be closed on Friday for a private \
event. A shared cache removed that work, and a typical build now takes eleven minutes.

The cache was not free, because it only helps when the same input gives the same output. We spent two weeks \
making the build reproducible. Timestamps in generated files were the worst offender. The worst offender was \
the timestamps in the files that we generate. Once they were gone, nine builds in ten came from the cache."""


def save(shot: bytes, name: str) -> None:
    # A palette makes the file a third of the size.
    picture = Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    picture.save(DOCS / name, optimize=True)


def draw_page(page: Page) -> None:
    with serving.running("127.0.0.1", 0, RunOptions()) as address:
        page.goto(address)
        page.fill("#draft", DRAFT)
        page.locator(".places a").first.click()
        page.mouse.move(0, 0)
        save(page.screenshot(), "page.png")


def draw_report(page: Page, report: Path) -> None:
    coherence.ingest_kb(DOCS / "wrong-name" / "facts.csv")
    coherence.explain(DOCS / "wrong-name" / "curie.txt", html=report)
    page.goto(report.as_uri())
    page.locator(".sentence").last.click()
    page.evaluate("scrollTo(0, 0)")
    clip = {"x": 0, "y": 0, "width": 1120, "height": page.locator(".grid").bounding_box()["y"] - 1}
    save(page.screenshot(clip=clip, full_page=True), "report.png")


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("Chromium is not on PATH. Install it, and run this again.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ.pop("NEO4J_URI", None)
        os.environ["COHERENCE_HOME"] = str(Path(folder, "home"))
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1120, "height": 630}, device_scale_factor=1.5)
        try:
            draw_page(page)
            draw_report(page, Path(folder, "report.html"))
        finally:
            coherence.db_stop()


if __name__ == "__main__":
    main()

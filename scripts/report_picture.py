"""Draw docs/report.png from a real report: `python scripts/report_picture.py`. Needs Chromium on PATH."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import coherence

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"
TEXT = (
    "Charles Darwin sailed around the world on the Beagle in the 1830s. "
    "During the voyage Darwin collected fossils, plants and birds. "
    "He packed the specimens in crates and sent them home to England from each port. "
    "He later noticed that each island in the Galapagos had its own species of bird. "
    "Tickets for the car park can be bought at the kiosk. "
    "Darwin argued that species change over time through natural selection. "
    "His theory of evolution was published in 1859, and it divided scientists for years."
)


def main() -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        raise SystemExit("Chromium is not on PATH. Install it, and run this again.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "report.html")
        coherence.explain(texts={"darwin.txt": TEXT}, html=report)
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1120, "height": 900}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        page.locator(".arc.knowledge").last.focus()
        bottom = page.locator(".grid").bounding_box()["y"] - 1
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": 1120, "height": bottom})
    # A palette makes the file a third of the size.
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        PICTURE, optimize=True
    )


if __name__ == "__main__":
    main()

"""Takes report.png from the last run's report: python docs/make_report_picture.py [report.html]"""

import shutil
import sys
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

WIDTH = 1040
FEATURES_SHOWN = 7

report = Path(sys.argv[1] if len(sys.argv) > 1 else "data/08_reporting/report.html").resolve()
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": WIDTH, "height": 900})
    page.goto(report.as_uri())
    last = page.locator("#importance .row.wide").nth(FEATURES_SHOWN).bounding_box()
    top = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"]}
    picture = Image.open(BytesIO(page.screenshot(full_page=True, clip=top))).convert("RGB")
picture.quantize(128, Image.Quantize.FASTOCTREE).save(Path(__file__).with_name("report.png"), optimize=True)

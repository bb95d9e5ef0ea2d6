"""Makes report.png beside this file: ./dev python docs/report_screenshot.py"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

import simcore
from simcore.report.run import run_page

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))


def main() -> None:
    from support.browser import chromium, opened

    pod, workload = simcore.load_pod("ualink-144"), simcore.load_workload("llm-144")
    html = run_page("run.h5", simcore.simulate(pod, workload, until="500ms")).html()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (path := Path(folder, "report.html")).write_text(html, "utf-8")
        with opened(browser, path, viewport={"width": 1200, "height": 800}) as (page, _):
            box = page.locator("#s3").bounding_box()
            top = {"x": 0, "y": 0, "width": 1200, "height": box["y"] + box["height"] + 14}
            shot = page.screenshot(clip=top, full_page=True)
    Image.open(io.BytesIO(shot)).quantize(128).save(DOCS / "report.png", optimize=True)


if __name__ == "__main__":
    main()

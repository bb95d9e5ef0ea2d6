"""Makes the pictures of reports beside this file: ./dev python docs/report_screenshot.py"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

import simcore

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))


def shoot(name: str, html: str, first: str, last: str) -> None:
    """A report, from the top of the element `first` to the bottom of `last`."""
    from support.browser import chromium, opened

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (path := Path(folder, "report.html")).write_text(html, "utf-8")
        with opened(browser, path, viewport={"width": 1200, "height": 800}) as (page, _):
            top, box = page.locator(first).bounding_box()["y"], page.locator(last).bounding_box()
            clip = {"x": 0, "y": top, "width": 1200, "height": box["y"] + box["height"] + 14 - top}
            shot = page.screenshot(clip=clip, full_page=True)
    image = Image.open(io.BytesIO(shot)).quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(DOCS / name, optimize=True)


def main() -> None:
    pod, workload = simcore.load_pod("ualink-144"), simcore.load_workload("llm-144")
    result = simcore.simulate(pod, workload, until="500ms")
    shoot("report.png", simcore.report(result).html, "html", "#s3")
    pod = simcore.load_pod("ualink-144-fabric")
    workload = simcore.load_workload(DOCS.parent / "examples" / "experts-144.yaml")
    viewer = "section:has(.viewer)"
    shoot(
        "flows.png",
        simcore.report(simcore.simulate(pod, workload, flows=True)).html,
        viewer,
        viewer,
    )
    study = simcore.study(DOCS.parent / "examples" / "studies" / "which-pod.yaml")
    shoot("study.png", simcore.report(study).html, "html", ".changes")


if __name__ == "__main__":
    main()

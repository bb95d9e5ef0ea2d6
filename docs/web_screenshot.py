"""Makes web.png beside this file: ./dev python docs/web_screenshot.py"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))


def main() -> None:
    from simcore.io.documents import read_document
    from support.browser import chromium
    from support.serving import serving
    from support.web_user import visiting

    with (
        tempfile.TemporaryDirectory() as data,
        serving(data, processes=2) as served,
        chromium() as browser,
    ):
        api = served.admin
        study = read_document(DOCS.parent / "examples" / "studies" / "which-pod.yaml").data
        run = api.until(api.submit({"study": study}))
        with visiting(browser, served.url, api.key) as user:
            user.open(f"/jobs/{run['id']}", run["name"])
            user.page.wait_for_selector("#s1")
            box = user.page.locator("#s1").bounding_box()
            top = {"x": 0, "y": 0, "width": 1280, "height": box["y"] + box["height"] + 14}
            shot = user.page.screenshot(clip=top, full_page=True)
    image = Image.open(io.BytesIO(shot)).quantize(256)
    image.save(DOCS / "web.png", optimize=True)


if __name__ == "__main__":
    main()

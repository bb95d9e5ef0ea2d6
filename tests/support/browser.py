"""Chromium under Playwright, kept off the network."""

import os
import shutil
from contextlib import contextmanager

CHROMIUM = os.environ.get("SIMCORE_CHROMIUM") or shutil.which("chromium")

# Texts of a chart that overlap each other or leave it, and a page that scrolls sideways.
LAYOUT_FAULTS = """() => {
  const faults = [], page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    if (!frame.width) continue;
    const texts = [...svg.querySelectorAll("text")].map(
      text => [text.textContent, text.getBoundingClientRect()]);
    texts.forEach(([name, a], index) => {
      if (Math.max(frame.left - a.left, a.right - frame.right,
                   frame.top - a.top, a.bottom - frame.bottom) > 2)
        faults.push(`${name} is clipped`);
      for (const [other, b] of texts.slice(0, index))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0 &&
            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)
          faults.push(`${name} overlaps ${other}`);
    });
  }
  return faults;
}"""


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@contextmanager
def opened(browser, path, **options):
    """The page, and a list of the requests that it makes, each of which is blocked."""
    requests, own = [], path.resolve().as_uri()
    page = browser.new_page(offline=True, **options)
    page.on("request", lambda request: request.url == own or requests.append(request.url))
    page.route(lambda url: url != own, lambda route: route.abort())
    page.goto(own)
    yield page, requests
    page.close()

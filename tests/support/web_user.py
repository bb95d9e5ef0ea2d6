"""A user of the web pages, in Chromium. Whatever goes wrong in a page fails the test."""

import os
import re
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.browser import CHROMIUM, LAYOUT_FAULTS
from support.serving import PATIENCE_S, eventually

NEEDS_BROWSER = pytest.mark.skipif(
    not os.environ.get("SIMCORE_CHROMIUM")
    and not (CHROMIUM and find_spec("axe_playwright_python")),
    reason="needs playwright, axe-playwright-python and Chromium",
)
HOSTILE = '</script><b id=x style="a">&amp;'
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 320, "height": 700}

_WAIT_MS = 1000 * PATIENCE_S
_WATCH = """addEventListener("securitypolicyviolation", event =>
  console.error(`CSP: ${event.violatedDirective} ${event.sample}`));
window.said = [];
new MutationObserver(changes => changes.forEach(({target}) =>
  target.id === "said" && window.said.push(target.textContent)
)).observe(document, {childList: true, subtree: true})"""
# A chart is one image with a label, and the report's tests check what is inside it.
_AXE = """async rules => (await axe.run({exclude: ["figure svg *"]}, {
  runOnly: rules ?? ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], resultTypes: ["violations"],
})).violations.map(each => `${each.id}: ${each.nodes[0].html} ${each.nodes[0].failureSummary}`)"""
# At least so many presses of Tab, or of Shift+Tab if it is below 0, lead to an element.
_STEPS = """e => {
  const follows = (a, b) => Boolean(a.compareDocumentPosition(b) & 4), now = document.activeElement;
  const [from, to] = follows(now, e) ? [now, e] : [e, now];
  const stops = document.querySelectorAll(
    ":is(a[href], button, input:not([type=radio]), select, summary):not([tabindex='-1'])");
  const between = [...stops].filter(s => follows(from, s) && follows(s, to) && s.checkVisibility());
  return e === now ? 0 : (from === now ? 1 : -1) * (between.length + 1);
}"""
_NO_CONTROL = re.compile(r"(?<!\w)--[a-z]|simrun|openapi|`(until|\w+_id|seeds|flows|[tpdec]p)\b")
_IN_THE_DARK = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]


def newest(api, path="/v1/runs"):
    return api.ok("GET", path)["items"][0]


def expect(subject):
    from playwright.sync_api import expect

    expect.set_options(timeout=_WAIT_MS)
    return expect(subject)


class User:
    """With `keyboard`, every control is reached with Tab and worked with keys."""

    def __init__(self, page, url, keyboard):
        self.page, self.url, self.keyboard = page, url, keyboard

    @property
    def front(self):
        """The open dialog, or else the page."""
        dialogs = self.page.locator("dialog[open]")
        return dialogs.last if dialogs.count() else self.page

    def open(self, path, title):
        self.page.goto(f"{self.url}/#{path}")
        self.is_at(title)

    def is_at(self, title):
        expect(self.page.locator("h1")).to_have_text(title)

    def sees(self, text, within="body"):
        expect(self.page.locator(within)).to_contain_text(text, use_inner_text=True)

    def has_heard(self, text):
        """A passing message, which may have faded by now."""
        eventually(lambda: text in self.page.evaluate("window.said"))

    def in_dialog(self, title):
        expect(self.page.get_by_role("dialog", name=title)).to_be_visible()

    def control(self, name):
        button, link = (
            self.front.get_by_role(r, name=name, exact=True) for r in ("button", "link")
        )
        return button.or_(link).first

    def field(self, path):
        return self.page.locator(f'[data-key="{path}"]').last

    def reach(self, control):
        expect(control).to_be_visible()
        for _ in range(150):
            if not (steps := control.evaluate(_STEPS)):
                return
            for _ in range(abs(steps)):
                self.page.keyboard.press("Tab" if steps > 0 else "Shift+Tab")
        pytest.fail(f"Tab does not reach {control}")

    def press(self, name, key="Enter"):
        control = self.control(name) if isinstance(name, str) else name
        if self.keyboard:
            self.reach(control)
            self.page.keyboard.press(key)
        else:  # an answer may move the control between the mouse's down and its up
            control.click(trial=True)
            control.evaluate("e => { e.focus(); e.click(); }")

    def unfold(self, text):
        self.press(self.page.locator("summary", has_text=text))

    def fill(self, path, text):
        if self.keyboard:
            self.reach(self.field(path))
            self.page.keyboard.press("ControlOrMeta+a")
            self.page.keyboard.type(text)
        else:
            self.field(path).fill(text)

    def choose(self, path, start):
        """The option whose text starts so."""
        expect(field := self.field(path)).to_be_visible()
        texts = field.locator("option").all_text_contents()
        index = next(index for index, text in enumerate(texts) if text.startswith(start))
        if self.keyboard:  # a list forgets typed letters after a second
            self.reach(field)
            steps = index - field.evaluate("e => e.selectedIndex")
            for _ in range(abs(steps)):
                self.page.keyboard.press("ArrowDown" if steps > 0 else "ArrowUp")
        else:
            field.select_option(index=index)

    def give(self, name, files):
        with self.page.expect_file_chooser() as chooser:
            self.press(name)
        chooser.value.set_files(files)

    def is_told(self, path, *texts):
        """At that field, so that a screen reader says it with the field."""
        expect(self.field(path)).to_have_attribute("aria-invalid", "true")
        described = self.field(path).get_attribute("aria-describedby").split()[-1]
        for text in texts:
            self.sees(text, f"#{described}")

    def audit(self, name):
        """Light on a desktop, and dark on a phone. SIMCORE_SHOTS names a folder for all four."""
        from axe_playwright_python.base import AXE_SCRIPT

        page = self.page
        expect(page.locator(".waiting")).to_have_count(0)
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        assert page.locator("#x").count() == 0, "a name became markup"
        for text in page.locator(".problem, .warnings, .detail").all_inner_texts():
            assert not _NO_CONTROL.search(text), "a remedy must name the page's own control"
        looks = [("dark", PHONE, _IN_THE_DARK), ("light", DESKTOP, None)]
        if folder := os.environ.get("SIMCORE_SHOTS"):
            looks[1:1] = ("light", PHONE, None), ("dark", DESKTOP, None)
        for scheme, size, rules in looks:
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            if folder:
                path = Path(
                    folder, f"{name}-{'phone' if size is PHONE else 'desktop'}-{scheme}.png"
                )
                page.screenshot(path=path, full_page=self.front is page)
            # A page that polls may change under axe. A real violation is there the second time too.
            violations = page.evaluate(_AXE, rules) and page.evaluate(_AXE, rules)
            assert violations + page.evaluate(LAYOUT_FAULTS) == [], (name, scheme)


@contextmanager
def visiting(browser, url, key=None, *, keyboard=False):
    """Signed in with `key`, if there is one."""
    faults = []

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def block(route):
        faults.append(f"a request for {route.request.url}")
        route.abort()

    options = {"viewport": DESKTOP, "reduced_motion": "reduce", "ignore_https_errors": True}
    with browser.new_context(**options) as context:
        context.set_default_timeout(_WAIT_MS)
        context.add_init_script(_WATCH)
        context.route(re.compile(f"^(?!{re.escape(url)}/)"), block)
        if key:
            assert context.request.post(f"{url}/v1/session", data={"key": key}).ok
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(error.stack))
        try:
            yield User(page, url, keyboard)
        finally:
            assert faults == []

"""A user of the web pages in Firefox, through Marionette: Playwright drives only its own build."""

import os
import shutil
import socket
import warnings
from contextlib import contextmanager

import pytest

from support.browser import LAYOUT_FAULTS
from support.serving import PATIENCE_S, eventually

_FRONT = "const front = [...document.querySelectorAll('dialog[open]')].at(-1) ?? document;"


class FirefoxUser:
    """Has those methods of `User` that a plain task needs."""

    def __init__(self, driver, url):
        self.driver, self.url = driver, url

    def _until(self, script, *arguments):
        return eventually(lambda: self.driver.execute_script(_FRONT + script, arguments))

    def open(self, path, title):
        self.driver.navigate(f"{self.url}/#{path}")
        self.is_at(title)

    def is_at(self, title):
        self._until("return document.querySelector('h1')?.textContent === arguments[0]", title)

    def sees(self, text, within="body"):
        script = "return document.querySelector(arguments[1])?.innerText.includes(arguments[0])"
        self._until(script, text, within)

    def field(self, path):
        return self._until(f"""return front.querySelector('[data-key="{path}"]')""")

    def press(self, name):
        self._until(
            """return [...front.querySelectorAll("a, button")].find(
              e => (e.ariaLabel ?? e.textContent) === arguments[0])""",
            name,
        ).click()

    def fill(self, path, text):
        (field := self.field(path)).clear()
        field.send_keys(text)

    def choose(self, path, start):
        script = "return [...arguments[0].options].find(e => e.text.startsWith(arguments[1]))"
        self._until(script, self.field(path), start).click()

    def audit(self, name):
        self._until("return !document.querySelector('.waiting')")
        if folder := os.environ.get("SIMCORE_SHOTS"):
            with open(f"{folder}/{name}-firefox.png", "wb") as file:  # noqa: PTH123
                self.driver.save_screenshot(file)
        assert self.driver.execute_script(f"return ({LAYOUT_FAULTS})()") == []


@contextmanager
def firefox(url, folder):
    """It trusts any certificate. Its profile and log go into `folder`."""
    if not (program := shutil.which("firefox-esr")):
        assert not os.environ.get("SIMCORE_REQUIRE_SERVERS"), "Firefox is missing"
        pytest.skip("Firefox is missing: apt install firefox-esr")
    with warnings.catch_warnings(), socket.socket() as nobody:
        warnings.simplefilter("ignore")  # Mozilla's libraries leave files open
        from marionette_driver.marionette import Marionette

        nobody.bind(("127.0.0.1", 0))  # as its proxy, this keeps it off the network
        proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
        for scheme in ("http", "ssl"):
            proxy |= {scheme: "127.0.0.1", f"{scheme}_port": nobody.getsockname()[1]}
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        driver = Marionette(
            bin=os.path.realpath(program), port=port, headless=True, workspace=str(folder),
            gecko_log=str(folder / "firefox.log"), startup_timeout=PATIENCE_S,
            prefs={f"network.proxy.{name}": value for name, value in proxy.items()},
        )  # fmt: skip
        try:
            driver.start_session({"acceptInsecureCerts": True})
            driver.set_window_rect(width=1280, height=900)
            yield FirefoxUser(driver, url)
        finally:
            profile = driver.instance.profile
            driver.cleanup()
            profile.cleanup()
            profile.restore = False  # or it would clean up again as Python ends

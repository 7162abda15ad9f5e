import io
import os
import shutil

import pypdf
import pytest
from playwright.sync_api import sync_playwright

# What a test's script may call. `note` carries a value out of the browser.
HARNESS = """
const notes = {};
const note = (name, value) => { notes[name] = value; };
const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const texts = (selector) => all(selector).map((found) => found.textContent);
const press = (key) => document.activeElement.dispatchEvent(
  new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
const enter = (selector, value, event = "input") => {
  one(selector).value = value;
  one(selector).dispatchEvent(new Event(event));
};
const found = () => [...CSS.highlights.get("found")].map(String);
const visit = (fragment) => { location.replace(fragment); onhashchange(); };
// A headless window may not have the system's focus, and then it sends no focus events.
const focusQuietly = HTMLElement.prototype.focus;
HTMLElement.prototype.focus = function () {
  focusQuietly.call(this);
  if (!document.hasFocus()) this.dispatchEvent(new FocusEvent("focusin", { bubbles: true }));
};
"""
WATCH = "<script>var errors = []; onerror = (message) => { errors.push(message); };</script>"


@pytest.fixture(scope="session")
def chromium():
    """One browser for all these tests. Each call opens a file in a window with its own storage."""
    names = ["chromium", "chromium-browser", "google-chrome", "chrome", "Google Chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # its sandbox refuses to run as root

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, chromium_sandbox=not as_root, args=["--disable-quic"]
        )

        def opened(address, width=1280, **options):
            window = browser.new_page(viewport={"width": width, "height": 800}, **options)
            window.goto(address, timeout=180_000)
            return window

        yield opened
        browser.close()


@pytest.fixture(scope="session")
def printed(chromium):
    """The words of a page's PDF."""

    def run(page):
        with chromium(page.as_uri()) as window:
            pages = pypdf.PdfReader(io.BytesIO(window.pdf())).pages
        return " ".join(" ".join(each.extract_text() for each in pages).split())

    return run


@pytest.fixture(scope="session")
def in_browser(chromium, tmp_path_factory):
    """Runs a script at the end of a copy of a page, in Chromium, and gives what it noted."""

    def run(page, script, fragment="", **options):
        text = page.read_text(encoding="utf-8").replace("<body>", f"<body>{WATCH}")
        scripts = f"<script>{HARNESS}</script><script>{{ {script} }}</script>"
        copy = tmp_path_factory.mktemp("browser") / "page.html"
        copy.write_text(text.replace("</body>", f"{scripts}</body>"), encoding="utf-8")
        with chromium(copy.as_uri() + fragment, **options) as window:
            errors, notes = window.evaluate("[errors, notes]")
        assert errors == []
        return notes

    return run

import html
import json
import os
import re
import shutil
import subprocess

import pypdf
import pytest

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
REPORT = """<script>
document.body.innerHTML = "<output></output>";
one("output").textContent = JSON.stringify({ errors, notes });
</script>"""
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,800",
]


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    names = ["chromium", "chromium-browser", "google-chrome", "chrome", "Google Chrome"]
    browser = next(filter(None, map(shutil.which, names)), None)
    if not browser:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # its sandbox refuses to run as root

    def run(*arguments):
        profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
        command = [browser, *FLAGS, *["--no-sandbox"] * as_root, profile, *arguments]
        return subprocess.run(command, capture_output=True, check=True, timeout=180).stdout

    return run


@pytest.fixture(scope="session")
def printed(chromium):
    """The words of a page's PDF."""

    def run(page):
        chromium(f"--print-to-pdf={page}.pdf", "--no-pdf-header-footer", page.as_uri())
        pages = pypdf.PdfReader(f"{page}.pdf").pages
        return " ".join(" ".join(each.extract_text() for each in pages).split())

    return run


@pytest.fixture(scope="session")
def in_browser(chromium, tmp_path_factory):
    """Runs a script at the end of a copy of a page, in Chromium, and gives what it noted."""

    def run(page, script, fragment="", flags=()):
        text = page.read_text(encoding="utf-8").replace("<body>", f"<body>{WATCH}")
        scripts = f"<script>{HARNESS}</script><script>{{ {script} }}</script>{REPORT}"
        copy = tmp_path_factory.mktemp("browser") / "page.html"
        copy.write_text(text.replace("</body>", f"{scripts}</body>"), encoding="utf-8")
        dumped = chromium(*flags, "--dump-dom", copy.as_uri() + fragment)
        report = json.loads(html.unescape(re.search("<output>(.*)</output>", dumped.decode())[1]))
        assert report["errors"] == []
        return report["notes"]

    return run

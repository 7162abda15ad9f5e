import html
import json
import os
import re
import shutil
import subprocess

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
def in_browser(tmp_path_factory):
    """Runs a script at the end of a copy of a page, in Chromium, and gives what it noted."""
    names = ["chromium", "chromium-browser", "google-chrome", "chrome", "Google Chrome"]
    browser = next(filter(None, map(shutil.which, names)), None)
    if not browser:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # its sandbox refuses to run as root

    def run(page, script, fragment=""):
        folder = tmp_path_factory.mktemp("browser")
        text = page.read_text(encoding="utf-8").replace("<body>", f"<body>{WATCH}")
        scripts = f"<script>{HARNESS}</script><script>{{ {script} }}</script>{REPORT}"
        copy = folder / "page.html"
        copy.write_text(text.replace("</body>", f"{scripts}</body>"), encoding="utf-8")
        command = [
            browser,
            *FLAGS,
            *["--no-sandbox"] * as_root,
            f"--user-data-dir={folder}/profile",
        ]
        command += ["--dump-dom", copy.as_uri() + fragment]
        dumped = subprocess.run(command, capture_output=True, check=True, timeout=180).stdout
        report = json.loads(html.unescape(re.search("<output>(.*)</output>", dumped.decode())[1]))
        assert report["errors"] == []
        return report["notes"]

    return run

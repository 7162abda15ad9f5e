"""Three days of a story, through the app's page alone and with the real models."""

import csv
import json

import pytest
from playwright.sync_api import expect

import claimbert
from tests.serving import TOKEN, serving

BRIDGE = "The new harbour bridge cost the city twice its budget."
LEAD = "Tests found lead in the tap water at three primary schools."
NO_LEAD = "Tests found no lead in the tap water at the three primary schools."
SEAWEED = "Drinking boiled seaweed every morning cures asthma within a month."
MARKUP = "The mayor took a bribe of £50,000 <img src=x onerror=alert(1)> from a builder."
FERRY = "The council has secretly sold the ferry to a foreign buyer."
LANE = "The new cycle lane has caused 40 crashes in a month."
WAIT = {"timeout": 180_000}


@pytest.fixture
def morning(chromium, e5_folder, tmp_path):
    """Each call stops the last day's server, and opens the page of a new one."""

    def days():
        while True:
            with serving(tmp_path / "story.db") as client:
                address, errors = f"{client.root}/?token={TOKEN}", []
                with chromium(address, reduced_motion="reduce") as page:
                    page.on("pageerror", errors.append)
                    page.on("dialog", lambda dialog: dialog.accept())
                    yield page, client
                assert errors == []

    each = days()
    yield lambda: next(each)
    each.close()


def choose(page, button, name, text):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def export(day, *texts, column="text"):
    rows = (f'"{text}",2026-03-0{day} 1{n}:00\n' for n, text in enumerate(texts))
    return f"{column},date\n" + "".join(rows)


def entry(page, text):
    return page.locator("article", has=page.locator("h3", has_text=text))


def submit(page, button):
    page.locator("dialog[open]").get_by_role("button", name=button).click()


def test_three_days(morning):
    page, client = morning()
    page.get_by_role("button", name="Try the demo").click()
    expect(page.locator(".checked").first).to_be_visible(**WAIT)
    first = export(1, BRIDGE, BRIDGE, LEAD, SEAWEED, MARKUP, column="said")
    choose(page, "Add posts", "monday.csv", first)
    expect(page.get_by_label("The column with the text")).to_have_value("said", **WAIT)
    submit(page, "Add")
    expect(page.locator("#summary")).to_have_text("story.db: 4 claims in 5 posts", **WAIT)
    expect(entry(page, "bribe").locator("h3")).to_have_text(MARKUP)
    assert page.locator("img").count() == 0

    expect(page.locator("#first-steps")).to_be_visible()
    entry(page, BRIDGE).get_by_role("button", name="Dismiss").click()
    expect(entry(page, BRIDGE)).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(entry(page, BRIDGE)).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text(f"Undid “Dismissed: {BRIDGE}”")
    page.keyboard.press("x")
    expect(entry(page, BRIDGE)).to_have_count(0)
    entry(page, LEAD).get_by_role("button", name="Dismiss").click()
    expect(entry(page, LEAD)).to_have_count(0)
    entry(page, SEAWEED).get_by_role("button", name="Keep").click()
    expect(entry(page, SEAWEED)).to_contain_text("kept")
    page.keyboard.press("n")
    page.keyboard.type("ask six <b>doctors</b>")
    page.keyboard.press("Control+Enter")
    expect(entry(page, SEAWEED)).to_contain_text("Note: ask six <b>doctors</b>")
    page.get_by_role("button", name="Follow your own").click()
    page.keyboard.type(f"{FERRY}\n")
    expect(entry(page, FERRY)).to_contain_text("followed", **WAIT)
    expect(entry(page, FERRY)).to_contain_text("No post has been found to repeat this yet")
    expect(page.locator("#jobs > div")).to_have_text([f"{FERRY}: you now follow this claim.×"])
    expect(page.locator("#toast")).to_be_hidden()
    expect(page.locator("#first-steps")).to_be_hidden()

    # A post's result would come from the cache, and in bf16 it depends on the batch that it was in.
    unseen = "The clinic turned away forty patients last week."
    [ours] = client.post("/api/predict", json={"texts": [unseen]}).json()["predictions"]
    [alone] = claimbert.ClaimDetector.load().predict_rows([unseen])
    assert ours == pytest.approx({"text": unseen} | alone, abs=0.01)

    page, _ = morning()
    again = "Building the new harbour bridge has cost our city twice its budget."
    sold = "The council secretly sold the ferry to a foreign buyer."
    choose(
        page, "Add posts", "tuesday.csv", export(2, again, NO_LEAD, SEAWEED, SEAWEED, sold, LANE)
    )
    expect(page.locator("#summary")).to_contain_text("in 11 posts", **WAIT)
    expect(entry(page, LANE).locator(".tag").first).to_have_text("new")
    expect(entry(page, SEAWEED).locator(".tag").first).to_have_text("growing")
    expect(page.locator("article").last).to_contain_text("seen before")
    expect(page.locator("#claims")).not_to_contain_text("harbour")
    entry(page, LANE).get_by_title("A link to this claim").click()
    expect(page.locator("h3")).to_have_text([LANE])
    page.get_by_role("link", name="Back to the list").click()
    expect(entry(page, LANE)).to_be_focused()
    choose(page, "Add fact-checks", "desk.csv", "claim,verdict\nBoiled seaweed cures asthma.,False")
    expect(entry(page, SEAWEED).locator(".verdict")).to_contain_text("False", **WAIT)

    page, _ = morning()
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("button", name="Paste text").click()
    page.get_by_label("The text", exact=True).fill(FERRY.replace("has secretly", "has not"))
    submit(page, "Add")
    expect(page.locator("#summary")).to_contain_text("in 12 posts", **WAIT)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Followed").check()
    expect(page.locator("h3")).to_have_text([FERRY])
    expect(entry(page, FERRY)).to_contain_text("doubted or denied by 1 post")
    entry(page, FERRY).get_by_role("button", name="The post").click()
    expect(entry(page, FERRY).locator(".post-text")).to_have_text([sold])
    page.get_by_label("To read").check()
    page.get_by_label("When").select_option("2026-03-01")
    expect(page.locator("h3")).to_have_count(2)
    expect(entry(page, SEAWEED).get_by_role("img")).to_be_visible()
    page.get_by_label("Search").press_sequentially("harbour bridge")  # fill() presses no keys
    expect(entry(page, "harbour bridge")).to_contain_text("dismissed")

    def download(*choices):
        page.get_by_role("button", name="Download").click()
        for choice in choices:
            page.get_by_label(choice).check()
        with page.expect_download() as saved:
            submit(page, "Download")
        return saved.value.path().read_text(encoding="utf-8-sig")

    [row] = csv.DictReader(download("The kept ones", "A plain table").splitlines(keepends=True))
    assert (row["claim"], row["count"], row["note"]) == (SEAWEED, "3", "ask six <b>doctors</b>")
    text = download("All that", "A page").partition('type="application/json">')[2]
    claims = json.loads(text.partition("</script>")[0])["claims"]
    assert {SEAWEED, MARKUP, LANE} <= {each["text"] for each in claims} - {BRIDGE}
    assert TOKEN not in text

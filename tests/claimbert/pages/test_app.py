"""Days of a story, through the app's page alone. The app is started afresh for each."""

import csv
import io
import json

import pypdf
import pytest
from filelock import FileLock
from playwright.sync_api import expect

import claimbert
from tests import stand_ins
from tests.serving import TOKEN, serving

BRIDGE = "The new harbour bridge cost the city 84 million pounds."
TOLL = BRIDGE.replace("harbour", "big toll")
DENIAL = BRIDGE.replace("cost", "did not cost")
LEAD = "Tests found lead in the tap water at 3 primary schools."
RENTS = "Rents near a station have doubled within 5 years."
MARKUP = "The mayor took a bribe of £50000 <img src=x onerror=alert(1)> from a builder."
WAIT = {"timeout": 180_000}


@pytest.fixture
def morning(chromium, e5_folder, tmp_path):
    """Each call stops the last day's server, and opens the page of a new one."""
    width = 1280

    def days():
        while True:
            with serving(tmp_path / "story.db") as client:
                address, errors = f"{client.root}/?token={TOKEN}", []
                with chromium(address, width, reduced_motion="reduce") as page:
                    page.on("pageerror", lambda error, errors=errors: errors.append(error))
                    yield page, client
                    assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert errors == []

    def next_day(new_width=None):
        nonlocal width
        width = new_width or width
        return next(each)

    each = days()
    yield next_day
    each.close()


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def restart(request, morning, monkeypatch):
    """With stand-ins for the models, whose answers are plain to see."""
    stand_ins.use(monkeypatch)
    return lambda: morning(request.param)[0]


def press(within, name):
    within.get_by_role("button", name=name).click()


def submit(page, name):
    press(page.locator("dialog[open]"), name)


def choose(page, name, text, button="Add posts"):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def add(page, name, text, **options):
    choose(page, name, text, **options)
    submit(page, "Add")
    expect(page.locator("#jobs")).to_contain_text(f"{name}: added", **WAIT)


def export(day, *texts):
    rows = (f'"{text}",2026-03-0{day} {10 + n}:00\n' for n, text in enumerate(texts))
    return "text,date\n" + "".join(rows)


def entry(page, text):
    return page.locator("article:visible", has=page.locator("h3", has_text=text))


def headlines(page):
    return page.locator("article:visible h3")


def tick(page, text):
    page.locator("article:visible").get_by_label(f"Choose: {text}").first.check()


def test_seeing_a_file_before_it_is_added_and_removing_it_again(restart):
    page = restart()
    choose(
        page, "monday.csv", f"a,b,day\n{BRIDGE},{LEAD},01/02/2026\n{MARKUP},{RENTS},02/02/2026\n"
    )
    dialog = page.locator("dialog[open]")
    expect(dialog.get_by_role("button", name="Add")).to_be_disabled()
    expect(dialog.get_by_role("status")).to_contain_text("“Text”")
    dialog.locator("[name=text]").select_option("a")
    expect(dialog.get_by_role("table")).to_contain_text(MARKUP)
    dialog.get_by_label("Order of dates").select_option("dmy")
    expect(dialog.get_by_role("table")).to_contain_text("2026-02-01")
    submit(page, "Add")
    expect(headlines(page)).to_have_text([MARKUP, BRIDGE])
    assert page.locator("img").count() == 0
    press(entry(page, BRIDGE), "Keep")

    choose(page, "desk.csv", f"claim,verdict\n{BRIDGE},False\n")  # as posts, by mistake
    expect(dialog.get_by_label("It holds")).to_have_value("checked")
    submit(page, "Add")
    expect(page.locator("#jobs")).to_contain_text("added 1 new fact-check")
    add(page, "wrong.csv", export(2, TOLL, RENTS))
    expect(headlines(page)).to_have_text([MARKUP, BRIDGE])
    page.get_by_role("button", name="Show the updated list").last.click()
    expect(headlines(page)).to_have_count(3)

    page = restart()
    page.get_by_label("Additions").check()
    press(page, "Remove wrong.csv")
    submit(page, "Remove")
    expect(page.locator("#summary")).to_contain_text("2 claims in 2 posts")
    page.get_by_label("Going round again").check()
    expect(page.locator("#other li")).to_contain_text("verdict: False")
    page.get_by_role("link", name="Go to its claim").click()
    expect(entry(page, BRIDGE)).to_contain_text("kept")
    page.get_by_label("To read").check()
    press(entry(page, "bribe"), "The post")
    expect(entry(page, "bribe")).to_contain_text("in monday.csv")
    tick(page, "The mayor")
    press(page, "Remove from the story")
    submit(page, "Remove")
    expect(headlines(page)).to_have_text([BRIDGE])


def test_correcting_groups(restart):
    page = restart()
    add(page, "monday.csv", export(1, BRIDGE, BRIDGE, TOLL, DENIAL, LEAD, RENTS))
    tick(page, TOLL)
    press(page, "Take out")
    expect(headlines(page)).to_have_text([BRIDGE, TOLL, LEAD, RENTS])
    tick(page, DENIAL)
    press(page, "Not a denial")
    expect(entry(page, BRIDGE)).not_to_contain_text("possibly denied")
    press(page.get_by_role("alert"), "Undo")
    expect(entry(page, BRIDGE)).to_contain_text("possibly denied by 1 post")
    press(entry(page, RENTS), "Merge")
    page.get_by_label("Search for another claim").fill("tap water")
    page.locator("dialog[open]").get_by_label(LEAD).check()
    submit(page, "Merge")
    expect(headlines(page)).to_have_count(3)
    press(entry(page, BRIDGE), "Title")
    page.keyboard.type("The <b>bridge</b>\n")
    expect(headlines(page).first).to_have_text("The <b>bridge</b>")

    page = restart()
    add(page, "tuesday.csv", export(2, TOLL, RENTS))
    press(page, "Show the updated list")
    expect(entry(page, TOLL)).to_contain_text("2 posts")
    press(page.locator("article", has_text="You merged"), "Undo that")
    expect(entry(page, RENTS)).to_contain_text("2 posts")
    press(entry(page, TOLL), "Undo that")
    expect(entry(page, "The <b>bridge</b>")).to_contain_text("5 in all")


def test_marks_act_on_the_chosen_claim_and_nothing_moves_or_vanishes(restart):
    page = restart()
    add(page, "monday.csv", export(1, MARKUP, BRIDGE, LEAD, RENTS))
    expect(headlines(page)).to_have_count(4)
    order = headlines(page).all_inner_texts()
    for key in "jsjx":
        page.keyboard.press(key)
    entry(page, order[2]).get_by_role("button", name="Dismiss").dblclick()
    expect(page.get_by_role("alert")).to_contain_text(f"No longer dismissed: {order[2]}")
    assert page.locator("[aria-pressed=true]").all_inner_texts() == ["Keep", "Dismiss"]
    entry(page, order[3]).get_by_title("A link to this claim").click()
    expect(headlines(page)).to_have_text([order[3]])
    page.keyboard.press("n")
    page.get_by_label("Your note").fill("ask Émile")
    page.keyboard.press("Control+Enter")
    page.go_back()
    expect(entry(page, order[3])).to_contain_text("Note: ask Émile")
    expect(headlines(page)).to_have_text(order)

    page = restart()
    add(page, "tuesday.csv", export(2, *[order[1]] * 6))
    expect(page.locator("#claims")).not_to_contain_text(order[1])
    page.get_by_label("Dismissed 1 1 growing").check()
    expect(entry(page, order[1])).to_contain_text("6 more posts since you dismissed it")
    page.get_by_role("searchbox").fill("emile")
    expect(headlines(page)).to_have_text([order[3]])


def test_what_is_moving_and_the_brief(restart):
    page = restart()
    add(page, "monday.csv", export(1, BRIDGE, DENIAL, BRIDGE, BRIDGE, BRIDGE, LEAD))
    chart = entry(page, BRIDGE).locator(".chart")
    expect(chart).to_contain_text("2026-03-01 10:00")
    expect(chart.locator("figcaption span")).to_have_text(["posts an hour", "denials"])
    for text in (BRIDGE, LEAD):
        press(entry(page, text), "Keep")
        expect(entry(page, text)).to_contain_text("kept")
    press(entry(page, LEAD), "Add note")
    page.get_by_label("Your note").fill("our source is Bo")
    submit(page, "Save")
    expect(entry(page, LEAD)).to_contain_text("our source")

    page = restart()
    add(page, "tuesday.csv", export(2, LEAD, LEAD, LEAD))
    add(page, "desk.csv", f"claim,verdict\n{BRIDGE},False\n", button="Add fact-checks")
    page.get_by_label("Sort by").select_option("growth")
    expect(headlines(page)).to_have_text([LEAD, BRIDGE])
    expect(entry(page, LEAD)).to_contain_text("3 more posts since you kept it")
    expect(entry(page, LEAD)).to_contain_text("growing: 3 posts in the latest 12 hours, up from 1")
    page.get_by_label("Sort by").select_option("spread")
    expect(headlines(page)).to_have_text([BRIDGE, LEAD])

    page.get_by_label("Brief for the editor").check()
    expect(page.get_by_role("button", name="Print")).to_be_visible()
    [paper] = pypdf.PdfReader(io.BytesIO(page.pdf())).pages
    text = " ".join(paper.extract_text().split())
    for part in ("Earliest here, 2026-03-01 10:00", DENIAL, "False", "3 more posts since you kept"):
        assert part in text
    assert "our source" not in text and "check-worthiness" not in text

    def download(*choices):
        press(page, "Download")
        for choice in choices:
            page.get_by_label(choice).check()
        with page.expect_download() as saved:
            submit(page, "Download")
        return saved.value.path().read_text(encoding="utf-8-sig")

    text = download("All that", "A page")
    claims = json.loads(text.partition('application/json">')[2].partition("</script>")[0])["claims"]
    assert len(claims) == 2 and TOKEN not in text and "our source" not in text
    rows = csv.DictReader(
        download("The kept ones", "A plain table", "With my notes").splitlines(True)
    )
    assert [row["note"] for row in rows] == ["", "our source is Bo"]


def test_a_speech_reads_in_order(restart):
    page = restart()
    turns = f"HOST: Good evening to you all.\nMS. OKAFOR: Thank you. {RENTS}\nMR. BELL: {LEAD}\n"
    press(page, "Paste text")
    page.get_by_label("The text", exact=True).fill(turns)
    submit(page, "Next")
    expect(page.get_by_label("It is a transcript")).to_be_checked()
    expect(page.get_by_role("table")).to_contain_text("MS. OKAFOR: Thank you.")
    submit(page, "Add")
    expect(headlines(page)).to_have_count(2)

    page = restart()
    page.get_by_label("Additions").check()
    page.get_by_role("link", name="Read it in order").click()
    expect(page.locator(".transcript mark")).to_have_text([RENTS, LEAD])
    page.get_by_label("Speaker").select_option("MS. OKAFOR")
    expect(page.locator(".transcript")).to_have_text(f"MS. OKAFOR Thank you. {RENTS}")
    page.get_by_role("link", name=RENTS).click()
    expect(headlines(page)).to_have_text([RENTS])


def test_an_afternoons_export_shows_what_is_new_since_the_morning(restart):
    page = restart()
    add(page, "morning.csv", export(1, BRIDGE, BRIDGE))
    page = restart()
    add(page, "afternoon.csv", f"text,date\n{RENTS},2026-03-01 15:00\nHello,2026-03-01 18:00\n")
    add(page, "other platform.csv", f"text,date\n{LEAD},2026-03-01 16:00\n")
    press(page, "Show the updated list")
    expect(headlines(page)).to_have_text([LEAD, RENTS, BRIDGE])
    new = page.locator("article", has=page.get_by_text("new", exact=True))
    expect(new.locator("h3")).to_have_text([LEAD, RENTS])


def test_the_columns_that_were_chosen_are_chosen_for_the_next_export(restart):
    page = restart()
    choose(page, "monday.csv", f"text,Amplified\n{BRIDGE},250\n")
    page.get_by_label("Reposts").select_option("Amplified")
    expect(page.get_by_role("table")).to_contain_text("250")
    submit(page, "Add")
    expect(entry(page, BRIDGE)).to_contain_text("250 reposts")
    page.reload()
    add(page, "tuesday.csv", f"text,Amplified\n{LEAD},70\n")
    press(page, "Show the updated list")
    expect(entry(page, LEAD)).to_contain_text("70 reposts")
    choose(page, "other.csv", f"text,Amplified,likes\n{RENTS},70,1\n")
    expect(page.get_by_role("table")).to_contain_text(RENTS)
    expect(page.get_by_label("Reposts")).to_have_value("")


def test_a_wording_is_removed_from_the_story_with_all_its_posts(restart):
    page = restart()
    add(page, "monday.csv", export(1, BRIDGE, BRIDGE, BRIDGE, TOLL, TOLL))
    tick(page, TOLL)
    press(page, "Remove from the story")
    expect(page.locator("dialog[open]")).to_contain_text(f"Every post with the words “{TOLL}”")
    submit(page, "Cancel")
    press(page, "Remove from the story")
    submit(page, "Remove")
    expect(page.get_by_role("alert")).to_contain_text("Removed 2 posts")
    page = restart()
    expect(page.locator("#summary")).to_contain_text("1 claim in 3 posts")


def test_a_correction_leaves_the_posts_open_and_old_news_goes(restart):
    page = restart()
    add(page, "monday.csv", export(1, BRIDGE, BRIDGE, TOLL))
    press(page, "All 3 posts")
    tick(page, TOLL)
    press(page, "It is a denial")
    expect(page.get_by_role("button", name="All 2 posts")).to_have_attribute(
        "aria-expanded", "true"
    )
    expect(page.locator("#jobs")).to_be_empty()

    add(page, "tuesday.csv", export(2, LEAD))
    press(entry(page, BRIDGE), "Keep")
    expect(page.get_by_role("alert")).to_contain_text("Kept")
    expect(offer := page.get_by_role("button", name="Show the updated list")).to_be_visible()
    page.get_by_label("Sort by").select_option("spread")
    expect(offer).to_be_hidden()


def test_a_chart_runs_to_the_end_of_the_story(restart):
    page = restart()
    burst = "".join(f"{LEAD},2026-03-01 21:{minute}\n" for minute in (10, 20, 30))
    add(page, "monday.csv", export(1, BRIDGE, BRIDGE, BRIDGE) + burst)
    expect(entry(page, BRIDGE).locator(".along")).to_contain_text("2026-03-01 21:00")
    chart = entry(page, LEAD).get_by_role("img")  # though all its posts are of one hour
    expect(chart).to_have_accessible_name("2026-03-01 21:00: 3 posts")


def test_a_search_leads_with_the_claim_most_about_it_and_says_where_it_found_the_words(restart):
    page = restart()
    wordings = [f"{BRIDGE[:-1]} {letter * 12}." for letter in "abcdefghijklmnopqrstuvwx"]
    rows = [*wordings, *wordings, f"{BRIDGE[:-1]} station.", RENTS, RENTS.replace("a ", "the ", 1)]
    dated = (f"{text},2026-03-01 10:{minute:02}\n" for minute, text in enumerate(rows))
    add(page, "monday.csv", "text,date\n" + "".join(dated))
    expect(entry(page, "bridge").get_by_role("button", name="and more")).to_be_visible()
    page.get_by_role("searchbox").fill("station")
    expect(headlines(page)).to_contain_text(["Rents", "bridge"])
    entry(page, "bridge").get_by_role("link", name="see where it was found").click()
    expect(page.locator("#one")).to_contain_text("pounds station")

    page.get_by_role("searchbox").fill(RENTS.replace("doubled", "soared"))
    expect(page.locator("#about")).to_contain_text("No claim has these words")


def test_another_language_and_a_job_of_another_tab(morning, monkeypatch, tmp_path):
    stand_ins.use(monkeypatch)
    page, client = morning()
    add(page, "monday.csv", export(1, BRIDGE))
    choose(page, "arabic.txt", "أعلنت الوزارة إغلاق 35 مدرسة غدا")
    expect(page.get_by_label("Language")).to_have_value("many")
    expect(page.locator("dialog[open]")).to_contain_text("will be read again")
    submit(page, "Cancel")

    with FileLock(tmp_path / ".story.db.adding"):
        client.upload("tuesday.csv", export(2, LEAD))
        page.reload()
        expect(page.locator("#jobs")).to_contain_text("waiting for another program")
    expect(page.locator("#summary")).to_contain_text("in 2 posts")


def test_with_the_real_models(morning):
    blood = "The hospital is paying people £200 each to give blood this week."
    ferry = "The council has secretly sold the ferry to a foreign buyer."
    page, client = morning()
    press(page, "Try the demo")
    expect(page.locator(".checked").first).to_be_visible(**WAIT)
    add(page, "monday.csv", export(1, blood, LEAD, ferry.replace("has secretly", "has not")))
    expect(page.locator("#summary")).to_contain_text("in 3 posts")
    press(page, "Follow your own")
    page.keyboard.type(f"{ferry}\n")
    expect(entry(page, ferry)).to_contain_text("possibly denied by 1 post", **WAIT)
    expect(entry(page, ferry)).to_contain_text("followed")
    page.get_by_role("searchbox").fill("donate blood")
    expect(headlines(page)).to_have_text([blood])
    expect(entry(page, blood)).to_contain_text("near in meaning")

    # A post's result would come from the cache, and in bf16 it depends on the batch that it was in.
    unseen = "The clinic turned away forty patients last week."
    [ours] = client.post("/api/predict", json={"texts": [unseen]}).json()["predictions"]
    [alone] = claimbert.ClaimDetector.load().predict_rows([unseen])
    assert ours == pytest.approx({"text": unseen} | alone, abs=0.01)

"""The digest's page and tables, from invented documents, with real keys and clicks."""

import csv
import io
import re

import openpyxl
import pypdf
import pytest
from playwright.sync_api import expect

import claimbert
from claimbert.analyst.pages.digest import write_digest

BRIDGE = "The harbour bridge cost twice its budget."
MARKUP = "The mayor took a bribe </script><img src=x> in March."
TOWNS = ["Ashby", "Brill", "Corby", "Diss", "Eccles", "Frome", "Goole", "Hythe"]
TAXES = [f"Taxes in {town} rose in {month}." for town in TOWNS for month in ("May", "June", "July")]
DENIALS = [f"The bridge was on budget, says the {who}." for who in ("mayor", "bank", "builder")]


def post(id, text, **more):
    blank = dict.fromkeys(("url", "date", "speaker", "time"))
    return {"id": id, "text": text, "reposts": 0, "is_repost": False} | blank | more


def claim(text, posts, **more):
    ids = [each["id"] for each in posts]
    made = {"text": text, "count": len(posts), "ids": ids, "reposts": 0}
    return made | {"posts": posts, "wordings": []} | more


def near(relation, text, count=1, **more):
    posts = [post(f"{text[-6:-1]}-{n}", text) for n in range(count)]
    return claim(text, posts, relation=relation, **more)


def entry(text, posts=None, **more):
    posts = posts or [post(f"post-{text}", text)]
    dates = sorted(filter(None, (each["date"] for each in posts))) or [None]
    quoted = {key: posts[0][key] for key in ("id", "url", "speaker", "time")}
    made = {"score": 1.0, "why": "check-worthiness 0.90", "before": "", "after": "", "post": quoted}
    made |= {"first_seen": dates[0], "last_seen": dates[-1], "related": [], "checked": None}
    return claim(text, posts) | {"total": len(posts)} | made | more


def wording(text, count=1, url=None, date=None):
    return {"text": text, "count": count, "url": url, "date": date}


def check(relation, **columns):
    row = {"id": "7", "text": "The bridge ran over budget.", "url": "https://example.org/check"}
    return row | {"relation": relation, "is_denial": False} | columns


def document(claims, **more):
    made = {"format_version": 1, "files": ["posts.csv"], "posts": 4000, "found": 533}
    return made | {"checked_against": "desk.csv", "claims": claims} | more


POSTS = [
    post("original", f"Wow. {BRIDGE}", url="https://example.org/1", date="2026-03-01 09:00"),
    *(
        post(f"900000{n}", f"RT {BRIDGE}", is_repost=True, date="2026-03-02 10:35")
        for n in range(2998)
    ),
    post("35", f"{BRIDGE} Scandalous!", url="javascript:alert(1)", date="2026-03-04 18:30"),
]
FIRST = entry(
    BRIDGE,
    POSTS,
    before="Wow. ",
    reposts=751,
    wordings=[
        wording("The bridge cost double.", 4, "https://example.org/2", "2026-03-02 08:15"),
        *(wording(f"The bridge cost a fortune, {town} hears.") for town in TOWNS[:2]),
        *(wording(f"The bridge cost {word} sums.") for word in ("vast", "princely")),
    ],
    related=[
        *(near("conflict", text, 3) for text in DENIALS),
        near("conflict", "The overrun was staged.", 3),
        *(near("related", f"The {way} is late.") for way in ("ferry", "tram", "bus")),
        near("related", "The tunnel is late.", wordings=[wording("The underpass is overdue.")]),
    ],
    checked=check("same", verdict="False", title="Did it?", publisher="Desk"),
)
CLAIMS = [
    FIRST,
    entry("The bridge didn’t overrun.", checked=check("conflict", verdict="Mostly true")),
    entry(
        "A viaduct cost 135 million.", reposts=1, checked=check("same", verdict="0", is_denial=True)
    ),
    entry(MARKUP, [post("<b>", MARKUP, speaker="<i>MS. OKAFOR", time="00:01:02")]),
    *map(entry, TAXES),
    entry("The flood left 35 homeless."),
]
# Whether the element's first line is in the window, with nothing over it.
UNCOVERED = """(element) => {
  const range = new Range();
  range.selectNodeContents(element);
  const { left, top, width, height } = range.getClientRects()[0];
  return element.contains(document.elementFromPoint(left + width / 2, top + height / 2));
}"""


@pytest.fixture
def opened(chromium, tmp_path):
    windows, errors = [], []

    def run(fragment="", content=None, size=(1280, 800), **options):
        write_digest(content or document(CLAIMS), tmp_path / "out.html")
        windows.append(window := chromium("about:blank", **options))
        window.on("pageerror", lambda error: errors.append(error))
        window.set_viewport_size({"width": size[0], "height": size[1]})
        window.goto((tmp_path / "out.html").as_uri() + fragment)
        return window

    yield run
    for window in windows:
        window.close()
    assert errors == []


def on_screen(window, text):
    return window.locator("#claims").get_by_text(text).first.evaluate(UNCOVERED)


def settle(window):
    """Waits until the page has been drawn, and has answered what the drawing set off."""
    for _ in range(3):
        window.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def turn(window, size):
    settle(window)
    window.set_viewport_size({"width": size[0], "height": size[1]})
    settle(window)


def find_is_seen(window):
    return window.evaluate("""() => {
      const [find] = CSS.highlights.get("found");
      const { left, top, width, height } = find.getBoundingClientRect();
      const shown = document.elementFromPoint(left + width / 2, top + height / 2);
      return shown === find.startContainer.parentElement;
    }""")


def assert_at(window, text, focused=True):
    expect(current := window.locator("article[aria-current]")).to_contain_text(text)
    assert current.locator("h3").evaluate(UNCOVERED)
    if focused:
        expect(current).to_be_focused()


def search(window, query):
    window.get_by_role("searchbox").fill(query)
    return window.locator("h3:visible").all_inner_texts()


def on_paper(window):
    pages = pypdf.PdfReader(io.BytesIO(window.pdf())).pages
    return " ".join(" ".join(each.extract_text() for each in pages).split())


def test_an_entry_shows_its_spread_disputes_and_verdict_without_a_click(opened):
    window = opened()
    for text in ("3,000 posts", "751 reposts", "possibly denied by 12 posts", "False", *DENIALS):
        assert on_screen(window, text), text
    assert on_screen(window, "2026-03-01 09:00 to 2026-03-04 18:30")
    assert window.get_by_text("the platform says they were shared").evaluate(UNCOVERED)
    header = window.locator("header").inner_text()
    assert "29 entries, drawn from 533 claims in 4,000 posts, from posts.csv." in header
    assert re.search(r"desk\.csv\. Made 20\d\d-\d\d-\d\d \d\d:\d\d UTC", header)
    shown = window.locator("article").first.inner_text()
    assert "4 posts · 2026-03-02 08:15 · Open" in shown
    assert re.findall(r"and \d+ more", shown) == ["and 1 more", "and 2 more", "and 1 more"]
    assert "staged" not in shown and "princely" not in shown and "tunnel" not in shown


def test_every_post_can_be_opened_and_none_is_drawn_before(opened):
    window = opened()
    posts = window.locator("article > div > .posts").first.locator("li")
    assert posts.count() == 0
    window.get_by_role("button", name="All 3,000 posts").click()
    assert "the earliest here · 2026-03-01 09:00 · id original" in posts.first.inner_text()
    assert posts.first.get_by_role("link").get_attribute("href") == "https://example.org/1"
    assert "a repost" in posts.nth(1).inner_text()
    window.get_by_text("and 2,950 more").press("Enter")
    expect(posts.nth(50)).to_be_focused()
    assert posts.count() == 3000 and posts.last.locator("a").count() == 0
    assert "Scandalous!\n2026-03-04 18:30 · id 35" in posts.last.inner_text()


def test_the_posts_of_a_folded_conflict_can_be_opened(opened):
    conflicts = opened().locator(".conflicts")
    conflicts.get_by_role("button", name="and 1 more").click()
    conflicts.get_by_role("button", name="3 posts").last.click()
    expect(conflicts.get_by_text("id taged-2")).to_be_visible()


def test_a_check_says_how_it_bears_on_the_claim(opened):
    same, conflict, lead, unmatched = opened().locator("article").all_inner_texts()[:4]
    assert "Repeats a claim" in same and "Verdict: False" in same and "Did it? · Desk" in same
    assert "may not carry over" in conflict and "Verdict on that claim: Mostly true" in conflict
    assert "worded as a denial" in lead and "Its verdict: 0" in lead and "1 repost\n" in lead
    assert "No fact-check was found in desk.csv." in unmatched and "No fact-check" not in same
    unsought = opened(content=document([entry(BRIDGE)], checked_against=None, files=[]))
    assert "4,000 posts. Made" in unsought.inner_text("header")
    assert "No fact-check" not in unsought.inner_text("article")


def test_the_checks_that_are_going_round_again_are_listed(opened):
    example = wording("The ferry has been sold.", url="https://example.org/9")
    dates = {"first_seen": "2026-03-01 09:00", "last_seen": "2026-03-02 10:00"}
    checks = [
        check("same", text=f"{town} sold its <ferry>.", verdict="False", count=9, example=example)
        | dates
        for town in TOWNS
    ]
    window = opened(content=document(CLAIMS, circulating=checks))
    shown = window.locator("#circulating").inner_text()
    for text in ("going round again (8)", "Ashby sold its <ferry>.", "9 posts", "verdict: False"):
        assert text in shown
    assert "2026-03-01 09:00 to 2026-03-02 10:00" in shown and "Hythe" not in shown
    window.locator("#circulating").get_by_role("button", name="and 3 more").click()
    expect(window.locator("#circulating")).to_contain_text("Hythe")


def test_no_post_is_called_the_earliest_where_that_is_not_known(opened):
    undated = entry(BRIDGE, [post("1", BRIDGE), post("2", BRIDGE)])
    window = opened(content=document([undated]))
    window.get_by_role("button", name="All 2 posts").click()
    assert "id 2" in window.inner_text("article") and "earliest" not in window.inner_text("article")


def test_posts_of_one_minute_are_among_the_earliest(opened):
    posts = [post(f"{n}", BRIDGE, date=f"2026-03-01 09:0{n // 2}") for n in range(3)]
    window = opened(content=document([entry(BRIDGE, posts)]))
    window.get_by_role("button", name="All 3 posts").click()
    assert window.inner_text("article").count("among the earliest here") == 2


def test_users_text_stays_text_and_nothing_is_fetched(opened):
    window = opened("#4")
    window.locator("article[aria-current]").get_by_text("The post").click()
    assert_at(window, MARKUP, focused=False)
    assert on_screen(window, "<i>MS. OKAFOR") and on_screen(window, "id <b>")
    assert window.locator("img, i").count() == 0
    assert window.evaluate("performance.getEntriesByType('resource').length") == 0


def test_what_a_search_finds(opened):
    window = opened()
    for query, expected in {
        "35": [CLAIMS[-1]["text"]],  # not an id, a minute or 135
        "0000": [],
        "june CORBY": ["Taxes in Corby rose in June."],
        "didn't": [CLAIMS[1]["text"]],
        "2026-03-02": [BRIDGE],
        "false": [BRIDGE],
        "okafor": [MARKUP],
        '"corby rose in may"': ["Taxes in Corby rose in May."],
        "“rose corby”": [],
        "flöod ٣٥": [CLAIMS[-1]["text"]],
        "https://example.org/1": [BRIDGE],
        "(*[\\": [],
    }.items():
        assert search(window, query) == expected, query
    expect(window.locator("#nothing")).to_contain_text("leaves 0 of the 29 claims")


@pytest.mark.parametrize("size", [(1280, 800), (390, 844)])
def test_a_hit_inside_a_fold_opens_it(opened, size):
    window = opened(size=size)
    for query in ("staged", "princely", "underpass", "Scandalous", "9000002000"):
        assert search(window, query) == [BRIDGE] and on_screen(window, query), query
        assert window.evaluate("[...CSS.highlights.get('found')].map(String)") == [query]
        assert on_screen(window, BRIDGE)
    search(window, "harbour")
    assert window.locator("[aria-expanded=true]").count() == 0


def test_keys_and_clicks_bring_an_entry_into_view_during_a_search(opened):
    window = opened()
    assert search(window, "taxes") == TAXES
    window.keyboard.press("Enter")
    assert_at(window, TAXES[0])
    for key in "j" * 9 + "k":
        window.keyboard.press(key)
    assert_at(window, TAXES[8])
    window.locator("#list").get_by_text(TAXES[20]).click()
    assert_at(window, TAXES[20])


def test_clearing_a_search_and_back_keep_the_place(opened):
    window = opened("#20")
    search(window, "Brill")
    search(window, "")
    assert_at(window, TAXES[15], focused=False)
    search(window, "Corby")
    window.go_back()
    assert_at(window, TAXES[15])
    assert window.locator("h3").count() == 29

    search(window, "Diss")
    for key in ("Enter", "j"):
        window.keyboard.press(key)
    search(window, "")
    assert_at(window, TAXES[10], focused=False)
    window.go_back()
    expect(window.get_by_role("searchbox")).to_have_value("Diss")
    assert_at(window, TAXES[9])


@pytest.mark.parametrize("key", ["PageDown", "Space"])
def test_a_fresh_page_scrolls_by_key(opened, key):
    window = opened()
    window.screenshot()  # a reader presses keys only once the page is painted
    window.keyboard.press(key)
    expect(window.locator("h3").first).not_to_be_in_viewport()


def test_the_place_follows_the_scrolling(opened):
    window = opened(size=(1280, 1200))
    window.locator("article").nth(12).evaluate("(entry) => entry.scrollIntoView()")
    expect(window.locator("#list [aria-current]")).to_contain_text(TAXES[8])
    window.keyboard.press("j")
    assert_at(window, TAXES[9])


def test_a_link_to_a_post_opens_it(opened):
    window = opened("#id=9000002500")
    assert on_screen(window, "id 9000002500")
    assert on_screen(opened("#id=taged-1"), "id taged-1")


@pytest.mark.parametrize("size", [(390, 844), (844, 390), (667, 375)])
def test_on_a_phone(opened, size):
    window = opened("#20", size=size, color_scheme="dark")
    assert_at(window, TAXES[15])
    assert window.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(23, 25, 28)"
    assert window.evaluate("document.documentElement.scrollWidth") <= size[0]
    to_read_in = """[...Array(innerHeight).keys()]
      .filter((y) => document.elementFromPoint(innerWidth / 2, y).closest("#claims")).length"""
    assert window.evaluate(to_read_in) >= size[1] - 50
    window.goto(window.url.replace("#20", "#99"))
    expect(warning := window.get_by_role("alert")).to_contain_text("99")
    assert warning.evaluate(UNCOVERED)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_print_is_a_brief_of_one_page(opened, paper):
    long = [FIRST | {"text": f"{town}: {BRIDGE * 9}", "earliest": POSTS[0]} for town in TOWNS]
    window = opened(content=document([FIRST | {"earliest": POSTS[0]}, *long, *CLAIMS[1:]]))
    [page] = pypdf.PdfReader(io.BytesIO(window.pdf(format=paper))).pages
    text = " ".join(page.extract_text().split())
    for part in (BRIDGE, "3,000 posts", f"Wow. {BRIDGE}", DENIALS[0], "verdict False", "12 more"):
        assert part in text
    assert "check-worthiness" not in text


def test_a_brief_with_room_quotes_a_whole_denial_and_links_to_its_sources(opened):
    denial = f"CORRECTION: We reported earlier that {BRIDGE} That is not correct. It was on budget."
    claim = FIRST | {"earliest": POSTS[0], "related": [near("conflict", denial)]}
    [page] = pypdf.PdfReader(io.BytesIO(opened(content=document([claim])).pdf())).pages
    text = " ".join(page.extract_text().split())
    assert denial in text and text.endswith("their zone.")
    links = {each.get_object()["/A"]["/URI"] for each in page["/Annots"]}
    assert links == {"https://example.org/1", "https://example.org/check"}


def test_a_full_print_says_what_it_leaves_out(opened):
    window = opened()
    window.get_by_label("Print every entry in full").check()
    text = on_paper(window)
    assert all(each in text for each in (*TAXES, *DENIALS, "(https://example.org/check)"))
    assert "A claim found is not a claim judged" in text and "list of posts" in text
    assert "and 2 more (not printed)" in text and "princely" not in text
    search(window, "Corby")
    text = on_paper(window)
    assert "leaves 3 of the 29 claims" in text and TAXES[6] in text and TAXES[9] not in text


def test_turning_a_phone_keeps_the_place(opened):
    window = opened("#20", size=(390, 844))
    turn(window, (844, 390))
    assert_at(window, TAXES[15])


def test_turning_a_phone_keeps_a_find_deep_in_an_entry_with_its_headline(opened):
    window = opened(size=(390, 844))
    search(window, "princely")
    for size in ((844, 390), (390, 844)):
        turn(window, size)
        assert find_is_seen(window) and on_screen(window, BRIDGE)


def test_turning_a_phone_keeps_the_place_in_a_list_of_posts(opened):
    window = opened("#id=9000002500", size=(390, 844))
    for size in ((844, 390), (390, 844)):
        turn(window, size)
        assert on_screen(window, "id 9000002500")


def test_no_claims(opened):
    window = opened(content=document([], found=0, posts=1))
    window.keyboard.press("j")
    assert window.get_by_text("No claims were found in 1 post.").evaluate(UNCOVERED)


def test_a_table_has_the_disputes_after_its_older_columns(tmp_path):
    write_digest(document(CLAIMS), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        first, second, _, unmatched, *_ = csv.DictReader(file)
    assert " ".join(first) == (
        "rank claim context score why count reposts first_seen last_seen url speaker time "
        "other_wordings possibly_checked ids disputed_by conflicting_claims related_claims total"
    )
    assert (first["disputed_by"], second["disputed_by"]) == ("12", "0")
    assert first["conflicting_claims"].splitlines()[3] == "The overrun was staged. (3)"
    assert first["related_claims"].splitlines()[0] == "The ferry is late. (1)"
    assert first["ids"].endswith(" 900000998 and 2,000 more")
    assert "verdict: False" in first["possibly_checked"] and unmatched["possibly_checked"] == ""
    assert "may not carry over" in second["possibly_checked"]


@pytest.mark.parametrize("filler", ["a", "😷", "\x1b"])
def test_every_cell_fits_a_spreadsheet(tmp_path, filler):
    texts = [f"{filler * 90} {n}." for n in range(900)]
    huge = entry(
        filler * 40_000,
        [post(text.replace(" ", ""), text) for text in texts],
        wordings=list(map(wording, texts)),
        related=[near(relation, text) for relation in ("conflict", "related") for text in texts],
        checked=check("same", text=filler * 40_000, verdict="False"),
    )
    write_digest(document([huge]), tmp_path / "out.xlsx")
    row = dict(zip(*openpyxl.load_workbook(tmp_path / "out.xlsx").active.values, strict=True))
    assert max(len(str(cell).encode("utf-16-le")) // 2 for cell in row.values()) <= 32_767
    assert row["claim"].endswith("more characters")
    for name in ("other_wordings", "conflicting_claims", "related_claims"):
        *kept, last = row[name].split("\n")
        assert kept and last == f"and {900 - len(kept)} more"


def test_a_real_digest_shows_a_denial_under_its_claim(opened, e5_folder):
    texts = ["The dam leaked 40 million litres last year.", "The dam did not leak last year."]
    window = opened(content=claimbert.make_digest([{"text": text} for text in texts]))
    assert window.locator("article").count() == 1
    assert all(on_screen(window, text) for text in (*texts, "possibly denied by 1 post"))

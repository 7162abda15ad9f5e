import pytest

from claimbert.cli import main
from tests import toy
from tests.claimbert.test_digest import CHECKED, POSTS

TOWNS = ["Ashby", "Brill", "Corby", "Diss", "Eccles", "Frome", "Goole", "Hythe"]
MORE = [
    f"Taxes in {town} rose by {n}1% in 201{k}." for n, town in enumerate(TOWNS) for k in range(3)
]
MARKUP = "The mayor took a $5,000 bribe </script><img src=x> in March."


def page_of(folder, rows, *more):
    data, page = toy.write_jsonl(folder / "posts.jsonl", rows), folder / "out.html"
    assert main(["digest", str(data), "--out", str(page), "--top", "99", *more]) == 0
    return page


@pytest.fixture(scope="module")
def page(small_folder, tmp_path_factory):
    (checked := (folder := tmp_path_factory.mktemp("digest")) / "checked.csv").write_text(CHECKED)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLAIMBERT_CACHE", str(folder))
        rows = POSTS + [{"text": text} for text in (*MORE, MARKUP)]
        return page_of(folder, rows, "--checked", str(checked))


def test_an_entry_links_search_and_keys(in_browser, page):
    script = """
    const current = () => one("article[aria-current] h3").textContent;
    note("linked", current());
    visit("#1"); note("first", one("article").innerText);
    note("marked", one("article mark").textContent);
    press("j"); note("next", [location.hash, current() === texts("article h3")[1]]);
    note("links", all("a[target]").map((link) => link.href));
    note("markup", [texts("h3").filter((text) => text.includes("</scr" + "ipt>")).length,
      all("img").length]);
    note("requests", performance.getEntriesByType("resource").length);
    press("/"); enter("#search", "40% l");
    note("searched", [texts("article:not([hidden]) h3"), found()]);
    """
    seen = in_browser(page, script, "#id=e")
    assert seen["linked"] == POSTS[4]["text"] and "harbour bridge" in seen["marked"]
    for part in ("seen 3 times", "900 reposts", "2026-03-01 to 2026-03-04", "Other wordings"):
        assert part in seen["first"]
    assert "Possibly checked already" in seen["first"] and "Why it ranks here" in seen["first"]
    assert seen["next"] == ["#2", True]
    assert sorted(seen["links"]) == ["https://example.org/bridge", "https://example.org/e"]
    assert (seen["markup"], seen["requests"]) == ([1, 0], 0)
    assert seen["searched"] == [[POSTS[5]["text"]], ["40% l"]]


def test_on_a_phone_in_dark_mode(in_browser, page):
    script = """
    note("fits", document.documentElement.scrollWidth <= innerWidth);
    note("paper", getComputedStyle(document.body).backgroundColor);
    """
    seen = in_browser(page, script, width=500, color_scheme="dark")
    assert seen == {"fits": True, "paper": "rgb(23, 25, 28)"}


def test_it_prints_whole(printed, page):
    text = printed(page)
    assert all(claim in text for claim in MORE) and "(https://example.org/bridge)" in text
    assert "A claim found is not a claim judged" in text


@pytest.mark.parametrize(
    "texts, shown",
    [
        ([], "No claims were found in 0 posts."),
        (["Hello!", "Good morning to you all"], "No claims were found in 2 posts."),
        (MORE[:1], "1 claim in 1 post"),
        (MORE[:1] * 500, "seen 500 times"),
    ],
)
def test_no_claims_one_post_and_all_alike(in_browser, small_folder, tmp_path, texts, shown):
    page = page_of(tmp_path, [{"text": text} for text in texts])
    assert shown in in_browser(page, 'press("j"); note("all", document.body.innerText);')["all"]

"""What a person sees of the threads, arguments and report pages, at three sizes and on paper."""

import io
import json
from dataclasses import replace

import numpy as np
import pypdf
import pytest

from claimbert.analyst.pages import write_graphs
from claimbert.evaluation import metrics
from claimbert.evaluation.report import write_report
from claimbert.evaluation.scoring import Evaluation, EvaluationSettings
from claimbert.models.loader import TrainedModel
from data import Record
from data.graphs import Link
from tests.claimbert.pages.test_digest_page import UNCOVERED, find_is_seen, on_paper, settle, turn
from tests.claimbert.pages.test_graph_output import graph_of
from tests.claimbert.pages.test_scripts import ARABIC, MARGINS
from tests.claimbert.pages.test_thread_output import post, write

DESKTOP, UPRIGHT, SIDEWAYS = (1280, 720), (390, 664), (844, 340)
SIZES = pytest.mark.parametrize("size", [DESKTOP, UPRIGHT, SIDEWAYS, (667, 320)])
TURNS = pytest.mark.parametrize(
    "sizes",
    [(UPRIGHT, SIDEWAYS, UPRIGHT), (SIDEWAYS, UPRIGHT), ((768, 1024), (1024, 768), (768, 1024))],
)
SMALLEST_TARGET = """() => Math.min(...[...document.querySelectorAll("a, button, input, label")]
  .filter((each) => each.checkVisibility({ contentVisibilityAuto: true }))
  .filter((each) => !each.parentElement.closest("label"))
  .map((each) => each.getBoundingClientRect()).map((box) => Math.min(box.width, box.height)))"""


@pytest.fixture(scope="module")
def opened(chromium):
    """Loads a page afresh, always in the same window, which is quicker than a new one."""
    errors = []
    with chromium("about:blank") as window:
        window.on("pageerror", lambda error: errors.append(error))

        def run(address, size=DESKTOP):
            window.goto("about:blank")
            window.set_viewport_size({"width": size[0], "height": size[1]})
            window.goto(address)
            return window

        yield run
    assert errors == []


def seen(locator):
    settle(locator.page)
    return locator.evaluate(UNCOVERED)


def assert_fits(window):
    assert window.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert window.evaluate(SMALLEST_TARGET) >= 24


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    page = tmp_path_factory.mktemp("threads") / "out.html"
    rows = [
        post("dam", None, "support", "The dam has burst."),
        post("chat", "dam", "comment", "I was just talking about that. " * 9),
        post("no", "chat", "deny", "It is still standing."),
        *(post(f"r{n}", "dam", "deny", f"Denial {n}. " + "Not so. " * 30) for n in range(40)),
        post("otter", "dam", "comment", "Think of the otters."),
        post("ask", "dam", "query", "Which dam?"),
        post("ferry", None, "support", "The ferry has sunk."),
    ]
    write(rows, page)
    return page.as_uri()


@SIZES
def test_a_chosen_linked_or_found_post_is_on_screen(opened, threads, size):
    window = opened(f"{threads}#id=ask&only=denials", size)
    tree = window.locator("#tree")
    assert seen(tree.get_by_text("Which dam?"))
    assert window.locator("#filters :checked").count() == 0  # it would hide the post
    window.get_by_role("searchbox").fill("otters the")
    assert seen(tree.get_by_text("Think of the otters."))
    assert seen(tree.get_by_text("The dam has burst."))
    assert_fits(window)

    window.get_by_role("searchbox").fill("")
    if size != DESKTOP:
        assert window.locator("nav").bounding_box()["height"] < 60  # the only bar that stays
        window.get_by_role("button", name="List").click()
    window.locator("#list").get_by_text("The ferry has sunk.").click()
    assert seen(tree.get_by_text("The ferry has sunk."))


def test_the_filter_leaves_only_denials_after_a_search_or_a_fold(opened, threads):
    window = opened(threads)
    stances, banner = window.locator(".post .tag"), window.locator("#filtered")
    window.locator(".post", has_text="just talking").get_by_role("button").click()
    window.get_by_label("deny or query").check()
    assert set(stances.all_text_contents()) == {"first post", "deny", "query"}
    window.get_by_label("Only branches that deny", exact=True).check()
    assert stances.all_text_contents() == ["first post", *["deny"] * 41]
    assert banner.inner_text() == "Filtered to replies that deny: 41 of 44."
    assert "a reply that the filter hides" in window.locator(".post").nth(1).inner_text()

    window.get_by_role("searchbox").fill("otters")
    assert stances.all_text_contents() == ["first post", *["deny"] * 41]
    assert "The search found 1 reply that the filter hides." in banner.inner_text() and seen(banner)
    window.get_by_role("button", name="41 replies").click()
    assert stances.count() == 1 and "41 of 44. Folded away: 41 of these." in banner.inner_text()


def test_a_filter_travels_with_a_link_and_a_print(opened, threads):
    window = opened(threads, UPRIGHT)
    window.get_by_label("Only branches that deny", exact=True).check()
    window.get_by_role("searchbox").fill("burst")

    window = opened(window.evaluate("location.href"))
    assert window.get_by_role("searchbox").input_value() == "burst"
    text = on_paper(window)
    assert "Filtered to replies that deny: 41 of 44." in text and "otter" not in text
    assert "only number 1 of the 2 on the page, found by a search for “burst”" in text
    window.get_by_role("button", name="41 replies").click()
    text = on_paper(window)
    assert "41 replies folded, and not printed" in text and "still standing" not in text


@TURNS
def test_turning_a_phone_keeps_the_place_among_the_replies(opened, threads, sizes):
    window = opened(threads, sizes[0])
    reply = window.get_by_text("Denial 25.")
    reply.evaluate("(text) => text.closest('.post').scrollIntoView()")
    for size in sizes:
        turn(window, size)
        assert seen(reply)


@SIZES
def test_a_find_deep_in_a_long_reply_is_on_screen_with_the_first_post(opened, tmp_path, size):
    long = "It goes on and on. " * 300
    rows = [post("dam", None, "support", "The dam has burst."), post("a", "dam", "comment", long)]
    write([*rows, post("b", "dam", "deny", f"{long}Heron. {long}")], tmp_path / "out.html")
    window = opened((tmp_path / "out.html").as_uri(), size)
    window.get_by_role("searchbox").fill("heron")
    for width, height in (size, size[::-1]):
        turn(window, (width, height))
        assert find_is_seen(window) and seen(window.locator("#tree").get_by_text("has burst"))


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    page = tmp_path_factory.mktemp("graphs") / "out.html"
    words = [f"Point number {n} takes a fair few words to make." for n in range(30)]
    links = [Link(n, n - 1, "support", 0.6 if n % 2 else 0.9) for n in range(1, 8)]
    graph = graph_of(words, ["testimony", "odd"] * 15, links)
    write_graphs([graph, graph], page, 0.5)
    return page.as_uri()


@SIZES
def test_a_proposition_is_on_screen_in_the_text_and_in_the_graph(opened, graphs, size):
    window = opened(graphs, size)
    card, mark = window.locator(".card.lit .tag"), window.locator("mark.lit")
    for number in (29, 7, 0):  # far down, deeply indented, and back up under the slider
        window.locator("mark").nth(number).click()
        assert card.inner_text().startswith(f"{number + 1} ") and seen(card)
    window.locator(".card").last.click()
    assert "number 29" in mark.inner_text() and seen(mark)
    assert_fits(window)

    window.locator("#graph-pane").evaluate("(pane) => pane.scrollTo(0, 200)")
    window.set_viewport_size({"width": size[0], "height": size[1] + 56})  # a phone hides its bar
    assert seen(window.locator("#threshold-value"))
    assert window.locator("#graph-pane").evaluate("(pane) => pane.scrollTop") == 200


@pytest.mark.parametrize("pane", ["#text-pane", "#graph-pane"])
def test_the_keyboard_wins_over_a_resting_mouse(opened, graphs, pane):
    window = opened(graphs, (1280, 520))
    window.locator(".card").first.focus()
    window.locator(f"{pane} .proposition").nth(2).hover()
    assert window.locator(".card.lit").get_attribute("data-id") == "2"
    for number in range(1, 30):
        window.keyboard.press("ArrowDown")
        settle(window)
        assert window.locator(".card.lit").get_attribute("data-id") == str(number)


@TURNS
def test_turning_a_phone_keeps_the_place_in_a_graph(opened, graphs, sizes):
    window = opened(graphs, sizes[0])
    card = window.locator(".card").nth(15)
    card.evaluate("(card) => card.scrollIntoView()")
    for size in sizes:
        turn(window, size)
        assert seen(card.locator(".tag"))
    window.locator("mark").nth(25).click()
    for size in sizes[::-1]:
        turn(window, size)
        assert seen(window.locator("mark.lit")) and seen(window.locator(".card.lit .tag"))


@SIZES
def test_a_find_deep_in_a_comment_is_on_screen_with_its_name(opened, tmp_path, size):
    long = "It goes on and on. " * 300
    write_graphs([graph_of([f"{long}Heron. {long}"], ["fact"], [])], tmp_path / "out.html", 0.5)
    window = opened((tmp_path / "out.html").as_uri(), size)
    window.get_by_role("searchbox").fill("heron")
    for width, height in (size, size[::-1]):
        turn(window, (width, height))
        assert find_is_seen(window) and seen(window.locator("#name"))


def test_the_threshold_travels_with_a_link_and_a_print_and_types_are_explained(opened, graphs):
    window = opened(f"{graphs}#2")
    window.get_by_role("slider").fill("0.7")
    window.keyboard.press("]")
    window = opened(window.evaluate("location.href"))
    text = on_paper(window)
    assert "Link threshold 0.75" in text and "3 links shown" in text
    assert "4 under the threshold" in text and "only number 2 of the 2" in text
    assert "tells of the writer's own experience" in text and "a type from the model's" in text
    window = opened(f"{graphs}#2&threshold=high&search=absent")
    assert window.inner_text("#threshold-value") == "0.50" and seen(window.locator("#name"))


RIGHT, WRONG = (
    "Just over the threshold, and a claim.",
    "Just over it, and only chat &amp;amp; jokes.",
)
ROWS = [  # the text, the true class and the probability of a claim
    (RIGHT, 1, 0.45),
    (WRONG, 0, 0.46),
    (ARABIC, 1, 0.1),
    *[("Tall talk.", 0, 0.6)] * 3,
    *[("A plain claim.", 1, 0.7)] * 12,
]


@pytest.fixture(scope="module")
def evaluation(claim_model, tmp_path_factory):
    """Invented outcomes, of a model whose threshold is 0.4."""
    folder = tmp_path_factory.mktemp("private") / "model"
    folder.mkdir()
    info = replace(TrainedModel(claim_model, "claim").info, thresholds={"claim": 0.4})
    texts, gold, chances = map(np.array, zip(*ROWS, strict=True))
    outcomes = np.stack([gold, chances >= 0.4], axis=1)
    scores = metrics.summarise(*outcomes.T, info.labels)
    settings = EvaluationSettings(str(folder), [str(folder.parent / "rows.csv")])
    items, probabilities = [Record(str(text), {}) for text in texts], np.c_[1 - chances, chances]
    return Evaluation(settings, folder, info, scores, items, outcomes, probabilities)


def test_the_report_keeps_to_the_models_threshold_and_names_no_path(opened, evaluation, tmp_path):
    write_report(evaluation, page := tmp_path / "r.html")
    window = opened(page.as_uri())
    text = " ".join(window.inner_text("body").split())
    assert RIGHT not in text and "only chat & jokes." in text and "5 of 5." in text
    assert "says claim from a probability of 0.4" in text
    assert "0.4 (in use) 17 0.765 0.929" in text and "0.8 0 – 0.000" in text
    assert "For 90% precision, use predict --threshold 0.61, which finds 86%" in text
    assert "0.61 12 1.000 0.857" in text  # the table has the row that is advised
    assert "“model” on all of rows.csv" in text and "metrics.jsonl" not in text
    assert "private" not in page.read_text(encoding="utf-8")
    arabic = window.locator("li div").first
    assert arabic.evaluate(MARGINS, "news_desk")[1] < arabic.evaluate(MARGINS, "أَعلنت")[1] < 200

    window.get_by_role("link", name="The most confident mistakes").click()
    for size in (UPRIGHT, SIDEWAYS):
        window = opened(window.evaluate("location.href"), size)
        assert seen(arabic) and arabic.bounding_box()["width"] > 300
        assert_fits(window)


def test_the_report_gives_no_advice_that_cannot_be_followed(evaluation, tmp_path):
    page = tmp_path / "r.html"
    merged = replace(evaluation.info, labels=["no_claim", "fact", "opinion"], thresholds={})
    write_report(replace(evaluation, info=merged), page)
    assert "use a cut at 0.61" in page.read_text(encoding="utf-8")
    write_report(replace(evaluation, probabilities=evaluation.probabilities[:, ::-1]), page)
    assert "No threshold gives 90% precision" in page.read_text(encoding="utf-8")


def test_a_printed_chart_stays_with_its_heading(opened, evaluation, tmp_path):
    entry = {"split": "val", "epoch": 1, "loss": 0.5}
    log = [json.dumps(entry | {"phase": f"phase{n}"}) for n in range(12)]
    (tmp_path / "metrics.jsonl").write_text("\n".join(log), encoding="utf-8")
    write_report(replace(evaluation, folder=tmp_path), tmp_path / "r.html")
    pdf = pypdf.PdfReader(io.BytesIO(opened((tmp_path / "r.html").as_uri()).pdf()))
    sheets = ["".join(sheet.extract_text().split()) for sheet in pdf.pages]
    headings = [sheet.count("Lossintraining") for sheet in sheets]
    assert headings == [sheet.count("valloss") for sheet in sheets]
    assert sum(headings) == 12 > max(headings)

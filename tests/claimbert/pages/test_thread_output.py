import json

import pytest

from claimbert.analyst.pages import check_thread_format, write_threads
from data import Record
from data.conversations import build_conversations

LABELS = ["support", "deny", "query", "comment"]
MARKUP = "</script><img src=x> 🐈"


def post(name, parent, label, text=None):
    text = name if text is None else text
    return Record(text, {"author": "amy_private"}, label=label, id=name, parent_id=parent)


ROWS = [
    post("calm", None, "deny"),
    *[post(f"calm{n}", "calm", "comment") for n in range(5)],
    post("asked", None, "support"),
    post("asked1", "asked", "query"),
    post("hot", None, "support", MARKUP),
    post("hot1", "hot", "comment"),
    post("hot2", "hot1", "deny"),
    post("hot3", "hot", "support"),
    post("hot4", "hot", None, ""),
]


def write(rows, path, labels=LABELS, claims=False):
    conversations = build_conversations(rows)
    stances = [
        [
            {label: 0.7 if label == own else 0.1 for label in labels} if own else {}
            for own in (each.record.label for each in conversation.posts)
        ]
        for conversation in conversations
    ]
    chances = [[0.25 if stance else None for stance in row] for row in stances]
    write_threads(conversations, stances, chances if claims else None, path)


def test_json_ranks_by_denials_then_queries_and_tallies_only_replies(capsys):
    write(ROWS, None, claims=True)
    document = json.loads(capsys.readouterr().out)
    hot, asked, calm = document["conversations"]
    assert (document["version"], hot["id"], asked["id"], calm["id"]) == (1, "hot", "asked", "calm")
    assert hot["tally"] == {"deny": 1, "query": 0, "support": 1, "comment": 1}
    assert (hot["replies"], calm["denials"]) == (4, 0)
    assert [each["parent"] for each in hot["posts"]] == [None, 0, 1, 0, 0]
    assert [(each["stance"], each["claim_probability"]) for each in hot["posts"][3:]] == [
        ("support", 0.25),
        (None, None),
    ]


def test_other_spellings_of_deny_count(capsys):
    rows = [post("a", None, "Agree"), post("b", None, "Agree"), post("c", "b", "Disagree")]
    write(rows, None, ["Agree", "Disagree"])
    assert json.loads(capsys.readouterr().out)["conversations"][0]["denials"] == 1


def test_unfamiliar_labels_are_tallied_and_the_order_is_explained(capsys, caplog):
    write([post("a", None, "x"), post("b", None, "x"), post("c", "b", "y")], None, ["x", "y"])
    assert json.loads(capsys.readouterr().out)["conversations"][0]["tally"] == {"x": 0, "y": 1}
    assert "ordered by their number of replies" in caplog.text


@pytest.mark.parametrize("name", ["out.json", "out.html"])
def test_no_author_reaches_the_output(tmp_path, name):
    write(ROWS, tmp_path / name)
    written = (tmp_path / name).read_text(encoding="utf-8")
    assert "hot2" in written
    assert "amy_private" not in written


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.json or \.html"):
        check_thread_format(tmp_path / "out.dot")


SCRIPT = """
const shown = () => all(".post").map((post) => Number(post.dataset.at));
note("claims", texts("#list .preview").slice(0, 3));
note("posts", texts(".post .text"));
note("stances", texts(".post .tag"));
note("remarks", texts(".post span.quiet")[0]);
note("foreign elements", all("img").length);
note("footer", one("footer").textContent);

one(".post").focus();
press("ArrowDown");
press("ArrowLeft");
note("folded", shown());
press("ArrowRight");
note("unfolded", shown());
one("#disputes").click();
note("disputes", shown());
one("#disputes").click();

press("j");
press("j");
note("at first", [shown().length, one("#rest").textContent]);
one("#rest").click();
press("End");
const pane = one("#tree-pane");
note("deepest", [document.activeElement.ariaLevel, pane.scrollWidth <= pane.clientWidth]);
enter("#search", "lone2999");
note("found", [texts(".post .text"), texts(".post span.quiet")[0]]);
"""


@pytest.fixture(scope="module")
def seen(in_browser, tmp_path_factory):
    page = tmp_path_factory.mktemp("threads") / "out.html"
    chain = [post(f"deep{n}", f"deep{n - 1}" if n else None, "comment") for n in range(10_000)]
    lone = [post(f"lone{n}", f"gone{n}", "comment") for n in range(3000)]
    write(lone + chain + ROWS, page, claims=True)
    return in_browser(page, SCRIPT)


def test_the_page_opens_on_the_most_disputed_claim(seen):
    assert seen["claims"] == [MARKUP, "asked", "deep0"]
    assert seen["posts"] == [MARKUP, "hot1", "hot2", "hot3", ""]
    assert seen["stances"] == ["first post", "comment", "deny", "support", "no text"]
    assert seen["remarks"] == "claim 0.25 · id hot"
    assert seen["foreign elements"] == 0
    assert "A stance is not a verdict on truth" in seen["footer"]


def test_branches_fold_and_filter(seen):
    assert seen["folded"] == [0, 1, 3, 4]
    assert seen["unfolded"] == [0, 1, 2, 3, 4]
    assert seen["disputes"] == [0, 2]


def test_a_chain_ten_thousand_deep_can_be_read_to_its_end(seen):
    assert seen["at first"] == [300, "Show 9,700 more posts"]
    assert seen["deepest"] == ["10000", True]


def test_search_reaches_the_last_of_thousands_and_a_stand_in_is_flagged(seen):
    assert seen["found"][0] == ["lone2999"]
    assert "the first post is missing" in seen["found"][1]


def test_denials_alone_escapes_and_a_link_to_a_reply(in_browser, tmp_path):
    rows = [*ROWS, post("hot5", "hot", "query", "tea &amp; toast?")]
    write(rows, tmp_path / "out.html")
    script = """
    note("opened", [texts("#name"), document.activeElement.dataset.at]);
    visit("#hot"); note("texts", texts(".post .text"));
    one("#denials").click(); note("denials", texts(".post .text").slice(1));
    note("footer", one("footer").textContent);
    """
    seen = in_browser(tmp_path / "out.html", script, "#id=calm3")
    assert seen["opened"] == [["5 replies in conversation calm"], "4"]
    assert "tea & toast?" in seen["texts"] and seen["denials"] == ["hot2"]
    assert "The number beside a stance is the model's confidence" in seen["footer"]


def test_a_long_conversation_prints_whole(printed, tmp_path):
    replies = [post(f"r{n}", "root", "deny", f"Reply number {n}.") for n in range(320)]
    write([post("root", None, "support"), *replies], tmp_path / "out.html")
    text = printed(tmp_path / "out.html")
    assert all(reply.text in text for reply in replies)

import json
import random
import re
from dataclasses import replace

import pytest

from claimbert.analyst.pages import check_graph_format, write_graphs
from data.graphs import ArgumentGraph, Link, Proposition, without_implied
from data.graphs.reader import read_arguments

WORDS = ["Cats 👨‍👩‍👧 purr.", "</script><img src=x><!--", '$body "q" \\N &lt;\x1b\x9b', "Get one."]


def graph_of(words, types, links, name=None):
    text, spans = "🐈 ", []
    for part, kind in zip(words, types, strict=True):
        spans.append(Proposition(len(text), len(text) + len(part), kind, 0.75))
        text += part + "\n"
    return ArgumentGraph(text, spans, links, name)


CATS = graph_of(
    WORDS,
    ["fact", "<b>", "__proto__", "policy"],
    [
        Link(0, 1, "support", 0.9),
        Link(0, 3, "support", 0.5),
        Link(1, 3, "support", 0.437),
        Link(2, 3, "attack", 0.7),
        Link(3, 2, "support", 0.1),
    ],
    "cats",
)


def tangle(size):
    generator = random.Random(0)
    links = [
        Link(a, b, generator.choice(["support"] * 4 + ["attack"]), round(generator.random(), 2))
        for a in range(size)
        for b in range(size)
        if a != b and generator.random() < 0.03
    ]
    return graph_of([f"Point {n}." for n in range(size)], ["fact"] * size, links)


def drawn(graph, threshold):
    return [f"{k.source}>{k.target}" for k in without_implied(graph.above(threshold).links)]


@pytest.mark.parametrize("name", ["out.json", "out.JSONL"])
def test_json_keeps_the_likely_links_and_reads_back(tmp_path, name):
    empty = ArgumentGraph("", [], [])
    write_graphs(iter([CATS, empty]), tmp_path / name, 0.5)
    likely = replace(CATS, links=[CATS.links[n] for n in (0, 1, 3)])
    assert read_arguments([tmp_path / name]) == [likely, empty]


def test_standard_output_gets_versioned_json_without_terminal_controls(capsys):
    write_graphs([CATS], None, 0.5)
    printed = capsys.readouterr().out
    assert not re.search("[\x1b\x9b]", printed)
    document = json.loads(printed)
    assert (document["version"], document["threshold"]) == (1, 0.5)
    assert [span["text"] for span in document["graphs"][0]["propositions"]] == WORDS


def test_dot_leaves_out_implied_links_and_keeps_text_as_text(tmp_path):
    write_graphs([CATS], tmp_path / "out.dot", 0.4)
    dot = (tmp_path / "out.dot").read_text(encoding="utf-8")
    assert re.findall(r"p1_(\d) -> p1_(\d)", dot) == [("0", "1"), ("1", "3"), ("2", "3")]
    assert '[label="attack 0.70", style=dashed' in dot
    assert r'"3 __proto__\n$body \"q\" \\N &amp;lt;\\x1b\\x9b"' in dot


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.json, \.jsonl, \.dot or \.html"):
        check_graph_format(tmp_path / "out.csv")


SCRIPT = """
const ids = (selector) => all(selector).map((found) => Number(found.dataset.id));
const lines = (more = "") =>
  all("#lines g" + more).map(({ dataset: d }) => `${d.source}>${d.target}`);
note("opened at", one("#name").textContent);
enter("#position", 1, "change");
note("text", one("#text").textContent);
note("marks", texts("mark"));
note("labels", all("mark").map((mark) => getComputedStyle(mark, "::before").content));
note("foreign elements", all("img, b").length);
note("lines", lines());
note("dashed", lines(".other"));
note("outline", ids(".card"));

one("mark[data-id='1']").dispatchEvent(new MouseEvent("mousemove", { bubbles: true }));
note("hover", [ids(".card.lit"), ids("mark.near"), lines(".lit")]);
one(".card").focus();
press("ArrowDown");
note("keyboard", [ids("mark.lit"), ids(".card[tabindex='0']")]);
press("]");
note("raised", [lines(), ids(".card:focus")]);
enter("#threshold", 0.05);
note("lowered", lines());

press("j");
note("tangle", lines());
note("tangle cards", ids(".card").sort((a, b) => a - b));
note("tangle is drawn", all("#lines path").every((path) => path.getTotalLength() > 0));
press("j");
note("empty", one("#cards").textContent);
one("#list [aria-current]").focus();
press("End");
note("last", [one("#name").textContent, location.hash, all("#list > *").length < 103]);
enter("#search", "NUMBER 77.");
note("found", [one("#total").textContent, texts("mark")]);
enter("#search", "no such words");
note("not found", [one("main").hidden, one("#nothing").hidden]);
note("requests", performance.getEntriesByType("resource").length);
"""


@pytest.fixture(scope="module")
def seen(in_browser, tmp_path_factory):
    page = tmp_path_factory.mktemp("graphs") / "out.html"
    many = [graph_of([f"Number {n}."], ["fact"], []) for n in range(500)]
    write_graphs([CATS, tangle(120), ArgumentGraph("Hello", [], []), *many], page, 0.437)
    return in_browser(page, SCRIPT, "#250")


def test_the_page_marks_the_right_words_and_shows_markup_as_text(seen):
    assert (seen["text"], seen["marks"]) == (CATS.text, WORDS)
    assert seen["foreign elements"] == seen["requests"] == 0


def test_the_page_does_not_rely_on_colour(seen):
    assert seen["labels"] == ['"1 fact"', '"2 <b>"', '"3 __proto__"', '"4 policy"']
    assert seen["dashed"] == ["2>3"]


def test_the_page_starts_at_the_threshold_without_implied_links(seen):
    assert seen["lines"] == ["0>1", "1>3", "2>3"]
    assert seen["outline"] == [3, 1, 0, 2]


def test_text_and_graph_highlight_each_other(seen):
    assert seen["hover"] == [[1], [0, 3], ["0>1", "1>3"]]
    assert seen["keyboard"] == [[1], [1]]


def test_the_threshold_moves_both_ways_and_keeps_the_focus(seen):
    assert seen["raised"] == [["0>1", "0>3", "2>3"], [1]]
    assert seen["lowered"] == ["0>1", "1>3", "2>3", "3>2"]


def test_a_large_graph_with_cycles_shows_the_same_links_as_dot(seen):
    assert seen["tangle"] == drawn(tangle(120), 0.05)
    assert seen["tangle cards"] == list(range(120))
    assert seen["tangle is drawn"]


def test_moving_through_hundreds_of_comments(seen):
    assert seen["opened at"] == "Comment 250"
    assert "No propositions" in seen["empty"]
    assert seen["last"] == ["Comment 503", "#503&threshold=0.05", True]
    assert seen["found"] == ["1", ["Number 77."]]
    assert seen["not found"] == [True, False]


def test_a_page_of_no_comments_says_so(in_browser, tmp_path):
    write_graphs([], tmp_path / "out.html", 0.5)
    script = 'press("j"); press("]"); note("said", !one("#nothing").hidden);'
    assert in_browser(tmp_path / "out.html", script) == {"said": True}


FORK = graph_of(
    ["Aaa one.", "Bbb two.", "Ccc three.", "Ddd four."],
    ["fact"] * 4,
    [Link(0, 1, "support", 0.9), Link(0, 2, "support", 0.8)],
    "/home/amy/essays/fork.txt",
)


def test_links_titles_and_the_slider_on_a_phone(in_browser, tmp_path):
    write_graphs([CATS, FORK, replace(CATS, id="00001")], tmp_path / "out.html", 0.5)
    script = """
    note("by id", [texts("#name"), one("#lost").hidden]);
    note("not linked", all("#cards h3 ~ .card").map((card) => card.dataset.id));
    note("gap", one("#graph").getBoundingClientRect().top
      - one("#threshold").getBoundingClientRect().top);
    visit("#00001"); note("padded id", one("#position").value);
    visit("#99"); note("lost", [one("#lost").hidden, one("#lost").textContent]);
    enter("#search", "essays"); note("path", one("#total").textContent);
    enter("#search", "bbb T"); note("marked", found());
    """
    seen = in_browser(tmp_path / "out.html", script, "#fork.txt", width=500)
    assert seen["by id"] == [["fork.txt"], True] and seen["padded id"] == "3"
    assert seen["not linked"] == ["3"] and 0 < seen["gap"] < 150 and seen["path"] == "0"
    assert not seen["lost"][0] and "99" in seen["lost"][1]
    assert seen["marked"] == ["Bbb t", "Bbb t"]


def test_a_printed_graph_is_whole_and_gives_its_links_in_words(printed, tmp_path):
    words = [f"Point number {n} stands here." for n in range(60)]
    links = [Link(n, n - 1 - n % 2, "support", 0.9) for n in range(2, 60, 7)]
    write_graphs([graph_of(words, ["fact"] * 60, links)], tmp_path / "out.html", 0.5)
    text = printed(tmp_path / "out.html")
    assert all(text.count(each) == 2 for each in words)
    assert all(f"{k.source + 1} fact 0.75 support → {k.target + 1} (0.90)" in text for k in links)

"""Every page in scripts that run right to left, or have no spaces. The texts are model-written."""

import pytest

from claimbert.analyst.pages import write_graphs
from claimbert.analyst.pages.digest import write_digest
from tests.claimbert.pages.test_digest_page import document, entry
from tests.claimbert.pages.test_graph_output import graph_of
from tests.claimbert.pages.test_thread_output import post, write

ARABIC = "RT @news_desk: أَعلنت الوزارة إغلاق المدارس"
ENGLISH = "مرحبا is how the minister began her speech"
CHINESE = "政府宣布学校明天关闭"
THAI = "รัฐบาลประกาศปิดโรงเรียน"
TEXTS = [ARABIC, ENGLISH, CHINESE, THAI]
# How far a part of the element's text lies from the element's left and right edges.
MARGINS = """(element, part) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && !walker.currentNode.data.includes(part));
  const [range, at] = [new Range(), walker.currentNode.data.indexOf(part)];
  range.setStart(walker.currentNode, at);
  range.setEnd(walker.currentNode, at + part.length);
  const [inner, outer] = [range, element].map((each) => each.getBoundingClientRect());
  return [inner.left - outer.left, outer.right - inner.right];
}"""


def digest(path):
    write_digest(document([entry(text) for text in TEXTS]), path)
    return "[aria-current] h3"


def threads(path):
    write([post(f"p{n}", None, "support", text) for n, text in enumerate(TEXTS)], path)
    return ".post .text"


def arguments(path):
    write_graphs([graph_of([text], ["fact"], []) for text in TEXTS], path, 0.5)
    return "#text"


@pytest.mark.parametrize("make", [digest, threads, arguments])
def test_text_runs_its_own_way_and_is_found_without_spaces(chromium, tmp_path, make):
    selector = make(tmp_path / "out.html")
    with chromium((tmp_path / "out.html").as_uri(), width=1920) as window:
        text = window.locator(selector)
        first, second, last = (text.evaluate(MARGINS, w) for w in ("أَعلنت", "الوزارة", "المدارس"))
        handle = text.evaluate(MARGINS, "news_desk")
        assert handle[1] < first[1] < second[1] < last[1] and handle[1] < handle[0]
        window.keyboard.press("j")
        assert text.evaluate(MARGINS, "مرحبا")[0] < text.evaluate(MARGINS, "minister")[0]

        for query, wanted in {
            "اعلنت اغلاق": ARABIC,  # typed without the marks
            "学校": CHINESE,
            "关闭学校": CHINESE,  # two of its words, in another order
            "โรงเรียนประกาศ": THAI,
        }.items():
            window.get_by_role("searchbox").fill(query)
            assert window.inner_text("#total") == "1" and wanted in text.text_content(), query
            assert window.evaluate("CSS.highlights.get('found').size") > 0
        window.get_by_role("searchbox").fill("关闭医院")
        assert window.inner_text("#total") == "0"

"""Lists of checked claims, as fact-checkers and their feeds publish them."""

import json

import pytest

from claimbert.digest.checks import as_check
from data.checked import read_checked
from data.errors import InputError
from tests.data.reading import CASES


def checks(path):
    return [
        (row["text"], row.get("verdict")) for row in read_checked(str(CASES / "checked" / path))
    ]


def test_a_folder_of_reviews_and_tables():
    assert checks("mixed") == [
        ("Fares rose 40%.", "False"),
        ("The bridge opened in 1950.", "True"),
        ("The library has shut.", "False"),
    ]


def test_pages_that_were_appended():
    assert [verdict for _, verdict in checks("google_pages_appended.json")] == ["False"] * 2


def test_reviews_in_script_tags(tmp_path):
    found = checks("datacommons.txt")
    assert len(found) == 3 and found[0] == ("Ferry fares rose 40% last year.", "False")
    tags = (CASES / "checked/datacommons.txt").read_text()
    (tmp_path / "a.html").write_text(f"<html>\n<script>let a</script>\n{tags}<p>Hello</p></html>")
    assert checks(tmp_path / "a.html") == found
    (tmp_path / "a.html").write_text("<html>\n" + tags.replace('"The bridge', "The bridge"))
    with pytest.raises(InputError, match="line 3: not valid JSON"):
        checks(tmp_path / "a.html")


def test_a_rating_without_words(tmp_path):
    assert checks("claimreview_numeric.json") == [("Fares rose 40%.", "1 of 5")]
    ratings = [{"ratingValue": "-1"}, {}, {"alternateName": False, "ratingValue": 0}]
    reviews = [{"claimReviewed": "a", "reviewRating": rating} for rating in ratings]
    (tmp_path / "a.json").write_text(json.dumps(reviews))
    assert [verdict for _, verdict in checks(tmp_path / "a.json")] == [None, None, "False"]


def test_the_link_in_googles_explorer():
    rows = read_checked(str(CASES / "checked/explorer.csv"))
    assert as_check(rows[0]).url == "https://checks.example/dam" and len(rows) == 3

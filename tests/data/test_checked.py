"""Lists of checked claims, as fact-checkers and their feeds publish them."""

import json
from dataclasses import astuple

import pytest

from claimbert.analyst.digest.checks import as_check
from data.checked import as_check_rows, looks_like_checks, read_checked
from data.errors import ColumnQuestion, InputError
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


def first_check(path):
    return as_check(read_checked(str(CASES / "checked" / path))[0])


def test_the_date_and_link_are_the_checks_and_not_the_claims(tmp_path):
    check = first_check("politifact_checks.csv")
    assert (check.verdict, check.date) == ("false", "March 9, 2026")
    assert check.url == "https://example.org/factchecks/0/"
    table = (CASES / "checked/politifact_checks.csv").read_text()
    (tmp_path / "a.csv").write_text(table.replace("verdict", "our rating"))
    assert first_check(tmp_path / "a.csv") == check


def test_a_publisher_that_the_graph_names_elsewhere():
    check = first_check("claimreview_graph.html")
    assert check.publisher == "Example Checks"
    assert check.text == "The mayor’s bridge cost 40 million & more"


def test_a_check_holds_none_of_the_lists_private_columns():
    rows = read_checked(str(CASES / "checked/checks_private.csv"))
    assert rows[0]["tipster_email"] == "tipster@secret.example"
    shown = [astuple(as_check(row)) for row in rows]
    assert shown[1] == (
        "2",
        "The moon is cheese",
        "False",
        None,
        "Pub",
        None,
        "https://c.example/2",
    )
    assert not any(word in str(shown).lower() for word in ("secret", "7700", "javascript"))


def test_a_stored_row_gives_the_same_check():
    for name in ("politifact_checks.csv", "checks_private.csv", "explorer.csv", "mixed"):
        rows = read_checked(str(CASES / "checked" / name))
        stored = as_check_rows(json.loads(json.dumps(rows)))
        assert list(map(as_check, stored)) == list(map(as_check, rows))


def test_a_stored_rows_blank_verdict_is_not_filled_from_a_private_column():
    rows = [
        {"id": "1", "text": "The dam has burst.", "verdict": "False", "label": "cleared"},
        {"id": "2", "text": "The mayor has fled.", "verdict": "", "label": "legal says hold"},
    ]
    assert [as_check(row).verdict for row in as_check_rows(rows)] == ["False", None]


def test_nested_checks_and_a_tie(tmp_path, caplog):
    row = {"claim": "Owls bark.", "content": "A long article on what owls do at night."}
    row |= {"review": {"rating": "Wrong", "url": "https://e.org/1"}, "publisher": {"name": "Desk"}}
    (tmp_path / "a.jsonl").write_text(json.dumps(row | {"a": "2026-03-01", "b": "2026-04-01"}))
    check = first_check(tmp_path / "a.jsonl")
    assert astuple(check) == ("1", "Owls bark.", "Wrong", None, "Desk", None, "https://e.org/1")
    assert "a check's date, though 'a' or 'b' would fit" in caplog.text


def test_a_question_about_a_list_names_its_own_flag(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\nOwls bark at night,Bees see in the dark\n")
    with pytest.raises(ColumnQuestion, match="--checked-text-column") as caught:
        read_checked(str(tmp_path / "a.csv"))
    assert caught.value.candidates == ["a", "b"]


def test_checks_are_told_from_posts(tmp_path):
    assert all(looks_like_checks(str(path)) for path in (CASES / "checked").iterdir())
    assert not any(looks_like_checks(str(path)) for path in (CASES / "columns").iterdir())
    for table in ("text,label\nrain,true", "text,rating\nrain,good", "Text,Verdict\nrain,1", ""):
        (tmp_path / "a.csv").write_text(table)
        assert not looks_like_checks(str(tmp_path / "a.csv"))

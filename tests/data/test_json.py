import json

import pytest

from data import limits
from data.checked import read_checked
from tests.data.reading import lines, texts

ROWS = [{"text": "rain", "label": 1}, {"text": "sun", "label": 0}]


@pytest.mark.parametrize(
    "content",
    [
        lines(*ROWS),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        "\ufeff" + lines(ROWS[0]) + "\n\ufeff" + lines(ROWS[1]).replace("\n", "\r\n"),
        json.dumps({"title": "My export", "posts": ROWS}),
        json.dumps({"result": {"data": ROWS}}),
        json.dumps({"text": {"0": "rain", "1": "sun"}, "label": {"0": 1, "1": 0}}),
        json.dumps({"text": ["rain", "sun"], "label": [1, 0]}),
        json.dumps({"columns": ["text", "label"], "data": [["rain", 1], ["sun", 0]]}),
        json.dumps({"a": ROWS[0], "b": ROWS[1]}),
        json.dumps({"posts": {"a": ROWS[0], "b": ROWS[1]}}),
        json.dumps({"all": {"train": ROWS[:1], "test": ROWS[1:]}}),
        json.dumps([{"tweet": {"text": row["text"]}, "label": row["label"]} for row in ROWS]),
        json.dumps([row | {"items": [{"text": "a hashtag"}]} for row in ROWS]),
        json.dumps([ROWS[:1], ROWS[1:]]),
        json.dumps({"train": ROWS[:1], "test": ROWS[1:]}),
    ],
)
def test_every_shape_gives_the_same_rows(read, content):
    assert [(r.text, r.label) for r in read(content, "a.json")] == [("rain", "1"), ("sun", "0")]


def test_lines_are_counted_in_an_array(read):
    assert [record.line for record in read(json.dumps(ROWS, indent=2), "a.json")] == [2, 6]


def test_a_last_line_cut_anywhere_is_left_out_with_a_warning(read, caplog):
    last = json.dumps({"text": "é} 😷", "ok": True, "n": -1.5, "in": {"a": 1}}, ensure_ascii=False)
    for size in range(1, len(last.encode())):
        caplog.clear()
        assert texts(read(lines(*ROWS).encode() + last.encode()[:size], "a.jsonl")) == [
            "rain",
            "sun",
        ]
        assert "line 3: the last line is cut off" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n{"text": "b\n{"text": "c"}\n', "line 2: not valid JSON"),
        ('{"text": "a"}\n{"text": "b",}\n', "line 2: not valid JSON"),
        ('[{"text": "a"},\n{"text": "b"}', "ends before its array closes"),
        ('[{"text": "a"}\n{"text": "b"}]', "line 2: not valid JSON .a comma is missing"),
        ('{"text": "a', "line 1: not valid JSON .it is cut off"),
        ("[1, 2]", "1 is not a post"),
        ('{"text": "a"}\n{"text": {"en": "b"}}', "line 2: 'text' holds nested data"),
        ('{"text": "a", "n": ' + "9" * 5000 + "}", "thousands of digits"),
        ('{"text": "a", "x": ' + "[" * 101 + "]" * 101 + "}", "nested past the limit of 100"),
        ('{"x": ' * 100_000, "nested past the limit of 100"),
    ],
    ids=range(10),
)
def test_bad_json_is_refused_with_its_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, "a.jsonl")


def test_a_value_past_the_row_limit_is_refused_but_a_long_array_is_not(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 1000)
    assert len(read(json.dumps(ROWS * 500), "a.json")) == 1000
    with pytest.raises(ValueError, match="line 1: the row is longer"):
        read(json.dumps({"text": "x" * 2000}), "a.json")


def test_a_label_may_first_appear_late(read):
    records = read(lines(*[{"text": "a"}] * 500, {"text": "b", "label": 1}), "a.jsonl")
    assert records[-1].label == "1"


def test_a_row_without_its_text_is_an_empty_post(read, caplog):
    assert texts(read(lines({"text": "a"}, {"id": 2}, {"text": None}), "a.jsonl")) == ["a", "", ""]
    assert "line 2: no 'text'" in caplog.text


def test_checked_claims_have_the_same_limit_on_nesting(tmp_path):
    def nested(levels):
        path = tmp_path / "checked.json"
        path.write_text(
            '{"a": ' * (levels - 1) + '{"claimReviewed": "Owls bark."}' + "}" * (levels - 1)
        )
        return str(path)

    assert [row["text"] for row in read_checked(nested(100))] == ["Owls bark."]
    with pytest.raises(ValueError, match=r"checked\.json, line 1: .*nested past the limit of 100"):
        read_checked(nested(500))


def test_a_dotted_name_reaches_into_nested_objects(read):
    [record] = read(lines({"post": {"body": "rain"}, "n": 1}), "a.jsonl", text="post.body")
    assert record.text == "rain"


def test_nan_is_blank(read):
    assert read('{"text": "a", "label": NaN}', "a.json")[0].label is None


def test_a_fault_early_in_one_very_long_line_is_not_blamed_on_its_length(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 1000)
    with pytest.raises(ValueError, match=r"not valid JSON .expecting value at 'oops"):
        read('[{"text": oops}, ' + json.dumps(ROWS * 500)[1:], "a.json")

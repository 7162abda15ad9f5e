"""What people export, from the invented files in cases/ and others of the same kinds."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from data import Columns, read_records
from data.cleaning import Cleaning, clean
from data.errors import InputError
from data.graphs.reader import read_arguments
from data.labels import labelled
from tests.data.reading import CASES, case, lines, texts, trees
from tokenizer import normalize_tweet, split_sentences


def test_an_unknown_header_is_a_stop_that_lists_its_names():
    with pytest.raises(InputError, match=r"'remark', 'kind'.*--text-column"):
        case("unknown_header.csv")
    assert len(case("unknown_header.csv", text="remark")) == 3


@pytest.mark.parametrize(
    "content",
    [
        "My export\n\nremark;kind\n\nTaxes rose;tweet\nNo;reply\n",
        ",remark,kind,gist\n0,Taxes rose,tweet,claim\n1,No,reply,other\n",
    ],
)
def test_no_row_of_values_becomes_the_header(read, content):
    with pytest.raises(InputError, match="'remark', 'kind'"):
        read(content)
    assert texts(read(content, text="remark")) == ["Taxes rose", "No"]


@pytest.mark.parametrize("title", ["Exported on Monday, 3 March", "Source:,forum", "Posts,"])
def test_a_title_as_wide_as_the_table_is_still_a_title(read, title):
    assert texts(read(f"{title}\ntext,stars\nrain,4\n")) == ["rain"]


def test_text_that_looks_like_json(read):
    assert texts(case("looks_like_json.txt")) == ['["Tolls rose"] says the mayor', "Nice hat"]
    for first in ('["Tolls rose"]', '{"no" he said}', "[] is empty", '["Tolls" rose]'):
        assert texts(read(f"{first}\nNice hat\n", "a.txt")) == [first, "Nice hat"]
    assert texts(read('[\n "rain",\n "sun"\n]', "a.txt")) == ["rain", "sun"]
    with pytest.raises(InputError, match="line 2: not valid JSON"):
        read('{"text": "rain"}\n{"text": oops}\n', "a.txt")


def test_a_split_from_the_files_name_says_so_and_can_be_undone(read):
    record = case("covid_test_tweets.txt")[0]
    assert record.split == "test"
    assert "by its name; --split-column none undoes" in record.layout.split_hint
    assert [r.split for r in case("covid_test_tweets.txt", split="none")] == [None, None]
    assert read("text,split\nrain,val\n", "test.csv", split="none")[0].split == "test"


def test_nested_replies(caplog):
    assert trees(case("nested_replies.json")) == ["c1 .c2 ..c3", "c4"]
    assert "WARNING" not in caplog.text


def test_a_deleted_post_keeps_its_nested_replies(read):
    gone = {"id": "a", "body": None, "replies": [{"id": "b", "body": "No."}]}
    records = read(lines({"comments": [gone, {"id": "c", "body": "Yes."}]}), "a.json")
    assert trees(records) == ["a .b", "c"]


def test_nested_replies_with_other_names_or_no_ids(read):
    reply = {"comment_id": 7, "post_id": 1, "body": "b", "children": [{"body": "c"}]}
    records = read(lines({"post_id": 1, "text": "a", "comments": {"data": [reply]}}), "a.jsonl")
    assert (texts(records), trees(records)) == (["a", "b", "c"], ["1 .7 ..None"])
    records = read(lines({"text": "a", "replies": [{"text": "b"}]}, {"text": "c"}), "a.jsonl")
    assert trees(records) == ["post-1 .None", "None"]


@pytest.mark.parametrize(
    ("value", "found", "path", "left"),
    [
        ({"text": "a", "extra": {"quotes": [{"text": "b"}]}}, ["a"], "extra.quotes", ["b"]),
        ({"story": {"text": "a"}, "notes": [{"text": "b"}]}, ["b"], "story", ["a"]),
    ],
)
def test_posts_that_are_left_unread_are_named(read, caplog, value, found, path, left):
    assert texts(read(lines(value), "a.json")) == found
    assert f"posts at {path!r}; --posts-at" in caplog.text
    assert texts(read(lines(value), "a.json", posts_at=path)) == left


def test_doubt_about_the_list_or_the_text_is_a_stop_with_dotted_paths(read):
    value = {"a": {"new": [{"text": "x"}]}, "threads": [{"old": [{"text": "y"}]}] * 2}
    with pytest.raises(InputError, match=r"'a.new' and 'threads.old' each.*--posts-at"):
        read(lines(value), "a.json")
    assert texts(read(lines(value), "a.json", posts_at="threads.old")) == ["y", "y"]
    with pytest.raises(InputError, match=r"'kind', 'hits'.*--posts-at"):
        read(lines({"kind": "page", "hits": [{"words": "rain"}]}), "a.json")
    with pytest.raises(InputError, match="nothing at 'typo'"):
        read(lines(value), "a.json", posts_at="typo")
    with pytest.raises(InputError, match=r"'n', 'item.words'.*--text-column"):
        read(lines({"n": 1, "item": {"words": "rain"}}), "a.jsonl")


def test_labels_in_lists(caplog):
    records, classes = labelled(case("doccano.jsonl"))
    assert Counter(record.label for record in records) == {"claim": 2, "no_claim": 2}
    assert classes == ["no_claim", "claim"]
    assert "skipped 1 row with a blank label" in caplog.text


def test_lists_of_labels_in_other_forms(read):
    table = read('text,labels\na,[\'claim\']\nb,[]\nc,[0]\nd,"[""no""]"\n')
    assert [record.label for record in table] == ["claim", None, "0", "no"]
    assert read(lines({"text": "a", "label": {"choices": ["yes"]}}), "a.json")[0].label == "yes"
    several = read(
        lines({"text": "a", "label": ["x"]}, {"text": "b", "label": ["x", "y"]}), "a.json"
    )
    with pytest.raises(InputError, match=r"line 2: .* is several labels"):
        labelled(several)


@pytest.mark.parametrize("binary", [False, True])
def test_a_label_only_in_the_test_split_is_no_class(read, caplog, binary):
    records, classes = labelled(case("hidden_test_labels.csv"), binary=binary)
    assert (len(records), classes) == (6, ["no_claim", "claim"])
    assert "skipped 2 rows labelled '-1'" in caplog.text
    respelt = read("text,label,split\na,1,train\nb,0,train\nc,yes,test\nd,?,test\n")
    assert texts(labelled(respelt, binary=binary)[0]) == ["a", "b", "c"]


def test_python_escapes_get_a_warning(read, caplog):
    read("text\nb' is a grade\nsee C:\\new\n")
    assert "WARNING" not in caplog.text
    assert len(case("bytes_repr.csv")) == 2
    assert "line 2: the text" in caplog.text and "bytes (b'...')" in caplog.text
    assert "escaped text, 2 times" in caplog.text


def test_opposite_hashtags_are_no_duplicates():
    rows = clean(case("opposite_hashtags.csv"), normalize_tweet, Cleaning())
    assert [row["label"] for row in rows] == ["1", "0"]


def test_handles_links_and_sentences():
    assert list(map(normalize_tweet, texts(case("handles.txt") + case("links.txt")))) == [
        "[MEN] says tolls rose by half",
        "thanks [MEN] for the figures",
        "[RT] [MEN] tolls rose",
        "what the f*@k",
        "Tolls rose [URL]",
        *["See [URL] now"] * 3,
    ]
    assert [len(split_sentences(text)) for text in texts(case("sentences.txt"))] == [
        3,
        1,
        2,
        2,
        1,
        1,
    ]
    assert normalize_tweet("caf\u00e9") == normalize_tweet("cafe\u0301")


def test_ukp_without_its_sentences(read):
    rows = "".join(f"tax\t{number}\t-\tNoArgument\n" for number in range(3))
    records = read("topic\tsentenceHash\tsentence\tannotation\n" + rows, "tax.tsv")
    with pytest.raises(InputError, match=r"line 2: 3 sentences are missing.*authors' program"):
        labelled(records)


def test_each_corpus_prints_its_own_mapping(read, caplog):
    debates = read("Sentence_id,Text,Speaker,Verdict\n1,a,Ann,-1\n2,b,Bo,0\n3,c,Bo,1\n")
    labelled(debates + read("text,label\nd,0\ne,1\n"), binary=True)
    assert "labels of claimbuster: -1 -> no_claim (1); 0, 1 -> claim (2)" in caplog.text
    assert "labels of the other files: 0 -> no_claim (1); 1 -> claim (1)" in caplog.text
    labelled(debates)
    assert "not_factual (states no fact, true or false) (1)" in caplog.text


def test_a_pattern_is_expanded_where_no_such_path_exists(tmp_path):
    for name in ("b [1].csv", "a [1].csv", "c.txt"):
        (tmp_path / name).write_text(f"text\n{name[0]}\n")
    assert texts(read_records([tmp_path / "*.csv", tmp_path / "? [1].csv"])) == list("abab")
    with pytest.raises(FileNotFoundError):
        list(read_records([tmp_path / "*.tsv"]))


def test_graphs_take_an_encoding_and_refuse_other_options(tmp_path):
    (tmp_path / "a.txt").write_text("дождь идет", "cp1251")
    (tmp_path / "a.ann").write_text("T1\tClaim 0 5\tдождь\n", "cp1251")
    graph = {"text": "снег", "propositions": [{"text": "снег", "type": "Claim"}], "links": []}
    (tmp_path / "b.json").write_text(json.dumps(graph, ensure_ascii=False), "cp1251")
    graphs = read_arguments([tmp_path], Columns(encoding="cp1251"))
    assert [graph.text for graph in graphs] == ["дождь идет", "снег"]
    with pytest.raises(InputError, match="no use for --text-column, --no-header, --no-quoting;"):
        read_arguments([tmp_path], Columns(text="a", header=False, quoted=False))


def test_a_zip_of_several_sites_exports(tmp_path):
    for name in ("bluesky.json", "telegram.json", "talk.srt", "mastodon.jsonl"):
        (tmp_path / "all").mkdir(exist_ok=True)
        shutil.copy(CASES / name, tmp_path / "all")
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "all")
    assert Counter(Path(r.source).stem for r in read_records([archive])) == {
        "bluesky": 2,
        "mastodon": 1,
        "talk": 2,
        "telegram": 3,
    }


def test_prodigys_answers_give_the_labels(read, caplog):
    records, _ = labelled(case("labels/prodigy.jsonl"))
    assert [record.label for record in records] == ["claim", "claim", "no_claim", "no_claim"]
    assert "skipped 1 row with a blank label" in caplog.text
    assert case("labels/prodigy.jsonl", label="answer")[2].label == "reject"
    tasks = [{"label": "NOT_CLAIM", "answer": "reject"}, {"accept": ["A"], "answer": "accept"}]
    rows = [{"text": "a", "_task_hash": 1} | task for task in tasks]
    assert [record.label for record in read(lines(*rows), "a.jsonl")] == ["CLAIM", "A"]

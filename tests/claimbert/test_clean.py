import json
import random
from collections import Counter

import pytest
from sklearn.metrics import cohen_kappa_score

from claimbert.cli import main
from data import read_records
from data.labels import labelled
from tests import toy
from tests.claimbert.test_mixture import write_checkthat


@pytest.fixture
def clean(tmp_path, capsys):
    """Cleans rows, and returns the rows that are left and what the command said."""

    def run(rows, *flags, status=0):
        (path := tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert main(["clean", str(path), *flags]) == status
        printed = capsys.readouterr()
        return list(map(json.loads, printed.out.splitlines())), " ".join(printed.err.split())

    return run


def test_bots_collapse_and_other_languages_go(clean):
    rows, said = clean(
        [
            {"text": "Masks work https://t.co/a", "lang": "en", "id": "1"},
            {"text": "RT @amy: masks  WORK https://t.co/b", "lang": "en-GB", "id": "2"},
            {"text": "il pleut", "lang": "fr"},
            {"text": " \u200b", "lang": "en"},
            {"text": "no language given"},
        ]
    )
    assert [(row["id"], row["normalized_text"], row["copies"]) for row in rows] == [
        ("1", "Masks work [URL]", 2),
        (None, "no language given", 1),
    ]
    assert rows[0]["text"] == "Masks work https://t.co/a"
    for line in ("5 read", "-1 duplicates", "-1 empty", "-1 in another language (fr 1)", "2 kept"):
        assert line in said
    assert "--lang all keeps them" in said
    assert "no lang field, which are kept whatever their language: 1" in said


def test_another_language_or_all(clean):
    rows = [{"text": "rain", "lang": "English"}, {"text": "pluie", "lang": "fr"}]
    assert [row["text"] for row in clean(rows, "--lang", "fr")[0]] == ["pluie"]
    assert len(clean(rows, "--lang", "all")[0]) == 2
    assert "no post is left" in clean(rows, "--lang", "de", status=2)[1]


def test_cleaning_twice_changes_nothing(clean):
    once, _ = clean([{"text": "a", "copies": "mine"}, {"text": "A"}, {"text": "b"}])
    assert (once[0]["copies"], once[0]["original_copies"]) == (2, "mine")
    assert clean(once)[0] == once


def test_copies_vote_on_the_label(clean):
    votes = {"a": [None, "1"], "b": ["1", "no", "0"], "c": ["1", "0"], "d": ["1", "yes"]}
    rows, said = clean([{"text": t, "label": label} for t in votes for label in votes[t]])
    assert [row["label"] for row in rows] == ["1", "no", None, "1"]
    assert "1 take the commonest, 1 tie" in said


def test_a_copy_in_test_keeps_the_post_out_of_train(clean):
    rows, _ = clean([{"text": "a", "split": "train"}, {"text": "a", "split": "test"}])
    assert [row["split"] for row in rows] == ["test"]


def test_balance_and_split(clean):
    rows = [{"text": f"post {n}", "label": int(n < 100)} for n in range(400)] + [{"text": "x"}]
    kept, said = clean(rows, "--balance", "--split")
    for label in (0, 1):
        splits = Counter(row["split"] for row in kept if row["label"] == label)
        assert splits == {"train": 80, "test": 13, "val": 7}
    assert "-200 from larger classes" in said and "-1 without a label" in said
    assert kept == clean(rows, "--balance", "--split")[0]
    assert kept != clean(rows, "--balance", "--split", "--seed", "1")[0]
    assert "--balance needs labels" in clean([{"text": "a"}], "--balance", status=2)[1]


def test_neither_a_conversation_nor_a_text_under_two_topics_is_parted(clean):
    rows = [{"text": f"reply {n}", "conversation_id": str(n // 5)} for n in range(100)]
    rows += [{"text": f"point {n // 2}", "topic": "ab"[n % 2]} for n in range(100)]
    kept, _ = clean(rows, "--shares", "2/1/1")
    homes = {(row["conversation_id"] or row["text"], row["split"]) for row in kept}
    assert (len(kept), len(homes)) == (200, 20 + 50)


def test_the_result_trains_without_the_options_that_read_the_input(tmp_path):
    (source := tmp_path / "in.csv").write_text(
        "Sentence_id,Text,Speaker,Verdict,body\n1,=Tax rose,A,0,x\n2,Hello,B,-1,y\n"
    )
    out = tmp_path / "out.csv"
    assert main(["clean", str(source), "--text-column", "Text", "--out", str(out)]) == 0
    records, _ = labelled(read_records([out]), binary=True)
    assert [(r.text, r.label) for r in records] == [("=Tax rose", "claim"), ("Hello", "no_claim")]
    assert main(["clean", str(source), "--out", str(source)]) == 2


def test_two_peoples_labels_give_kappa_and_marks(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw = random.Random(0).random
    amy = [draw() < 0.3 for _ in range(60)]
    bo = [label != (draw() < 0.2) for label in amy]
    for name, labels, words in (("amy", amy, ("0", "1")), ("bo", bo[:50], ("no", "yes"))):
        rows = (f"post {n},{words[label]}\n" for n, label in enumerate(labels))
        (tmp_path / f"{name}.csv").write_text("text,label\n" + "".join(rows))
    said = cli("clean", "amy.csv", "bo.csv")
    kappa = cohen_kappa_score(amy[:50], bo[:50])
    assert f"of the 50 posts that both label: Cohen's kappa {kappa:.3f}" in said.err
    marks = [json.loads(line).get("disagreement") for line in said.out.splitlines()]
    assert [n for n, mark in enumerate(marks) if mark] == [n for n in range(50) if amy[n] != bo[n]]
    assert "amy.csv: no_claim; bo.csv: claim" in marks

    (tmp_path / "cy.csv").write_bytes((tmp_path / "amy.csv").read_bytes())
    said = cli("clean", "amy.csv", "bo.csv", "cy.csv")
    assert f"mean kappa of 3 pairs (Light 1971): {(1 + 2 * kappa) / 3:.3f}" in said.err
    assert "kappa" not in cli("clean", "amy.csv").err


def test_a_copy_without_a_topic_is_merged_into_the_test_row(cli, tmp_path):
    test = write_checkthat(tmp_path / "tweets_test.tsv", [("rent rose", 1)])
    (other := tmp_path / "other.csv").write_text("tweet_text,claim\nRent rose,1\n")
    for files in ([test, other], [other, test]):
        [row] = toy.read_jsonl(cli("clean", *files).out)
        assert (row["split"], row["copies"]) == ("test", 2)


def test_what_a_killed_command_left_is_cleared_away(cli, posts_file, tmp_path):
    (tmp_path / ".a.csv.123.tmp").touch()
    cli("clean", posts_file, "--out", tmp_path / "a.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_collected_posts_are_never_replaced(cli, posts_file, tmp_path):
    out = toy.write_jsonl(tmp_path / "paid.jsonl", [{"__claimbert": {"format": 1}, "data": []}])
    assert "from claimbert collect" in cli("clean", posts_file, "--out", out, status=2).err
    assert "__claimbert" in out.read_text()


def test_checkthats_tasks_are_never_merged(cli, claim_model, tmp_path):
    files = [
        write_checkthat(tmp_path / f"CT22_1{task}.tsv", [("rent", int(task == "B"))])
        for task in "AB"
    ]
    assert [row["copies"] for row in toy.read_jsonl(cli("clean", *files).out)] == [1, 1]
    assert (
        "another question"
        in cli("evaluate", "--model", claim_model, "--data", *files, status=2).err
    )


def test_a_pattern_never_takes_in_the_output(cli, tmp_path):
    (tmp_path / "a.csv").write_text("text\nrent\n")
    assert (
        "is the input"
        in cli("clean", tmp_path / "*.csv", "--out", tmp_path / "a.csv", status=2).err
    )

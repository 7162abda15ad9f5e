"""What could go wrong without a word gives the right result, or a message that names the cause."""

import errno
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import transformers

from claimbert import ClaimDetector
from claimbert.models import classifier, devices
from claimbert.predicting import rows as predicting
from claimbert.stages import mlm
from claimbert.training import output
from tests import toy
from tests.claimbert.test_arguments import write_comments
from tests.claimbert.test_claim import topic_rows
from tests.claimbert.test_mixture import write_checkthat, write_claimbuster


@pytest.fixture
def model(claim_model, tmp_path):
    return shutil.copytree(claim_model, tmp_path / "model")


def rewrite(path, change):
    content = change(path.read_bytes())
    path.unlink()
    if content:
        path.write_bytes(content)


def half_zeroed(content):
    return content[: len(content) // 2].ljust(len(content), b"\0")


def forget_checksums(model):
    info = {key: value for key, value in toy.about(model).items() if key != "checksums"}
    (model / "claimbert.json").write_text(json.dumps(info))


@pytest.mark.parametrize(
    "name, change",
    [
        ("model.safetensors", half_zeroed),
        ("vocab.txt", lambda b: b.replace(b"rose\nfell\n", b"fell\nrose\n")),
        ("config.json", lambda b: b.replace(b'layers": 2', b'layers": 1')),
        ("tokenizer_config.json", lambda b: None),
    ],
)
def test_a_changed_file_is_named_with_what_to_do_if_it_was_meant(
    cli, model, posts_file, name, change
):
    rewrite(model / name, change)
    predict = ["predict", "--model", model, "--text", "a"]
    train = toy.train_arguments("claim", model, posts_file, model.with_name("next"))
    for command in (predict, train):
        said = cli(*command, status=2).err
        assert f"{name} has changed" in said and 'delete "checksums"' in said
    forget_checksums(model)
    cli(*predict)


def test_rows_from_other_weights_are_not_reused(cli, model, posts_file, tmp_path, monkeypatch):
    forget_checksums(model)  # as in an older folder
    command, real = ["predict", "--model", model, posts_file], predicting._results
    with monkeypatch.context() as patch:
        patch.setattr(predicting, "CHUNK", 100)
        patch.setattr(predicting, "_results", lambda *a: real(*a) if len(a[1]) == 100 else stop())
        cli(*command, "--out", tmp_path / "out.jsonl", status=130)
        rewrite(model / "model.safetensors", half_zeroed)
        assert (
            "have changed"
            in cli(*command, "--out", tmp_path / "out.jsonl", "--resume", status=2).err
        )


def stop(*arguments):
    raise KeyboardInterrupt


def test_a_vocabulary_leaves_nothing_of_the_model_that_it_overwrites(toy_folder, model, posts_file):
    toy.train("vocab", toy_folder, posts_file, model, "--overwrite")
    left = {path.name for path in model.iterdir()}
    assert left == {".lock", "README.md", "claimbert.json", "tokenizer_config.json", "vocab.txt"}


def test_an_overwrite_stopped_while_reading_is_not_taken_for_finished(
    cli, toy_folder, posts_file, tmp_path, monkeypatch
):
    command = toy.train_arguments("mlm", toy_folder, posts_file, tmp_path, "--max-steps", 1)
    cli(*command)
    with monkeypatch.context() as patch:
        patch.setattr(mlm, "read_corpus", stop)
        cli(*command, "--overwrite", status=130)
    assert "start it again, with --overwrite" in cli(*command, "--resume", status=2).err
    cli(*command, "--overwrite")
    assert "already finished" in cli(*command, "--resume").err


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("stage", ["mlm", "nsp"])
def test_nothing_that_is_deleted_is_still_mapped(toy_folder, tmp_path, monkeypatch, stage):
    """Windows refuses to delete a file that is memory-mapped."""
    real, checked = shutil.rmtree, []

    def rmtree(path, **options):
        checked.append(path)
        assert str(path) not in Path("/proc/self/maps").read_text()
        real(path, **options)

    monkeypatch.setattr(output.shutil, "rmtree", rmtree)
    (data := tmp_path / "a.txt").write_text("".join(f"Rent {n}. Fuel {n}.\n" for n in range(30)))
    toy.train(stage, toy_folder, data, tmp_path / "m", "--max-steps", 1)
    assert checked[-1] == tmp_path / "m" / "checkpoint"


def test_a_copy_without_a_topic_is_merged_into_the_test_row(cli, tmp_path):
    test = write_checkthat(tmp_path / "tweets_test.tsv", [("rent rose", 1)])
    (other := tmp_path / "other.csv").write_text("tweet_text,claim\nRent rose,1\n")
    for files in ([test, other], [other, test]):
        [row] = toy.read_jsonl(cli("clean", *files).out)
        assert (row["split"], row["copies"]) == ("test", 2)


@pytest.mark.parametrize("stage", ["claim", "mlm"])
def test_a_retweet_stays_on_the_side_of_its_original(cli, toy_folder, tmp_path, stage):
    rows = [{"text": f"{rt}rent {n}", "label": n % 2} for n in range(60) for rt in ("", "RT @a: ")]
    data, more = toy.write_jsonl(tmp_path / "rows.jsonl", rows), ["--max-steps", 1]
    said = cli(*toy.train_arguments(stage, toy_folder, data, tmp_path / "m", *more)).err
    assert "overlap" not in said
    assert toy.about(tmp_path / "m")["training"]["sizes"]["val"] == (12 if stage == "claim" else 6)
    more += [
        "--val",
        toy.write_jsonl(tmp_path / "v.jsonl", [{"text": "RT @b: RENT 1", "label": 1}]),
    ]
    assert (
        "1 of 1" in cli(*toy.train_arguments("claim", toy_folder, data, tmp_path / "v", *more)).err
    )


@pytest.mark.parametrize("table", [{"text": ["rent"]}, SimpleNamespace(columns=["text"])])
def test_a_whole_table_is_refused_with_the_remedy(claim_model, table):
    with pytest.raises(TypeError, match=r'table\["text"\]'):
        ClaimDetector.load(claim_model).predict(table)


def test_posts_in_other_languages_get_one_warning(cli, claim_model, tmp_path):
    rows = [{"text": "a", "lang": lang} for lang in ("fr", "de", "en-GB", "und", "qme", None)]
    said = cli("predict", "--model", claim_model, toy.write_jsonl(tmp_path / "a.jsonl", rows)).err
    assert said.count("warning") == 1 and "2 posts are marked as not in English" in said


@pytest.mark.parametrize(
    "card, built, device",
    [
        ((6, 1), ["sm_75", "sm_80", "compute_120"], "cpu"),
        ((8, 6), ["sm_75", "sm_80"], "cuda"),
        ((12, 1), ["sm_90", "compute_90"], "cuda"),
        (None, [], "cpu"),
    ],
)
def test_auto_picks_only_a_device_that_can_run(monkeypatch, card, built, device):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    answers = {"is_available": card, "get_device_capability": card, "get_arch_list": built}
    for name, answer in {**answers, "device_count": 1}.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    assert devices.choose_device().type == device
    assert devices.choose_device("mps").type == "mps"


def test_transformers_truncates_to_our_length_and_the_card_says_to_normalise(claim_model):
    tokenizer = transformers.AutoTokenizer.from_pretrained(claim_model)
    assert len(tokenizer("rent " * 99, truncation=True).input_ids) == 16
    assert "normalize_tweet(text, hashtag_words=True)" in (claim_model / "README.md").read_text()


def test_a_bug_of_ours_is_not_reported_as_bad_input(cli, claim_model, monkeypatch):
    monkeypatch.setattr(classifier, "softmax", lambda logits: int("bug"))
    with pytest.raises(ValueError, match="invalid literal"):
        cli("predict", "--model", claim_model, "--text", "a")


def test_a_model_remembers_its_columns(cli, toy_folder, tmp_path):
    rows = [{"text": r["text"], "mine": r["label"], "about": r["topic"]} for r in topic_rows()]
    data, more = toy.write_jsonl(tmp_path / "a.jsonl", rows), ["--max-steps", 1]
    more += ["--label-column", "mine", "--topic-column", "about"]
    model = toy.train("claim", toy_folder, data, tmp_path / "m", *more)
    for file in (
        data,
        shutil.copy(data, tmp_path / "b.jsonl"),
        toy.write_jsonl(tmp_path / "c.jsonl", topic_rows()),
    ):
        assert (
            json.loads(cli("evaluate", "--model", model, "--data", file, "--json").out)["n"] == 360
        )
        assert len(cli("predict", "--model", model, file).out.splitlines()) == 360


def test_people_are_told_what_labels_mean(cli, toy_folder, tmp_path):
    data = write_claimbuster(tmp_path / "debates.csv", 30)
    model = toy.train("claim", toy_folder, data, tmp_path / "m", "--max-steps", 1)
    gloss, use = "not_factual (states no fact, true or false)", ["--model", model]
    assert gloss in (model / "README.md").read_text()
    assert gloss in cli("evaluate", *use, "--data", data, "--report", tmp_path / "r.html").out
    assert gloss in (tmp_path / "r.html").read_text()
    assert gloss in cli("predict", *use, data).err

    rows = [{"text": f"rent {n}", "label": ["glad", "sad"][n % 2]} for n in range(20)]
    moods = toy.write_jsonl(tmp_path / "moods.jsonl", rows)
    model = toy.train("claim", toy_folder, moods, tmp_path / "moods", "--max-steps", 1)
    assert "Finds claims" not in (model / "README.md").read_text()
    stance = toy.train_arguments("stance", toy_folder, moods, tmp_path / "stance")
    assert "--stage claim" in cli(*stance, status=2).err


def test_a_cell_too_long_for_a_workbook_is_refused_before_scoring(
    cli, claim_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(predicting, "_results", stop)
    data = toy.write_jsonl(tmp_path / "a.jsonl", [{"text": "a"}] * 600 + [{"text": "a" * 40_000}])
    command = ["predict", "--model", claim_model, data, "--out", tmp_path / "a.xlsx"]
    assert "row 601 doesn't fit" in cli(*command, status=2).err


def test_a_full_temporary_folder_is_named(cli, posts_file, tmp_path, monkeypatch):
    def full(*arguments, real=tempfile.TemporaryFile, **options):
        if not options.get("dir"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments, **options)

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    said = cli("clean", posts_file, "--out", tmp_path / "out.csv", status=1).err
    assert (
        f"{tempfile.gettempdir()}: No space" in said and "TMPDIR" in said and "out.csv" not in said
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_a_workbook_is_one_line(posts_file, tmp_path):
    (tmp_path / "out.xlsx").symlink_to("/dev/full")
    said = toy.finish(toy.start(["clean", posts_file, "--out", tmp_path / "out.xlsx"]), 1)
    assert "No space left" in said and "Traceback" not in said


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.parametrize("how", ["closed", "unread"])
def test_a_file_is_written_whatever_becomes_of_standard_error(posts_file, tmp_path, how):
    def spoil():
        reader, writer = os.pipe()
        os.close(reader)
        os.close(2) if how == "closed" else os.dup2(writer, 2)

    toy.finish(toy.start(["clean", posts_file, "--out", tmp_path / "a.csv"], preexec_fn=spoil))
    assert "rent" in (tmp_path / "a.csv").read_text()


def test_what_a_killed_command_left_is_cleared_away(cli, posts_file, tmp_path):
    (tmp_path / ".a.csv.123.tmp").touch()
    cli("clean", posts_file, "--out", tmp_path / "a.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_collected_posts_are_never_replaced(cli, posts_file, tmp_path):
    out = toy.write_jsonl(tmp_path / "paid.jsonl", [{"__claimbert": {"format": 1}, "data": []}])
    assert "from claimbert collect" in cli("clean", posts_file, "--out", out, status=2).err
    assert "__claimbert" in out.read_text()


@pytest.mark.parametrize("stage", ["claim", "mlm", "vocab"])
def test_a_file_that_its_name_made_the_test_split_says_so(cli, toy_folder, tmp_path, stage):
    data = toy.write_jsonl(tmp_path / "covid_test_tweets.jsonl", toy.posts(20))
    command = toy.train_arguments(stage, toy_folder, data, tmp_path / "m", "--max-steps", 1)
    error = cli(*command, status=2).err.splitlines()[-1]
    assert "by its name" in error and "--split-column none" in error
    cli(*command, "--split-column", "none")


def test_reading_flags_are_used_or_refused_for_graphs(cli, toy_folder, tmp_path):
    data = write_comments(tmp_path / "comments.jsonl", 12, 0)
    data.write_bytes(data.read_text().replace("We", "Мы").encode("cp1251"))
    command = toy.train_arguments("graph", toy_folder, data, tmp_path / "m", "--max-steps", 1)
    assert "no use for --sheet" in cli(*command, "--sheet", "a", status=2).err
    cli(*command, "--encoding", "cp1251")


def test_hidden_test_labels_give_way_to_validation(cli, claim_model, tmp_path):
    rows = [{**row, "split": "val"} for row in toy.posts(6)]
    data = toy.write_jsonl(
        tmp_path / "a.jsonl", [*rows, {"text": "a", "label": -1, "split": "test"}]
    )
    assert "Scores on 6 rows" in cli("evaluate", "--model", claim_model, "--data", data).out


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

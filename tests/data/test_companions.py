"""The files that come with an export, and are not to be read as posts."""

import json
import shutil

import pytest

from claimbert.analyst.digest.reading import posts_of_one_file
from data import read_records
from tests.data.reading import CASES, case, posts_in, texts
from tests.data.test_reader_fuzz import zipped

PAGE = (CASES / "chats/telegram_messages.html").read_text()
BRIDGE = "The bridge cost 40 million euros."


@pytest.fixture(params=["export", "export.zip", "export/*"])
def read_export(request, tmp_path):
    """Writes some files as a folder and as a zip, and reads them as a shell would name them."""

    def write_and_read(files):
        (tmp_path / "export.zip").write_bytes(zipped(files))
        shutil.unpack_archive(tmp_path / "export.zip", tmp_path / "export")
        return texts(read_records(sorted(tmp_path.glob(request.param))))

    return write_and_read


def test_slacks_zip(caplog):
    assert [(post.text, post.date) for post in posts_of_one_file(case("chats/slack.zip"))] == [
        ("The new ferry cost the county 40 million dollars.", "2026-03-25 09:30"),
        ("Tap water in Elmford has three times the legal lead limit.", "2026-03-25 09:46"),
        ("The council closed nine libraries last year.", "2026-03-25 10:03"),
    ]
    assert "not read (2): Slack's lists" in caplog.text and "not read (1)" in caplog.text


def test_slacks_direct_messages(read_export, tmp_path, caplog):
    files = dict.fromkeys(["a/channels.json", "a/dms.json", "a/integration_logs.json"], "[]")
    for folder in ("tips", "D04AB12CD", "mpdm-ann--bo--cy-1"):
        message = {"type": "message", "ts": "1774431000.000200", "text": folder}
        files[f"a/{folder}/2026-03-25.json"] = json.dumps([message])
    assert set(read_export(files | {"b.json": '["Rents rose."]'})) == {"tips", "Rents rose."}
    assert "not read (5)" in caplog.text
    assert texts(read_records([tmp_path / "export/a/D04AB12CD"])) == ["D04AB12CD"]


@pytest.mark.parametrize("read_export", ["export", "export.zip"], indirect=True)
def test_a_telegram_chats_pages_with_their_attachments(read_export):
    files = {"messages.html": PAGE, "messages2.html": PAGE, "files/minutes.txt": "no post"}
    assert (
        read_export(files | {"css/style.css": "a {}"})
        == texts(case("chats/telegram_messages.html")) * 2
    )


def test_a_telegram_accounts_pages(read_export, caplog):
    kinds = {"chat_01": "private", "chat_02": "channel", "chat_03": "bot"}
    entries = (
        f'<a class="entry block_link clearfix" href="../chats/{folder}/messages.html#allow_back">\n'
        f'<div class="pull_right info details">\n{kind}\n </div></a>'
        for folder, kind in kinds.items()
    )
    files = {f"chats/{each}/messages.html": PAGE.replace("ferry", each) for each in kinds}
    files["lists/chats.html"] = "".join(entries)
    files["lists/contacts.html"] = files["export_results.html"] = "<html><p>Orla, 07700 900123"
    first, *others = read_export(files)
    assert "chat_02" in first and len(others) == 2
    assert "not read (5): Telegram's lists, attachments and private chats" in caplog.text


@pytest.mark.parametrize("pattern", ["whisper_all", "whisper_all/*"])
def test_whispers_five_files_count_once(caplog, pattern):
    [record] = read_records(sorted((CASES / "speech").glob(pattern)))
    assert (record.text, record.fields["time"]) == (BRIDGE, "00:00:00.000")
    assert "not read (4): the same speech in another format" in caplog.text


def test_a_file_that_is_named_twice_is_not_its_own_companion():
    assert texts(read_records([CASES / "speech/whisper_all/talk.srt"] * 2)) == [BRIDGE] * 2


def test_files_of_one_name_that_say_other_things_are_all_read(read_export):
    captions = (CASES / "speech/whisper_all/talk.srt").read_text()
    files = {"a.srt": captions, "a.txt": BRIDGE.replace("40", "4"), "b.srt": captions}
    assert read_export(files) == [BRIDGE, BRIDGE.replace("40", "4"), BRIDGE]


def test_a_digest_of_slacks_folders_one_by_one_has_no_direct_messages(tmp_path):
    (tmp_path / "channels.json").write_text("[]")
    for folder in ("tips", "D04AB12CD"):
        message = {"type": "message", "ts": "1774431000.000200", "text": folder}
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "2026-03-25.json").write_text(json.dumps([message]))
    assert texts(posts_in(*tmp_path.iterdir())) == ["tips"]


@pytest.mark.parametrize("pattern", ["*/*.json", "*/"])
def test_a_pattern_that_misses_slacks_lists_reads_no_direct_messages(tmp_path, pattern):
    for folder in ("tips", "D04AB12CD", "mpdm-ann--bo-1"):
        message = {"type": "message", "ts": "1774431000.000200", "text": folder}
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "2026-03-25.json").write_text(json.dumps([message]))
    paths = sorted(tmp_path.glob(pattern))
    assert len(texts(read_records(paths))) == 3  # nothing shows yet that this is Slack's export
    (tmp_path / "channels.json").write_text("[]")
    assert texts(read_records(paths)) == texts(posts_in(*paths)) == ["tips"]
    assert texts(read_records([tmp_path / "*/*.json"])) == ["tips"]  # as cmd passes it on
    assert texts(read_records(paths[:1])) == ["D04AB12CD"]

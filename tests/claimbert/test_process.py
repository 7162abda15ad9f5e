"""What a command makes of bugs, full disks and closed streams."""

import contextlib
import errno
import io
import os
import platform
import sys
import tempfile

import pytest

from claimbert.models import classifier
from claimbert.training.next_command import suggest, suggestions
from tests import toy


def test_a_bug_of_ours_is_not_reported_as_bad_input(cli, claim_model, monkeypatch):
    monkeypatch.setattr(classifier, "softmax", lambda logits: int("bug"))
    with pytest.raises(ValueError, match="invalid literal"):
        cli("predict", "--model", claim_model, "--text", "a")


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


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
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


@pytest.mark.parametrize(
    "system, error, status",
    [
        ("Linux", OSError(errno.EPIPE, "Broken pipe"), 0),
        ("Windows", OSError(errno.EINVAL, "Invalid argument"), 0),
        ("Windows", OSError(errno.EINVAL, "Invalid argument", "a?.csv"), 2),
        ("Linux", OSError(errno.EINVAL, "Invalid argument"), 2),
    ],
)
def test_a_closed_pipe_ends_a_command_quietly(cli, tmp_path, monkeypatch, system, error, status):
    class Closed(io.FileIO):
        def write(self, text):
            raise error

    monkeypatch.setattr(platform, "system", lambda: system)
    with Closed(tmp_path / "pipe", "w") as pipe, contextlib.redirect_stdout(pipe):
        said = cli("corpora", status=status).err
    assert error.strerror in said if status else said == ""


@pytest.mark.parametrize(
    "system, typed",
    [("Linux", r"'runs\a' --text 'It rose.'"), ("Windows", r'runs\a --text "It rose."')],
)
def test_the_next_command_is_quoted_for_the_systems_shell(monkeypatch, caplog, system, typed):
    monkeypatch.setattr("platform.system", lambda: system)
    with caplog.at_level("INFO", "claimbert"), suggestions(True):
        suggest("predict", "--model", r"runs\a", "--text", "It rose.")
    assert caplog.messages == [f"next: claimbert predict --model {typed}"]

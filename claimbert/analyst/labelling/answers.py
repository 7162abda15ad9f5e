"""The labels given so far. Each change is on disk, whole, before the next post is shown."""

import contextlib
import json
from pathlib import Path

from claimbert.output.files import write_text
from claimbert.output.tables import write_rows
from data import Record, read_records
from data.conversations import plain_id
from data.duplicates import duplicate_key, fingerprint
from data.errors import InputError
from data.names import set_aside, standard_row
from data.splits import thread_of
from tokenizer import normalize_tweet

_SKIPS_VERSION = 2
_COLUMNS = {"text", "label", "split"}


def post_key(record: Record) -> int:
    """The same number for a post and its duplicates, or 0 for an empty post."""
    return fingerprint(duplicate_key(record.text, normalize_tweet))


def _version_1_key(record: Record) -> int:
    """What a list of skips in format version 1 holds. It leaves out a hashtag's words."""
    return fingerprint(duplicate_key(record.text, lambda text, _: normalize_tweet(text, version=1)))


class Answers:
    """The labelled rows in `path`. Skipped posts are listed in a hidden file beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._skips_path = path.with_name(f".{path.name}.skipped")
        records = list(read_records([path])) if path.exists() else []
        if other := next((r for r in records if not r.fields.keys() >= _COLUMNS), None):
            cause = "this is not a file of answers, which has the columns text, label and split"
            raise InputError(f"{other.where}: {cause}; name a new file with --out")
        self.rows = [record.fields for record in records]
        self._skips, self._version_1_skips = self._read_skips()
        # As the file stood at the start, for choosing what to show:
        self._keys = [post_key(record) for record in records]
        self.seen = set(self._keys)
        self.tests = [record for record in records if record.split == "test"]
        ties = ((thread_of(record), plain_id(record.id)) for record in self.tests)
        self._test_threads = {name for pair in ties for name in pair if name}

    @property
    def skipped(self) -> int:
        return len(self._skips | self._version_1_skips)

    def was_skipped(self, record: Record) -> bool:
        if self._version_1_skips and _version_1_key(record) in self._version_1_skips:
            return True
        return bool(self._skips) and post_key(record) in self._skips

    def is_beside_a_test(self, record: Record) -> bool:
        ties = (thread_of(record, self._test_threads), plain_id(record.id))
        return not self._test_threads.isdisjoint(ties)

    def add(self, record: Record, label: str | None, split: str) -> None:
        """Save the answer for `record`, where None is a skip."""
        if label is None:
            self._skips.add(post_key(record))
        else:
            row = standard_row(record)
            if record.corpus:  # a new label doesn't have that corpus's meaning
                del row["corpus"]
            for name, value in (("label", label), ("split", split)):
                if row.get(name) not in (None, ""):
                    row[set_aside(name, row)] = row[name]
                row[name] = value
            self.rows.append(row)
        self._save(skips_changed=label is None)

    def move_to_test(self, posts: list[Record]) -> None:
        """Mark the answers for `posts` as test rows, with the labels that they have."""
        wanted = set(map(post_key, posts))
        for row, key in zip(self.rows, self._keys, strict=False):
            if key in wanted:
                row["split"] = "test"
        self._save(skips_changed=False)

    def take_back(self, record: Record, label: str | None) -> None:
        """Undo the latest `add`."""
        if label is None:
            self._skips.discard(post_key(record))
        else:
            self.rows.pop()
        self._save(skips_changed=label is None)

    def _save(self, skips_changed: bool) -> None:
        new = not self.path.exists()  # then any list of skips is left from a deleted file
        if skips_changed or (new and self._skips_path.exists()):
            skips = {"version": _SKIPS_VERSION, "posts": sorted(self._skips)}
            skips["version_1_posts"] = sorted(self._version_1_skips)
            write_text(self._skips_path, json.dumps(skips))
        write_rows(self.rows, self.path)

    def _read_skips(self) -> tuple[set[int], set[int]]:
        if not (self.path.exists() and self._skips_path.exists()):
            return set(), set()
        with contextlib.suppress(ValueError, LookupError, TypeError):
            skips = json.loads(self._skips_path.read_bytes())
            if skips["version"] == 1:
                return set(), set(skips["posts"])
            if skips["version"] == _SKIPS_VERSION:
                return set(skips["posts"]), set(skips["version_1_posts"])
        remedy = "delete it, and the posts that you skipped will come up again"
        raise InputError(f"{self._skips_path} is damaged or from a newer claimbert; {remedy}")

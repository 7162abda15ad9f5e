"""Sanitise posts as Baker (2022) does: keep English, merge duplicates, balance and split.

Rows wait on disk while memory holds a few numbers for each, so a large file needs little of it.
"""

import contextlib
import errno
import itertools
import logging
import pickle
import re
import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

from data import labels, splits
from data.conversations import plain_id
from data.corpora import OTHER_TASKS
from data.duplicates import Normalizer, duplicate_key, fingerprint
from data.errors import InputError
from data.labels import Spelling
from data.names import set_aside, standard_row
from data.records import Record, Row

log = logging.getLogger(__name__)

Classes = list[str | None]  # of each post
MOST_PAIRS_SHOWN = 15  # of files, each of which may hold one person's labels
_ENGLISH_NAMES = {"eng": "en", "english": "en"}
# When copies lie in different splits, the held-out one keeps the post.
_SPLITS_BY_PRIORITY = (None, "train", "val", "test")


@dataclass(frozen=True)
class Cleaning:
    """What to do beyond merging duplicates."""

    language: str | None = "en"  # None keeps every language
    balance: bool = False
    shares: Mapping[str, float] | None = None  # None leaves the splits as they are
    seed: int = 0


@contextlib.contextmanager
def temporary_space() -> Iterator[None]:
    """Inside this, a full disk is the temporary folder's, and is not blamed on the output."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        cause = f"{error.strerror}; set TMPDIR to a folder with more room"
        raise OSError(error.errno, cause, tempfile.gettempdir()) from None


def clean(records: Iterable[Record], normalize: Normalizer, cleaning: Cleaning) -> Iterator[Row]:
    """The first copy of each post, with `normalized_text` and `copies`. It logs what went."""
    posts = _Posts()
    dropped: Counter[str] = Counter()
    with temporary_space(), tempfile.TemporaryFile() as spool:
        for record in _in_language(records, cleaning.language, dropped):
            if cleaning.balance and record.layout.label_ambiguous:
                raise InputError(record.layout.label_trouble)
            if not (normalized := normalize(record.text, False)):
                dropped["empty"] += 1
            elif posts.add(record, duplicate_key(record.text, normalize)):
                pickle.dump(_output_row(record, normalized), spool)
            else:
                dropped["duplicates after normalising"] += 1
        classes = posts.settle_labels()
        kept: Sequence[int] = range(len(classes))
        if cleaning.balance:
            kept = _balanced(classes, cleaning.seed, dropped)
        _report(dropped, len(kept))
        new_splits = iter(_split(posts, kept, classes, cleaning))
        spool.seek(0)
        rows = enumerate(pickle.load(spool) for _ in classes)
        for number in kept:
            row = next(row for at, row in rows if at == number)
            row["copies"] = posts.copies[number]
            if number in posts.votes:
                row["label"] = spelling[1] if (spelling := posts.spellings[number]) else None
            if differing := posts.disagreements.get(number):
                if "disagreement" in row:
                    row[set_aside("disagreement", row)] = row.pop("disagreement")
                row["disagreement"] = "; ".join(f"{k}: {v}" for k, v in differing.items())
            if split := next(new_splits, _SPLITS_BY_PRIORITY[posts.splits[number]]):
                row["split"] = split
            yield row


class _Posts:
    """What is remembered of each distinct post, in parallel arrays."""

    def __init__(self) -> None:
        self.numbers: dict[int, int] = {}
        self.copies, self.texts, self.threads, self.ids = (array("Q") for _ in range(4))
        self.topics = array("Q")
        self.splits = bytearray()
        # The posts under each parent such as 0, which is an id only if some post proves to have it.
        self.doubtful: dict[int, list[int]] = defaultdict(list)
        self.spellings: list[Spelling | None] = []
        self.votes: dict[int, Counter[Spelling | None]] = {}  # only where copies' labels differ
        self.files: list[str] = []  # of each post's first copy
        self.by_file: dict[int, dict[str, Spelling]] = {}  # only where there are several files
        self.disagreements: dict[int, dict[str, str]] = {}  # each file's class, where they differ
        self._shared: dict[Spelling, Spelling] = {}

    def add(self, record: Record, key: str) -> bool:
        """Count the record in, and say whether it is the first of its kind."""
        text = fingerprint(key)
        spelling = None if record.label is None else (record.corpus, record.label)
        spelling = spelling and self._shared.setdefault(spelling, spelling)
        copies, split = copies_of(record), _SPLITS_BY_PRIORITY.index(record.split)
        # A sentence can be an argument on one topic and not on another, so each topic keeps it.
        # A copy with no topic is a copy under any.
        topic = fingerprint(record.topic)
        task = fingerprint(record.corpus) if record.corpus in OTHER_TASKS else 0
        number = self.numbers.setdefault(text ^ task, len(self.copies))
        if number < len(self.copies) and topic and self.topics[number] not in (0, topic):
            number = self.numbers.setdefault(text ^ task ^ topic, len(self.copies))
        if number < len(self.copies):
            if number not in self.votes and spelling != self.spellings[number]:
                self.votes[number] = Counter({self.spellings[number]: self.copies[number]})
            if number in self.votes:
                self.votes[number][spelling] += copies
            if spelling and record.source != self.files[number]:
                first = self.spellings[number]
                known = {self.files[number]: first} if first else {}
                self.by_file.setdefault(number, known).setdefault(record.source, spelling)
            self.copies[number] += copies
            self.topics[number] = self.topics[number] or topic
            self.splits[number] = max(self.splits[number], split)
            return False
        self.copies.append(copies)
        self.texts.append(text)
        self.topics.append(topic)
        self.threads.append(fingerprint(splits.thread_of(record)))
        if record.parent_id and not self.threads[number]:
            self.doubtful[fingerprint(plain_id(record.parent_id))].append(number)
        self.ids.append(fingerprint(plain_id(record.id)))
        self.splits.append(split)
        self.spellings.append(spelling)
        self.files.append(record.source)
        return True

    def settle_labels(self) -> Classes:
        """Give each post the label that most of its copies have, and return each post's class."""
        self.numbers.clear()  # the largest thing in memory, and its work is done
        mapping = labels.classes_of(self._shared)
        compared = {
            number: {file: mapping[spelling] for file, spelling in files.items()}
            for number, files in self.by_file.items()
        }
        _report_agreement(compared.values())
        self.disagreements = {n: own for n, own in compared.items() if len({*own.values()}) > 1}
        outvoted = tied = 0
        for number, votes in self.votes.items():
            by_class: Counter[str] = Counter()
            for spelling in filter(None, votes):
                by_class[mapping[spelling]] += votes[spelling]
            (winner, most), *others = by_class.most_common(2)
            if others and others[0][1] == most:
                self.spellings[number] = None
                tied += 1
            else:
                self.spellings[number] = next(s for s in votes if s and mapping[s] == winner)
                outvoted += bool(others)
        if outvoted or tied:
            outcome = f"{outvoted} take the commonest, {tied} tie and get none"
            log.warning("posts whose copies' labels differ: %s", outcome)
        if mapping:
            labels.report(mapping, Counter(filter(None, self.spellings)))
        return [spelling and mapping[spelling] for spelling in self.spellings]


def _in_language(
    records: Iterable[Record], language: str | None, dropped: Counter[str]
) -> Iterator[Record]:
    others: Counter[str] = Counter()
    unknown = 0
    for record in records:
        if language is None or record.lang is None:
            unknown += language is not None
            yield record
        elif _language(record.lang) == _language(language):
            yield record
        else:
            others[record.lang] += 1
    if unknown:
        message = "rows with no lang field, which are kept whatever their language: %s"
        log.info(message, f"{unknown:,}")
    if others:
        listed = ", ".join(f"{name} {count:,}" for name, count in others.most_common(5))
        dropped[f"in another language ({listed}{', ...' * (len(others) > 5)})"] = others.total()
        log.warning("rows in other languages are left out; --lang all keeps them")


def is_foreign(tag: str | None) -> bool:
    """Whether a post is marked as not English. `und`, `zxx` and X's `q..` codes say nothing."""
    return bool(tag) and not re.fullmatch(r"en|und|zxx|art|q[a-t][a-z]", _language(tag or ""))


def _language(tag: str) -> str:
    code = tag.lower().replace("_", "-").partition("-")[0]
    return _ENGLISH_NAMES.get(code, code)


def copies_of(record: Record) -> int:
    """How many posts the record stands for, which is more than one if it was cleaned before."""
    earlier = str(record.fields.get("copies")) if "normalized_text" in record.fields else ""
    return int(earlier) if re.fullmatch(r"[1-9][0-9]{0,11}", earlier) else 1


def _output_row(record: Record, normalized: str) -> Row:
    row = standard_row(record)
    if "copies" in row and "normalized_text" not in row:  # the user's own column
        row[set_aside("copies", row)] = row.pop("copies")
    row["normalized_text"] = normalized
    return row


def _balanced(classes: Classes, seed: int, dropped: Counter[str]) -> Sequence[int]:
    if len(set(classes) - {None}) < 2:
        remedy = "name their column with --label-column, or add them with `claimbert label`"
        raise InputError(f"--balance needs labels of two classes or more; {remedy}")
    kept = splits.balanced_rows(classes, seed)
    dropped["without a label, so not balanced"] = unlabelled = classes.count(None)
    dropped["from larger classes, to balance them"] = len(classes) - len(kept) - unlabelled
    return array("l", kept)


def _split(posts: _Posts, kept: Sequence[int], classes: Classes, cleaning: Cleaning) -> list[str]:
    if cleaning.shares is None:
        return []
    if any(posts.splits):
        log.warning("the input's own splits are replaced, test rows included")
    for parent in posts.doubtful.keys() & posts.ids:
        for number in posts.doubtful[parent]:
            posts.threads[number] = parent
    columns = (posts.texts, posts.threads, posts.ids)
    groups = splits.group_rows(*(array("Q", map(column.__getitem__, kept)) for column in columns))
    names = splits.split_groups(groups, [classes[n] for n in kept], cleaning.shares, cleaning.seed)
    sizes = Counter(names)
    log.info("split: %s", ", ".join(f"{name} {sizes[name]:,}" for name in cleaning.shares))
    total = sum(cleaning.shares.values())
    if any(abs(sizes[n] / len(names) - s / total) > 0.05 for n, s in cleaning.shares.items()):
        log.warning("the shares are off, because the posts are few or lie in a few conversations")
    return names


def _report(dropped: Counter[str], kept: int) -> None:
    steps = [(kept + dropped.total(), "read")]
    steps += [(-count, reason) for reason, count in dropped.items() if count]
    log.info("%s", "\n".join(f"{count:>10,}  {what}" for count, what in [*steps, (kept, "kept")]))
    if not kept:
        raise InputError("no post is left to write; check --text-column and --lang")


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Agreement beyond chance (Cohen 1960): 1 is perfect, and 0 no more than chance would give.

    It is undefined if both gave one and the same label throughout.
    """
    first, second = (Counter(labels) for labels in zip(*pairs, strict=True))
    observed = sum(one == other for one, other in pairs) / len(pairs)
    expected = sum(first[label] * second[label] for label in first) / len(pairs) ** 2
    return (observed - expected) / (1 - expected) if expected < 1 else None


def _report_agreement(posts: Iterable[Mapping[str, str]]) -> None:
    """Say how each two files agree on the posts that both label. A post maps files to classes."""
    shared = defaultdict(list)
    for classes in posts:
        for one, other in itertools.combinations(sorted(classes), 2):
            shared[one, other].append((classes[one], classes[other]))
    kappas = {files: cohens_kappa(pairs) for files, pairs in shared.items()}
    for files, pairs in sorted(shared.items(), key=lambda item: -len(item[1]))[:MOST_PAIRS_SHOWN]:
        same, kappa = sum(one == other for one, other in pairs), kappas[files]
        shown = "is undefined, with one class" if kappa is None else f"{kappa:.3f}"
        message = "%s and %s agree on %s of the %s posts that both label: Cohen's kappa %s"
        log.info(message, *files, f"{same:,}", f"{len(pairs):,}", shown)
    if len(defined := [kappa for kappa in kappas.values() if kappa is not None]) > 1:
        log.info("mean kappa of %d pairs (Light 1971): %.3f", len(defined), mean(defined))

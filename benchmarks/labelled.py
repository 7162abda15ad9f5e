"""The sentences and pairs that a model labelled for claimbert, by the rules in docs/labels.md.

The texts are other people's, so `labels/` holds only their hashes, in a file for each source. This
module finds the texts again in the corpora. `written/` holds model-written texts and their labels.
"""

import csv
import functools
import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import unescape

from benchmarks.common import corpus
from claimbert.analyst.digest.sentences import sentence_spans, words_of
from claimbert.models.text import plain
from data import Columns, read_records

Row = dict[str, str]
FOLDER = Path(__file__).resolve().parent
_EVENTS = {
    "sandy": "2012_sandy_hurricane",
    "alberta": "2013_alberta_floods",
    "oklahoma": "2013_oklahoma_tornado",
    "queensland": "2013_queensland_floods",
    "westtexas": "2013_west_texas_explosion",
}
_SMALL_EVENTS = [
    *("colorado_wild", "russia_meteor", "spain_train", "savar", "la_airport", "ny_train"),
    *("glasgow", "singapore", "australia_bush", "lac_megantic", "yolanda"),
    *("colorado_floods", "bohol", "west_texas", "philipinnes", "manila"),
]
SOURCES = {  # the files among the corpora, and their column of text
    **{name: (f"events/{file}.csv", "tweet") for name, file in _EVENTS.items()},
    **{f"t26-{name}": (f"events/small/*{name}*.csv", "Tweet Text") for name in _SMALL_EVENTS},
    "reddit": ("posts/reddit/*.csv", "title"),
    "reddit-text": ("posts/reddit/*.csv", "selftext"),
    "goemotions": ("posts/goemotions.tsv", "1"),
    "polis": ("posts/polis/*.csv", "comment-body"),
    "claimbuster": ("claimbuster/*.csv", "Text"),
    "kazemi": ("posts/kazemi.tsv", "iclaim"),
    "ucc": ("posts/ucc.csv", "comment"),
    "lesa": ("lesa/*.csv", None),
    "rumoureval": ("rumoureval/train.jsonl", "text"),
    "snopes": ("snopes/train/tweets.queries.tsv", "tweet_content"),
    "tweeteval": ("tweeteval/*", None),
}
# The others are for research only, or state no terms.
OPEN = {*SOURCES, "written"} - {"kazemi", "ucc", "lesa", "rumoureval", "snopes", "tweeteval"}
_OTHER_EVENTS = ["guatemala", "costa_rica", "italy", "sardinia", "brazil"]
OTHER_LANGUAGES = {
    **{f"t26-{name}": (f"events/small/*{name}*.csv", "Tweet Text") for name in _OTHER_EVENTS},
    "checkthat-es": ("checkthat-multi/*spanish_1A*_train.tsv", "tweet_text"),
    "checkthat-ar": ("checkthat-multi/*arabic_1B*_train.tsv", "tweet_text"),
    "checkthat-bg": ("checkthat-multi/*bulgarian_1B*_train.tsv", "tweet_text"),
    "germeval": ("germeval/*Train*.csv", "comment_text"),
    "normalised-fr": ("normalised-claims/train-fra.csv", "post"),
    "normalised-de": ("normalised-claims/train-deu.csv", "post"),
}
TESTED = 12  # one written claim in so many is kept for the test


def hash_of(text: str) -> str:
    """Of the words alone, so that a text is found again however it was cut from its post."""
    return hashlib.sha256(" ".join(words_of(plain(text))).encode()).hexdigest()[:12]


def posts_of(source: str) -> Iterator[str]:
    pattern, column = (SOURCES | OTHER_LANGUAGES)[source]
    folder, _, files = pattern.partition("/")
    columns = Columns(text=column, header=column != "1")
    return (record.text for record in read_records(sorted(corpus(folder).glob(files)), columns))


def sentences_of(source: str) -> Iterator[str]:
    for post in posts_of(source):
        for start, end in sentence_spans(post):
            yield " ".join(unescape(post[start:end]).split())


@functools.cache
def _copies() -> dict[str, str]:
    """The corpora's folder may hold labelled rows in full, which spares the search for them."""
    paths = sorted(corpus("").glob("labelled-*/*.jsonl"))
    rows = (json.loads(line) for path in paths for line in path.read_bytes().splitlines())
    texts = (row.get(key) for row in rows for key in ("text", "text_pair"))
    return {hash_of(text): text for text in dict.fromkeys(texts) if text}


@functools.cache
def _texts(source: str) -> dict[str, str]:
    return {hash_of(text): text for text in reversed(dict.fromkeys(sentences_of(source)))}


def table(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def _found(kind: str, splits: tuple[str, ...], english: bool) -> Iterator[Row]:
    missing = 0
    paths = sorted((FOLDER / "labels" / kind).glob("*.tsv"))
    for path in (path for path in paths if path.stem in (SOURCES if english else OTHER_LANGUAGES)):
        for row in (row for row in table(path) if row["split"] in splits):
            texts = {
                key: _copies().get(row[key]) or _texts(path.stem).get(row[key], "")
                for key in row.keys() & {"text", "text_pair"}
            }
            missing += not all(texts.values())
            if all(texts.values()):
                yield row | texts | {"source": path.stem}
    if missing:
        print(f"the texts of {missing:,} labelled {kind} are not in the corpora", file=sys.stderr)


def _written(english: bool) -> Path:
    return FOLDER / ("written" if english else "written/languages")


def sentences(*splits: str, english: bool = True) -> list[Row]:
    """Rows with `text`, `label`, `stands_alone`, `source`, `split` and `batch`."""
    written = table(_written(english) / "sentences.tsv") if "train" in splits else []
    marks = {"source": "written", "split": "train", "batch": "written"}
    return [*_found("sentences", splits, english), *(row | marks for row in written)]


def pairs(*splits: str, english: bool = True) -> list[Row]:
    """Rows with `text`, `text_pair`, `label`, `source`, `split` and `batch`."""
    rows = list(_found("pairs", splits, english))
    for path in sorted(_written(english).glob("claims*.tsv")):
        for number, claim in enumerate(table(path)):
            split = "test" if number % TESTED == 0 else "train"
            made = [
                (claim["text"], claim[label], label) for label in ("same", "conflict", "different")
            ]
            if split == "train":  # a paraphrase stands to the others as its claim does
                label = ("conflict", "different")[number % 2]
                made.append((claim["same"], claim[label], label))
            marks = {"source": "written", "split": split, "batch": "written", "file": path.stem}
            rows += [{"text": a, "text_pair": b, "label": label} | marks for a, b, label in made]
    return [row for row in rows if row["split"] in splits]

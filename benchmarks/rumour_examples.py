"""What the rumour models learn from. Every source here has terms that let a newsroom use them.

People labelled the rumours of PHEME, MiDe22 and Qazvinian et al. 2011. A model labelled the other
posts (`labels/posts/`) and wrote the rest (`written/`), by the rules in docs/labels.md.
"""

import functools
import random
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from benchmarks import labelled, stories
from benchmarks.common import corpus
from claimbert.analyst.digest.sentences import trimmed
from claimbert.models.text import plain
from data import read_records

WRITTEN = labelled.FOLDER / "written"
GRADES = {
    "0": "no_claim",
    "1": "unimportant",
    "2": "routine",
    "3": "check_worthy",
    "f": "fragment",
}
# Sources in which the model-labelled rumours are told in Spanish or Portuguese.
NOT_IN_ENGLISH = {"t26-spain_train", "t26-guatemala", "t26-brazil"}
# These validate or test the digest, so nothing learns from them.
UNTAUGHT = {"westtexas", "t26-west_texas", "t26-colorado_floods", "t26-bohol"}


@dataclass(frozen=True)
class Example:
    text: str  # as the digest gives it to the model
    event: str | None = None  # None if nothing is known of its rumour
    rumour: str | None = None  # None, within an event, if it belongs to none
    grade: str | None = None
    denies: bool | None = None


def as_read(post: str) -> str:
    start, end = trimmed(post, 0, len(post))
    return plain(post[start:end])


@functools.cache
def _model_labels(source: str) -> dict[str, labelled.Row]:
    """By the hash of each post."""
    rows = labelled.table(labelled.FOLDER / f"labels/posts/{source}.tsv")
    return {row["text"]: row for row in rows}


def _label_of(source: str, text: str) -> labelled.Row:
    return _model_labels(source).get(labelled.hash_of(text), {})


def journalists_rumours(left_out: Collection[str]) -> Iterator[Example]:
    """PHEME and MiDe22. Whatever people put into a rumour and a post spreads is check-worthy."""
    for source in ("pheme", "mide22"):
        for row in stories.rows_of(f"stories/{source}.jsonl"):
            if row["split"] != "train" or row["event"] in left_out:
                continue
            label = _label_of(source, row["text"])
            grade = GRADES.get(label.get("grade", ""))
            if row["story"] and grade in (None, "routine"):
                grade = "check_worthy"
            denies = label["stance"] == "c" if label else None
            if row.get("stance"):
                agree = denies in (None, row["stance"] == "corrects")
                denies = row["stance"] == "corrects" if agree else None
            yield Example(as_read(row["text"]), row["event"], row["story"], grade, denies)


def replies() -> Iterator[Example]:
    for row in stories.rows_of("stories/pheme_replies.jsonl.gz"):
        is_labelled_event = row["event"] not in ("ferguson", "sydneysiege")
        if is_labelled_event and (label := _label_of("pheme-replies", row["text"])):
            grade, denies = GRADES[label["grade"]], label["stance"] == "c"
            yield Example(as_read(row["text"]), grade=grade, denies=denies)


def endorsed_or_denied() -> Iterator[Example]:
    for row in stories.rows_of("stories/qazvinian.jsonl.gz"):
        if row["stance"] in ("endorses", "denies"):
            denies = row["stance"] == "denies"
            yield Example(as_read(row["text"]), "qazvinian", row["story"], denies=denies)


def model_labelled_posts(english: bool) -> Iterator[Example]:
    """Tweets about disasters, Reddit's titles, and sentences of debates."""
    for path in sorted((labelled.FOLDER / "labels/posts").glob("*.tsv")):
        source = path.stem
        if source.startswith(("pheme", "mide22")) or (english and source in NOT_IN_ENGLISH):
            continue
        event = None if source == "claimbuster" else source
        for text in labelled.posts_of(source):
            if label := _label_of(source, text):
                grade, denies = GRADES[label["grade"]], label["stance"] == "c"
                yield Example(as_read(text), event, label["rumour"] or None, grade, denies)


def model_labelled_sentences() -> Iterator[Example]:
    """The sentences behind `ready-open`, less those of the debates that test the digest."""
    records = read_records([corpus("claimbuster")])
    tested = {labelled.hash_of(r.text) for r in records if "2016" in str(r.fields["File_id"])}
    for row in labelled.sentences("train"):
        is_open = row["source"] in labelled.OPEN - UNTAUGHT
        is_debate = row["source"] == "claimbuster"  # which were labelled again, by wider rules
        if is_open and not is_debate and labelled.hash_of(row["text"]) not in tested:
            grade = "unimportant" if row["label"] == "trivial" else row["label"]
            if row["stands_alone"] == "no" and grade != "unimportant":
                grade = "fragment"
            yield Example(as_read(row["text"]), grade=grade)


def written_rumours(english: bool) -> Iterator[Example]:
    """Invented events. A translated post keeps its event and its rumour."""
    folders = ["rumours"] if english else ["rumours", "languages/rumours"]
    for path in sorted(path for folder in folders for path in (WRITTEN / folder).glob("*.tsv")):
        for row in labelled.table(path):
            event = f"written {row['event']}"
            grade, denies = GRADES[row["grade"]], row["stance"] == "c"
            yield Example(as_read(row["text"]), event, row["rumour"] or None, grade, denies)
    for row in labelled.table(WRITTEN / "speeches.tsv"):
        yield Example(as_read(row["text"]), grade=GRADES[row["grade"]], denies=False)


def written_neighbours() -> Iterator[Example]:
    """Events of one rumour, beside a claim that shares its words and is another."""
    for number, row in enumerate(labelled.table(WRITTEN / "checks.tsv")):
        event = f"neighbours check {number}"
        yield Example(as_read(row["claim"]), event, "1", denies=False)
        yield Example(as_read(f"{row['claim']} {row['title']}"), event, "1")
        yield Example(as_read(row["post"]), event, "1", denies=False)
        yield Example(as_read(row["denial"]), event, "1", denies=True)
        yield Example(as_read(row["neighbour"]), event, None, "check_worthy", denies=False)
    for number, row in enumerate(labelled.table(WRITTEN / "alike.tsv")):
        event = f"neighbours alike {number}"
        yield Example(as_read(row["text"]), event, "1", denies=False)
        yield Example(as_read(row["same"]), event, "1", denies=False)
        yield Example(as_read(row["denial"]), event, "1", denies=True)
        yield Example(as_read(row["different"]), event, None, denies=False)
    for name in ("events", "public", "restated"):
        for number, row in enumerate(labelled.table(WRITTEN / f"claims-{name}.tsv")):
            if number % labelled.TESTED:
                event = f"neighbours {name} {number}"
                for column, rumour in {"text": "1", "same": "1", "different": None}.items():
                    yield Example(as_read(row[column]), event, rumour)


def missed_kinds() -> list[Example]:
    """Chain messages, tributes, captions, quotations and cut-off posts, and their look-alikes.

    There is idle talk too, or the style of a written post would be enough to make it a rumour.
    """
    rows = labelled.table(WRITTEN / "kinds.tsv")
    return [Example(as_read(row["text"]), grade=GRADES[row["grade"]], denies=False) for row in rows]


def fiction_and_dramatic_rumours() -> list[Example]:
    """Bots post novels in pieces, and their battles are not news."""
    rows = labelled.table(WRITTEN / "fiction.tsv")
    return [Example(as_read(row["text"]), grade=GRADES[row["grade"]], denies=False) for row in rows]


def hard_posts() -> list[Example]:
    """Real posts that the second round took for denials, or for check-worthy, rightly or not."""
    found = []
    replies = [row["text"] for row in stories.rows_of("stories/pheme_replies.jsonl.gz")]
    for path in sorted((labelled.FOLDER / "labels/hard-posts").glob("*.tsv")):
        if path.stem in UNTAUGHT:
            continue
        labels = {row["text"]: row for row in labelled.table(path)}
        for text in replies if path.stem == "pheme-replies" else labelled.posts_of(path.stem):
            if label := labels.pop(labelled.hash_of(text), None):
                grade, denies = GRADES[label["grade"]], label["stance"] == "c"
                found.append(Example(as_read(text), grade=grade, denies=denies))
    return found


def denials_and_look_alikes(english: bool) -> list[Example]:
    """Indirect denials, and news that only has a negation in it, such as "no one was hurt"."""
    paths = ["look-alikes.tsv", "negations.tsv" if english else "languages/look-alikes.tsv"]
    return [
        Example(as_read(row["text"]), grade=GRADES[row["grade"]], denies=row["stance"] == "c")
        for path in paths
        for row in labelled.table(WRITTEN / path)
    ]


def framed_claims() -> list[Example]:
    """Written claims behind a lead-in that passes them on, or one that denies them."""
    frames, generator = labelled.table(WRITTEN / "lead-ins.tsv"), random.Random(0)
    found = []
    for row in labelled.table(WRITTEN / "alike.tsv"):
        for label in ("same", "conflict"):
            frame = generator.choice([each["frame"] for each in frames if each["label"] == label])
            claim = row["text"].rstrip(".")
            claim = (
                claim if frame[0] == "{" else re.sub("^(The|An?) ", lambda m: m[0].lower(), claim)
            )
            found.append(Example(as_read(frame.format(claim)), denies=label == "conflict"))
    return found


def examples(english: bool, left_out: Collection[str] = ()) -> list[Example]:
    found = [
        *journalists_rumours(left_out),
        *replies(),
        *endorsed_or_denied(),
        *model_labelled_posts(english),
        *model_labelled_sentences(),
        *written_rumours(english),
        *written_neighbours(),
    ]
    distinct = {(each.event, each.text.casefold()): each for each in found if each.text}
    return list(distinct.values())

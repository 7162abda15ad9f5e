"""What passes from one step of the pipeline to the next."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from claimbert.analyst.digest.settings import Settings

Vector = NDArray[np.float16]  # as a database stores it, so that storing changes no result


@dataclass(slots=True, eq=False)
class Post:
    """What the digest keeps of a row: its text, and where and when it appeared. Not its author."""

    id: str  # as it is shown. A row that has none gets a number.
    text: str
    topic: str | None = None
    source: str | None = None  # its file's name, as it can be shown
    number: int | None = None  # in a database
    copies: int = 1  # more if `claimbert clean` merged some into it; 0 for a claim that was typed
    reposts: int = 0
    date: str | None = None  # in UTC, to the minute
    moment: str | None = None  # in a database: its date, or else when it was added
    url: str | None = None
    speaker: str | None = None
    time: str | None = None  # into the recording
    before: str = ""  # in speech, the neighbouring sentences
    after: str = ""
    # What tells it from another post with the same text (identity.py):
    export_id: str | None = None  # its id, unless that is only its row's number
    channel_checksum: str | None = None
    author_checksum: str | None = None
    # What ties a repost to its original (reposts.py):
    is_repost: bool = False
    original_id: str | None = None
    original: "Post | None" = None  # if the files hold it
    original_key: Hashable = None  # the same for all reposts of one original, held or not

    @property
    def is_speech(self) -> bool:
        return bool(self.speaker or self.time)

    @property
    def is_typed(self) -> bool:
        return self.copies == 0


class Place(NamedTuple):
    """A stretch of a post's text."""

    post: Post
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.post.text[self.start : self.end]


class Side(StrEnum):
    """How a passage stands to its rumour's headline."""

    PASSES_ON = "passes on"
    DENIES = "denies"
    DIFFERS = "differs"  # it has another figure or name


@dataclass(slots=True, eq=False)
class Passage:
    """One wording, and everywhere that it appears: a short post, or a sentence of a longer text."""

    plain: str  # without links and mentions, as the models read it
    places: list[Place]
    # From scoring.py or shortlist.py:
    vector: Vector | None = None
    worthiness: float = 0.0  # the chance that it is check-worthy
    routine: float = 0.0  # that it is ordinary news
    denial: float = 0.0  # that it denies or debunks something
    is_read_closely: bool = False  # or else it was only skimmed
    leader: "Passage | None" = None  # a like passage, which stands in for it in the grouping
    ruling: bool | None = None  # the user has said that it is a denial, or that it is none
    # From sides.py:
    side: Side = Side.PASSES_ON
    typicality: float = 0.0  # how well it would head its rumour

    @property
    def merit(self) -> float:
        """How worth checking it is, from 0 to 1. Ordinary news counts for a part."""
        return self.worthiness + Settings.worth_of_routine * self.routine

    @property
    def is_claim(self) -> bool:
        return self.merit >= Settings.least_merit


def posts_of(passages: Iterable[Passage]) -> list[Post]:
    """Each once."""
    return list(dict.fromkeys(place.post for passage in passages for place in passage.places))


@dataclass(frozen=True)
class Check:
    """What is public of a published fact-check. A list's other columns may hold private notes."""

    id: str
    text: str
    verdict: str | None = None
    title: str | None = None
    publisher: str | None = None
    date: str | None = None
    url: str | None = None


CheckList = tuple[str, list[Check]]  # with its file's name


@dataclass(frozen=True)
class Match:
    """A check that is about a rumour."""

    check: Check
    score: float
    relation: str  # `same`, or `conflict` if the rumour's headline is at odds with what was checked
    is_denial: bool  # the check is worded as one: "No, the mayor was not arrested"


class Decided(NamedTuple):
    """What the user has decided about a rumour. No model overrules it."""

    mark: str | None = None
    note: str = ""
    title: str = ""
    is_corrected: bool = False  # they merged or split it, or said what in it is a denial


UNDECIDED = Decided()


@dataclass(eq=False)
class KnownRumour:
    """A rumour from an earlier addition. To the grouping it is one more weighted point."""

    number: int
    mean: Vector  # of its passages' vectors
    weight: int  # the number of those
    passages: Callable[[], list[Passage]]  # called only for a rumour that has changed
    decided: Decided = UNDECIDED
    has_changed: bool = False  # as when a new post repeats one of its wordings exactly


@dataclass(eq=False)
class Rumour:
    """What a journalist gives one line to, in all its wordings, with the posts that deny it."""

    passages: list[Passage]
    known: list[KnownRumour] = field(default_factory=list)  # those that it continues
    is_settled: bool = False  # its doubtful passages were read closely, and its versions compared
    matches: list[Match] = field(default_factory=list)  # best first

    @property
    def posts(self) -> list[Post]:
        return posts_of(self.passages)

    @property
    def mean(self) -> NDArray[np.float32]:
        """The mean cosine of its passages with any vector is this one's product with it."""
        return vectors_of(self.passages).mean(0)

    def on_side(self, side: Side) -> list[Passage]:
        """The most typical first."""
        passages = (each for each in self.passages if each.side == side)
        return sorted(passages, key=lambda each: (-each.typicality, each.plain))

    @property
    def headline(self) -> Passage:
        return self.on_side(Side.PASSES_ON)[0]


def vectors_of(passages: Iterable[Passage]) -> NDArray[np.float32]:
    """A row for each. One that has no vector of its own has its leader's."""
    return np.array([(each.leader or each).vector for each in passages], np.float32)

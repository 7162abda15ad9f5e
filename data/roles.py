"""The roles that a column can have, and what the words in its name say for or against each."""

import functools
import re
import unicodedata
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple


@functools.lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """A name without case, spaces, punctuation or the "(2)" that marks a repeat."""
    return re.sub(r" \(\d+\)$|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@functools.cache
def _places(words: str) -> dict[str, int]:
    return {word: at for at, word in enumerate(words.split())}


class Naming(IntEnum):
    """How well a name suits a role, the best first. The examples are for the date."""

    CLEAR = 0  # every word is known: "date_posted"
    LOOSE = 1  # it has a word for the role, and some that we don't know: "harvest_date"
    SILENT = 2  # "col_b"
    AGAINST = 3  # "user_created_at"


class NameFit(NamedTuple):
    """Of two, the lesser is the better."""

    naming: Naming
    vagueness: int = 0  # 0 for "posted", 1 for "post_date", 2 for "date"
    place: int = 0  # of its word in the role's `general` list
    is_local: bool = False  # "created", as against "created_utc"


# Words that change nothing.
_FILLERS = (
    "at on of the to our utc gmt iso local unix epoch ms millis str string full raw main public "
    "data metrics stats statistics legacy attributes fields node result item meta metadata "
    "twitter x facebook fb instagram tiktok youtube reddit telegram bluesky"
)
_A_POST = "post tweet message msg comment status note document doc mention sentence review"
_A_CHECK = "review fact check factcheck article analysis"
# Whose a value is, if it is not the post's own.
OWNERS = "author user account owner sender creator channel chat group subreddit"
_OTHERS = (
    f"{OWNERS} profile participant member person customer speaker from parent root reply replied "
    "quote quoted retweeted reposted referenced original thread conversation query search input "
    "tipster internal private "
    "image images img photo picture avatar thumbnail media attachment attachments place location"
)


@dataclass(frozen=True)
class Role:
    """Each field holds words in lower case, parted by spaces."""

    usual: tuple[str, ...] = ()  # groups of whole names, as `bare` gives them, the best first
    telling: str = ""  # words that alone mark the column as the post's own
    general: str = ""  # words that say only what sort of value it holds, the best first
    harmless: str = ""
    against: str = ""
    subjects: str = _A_POST  # what a row is

    @functools.cached_property
    def ranks(self) -> dict[str, int]:
        return {name: rank for rank, group in enumerate(self.usual) for name in group.split()}

    def fit(self, name: str) -> NameFit:
        words = words_in(name)
        if not words.isdisjoint(_places(self.against)):
            return NameFit(Naming.AGAINST)
        keywords = _places(f"{self.telling} {self.general}")
        if words.isdisjoint(keywords):
            return NameFit(Naming.SILENT)
        known = _places(f"{_FILLERS} {self.harmless} {self.subjects}")
        if any(word not in keywords and word not in known for word in words):
            return NameFit(Naming.LOOSE)
        is_local = words.isdisjoint(("utc", "gmt"))
        if not words.isdisjoint(_places(self.telling)):
            return NameFit(Naming.CLEAR, 0, 0, is_local)
        vagueness = 2 if words.isdisjoint(_places(self.subjects)) else 1
        place = min(keywords[word] for word in words if word in keywords)
        return NameFit(Naming.CLEAR, vagueness, place, is_local)


_POSTS = (
    "text fulltext tweettext posttext commenttext messagetext tweet tweets post posts sentence "
    "sentences content rawcontent tweetcontent postcontent body message comment comments texts"
)
_CLAIMS = "statement vclaim claimreviewed claimtext claim"
TITLES = "headline title"
TEXT = Role(
    usual=(_POSTS, f"{_CLAIMS} utterance selftext caption", TITLES),
    telling="text body content sentence message comment tweet post transcript utterance caption "
    "statement claim",
    # A "user comment" may be the post, so only what is surely something else is here.
    against="bio biography profile name location place parent root quoted retweeted reposted "
    "referenced original normalized translated translation query search tipster internal private "
    "image media attachment alt flair error url link",
)
ID = Role(
    usual=("idstr tweetid postid statusid", "id", "commentid sentenceid messageid sentencehash"),
    general="id uuid guid identifier ref",
    harmless="imported unique",
    against=f"{_OTHERS} page video retweet repost file topic class label category session source "
    "row index",
)
DATE = Role(
    telling="created create creation published publish publication pub posted sent tweeted",
    general="date timestamp datetime time when day ts",
    against=f"{_OTHERS} page join joined birth registered updated update modified edited edit "
    "deleted scrape scraped crawl crawled collected collection retrieved fetched downloaded "
    "export exported imported indexed ingested added archived accessed captured processed "
    "extracted labelled labeled annotated last expires until retweet zone",
)
LINK = Role(
    telling="permalink",
    general="url link uri href",
    harmless="web canonical",
    against=f"{_OTHERS} video retweet repost linked external expanded outbound shared urls links "
    "domain website homepage archive archived icon logo banner cover audio music download "
    "api twarc",
)
REPOSTS = Role(
    general="reposts retweets retweet repost shares share reblogs reblog reshares reshare boosts "
    "forwards forward rts rt",
    harmless="count counts num number n no total times",
    against=f"{_OTHERS} id is has rate ratio percent like likes favorite favorites favourites "
    "reactions views view plays impressions reach comments replies quotes bookmarks followers "
    "following friends score votes ups downs upvotes downvotes agrees disagrees rating rank label "
    "class column index unnamed row line page length duration year month day hour age copies "
    "start end time timestamp date created updated edited retrieved",
)

# What a table of posts may hold, in the order in which it is chosen and shown.
POST_ROLES = {
    "text": TEXT,
    "label": Role(
        (
            "label",
            "labels classlabel goldlabel class claim isclaim hasclaim annotation verdict gold",
            "stance target",
        )
    ),
    "id": ID,
    "topic": Role(("topic",)),
    "split": Role(("split", "set", "partition subset")),
    "lang": Role(("lang", "language tweetlanguage languagecode")),
    "parent": Role(
        (
            "parentid inreplytostatusidstr",
            "inreplytostatusid inreplytotweetid inreplytoid referencedtweetsrepliedtoid",
            "replytoid parent replyto inreplyto",
        )
    ),
    "conversation": Role(("conversationid", "threadid rootid linkid conversation thread")),
    "date": DATE,
    "link": LINK,
    "reposts": REPOSTS,
}

# A list of fact-checks. The date and the link are the check's, and not the claim's.
_THE_CLAIMS = "claim statement claimant appearance"
CHECK_ROLES = {
    "text": replace(
        TEXT,
        usual=(_CLAIMS, _POSTS, "utterance selftext caption", TITLES),
        telling="claim statement",
        general="text body content",  # which may be the whole article, so a title beats it
    ),
    "id": replace(ID, subjects=f"{_A_CHECK} claim vclaim statement"),
    "verdict": Role(
        usual=("verdict",),
        telling="verdict textual truth",
        general="rating ruling veracity label conclusion",
        harmless="name alternate final claim",
        against=f"{OWNERS} tipster internal private draft note notes comment reason explanation "
        "by date url link image id best worst sentiment topic category language",
        subjects=_A_CHECK,
    ),
    "title": Role(general="title headline", against=f"{_OTHERS} job", subjects=_A_CHECK),
    "publisher": Role(
        usual=("publisher", "sourcename"),
        general="publisher organization organisation outlet",
        harmless="name checking",
        against=f"{_OTHERS} {_THE_CLAIMS} id url site",
        subjects=_A_CHECK,
    ),
    "date": replace(DATE, against=f"{DATE.against} {_THE_CLAIMS}", subjects=_A_CHECK),
    "link": replace(LINK, against=f"{LINK.against} {_THE_CLAIMS} post tweet", subjects=_A_CHECK),
}

# The time of day that goes with a date, or the time into a recording.
TIME = Role(general="time timestamp hour hora heure uhrzeit zeit", harmless=f"{DATE.telling} start")
# What the digest needs to tell posts apart and to tie reposts to them. It shows only the speaker.
# Each has its usual names, of which the first that a row fills is read.
DETAILS = {
    "speaker": "speaker",
    "author": "author username screenname userscreenname authorusername user authorhandle",
    "channel": "chatid channelid chat channel platform",
    "is_repost": "isretweet isrepost",
    "original_id": "retweetedid retweetedstatusid referencedtweetsretweetedid",
    "original_date": "retweetedcreatedat",
}

_VOCABULARY = {
    word
    for role in (*POST_ROLES.values(), *CHECK_ROLES.values())
    for words in (role.telling, role.general, role.harmless, role.against, role.subjects, _FILLERS)
    for word in words.split()
    if len(word) > 1
}
_LONGEST_COMPOUND = 40


@functools.lru_cache(maxsize=4096)
def words_in(name: str) -> frozenset[str]:
    """The words of "createdAt", "created_at" or "CREATEDAT". A number counts as a word."""
    name = re.sub(r" \(\d+\)$", "", unicodedata.normalize("NFKC", name))
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    pieces = re.findall(r"[^\W\d_]+|\d+", name.casefold())
    return frozenset(word for piece in pieces for word in _parts(piece) or [piece])


def _parts(piece: str) -> list[str] | None:
    """The known words that were run together to make `piece`, if it has no others."""
    if piece in _VOCABULARY:
        return [piece]
    for end in range(len(piece) - 2, 1, -1) if len(piece) <= _LONGEST_COMPOUND else ():
        if piece[:end] in _VOCABULARY and (rest := _parts(piece[end:])):
            return [piece[:end], *rest]
    return None

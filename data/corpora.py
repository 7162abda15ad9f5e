"""The one table of public corpora: what each is, whose it is, where it lives, how it is known."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

# After Baker (2022), who gave doubtful posts, such as rhetorical questions, to "no claim".
DEFINITION = (
    "A claim is a statement put forward as true, which others might not believe. "
    "A post that only hints at one, or could be read either way, is not a claim."
)


@dataclass(frozen=True)
class Corpus:
    summary: str
    credit: str
    terms: str
    home: str
    meaning: str | None = None  # of its label "claim"
    url: str | None = None
    sha256: str | None = None
    rows: int | None = None  # checked where the hash is not known
    # Columns that it is known by. Names as common as these must be its `whole_header`.
    columns: str = ""
    whole_header: bool = False
    roles: dict[str, str] = field(default_factory=dict)  # columns whose names aren't usual ones


_CHECKTHAT = "gitlab.com/checkthat_lab/clef2022-checkthat-lab/clef2022-checkthat-lab"
_CHECKTHAT_FILES = (
    f"https://{_CHECKTHAT}/-/raw/28c1590dea01852aca863338c0ab707156c2d271"
    "/task1/data/subtasks-english"
)
CORPORA = {
    "checkthat": Corpus(
        "CheckThat! 2022 task 1B, 4,542 tweets: does one make a verifiable claim?",
        *("labelled by Nakov et al. 2022", "free for research use", _CHECKTHAT),
        meaning="a factual claim that can be verified (CheckThat! 2022, task 1B)",
        url=f"{_CHECKTHAT_FILES}/CT22_english_1B_claim.zip",
        sha256="cf5f826ede0fd97660c6a051e606e2e04b99c734da3b25132c394c8dc18a2a63",
        columns="topic tweet_id tweet_url tweet_text class_label",
    ),
    "checkthat-1a": Corpus(
        "CheckThat! 2022 task 1A, the 2,891 claims of task 1B: is one worth checking?",
        *("labelled by Nakov et al. 2022", "free for research use", _CHECKTHAT),
        meaning="a claim that is worth checking (CheckThat! 2022, task 1A)",
        url=f"{_CHECKTHAT_FILES}/CT22_english_1A_checkworthy.zip",
        sha256="72d59c69e034270d6ff6e6d047a2f9321e3d8c2547bfe0c2309f483c147cd795",
    ),
    "checkthat-spanish": Corpus(
        "CheckThat! 2022 task 1A in Spanish, tweets that need not be claims: worth checking?",
        *("labelled by Nakov et al. 2022", "free for research use", _CHECKTHAT),
        meaning="a claim that is worth checking (CheckThat! 2022, task 1A)",
    ),
    "checkthat-1c": Corpus(
        "CheckThat! 2022 task 1C, tweets: is one harmful?",
        *("labelled by Nakov et al. 2022", "free for research use", _CHECKTHAT),
        meaning="a tweet that is harmful to society (CheckThat! 2022, task 1C)",
    ),
    "checkthat-1d": Corpus(
        "CheckThat! 2022 task 1D, tweets: should one get policy makers' attention, and why?",
        *("labelled by Nakov et al. 2022", "free for research use", _CHECKTHAT),
    ),
    "checkthat-multi": Corpus(
        "CheckThat! 2022 task 1B in Arabic, Bulgarian and Dutch: is a tweet a verifiable claim?",
        *("labelled by Nakov et al. 2022", "free for research use", _CHECKTHAT),
        meaning="a factual claim that can be verified (CheckThat! 2022, task 1B)",
    ),
    "claimbuster": Corpus(
        "ClaimBuster, 22,501 sentences of US debates: no factual statement, or how check-worthy?",
        *("labelled by Arslan et al. 2020", "reported as CC BY 4.0", "doi:10.5281/zenodo.3609356"),
        meaning="a factual statement, whether or not it is worth checking (ClaimBuster)",
        url="https://zenodo.org/records/3609356/files/crowdsourced.csv?download=1",
        sha256="11026f911d96476daed6c9a83ba0fbf3555598c04ef9b7fa567eeadee8693843",
        columns="sentence_id text speaker verdict",
    ),
    "claimify": Corpus(
        "Claimify, 6,490 model-written sentences on many subjects: does one hold a factual claim?",
        *("labelled by Metropolitansky and Larson 2025", "CDLA-Permissive-2.0"),
        "huggingface.co/datasets/microsoft/claimify-dataset",
        meaning="a factual claim that can be verified (Claimify)",
        url="https://huggingface.co/datasets/microsoft/claimify-dataset/resolve/main/data.csv",
        rows=6490,
        columns="answer_id sentence contains_factual_claim",
        roles={"label": "contains_factual_claim", "conversation": "answer_id"},
    ),
    "germeval": Corpus(
        "GermEval 2021 subtask 3, 4,188 German Facebook comments: does one claim a fact?",
        *("labelled by Risch et al. 2021", "none stated"),
        "github.com/germeval2021toxic/SharedTask",
        meaning="an assertion of fact, or evidence from a source (GermEval 2021, subtask 3)",
        columns="comment_id comment_text sub3_factclaiming",
        roles={"label": "sub3_factclaiming"},
    ),
    "lesa": Corpus(
        "LESA, 9,981 tweets on COVID-19: does one assert something?",
        *("labelled by Gupta et al. 2021", "none stated", "github.com/LCS2-IIITD/LESA-EACL-2021"),
        meaning="an assertion, with or without evidence (LESA)",
        url="https://raw.githubusercontent.com/LCS2-IIITD/LESA-EACL-2021"
        "/c7fa3eb7d65edb1aea645ba0975682f07019dc85/data/Twitter.csv",
        sha256="3c4f9dc8c4523f6fe5eeaf5f0f82e0e7ab66edd792257ea7520404d38a8aa25c",
        columns="tweet_text claim",
        whole_header=True,
    ),
    "policlaim": Corpus(
        "PoliClaim, 2,769 sentences of US speeches: can one be verified?",
        "labelled by Ni et al. 2024 (test by two experts, dev by GPT-4 under their supervision)",
        *("none stated", "github.com/EdisonNi-hku/AFaCTA"),
        meaning="a statement that can be verified (PoliClaim)",
        columns="sentences golden",
        roles={"label": "golden"},
    ),
    "ukp": Corpus(
        "UKP Sentential Argument Mining, 25,487 sentences on 8 topics: for, against or neither?",
        *("labelled by Stab et al. 2018", "labels CC BY-NC; the sentences belong to their sites"),
        "tudatalib.ulb.tu-darmstadt.de/handle/tudatalib/2345",
        meaning="an argument for or against the topic (UKP Sentential Argument Mining)",
        columns="topic sentencehash sentence annotation",
    ),
    "cdcp": Corpus(
        "Cornell eRulemaking, 731 comments with their argument graphs",
        *("labelled by Park and Cardie 2018", "ODbL", "facultystaff.richmond.edu/~jpark"),
        url="https://facultystaff.richmond.edu/~jpark/data/cdcp_acl17.zip",
        rows=731,
    ),
    "rumoureval": Corpus(
        "RumourEval 2017 task A, 5,568 posts in 325 conversations, with their stances",
        *("labelled by Derczynski et al. 2017", "the organisers' own"),
        "alt.qcri.org/semeval2017/task8",
        columns="id conversation_id parent_id text label",
        whole_header=True,
    ),
    "tweeteval": Corpus(
        "TweetEval's emoji set, 45,000 tweets without labels, for pre-training",
        *("gathered by Barbieri et al. 2020", "each task's own", "github.com/cardiffnlp/tweeteval"),
        url="https://raw.githubusercontent.com/cardiffnlp/tweeteval"
        "/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emoji/train_text.txt",
        sha256="eacb6b0ee1fe2803d72a009c2e731fe07659f604318a979951d2f07c23c564a1",
    ),
}
NAMES = frozenset(CORPORA)
# Their 0 and 1 answer other questions than "is it a claim?".
OTHER_TASKS = ("checkthat-1a", "checkthat-spanish", "checkthat-1c", "checkthat-1d")


def meaning_of_claim(corpus: str | None) -> str | None:
    """What the label "claim" stands for in `corpus`, if that is known."""
    return CORPORA[corpus].meaning if corpus else None


def recognise(columns: Iterable[str], path: str = "") -> str | None:
    """The corpus that has these columns, if any. Only `path` tells CheckThat's tasks apart."""
    names = [column.lower() for column in columns]
    for name, corpus in CORPORA.items():
        known = corpus.columns.split()
        if known and (names == known if corpus.whole_header else set(known) <= set(names)):
            return _checkthat_named(path.lower()) if name == "checkthat" else name
    return None


def _checkthat_named(path: str) -> str:
    task = ["1b", *re.findall(r"(?<![a-z0-9])1[abcd](?![a-z0-9])", path)][-1]
    if task == "1b":
        is_english = not re.search("(arabic|bulgarian|dutch)_1b", path)
        return "checkthat" if is_english else "checkthat-multi"
    return "checkthat-spanish" if "spanish_1a" in path else f"checkthat-{task}"

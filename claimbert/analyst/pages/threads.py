"""Write conversations, the most disputed first, as JSON or as a self-contained page.

The output describes posts and conversations, never people: of each row, only the ids and the
text are copied.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from claimbert.analyst.pages.page import as_json, as_page, choose_format, write_output
from data.conversations import Conversation, Post

log = logging.getLogger(__name__)

FORMAT = "claimbert-threads"
VERSION = 1
# A model's labels come from its training data, so each familiar stance has several spellings.
_SPELLINGS = {
    "deny": {"deny", "denies", "denying", "disagree", "refute", "attack", "against"},
    "query": {"query", "queries", "querying", "question"},
    "support": {"support", "supports", "supporting", "agree", "favor", "favour"},
    "comment": {"comment", "comments", "commenting", "discuss", "neutral", "none"},
}

Stance = Mapping[str, float]  # the probability of each label; empty for an empty post
Claims = Sequence[float | None]  # each post's probability of making a claim
Roles = dict[str, str | None]


def check_thread_format(path: Path | None) -> str:
    """Refuse, before any work is done, a name that picks no format. Returns the extension."""
    return choose_format(path, (".json", ".html"))


def write_threads(
    conversations: Sequence[Conversation],
    stances: Sequence[Sequence[Stance]],
    claim_probabilities: Sequence[Claims] | None,
    path: Path | None,
) -> None:
    """Write `conversations` in the format that `path` names, or as JSON to standard output.

    `stances[i][j]` and `claim_probabilities[i][j]` belong to post `j` of conversation `i`.
    """
    extension = check_thread_format(path)
    if claim_probabilities is None:
        claim_probabilities = [[None] * len(each.posts) for each in conversations]
    roles = _roles({label for row in stances for stance in row for label in stance})
    if roles and not {"deny", "query"} & set(roles.values()):
        cause = f"none of the model's labels ({', '.join(roles)}) means deny or query"
        log.warning("%s, so conversations are ordered by their number of replies", cause)
    rows = zip(conversations, stances, claim_probabilities, strict=True)
    described = [_describe_conversation(*row, roles) for row in rows]
    described.sort(key=itemgetter("denials", "queries", "replies"), reverse=True)
    document = {"format": FORMAT, "version": VERSION}
    document |= {"labels": list(roles), "conversations": described}
    if extension == ".html":
        text = as_page("threads", document | {"roles": list(roles.values())})
    else:
        text = as_json(document, indent=2)
    write_output(text, path)


def _roles(labels: set[str]) -> Roles:
    """The familiar stance that each label names, if any, with the disputing ones first."""
    familiar: Roles = {
        label: role
        for role, spellings in _SPELLINGS.items()
        for label in sorted(labels)
        if label.casefold() in spellings
    }
    return familiar | dict.fromkeys(sorted(labels - familiar.keys()))


def _describe_conversation(
    conversation: Conversation, stances: Sequence[Stance], claims: Claims, roles: Roles
) -> dict[str, Any]:
    posts = [_describe_post(*row) for row in zip(conversation.posts, stances, claims, strict=True)]
    tally = Counter(post["stance"] for post in posts[1:])  # the root is the claim, not an answer
    return {
        "id": conversation.id,
        "root_missing": conversation.root_missing,
        "replies": len(posts) - 1,
        "denials": sum(tally[label] for label in roles if roles[label] == "deny"),
        "queries": sum(tally[label] for label in roles if roles[label] == "query"),
        "tally": {label: tally[label] for label in roles},
        "posts": posts,
    }


def _describe_post(post: Post, stance: Stance, claim_probability: float | None) -> dict[str, Any]:
    if claim_probability is not None:
        claim_probability = round(float(claim_probability), 4)
    return {
        "id": post.record.id,
        "parent_id": post.record.parent_id,
        "parent": post.parent,
        "parent_missing": post.parent_missing,
        "depth": post.depth,
        "copies": post.copies,
        "text": post.record.text,
        "stance": max(stance, key=stance.__getitem__, default=None),
        "probabilities": {label: round(float(value), 4) for label, value in stance.items()},
        "claim_probability": claim_probability,
    }

"""What a stance model reads: a post, with its parent and the root of its conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bert.packed import Tokens
from claimbert.models.text import Preprocessor
from data import Record
from data.conversations import Conversation, build_conversations


def posts_in_context(conversation: Conversation) -> list[Record]:
    """The conversation's posts, each with the fields `root` and `parent` in place of its own.

    Both are empty for the root, and `parent` is empty for a direct reply to the root.
    """
    texts = [post.record.text for post in conversation.posts]
    thread, found = conversation.id, []
    for post in conversation.posts:
        root = "" if post.parent is None else texts[0]
        fields = {"root": root, "parent": texts[post.parent] if post.parent else ""}
        label = post.record.label and post.record.label.lower()
        found.append(replace(post.record, conversation_id=thread, label=label, fields=fields))
    return found


def in_context(records: Iterable[Record]) -> list[Record]:
    return [post for each in build_conversations(records) for post in posts_in_context(each)]


def stance_windows(preprocessor: Preprocessor, posts: Sequence[Record]) -> list[list[Tokens]]:
    """`[CLS] root [SEP] parent [SEP] post [SEP]`, with the post alone in the second segment."""
    room, separator = preprocessor.rules.max_length // 4, preprocessor.tokenizer.sep_id
    roots = preprocessor.pieces(post.fields["root"] for post in posts)
    parents = preprocessor.pieces(post.fields["parent"] for post in posts)
    texts = preprocessor.pieces(post.text for post in posts)
    return [
        preprocessor.windows(text, root[:room] + ([separator, *parent[:room]] if parent else []))
        for text, root, parent in zip(texts, roots, parents, strict=True)
    ]

"""Turn Slack's markup into the text that Slack shows."""

import re

from data.masking import EMAIL, MENTION, PHONE, masked
from data.platforms import unescape

_TAG = re.compile(r"<(?P<target>(?:[@#!]|[a-z]+:)[^<>|\s]+)(?:\|(?P<label>[^<>]*))?>")


def plain(text: str) -> str:
    return masked(unescape(_TAG.sub(_shown, text)))


def _shown(tag: re.Match[str]) -> str:
    target, label = tag["target"], tag["label"]
    for start, mask in (("@", MENTION), ("mailto:", EMAIL), ("tel:", PHONE)):
        if target.startswith(start):
            return mask
    if target.startswith("#"):
        return f"#{label or 'channel'}"
    if target.startswith("!"):  # such as <!here>
        return label or f"@{target[1:]}"
    return label or target

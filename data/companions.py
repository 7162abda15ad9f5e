"""Leave out the files that come with an export, but hold no posts, private ones or repeats."""

import logging
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from data.errors import InputError
from data.formats import read_rows
from data.records import Columns
from data.sources import Source

log = logging.getLogger(__name__)

_SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SLACK_DIRECT = re.compile(r"D[A-Z\d]{2,}|mpdm-.*")  # the names of their folders
_TELEGRAM_PAGE = re.compile(r"messages\d*\.html")
_TELEGRAM_INDEX = "export_results.html"  # it shows the account's own name and number
_TELEGRAM_SHARED_CHAT = re.compile(  # in an account's list of chats
    r'(?s)href="\.\./chats/([^/"]+)/(?:(?!</a>).)*?info details">\s*(?:group|channel)\s*<'
)
_CAPTIONS = (".vtt", ".srt")
_TRANSCRIPTS = (".json", *_CAPTIONS, ".tsv", ".txt")  # the one that tells most comes first


def without_companions(sources: list[Source]) -> list[Source]:
    """Of some files that lie together, those worth reading. A warning counts the others."""
    rules = {
        "Slack's lists and direct messages": _beside_slacks_channels,
        "Telegram's lists, attachments and private chats": _beside_telegrams_chats,
        "the same speech in another format": _repeated_speech,
    }
    for what, rule in rules.items():
        sources = _without(sources, rule(sources), what)
    return sources


def without_direct_messages(sources: list[Source]) -> list[Source]:
    """Of files from any folders, all but the direct messages given along with Slack's channels.

    `export/*/*.json` names them one by one, and leaves out the list that shows what they are.
    """
    days = {each.name: Path(each.name) for each in sources if _SLACK_DAY.fullmatch(each.path.name)}
    direct = {name for name, path in days.items() if _SLACK_DIRECT.fullmatch(path.parent.name)}
    exports = {path.parent.parent for name, path in days.items() if name not in direct}
    private = [
        each
        for each in sources
        if each.name in direct
        and days[each.name].parent.parent in exports
        and each.beside("../channels.json")
    ]
    return _without(sources, private, "Slack's direct messages")


def _without(sources: list[Source], companions: list[Source], what: str) -> list[Source]:
    if names := [source.name for source in companions]:
        listed = ", ".join(names[:3]) + (", ..." if names[3:] else "")
        log.warning("%s: not read (%s): %s", listed, f"{len(names):,}", what)
    left_out = set(names)
    return [source for source in sources if source.name not in left_out]


def _beside_slacks_channels(sources: list[Source]) -> list[Source]:
    """An export has lists at its top, and a folder for each channel with a file for each day."""
    days = [source for source in sources if _SLACK_DAY.fullmatch(source.path.name)]
    tops = {source.path.parent for source in sources if source.path.name == "channels.json"}
    tops &= {day.path.parent.parent for day in days}
    shared = {day.name for day in days if not _SLACK_DIRECT.fullmatch(day.path.parent.name)}
    exported = (each for each in sources if not tops.isdisjoint(each.path.parents))
    return [each for each in exported if each.path.suffix == ".json" and each.name not in shared]


def _beside_telegrams_chats(sources: list[Source]) -> list[Source]:
    """An HTML export has attachments below a chat's pages, and an account has lists of its own."""
    found = [
        source for source in sources if not source.named or source.path.name == _TELEGRAM_INDEX
    ]
    chats = {source.path.parent for source in found if source.path.name == "messages.html"}
    accounts: set[PurePosixPath] = set()
    shared: set[PurePosixPath] = set()  # the folders of the accounts' groups and channels
    for index in (each for each in found if each.path.match("lists/chats.html")):
        account = index.path.parent.parent
        accounts.add(account)
        folders = _TELEGRAM_SHARED_CHAT.findall(index.read_text("utf-8"))
        shared |= {account / "chats" / folder for folder in folders}

    def is_companion(path: PurePosixPath) -> bool:
        if accounts.isdisjoint(path.parents):
            return path.parent.name == "files" and path.parent.parent in chats
        return not (path.parent in shared and _TELEGRAM_PAGE.fullmatch(path.name))

    return [source for source in found if is_companion(source.path)]


def _repeated_speech(sources: list[Source]) -> list[Source]:
    """Whisper writes each recording in five formats, under one name."""
    namesakes: dict[PurePosixPath, list[Source]] = defaultdict(list)
    for suffix in _TRANSCRIPTS:
        for source in (source for source in sources if source.path.suffix.lower() == suffix):
            namesakes[source.path.with_suffix("")].append(source)
    repeats = []
    for group in namesakes.values():
        if len(group) > 1 and any(each.path.suffix.lower() in _CAPTIONS for each in group):
            said = [_letters(source) for source in group]
            repeats += [each for at, each in enumerate(group) if said[at] and said[at] in said[:at]]
    return repeats


def _letters(source: Source) -> str:
    """All that a file says, however it is cut into rows. It is empty if the file can't be read."""
    is_plain = source.path.suffix.lower() == ".txt"
    try:
        rows = read_rows(source, Columns(transcript=is_plain))
        return "".join(re.sub(r"[\W_]", "", str(row.get("text"))) for _, row in rows)
    except InputError:  # which is raised again when the file's turn comes
        return ""

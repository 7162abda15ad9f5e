"""Fetch posts from X, with the token in X_BEARER_TOKEN.

X charges for every post read, so --limit caps the posts in the output file. Each page is saved
as it arrives. Run the same command again to carry on after a stop, or raise --limit to get more.

examples:
  claimbert collect user ada_demo
  claimbert collect timeline ada_demo --limit 200 --out ada.jsonl
  claimbert collect tweet --ids labelled_ids.csv --limit 5000 --out labelled.jsonl
  claimbert collect replies 1900000000000000001 --limit 500 --out thread.jsonl
  claimbert collect search "bike lanes lang:en" --conversations --limit 1000 --out lanes.jsonl
"""

import argparse
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tqdm import tqdm

from claimbert.analyst.collecting.collector import Collector
from claimbert.analyst.collecting.page_file import PageFile, open_page_file
from claimbert.commands.file_flags import add_reading_arguments, columns_from
from claimbert.output.files import check_output
from data.errors import InputError
from data.x_client import XClient
from data.x_ids import post_id, read_post_ids

# The options that decide which posts belong in a file, and so can't change between its runs.
_JOB_OPTIONS = ("user", "post", "query", "since", "until", "exclude", "archive", "conversations")
_USER = re.compile(r"(?:@|(?:https?://)?(?:\w+\.)?(?:x|twitter)\.com/)?(\w{1,15})/?(\?.*)?", re.A)

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    operations = parser.add_subparsers(dest="operation", metavar="OPERATION", required=True)

    def operation(name: str, help: str) -> argparse.ArgumentParser:
        example = next(line for line in __doc__.splitlines() if f" collect {name} " in line)
        own = operations.add_parser(name, help=help, formatter_class=parser.formatter_class)
        own.description, own.epilog = help, f"example:\n{example}"
        return own

    user = operation("user", help="print a user's profile")
    user.add_argument("user", metavar="NAME", help="a username, or a link to the profile")

    timeline = operation("timeline", help="a user's posts, newest first")
    add = timeline.add_argument
    add("user", metavar="NAME", help="a username, a link, or id:NUMBER")
    add("--exclude", action="append", choices=["replies", "retweets"], help="may be given twice")

    tweet = operation("tweet", help="posts by id, keeping any labels")
    tweet.add_argument("posts", metavar="ID", nargs="*", help="a post's id, or a link to it")
    tweet.add_argument("--ids", metavar="FILE", help="a list or table of ids; - for standard input")
    add_reading_arguments(tweet)

    replies = operation("replies", help="the whole conversation around a post")
    replies.add_argument("post", metavar="ID", help="the id of any post in it, or a link")

    search = operation("search", help="posts that match a query, newest first")
    add = search.add_argument
    add("query", help="in X's search syntax")
    add("--conversations", action="store_true", help="also fetch each hit's whole conversation")

    times = "2026-03-01 or 2026-03-01T09:00, in UTC"
    for each in (timeline, tweet, replies, search):
        add = each.add_argument
        required = each is not tweet  # ids typed by hand are their own limit
        if each in (timeline, search):
            add("--since", type=_time, metavar="TIME", help=times)
            add("--until", type=_time, metavar="TIME", help=times)
        if each in (replies, search):
            add("--archive", action="store_true", help="reach past the last 7 days")
        add("--limit", type=int, required=required, metavar="N", help="the most posts to hold")
        add("--out", type=Path, required=required, metavar="FILE.jsonl", help="the file to add to")
        add("--authors", action="store_true", help="add authors' profiles, which may cost more")


def run(args: argparse.Namespace) -> None:
    if args.operation == "user":
        print(json.dumps(XClient().user(_username(args.user)), indent=2))
    elif args.operation == "tweet":
        _collect_by_id(args)
    elif args.operation == "timeline":
        if not re.fullmatch(r"id:[0-9]{1,19}", args.user):
            args.user = _username(args.user)
        args.exclude = sorted(set(args.exclude or []))
        with _collector(args) as collector:
            collector.timeline(args.user, args.since, args.until, args.exclude)
    elif args.operation == "replies":
        args.post = post_id(args.post)
        with _collector(args) as collector:
            collector.replies(args.post, args.archive)
            if reason := collector.pages.missing.get(args.post):
                log.warning("post %s is %s, so only replies to it were sought", args.post, reason)
    else:
        with _collector(args) as collector:
            collector.search(args.query, args.since, args.until, args.archive, args.conversations)


def _collect_by_id(args: argparse.Namespace) -> None:
    if bool(args.posts) == bool(args.ids):
        raise InputError("give either the ids themselves, or a file of them with --ids")
    if args.ids and (args.limit is None or args.out is None):
        raise InputError("X charges for every post read, so --ids needs --limit and --out")
    wanted: dict[str, dict[str, str]] = {post_id(text): {} for text in args.posts}
    if args.ids:
        wanted = read_post_ids(args.ids, columns_from(args))

    with _collector(args) as collector:
        pages = collector.pages
        saved = [each for each in wanted if each in pages.answered and "label" in wanted[each]]
        if stale := [each for each in saved if wanted[each]["label"] != pages.answered[each].label]:
            message = "%d saved posts, such as %s, keep the label that they were first saved with"
            log.warning(message, len(stale), stale[0])
        collector.by_id(wanted)

    missing = {each: pages.missing[each] for each in wanted if each in pages.missing}
    for reason, count in Counter(missing.values()).items():
        log.warning("%d of %d posts are missing: %s", count, len(wanted), reason)
    if args.out:  # otherwise the pages are on standard output, and they hold this list
        for each, reason in missing.items():
            print(f"{each}\t{reason}")


@contextmanager
def _collector(args: argparse.Namespace) -> Iterator[Collector]:
    """A collector on the output file, with a progress bar, and a last word however it ends."""
    if args.limit is not None and args.limit < 1:
        raise InputError("--limit must be at least 1")
    client = XClient(args.authors)
    job: dict[str, Any] = {"operation": args.operation}
    job |= {name: getattr(args, name) for name in _JOB_OPTIONS if name in args}
    if args.out:
        if args.out.suffix.lower() not in (".jsonl", ".ndjson"):
            raise InputError(f"{args.out}: pages are saved as JSON Lines; end it in .jsonl")
        check_output(args.out, [args.ids] if getattr(args, "ids", None) else [], "collect")
    with open_page_file(args.out, job) if args.out else nullcontext(PageFile(job)) as pages:
        before = len(pages.posts)
        limit = args.limit or before + len(args.posts)
        done = min(before, limit)
        bar = tqdm(total=limit, initial=done, unit=" posts", leave=False, disable=None)
        collector = Collector(client, pages, limit, on_saved=bar.update)
        try:
            with bar:
                yield collector
        except BaseException:
            if args.out and (held := len(pages.posts)):
                log.info("%s holds %d posts; the same command will carry on", args.out, held)
            raise
    if args.out:
        total = len(pages.posts)
        log.info("%s holds %d posts, %d of them new", args.out, total, total - before)
    if collector.stopped_at_limit:
        log.info("stopped at --limit %d; run again with a higher one to carry on", limit)


def _username(text: str) -> str:
    if match := _USER.fullmatch(text):
        return match[1].lower()
    raise InputError(f"{text!r} is not a username, which is 1 to 15 letters, digits or underscores")


def _time(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time like 2026-03-01T09:00") from None
    return f"{moment:%Y-%m-%dT%H:%M:%S}Z"

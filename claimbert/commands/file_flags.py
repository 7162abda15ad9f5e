"""The flags that every command which reads posts has in common."""

import argparse

from claimbert import api
from data import Columns

_ROLES = {
    "text": "the text",
    "label": "the label",
    "id": "the post's id",
    "topic": "the topic",
    "split": "train, val or test",
    "lang": "the language",
    "parent": "the id of the post replied to",
    "conversation": "the conversation's id",
}


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags that override what the reader would choose."""
    group = parser.add_argument_group(
        "reading files", 'These are worked out if left out. The name "none" turns a column off.'
    )
    for role, content in _ROLES.items():
        group.add_argument(f"--{role}-column", metavar="NAME", help=f"the column with {content}")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251 or mac-roman")
    group.add_argument("--delimiter", type=_delimiter, metavar="CHAR", help='a character, or "tab"')
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument(
        "--no-header", action="store_true", help="the first row is data; columns are 1, 2, 3, ..."
    )
    group.add_argument(
        "--whole-files", action="store_true", help="a plain-text file is one text, not one a line"
    )
    group.add_argument(
        "--transcript", action="store_true", help='a plain-text file has "SPEAKER: text" turns'
    )
    group.add_argument(
        "--posts-at", metavar="PATH", help="the list of posts in JSON, such as result.comments"
    )
    group.add_argument(
        "--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 01/02/26"
    )
    group.add_argument(
        "--quoting",
        action=argparse.BooleanOptionalAction,
        help="whether quotation marks wrap a table's cells, or are just text",
    )


def columns_from(args: argparse.Namespace) -> Columns:
    """The reader's options, from the flags of `add_reading_arguments`."""
    return api.columns_from(vars(args))


def _delimiter(value: str) -> str:
    value = "\t" if value in ("tab", "\\t") else value
    if len(value) != 1 or value in '"\r\n':
        raise argparse.ArgumentTypeError('give one character, or "tab"')
    return value

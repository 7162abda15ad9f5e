"""The flags that every command which reads posts has in common."""

import argparse

from data import Columns, options

DATA_HELP = "files, folders, zips or corpora's names (default: the starter set)"
_ROLES = {
    "text": "the text",
    "label": "the label",
    "id": "the post's id",
    "topic": "the topic",
    "split": "train, val or test",
    "lang": "the language",
    "parent": "the id of the post replied to",
    "conversation": "the conversation's id",
    "date": "when the post appeared",
    "link": "the post's web address",
    "reposts": "the count of reposts or shares",
}


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags that override what the reader would choose."""
    about = 'These are worked out if left out. The name "none" turns a column off.'
    add = parser.add_argument_group("reading files", about).add_argument
    for role, content in _ROLES.items():
        add(f"--{role}-column", metavar="NAME", help=f"the column with {content}")
    add("--encoding", metavar="NAME", help="such as cp1251 or mac-roman")
    add("--delimiter", type=_delimiter, metavar="CHAR", help='a character, or "tab"')
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--no-header", action="store_true", help="the first row is data; columns are 1, 2, 3, ...")
    add("--whole-files", action="store_true", help="a plain-text file is one text, not one a line")
    add("--transcript", action="store_true", help='a plain-text file has "SPEAKER: text" turns')
    add("--posts-at", metavar="PATH", help="the list of posts in JSON, such as result.comments")
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 01/02/26")
    quoting = "whether quotation marks wrap a table's cells, or are just text"
    add("--quoting", action=argparse.BooleanOptionalAction, help=quoting)


def columns_from(args: argparse.Namespace) -> Columns:
    return options.columns_from(vars(args))


def _delimiter(value: str) -> str:
    value = "\t" if value in ("tab", "\\t") else value
    if len(value) != 1 or value in '"\r\n':
        raise argparse.ArgumentTypeError('give one character, or "tab"')
    return value

"""Turn the files that people have, and X's API, into plain records."""

from data.reader import read_records
from data.records import Columns, Record

__all__ = ["Columns", "Record", "read_records"]

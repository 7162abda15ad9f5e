"""Limits on what is read. They lie far above real use, and keep a bad file from eating memory."""

from data.errors import InputError

MAX_ROW_CHARACTERS = 32_000_000
MAX_JSON_CHARACTERS = 500_000_000  # of one value, such as a chat's whole history
MAX_JSON_DEPTH = 100
MAX_COLUMNS = 16_384  # as many as a spreadsheet holds
MAX_ARCHIVE_FILES = 1_000_000
MAX_EXPANSION = 200  # times the compressed size; posts compress about 3 to 20 times
FREE_EXPANSION_BYTES = 100_000_000  # up to here, any ratio is accepted
# A Word file is held in memory as a tree. These keep that under a gigabyte.
MAX_MARKUP_BYTES = 100_000_000
MAX_MARKUP_MARKS = 3_000_000  # tags and attributes


def check_expansion(name: str, size: int, compressed_size: float) -> None:
    """Refuse an archive that unpacks to far more than any real text does."""
    if size > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * compressed_size):
        remedy = "if you trust it, unpack it yourself and name the result"
        raise InputError(f"{name} unpacks to over {MAX_EXPANSION} times its size; {remedy}")


def too_much_markup(name: str) -> InputError:
    return InputError(
        f"{name} unpacks to more than the limit for a Word file ({MAX_MARKUP_BYTES // 10**6} MB, "
        f"or {MAX_MARKUP_MARKS:,} tags and attributes); save it as text, or in parts"
    )


def row_too_long(name: str, line: int, limit: int | None = None) -> InputError:
    return InputError(
        f"{name}, line {line}: the row is longer than the limit of {limit or MAX_ROW_CHARACTERS:,} "
        "characters; put each post on a line of its own, and check that its quotes close"
    )

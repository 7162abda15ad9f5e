"""Limits on what is read. They lie far above real use, and keep a bad file from eating memory."""

from data.errors import InputError

MAX_ROW_CHARACTERS = 32_000_000
MAX_JSON_CHARACTERS = 500_000_000  # of one value, such as a chat's whole history
MAX_JSON_DEPTH = 100
MAX_COLUMNS = 16_384  # as many as a spreadsheet holds
MAX_ARCHIVE_FILES = 1_000_000
MAX_EXPANSION = 200  # times the compressed size; posts compress about 3 to 20 times
FREE_EXPANSION_BYTES = 100_000_000  # up to here, any ratio is accepted


def check_expansion(name: str, size: int, compressed_size: float) -> None:
    """Refuse an archive that unpacks to far more than any real text does."""
    if size > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * compressed_size):
        remedy = "if you trust it, unpack it yourself and name the result"
        raise InputError(f"{name} unpacks to over {MAX_EXPANSION} times its size; {remedy}")


def row_too_long(name: str, line: int, limit: int | None = None) -> InputError:
    return InputError(
        f"{name}, line {line}: the row is longer than the limit of {limit or MAX_ROW_CHARACTERS:,} "
        "characters; put each post on a line of its own, and check that its quotes close"
    )

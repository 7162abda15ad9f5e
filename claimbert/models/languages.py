"""Choose a ready model by the language of the posts, or warn that the one named can't read it."""

import contextlib
import functools
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence

from claimbert import ready
from data import Record
from data.cleaning import is_foreign
from tokenizer import WordPieceTokenizer
from tokenizer.language import FIRST_WORD, is_english

ENGLISH, MULTILINGUAL = "ready", "ready-multi"
SWITCH_FROM, WARN_FROM = 0.2, 0.05  # shares of posts that are not in English
LOOK_AHEAD, SAMPLE, WATCH_EVERY = 5000, 1000, 10  # posts
_REMEDY = f"{MULTILINGUAL} reads other languages, as do models trained with --init multi"

log = logging.getLogger(__name__)


@functools.lru_cache(4)
def english_vocabulary(named: str | None = None) -> WordPieceTokenizer | None:
    """Google's, if it is at hand. Only the default model, which needs it anyway, downloads it."""
    from bert.hub import find_checkpoint
    from claimbert.models.loader import SavedModel

    name, revision = ready.E5["name"], ready.E5["revision"]
    with contextlib.suppress(OSError, ValueError):  # loading the model reports any that matters
        folder = find_checkpoint(name, weights=False, revision=revision, offline=bool(named))
        return WordPieceTokenizer.from_pretrained(folder)
    with contextlib.suppress(OSError, ValueError):
        own = named and SavedModel(named).tokenizer
        if isinstance(own, WordPieceTokenizer) and own.ids.get("the") == FIRST_WORD:
            return own
    return None


def foreign_share(texts: Sequence[str], named: str | None = None) -> float:
    """0 where the model `named` leaves no vocabulary to tell by."""
    if named == MULTILINGUAL or not (vocabulary := english_vocabulary(named)):
        return 0
    sample = [text for text in texts[:: len(texts) // SAMPLE + 1] if text.strip()]
    return sum(not is_english(text, vocabulary) for text in sample) / max(1, len(sample))


def choose_model(named: str | None, share: float) -> str | None:
    """The model for text of which `share` is not English. None means that the default will do."""
    if not named and needs_another(share, MULTILINGUAL):
        return MULTILINGUAL
    warn_if_unread(named or ENGLISH, share)
    return named


def needs_another(share: float, other: str, what: str = "the text") -> bool:
    """Whether so much is not in English that the `other` model should take the default's place."""
    if share >= SWITCH_FROM:
        found = f"about {share:.0%} of {what} is not in English"
        log.info("%s, so using %s, which downloads 480 MB the first time", found, other)
    return share >= SWITCH_FROM


def warn_if_unread(model: str, share: float, remedy: str = _REMEDY) -> None:
    if share >= WARN_FROM and _reads_only_english(model):
        found = f"about {share:.0%} of the text is not in English"
        log.warning("%s, the only language that %s reads; %s", found, model, remedy)


def choose_for_records(
    named: str | None, records: Iterable[Record], look_ahead: int = LOOK_AHEAD
) -> tuple[str | None, Iterator[Record]]:
    """`choose_model` by the first records, and all the records, to be read from their start."""
    rest = iter(records)
    first = list(itertools.islice(rest, look_ahead))
    share = foreign_share([record.text for record in first], named)
    model, stream = choose_model(named, share), itertools.chain(first, rest)
    return model, stream if share >= WARN_FROM else _watched(model or ENGLISH, stream, len(first))


def _watched(model: str, records: Iterator[Record], judged: int) -> Iterator[Record]:
    """A later file may be in another language. It is then too late to choose, but not to warn."""
    count, foreign, marked = 0, 0.0, 0
    for count, record in enumerate(records, start=1):
        marked += is_foreign(record.lang)
        if count > judged and count % WATCH_EVERY == 0:
            foreign += WATCH_EVERY * foreign_share([record.text], model)
        yield record
    if foreign and foreign >= WARN_FROM * count:
        choose_model(model, min(1, foreign / count))
    elif marked and _reads_only_english(model):
        log.warning("%s posts are marked as not in English; %s", f"{marked:,}", _REMEDY)


def _reads_only_english(model: str) -> bool:
    from bert.hub import SHORT_NAMES
    from claimbert.models.loader import SavedModel

    if model in ready.ALL:
        return not model.startswith(MULTILINGUAL)
    if origin := (saved := SavedModel(model)).origin:
        return origin["name"] in {SHORT_NAMES[name] for name in ("base", "e5", "small", "tiny")}
    return isinstance(saved.tokenizer, WordPieceTokenizer)

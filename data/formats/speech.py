"""Read captions, transcripts and a recogniser's output as sentences, with speakers and times."""

import html
import io
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from data.decoding import Text
from data.errors import InputError, import_extra
from data.names import bare
from data.platforms import as_object, objects
from data.records import Row

log = logging.getLogger(__name__)

CAPTIONS = re.compile(r"\s*(WEBVTT\b|\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->)")
# A row with any other column, such as a label, is a post with a span and not a piece of speech.
_KEYS = {"text", "word", "start", "end", "duration", "timestamp", "timestamps", "speaker"}
_UNUSED = {"id", "seek", "tokens", "temperature", "avglogprob", "compressionratio", "offsets"}
_UNUSED |= {"nospeechprob", "words", "score", "probability", "confidence", "column1", "unnamed0"}
_TAG = re.compile(  # WebVTT's and SRT's own. Any other "<" was said.
    r"</?(?:[biuc]|ruby|rt|em|strong)(?:\.[^\s<>]*)?>|</?(?:font|lang|span)\b[^<>]*+>|</v>"
    r"|<\d+:[\d:.]+>|\{\\[^{}]*+\}|\*\*",
    re.IGNORECASE,
)
_TIME = r"[\[(]?(\d{1,2}:\d\d(?::\d\d)?)(?:[.,]\d+)?(?: --> [\d:.,]+)?[\])]?"
_NAME = r"[^\W\d_a-z][\w.'’-]*+(?:,? (?:[^\W_a-z][\w.'’-]*+|de|van|von|of)){0,6}(?: \(\D[^()]*\))?"
_LABEL = rf"\s*(?:>>+ ?|- )?(?:{_TIME} +)?(\[[^\[\]]+\]|NAME)(?: {_TIME})?:(?:\s|$)"
SPEAKER, _ANY_SPEAKER = (re.compile(_LABEL.replace("NAME", n)) for n in (_NAME, "[^:]{1,80}?"))
HEADING = re.compile(rf"\s*()(\[.+\]|{_NAME})\s+{_TIME}\s*$")  # a line above what was said
_NEW_VOICE = re.compile(r">>+|- ")
_TIMED = re.compile(rf"(?=[\[(]|[\d:]+$|\d+:\d\d:\d\d){_TIME}")  # not "10:30 is too late"
_CLOCK = re.compile(r"(\d{1,2}:\d\d(?::\d\d)?)(?=\s(?!\s*-->)|$|\d+ (?:second|minute|hour))")
_SOUND = r"applau|laugh|music|cheer|boo(?:s|ing)|cross-? ?talk|inaudible|sigh|chuckl|cough|clapp"
_NOT_SPEECH = re.compile(  # sounds, and any note in brackets or capitals between sentences
    rf"[♪♫]|[\[(](?:\w+ )?(?i:{_SOUND})[^\[\]()\d]{{0,40}}[\])]"
    r"|(?:^|(?<=[.!?] ))(?:\[[^\[\]]{1,60}\]|\([A-Z][A-Z ,]+\))"
)
# `data` can't import `tokenizer`'s splitter. Speech needs less: where in doubt, this makes no cut.
_LAST_WORD = re.compile(
    r"(?!\W*(?i:[a-z]|(?:[a-z]\.)+[a-z]|mrs?|ms|dr|prof|sen|rep|gov|gen|st|lt|col|sgt|vs|jr)\.$)"
    r".*[.!?。？！؟।][\"'”’)]*"
)
_PASSAGE_WORDS, _LONGEST_SENTENCE_WORDS, _PAUSE_SECONDS = 40, 150, 5


class Piece(NamedTuple):
    """A caption's line, a transcript's line, or a recogniser's segment or word."""

    text: str
    line: int
    start: float | None = None  # in seconds
    end: float | None = None
    speaker: str | None = None  # where the format has a place for one
    time: str | None = None  # as it is shown


def read_transcript(lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
    """The sentences of a file whose turns start with `SPEAKER:`, or with a `HEADING`."""
    pieces = [Piece(_TAG.sub("", line).strip(), number) for number, line in enumerate(lines, 1)]
    pieces = [piece for piece in pieces if piece.text]
    clocks = [_CLOCK.match(piece.text) for piece in pieces]
    found = [clock for clock in clocks if clock]
    alone = [clock for clock in found if clock[0] == clock.string]
    # Clocks are a habit of a whole file. Where a few lines start with a time, it was said.
    if len(found) > 1 and (len(found) > len(pieces) / 2 or len(alone) >= len(pieces) / 4):
        return _read_clocked(pieces, clocks)
    return _sentences(pieces)


def _read_clocked(
    pieces: list[Piece], clocks: list[re.Match[str] | None]
) -> Iterator[tuple[int, Row]]:
    """Speech with a clock before each line or above it, as is copied from beside a video."""
    spoken: list[Piece] = []
    titles: list[tuple[int, Row]] = []  # of chapters, which may start in mid-sentence
    needs_words = False  # whether the last clock has none yet
    for piece, clock, next_clock in zip(pieces, clocks, [*clocks[1:], None], strict=True):
        if clock:
            said = piece.text[clock.end() :].removeprefix(_in_words(clock[1])).strip()
            spoken.append(piece._replace(text=f"[{clock[1]}] {said}"))
            needs_words = not said
        elif needs_words and piece.text == _in_words(spoken[-1].text.strip("[] ")):
            continue
        elif next_clock and not needs_words and _is_title(piece.text, spoken):
            row = {"text": piece.text, "speaker": None, "time": next_clock[1]}
            titles.append((piece.line, row))
        else:
            spoken.append(piece)
            needs_words = False
    return iter(sorted([*titles, *_sentences(spoken)], key=lambda pair: pair[0]))


def _in_words(clock: str) -> str:
    """What YouTube puts after a clock for screen readers: "1 minute, 5 seconds" after 1:05."""
    counts = zip(map(int, reversed(clock.split(":"))), ("second", "minute", "hour"), strict=False)
    parts = [f"{count} {unit}{'s' * (count != 1)}" for count, unit in counts if count]
    return ", ".join(reversed(parts)) or "0 seconds"


def _is_title(text: str, spoken: list[Piece]) -> bool:
    """Whether a line that has no clock of its own is a heading, and not the rest of a long line."""
    is_short = text[0].isupper() and len(text.split()) <= 8 and text[-1] not in ".,:"
    return is_short and not SPEAKER.match(text) and not (spoken and len(spoken[-1].text) > 70)


def read_captions(text: Text) -> Iterator[tuple[int, Row]]:
    webvtt = import_extra("webvtt", f"{text.name}: captions", "captions")
    lines = [line.rstrip("\r\n") for line in text]
    kind = "vtt" if text.head.lstrip().startswith("WEBVTT") else "srt"
    # In WebVTT a line of spaces belongs to its cue. An empty file has no cues.
    content = "\n".join(lines if kind == "vtt" else map(str.strip, lines)).strip()
    try:
        found = webvtt.from_buffer(io.StringIO(content), format=kind).captions if content else []
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(f"{text.name} is not valid WebVTT or SRT ({error})") from None
    numbers = [number for number, line in enumerate(lines, 1) if "-->" in line]
    if lost := len(numbers) - len(found):
        log.warning("%s: not read (%d): cues that are empty or have a bad time", text.name, lost)
    cues: list[Piece] = []
    shown: set[str] = set()  # a cue may be shown once for each word, with that word highlighted
    for number, cue in zip(numbers, found, strict=False):
        raw, said = cue.raw_text.strip(), _TAG.sub("", cue.raw_text).strip()
        if cues and said == cues[-1].text and (raw not in shown or (raw == said and shown - {raw})):
            cues[-1], shown = cues[-1]._replace(end=_seconds(cue.end)), shown | {raw}
        else:
            cues.append(Piece(said, number, _seconds(cue.start), _seconds(cue.end)))
            shown = {raw}
    # Rolling captions start each cue with the end of the one before.
    words = [re.findall(r"\S+\s*", cue.text) for cue in cues]
    repeats = [0, *(_overlap(before, after) for before, after in pairwise(words))]
    grows = any(0 < count < len(each) for count, each in zip(repeats, words, strict=False))
    rolling = grows and 2 * sum(map(bool, repeats)) >= len(cues) - 1
    parts = []
    for piece, each, count in zip(cues, words, repeats, strict=False):
        new_words = each[count:] if rolling else each
        for part in re.split(r"\n| (?=>>|&gt;&gt;)|(?=<v[ .])", "".join(new_words)):
            voice = re.match(r"<v[^\s>]* ([^>]+)>", part)
            said = html.unescape(part[voice.end() if voice else 0 :])
            parts.append(piece._replace(text=said, speaker=voice and html.unescape(voice[1])))
    return _sentences(parts)


def segments_in(value: Row) -> list[Row]:
    """The timed pieces of a whole transcription, as Whisper and its kin write one in JSON."""
    for key in ("segments", "chunks", "transcription", "words", "word_segments"):
        rows = [{k: v for k, v in row.items() if k in _KEYS} for row in objects(value.get(key))]
        if any(map(is_timed, rows)) and not value.keys() & {"label", "labels"}:
            return rows
    return []


def is_timed(row: Row) -> bool:
    """Whether a row is a piece of speech. A span of characters starts and ends too."""
    text, _, start, end, *_ = _cue(0, row)
    is_span = start is not None and end is not None and end - start == len(text)
    names = set(map(bare, row)) - _UNUSED
    is_piece = names <= _KEYS and len(names & {"text", "word"}) == 1
    return is_piece and start is not None and not is_span


def read_segments(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    cues = [_cue(line, row) for line, row in rows]
    length = sum(cue.end - cue.start for cue in cues if cue.start is not None and cue.end)
    # No word takes 30 seconds to say, so such times are milliseconds.
    unit = 1000 if length > 30 * sum(max(1, len(cue.text) / 5) for cue in cues) else 1
    # Whisper puts a space before each word. A piece without one, such as "%", ends the last word.
    spaced = sum(cue.text.startswith(" ") for cue in cues) > len(cues) / 2
    parts: list[Piece] = []
    for text, line, start, end, speaker, _ in cues:
        if spaced and parts and text[:1].strip() and not text[0].isupper() and " " not in text:
            parts[-1] = parts[-1]._replace(text=parts[-1].text + text)
        else:
            parts.append(Piece(text, line, start and start / unit, end and end / unit, speaker))
    return _sentences(parts)


def _cue(line: int, row: Row) -> Piece:
    row = {bare(name): value for name, value in row.items()}
    span = row.get("timestamp") or list(as_object(row.get("timestamps")).values())
    is_pair = isinstance(span, list) and len(span) == 2
    start, end = map(_seconds, span if is_pair else (row.get("start"), row.get("end")))
    if start is not None and (duration := _seconds(row.get("duration"))):
        end = start + duration
    text, speaker = (row.get(name) for name in ("word" if "word" in row else "text", "speaker"))
    return Piece("" if text is None else str(text), line, start, end, str(speaker or "") or None)


def _seconds(value: Any) -> float | None:
    """Of a number, or of a time such as 01:02:03.5."""
    text = "".join(str(value).split())
    if not re.fullmatch(r"(\d{1,3}:){0,2}\d{1,8}([.,]\d+)?([eE][+-]?\d\d?)?", text):
        return None
    parts = reversed(text.replace(",", ".").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))


def _overlap(before: list[str], after: list[str]) -> int:
    """How many words at the start of a cue repeat the last lines of the one before."""
    old, new = [word.strip() for word in before], [word.strip() for word in after]
    starts = [0, *(at for at, word in enumerate(before[:-1], 1) if "\n" in word)][-9:]
    return next((len(old) - at for at in starts if old[at:] == new[: len(old) - at]), 0)


def _sentences(pieces: list[Piece]) -> Iterator[tuple[int, Row]]:
    """Each sentence with its line. Speech with no punctuation is cut into even passages."""
    pieces = [p._replace(text=" ".join(p.text.split())) for p in pieces if p.text.strip()]
    for _, turn in groupby(_words(pieces), lambda pair: pair[0]):
        words = [word for _, word in turn]
        cased = not words[0].text.islower()
        ends = (
            at
            for at, (word, following) in enumerate(pairwise(words), 1)
            if _LAST_WORD.fullmatch(word.text) and not (cased and _goes_on(following))
        )
        for start, end in pairwise([0, *ends, len(words)]):
            punctuated = any(word.text[-1] in ",.!?" for word in words[start:end])
            whole = punctuated and end - start <= _LONGEST_SENTENCE_WORDS
            count = 1 if whole else math.ceil((end - start) / _PASSAGE_WORDS)
            for at, to in pairwise(start + (end - start) * n // count for n in range(count + 1)):
                first, text = words[at], " ".join(word.text for word in words[at:to])
                yield first.line, {"text": text, "speaker": first.speaker, "time": first.time}


def _goes_on(piece: Piece) -> bool:
    return piece.text.lstrip(".… ")[:1].islower()


def _in_capitals(name: str) -> bool:
    return sum(map(str.isupper, name)) > sum(map(str.islower, name))  # McBRIDE is


def _labels(pieces: list[Piece], is_timed: bool) -> list[re.Match[str] | None]:
    """Where each piece names its speaker. Names are a habit of a whole file, not of one line."""
    pieces = [piece._replace(text="") if piece.speaker else piece for piece in pieces]
    labels = [SPEAKER.match(p.text) or HEADING.match("" if is_timed else p.text) for p in pieces]
    names = Counter(label[2] for label in labels if label)
    cues = {(piece.line, piece.start): piece for piece in reversed(pieces)}.values()  # first lines
    named = {piece: label for piece in cues if (label := _ANY_SPEAKER.match(piece.text))}
    # Where speakers are in capitals, "Remember:" at the start of a line is none.
    capitals = sum(count for name, count in names.items() if _in_capitals(name)) > names.total() / 2
    if len(named) >= max(2, len(cues) * 3 / 4) and (is_timed or not capitals):
        return [named.get(piece) for piece in pieces]  # as in a meeting, where a name is any text
    if capitals:
        labels = [x if x and (_in_capitals(x[2]) or " " in x[2]) else None for x in labels]
    returns = names.total() > len(names) and (len(names) > 1 or names.total() >= len(cues) / 4)
    is_habit = not is_timed or returns or names.total() > max(1, len(cues) / 2)
    return [x if x and (is_habit or x.string.startswith((">>", "["))) else None for x in labels]


def _words(pieces: list[Piece]) -> Iterator[tuple[int, Piece]]:
    """Each word, with the number of its turn."""
    speaker: str | None = None
    time, turn, end = None, 0, 0.0
    is_timed = any(piece.start is not None for piece in pieces)
    punctuated = sum(piece.text[-1] in ".?!" for piece in pieces) > len(pieces) / 50
    for piece, label in zip(pieces, _labels(pieces, is_timed), strict=True):
        text, before, speaker = piece.text, speaker, piece.speaker or speaker
        if piece.start is not None:
            minutes, milliseconds = divmod(round(piece.start * 1000), 60_000)
            time = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
            turn += piece.start - end >= _PAUSE_SECONDS and not (punctuated and _goes_on(piece))
            end = piece.end or piece.start
        if label:
            text, speaker = text[label.end() :], re.sub(r"^\[(.+)\]$", r"\1", label[2])
            time = time if is_timed else label[1] or label[3]
        elif voice := _NEW_VOICE.match(text):
            text = text[voice.end() :]
            speaker, turn = (piece.speaker, turn + 1) if is_timed else (speaker, turn)
        elif not is_timed and (timed := _TIMED.match(text)):
            text, time = text[timed.end() :], timed[1]
        turn += speaker != before
        for word in _NOT_SPEECH.sub("", text.strip()).split():
            yield turn, Piece(word, piece.line, speaker=speaker, time=time)

"""Read captions and transcripts as sentences, each with its speaker and its start time."""

import html
import io
import logging
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from data.decoding import Text
from data.errors import InputError
from data.records import Row

log = logging.getLogger(__name__)

CAPTIONS = re.compile(r"\s*(WEBVTT\b|\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->)")
_TIME = r"[\[(]?(\d{1,2}:\d\d(?::\d\d)?)(?:[.,]\d+)?[\])]?"
_NAME = r"[^\W\d_a-z][\w.'’-]*+(?:,? (?:[^\W_a-z][\w.'’-]*+|de|van|von|of)){0,6}(?: \(\D[^()]*\))?"
SPEAKER = re.compile(rf"\s*(?:>>+ ?|- )?(?:{_TIME} +)?({_NAME})(?: {_TIME})?:(?:\s|$)")
_STYLING = re.compile(r"</?[biu]>|\*\*")
_NEW_VOICE = re.compile(rf"\s*(?:>>+|- |<v[^\s>]* ([^>]+)>|(?=[\[(]|[\d:]+\s*$){_TIME}\s*)")
_SOUND = r"applau|laugh|music|cheer|boo(?:s|ing)|cross-? ?talk|inaudible|sigh|chuckl|cough|clapp"
_NOT_SPEECH = re.compile(  # markup, sounds, and any note in brackets or capitals between sentences
    rf"</?[a-z\d][^<>]*+>|\{{\\[^{{}}]*+\}}|[♪♫]|[\[(](?:\w+ )?(?i:{_SOUND})[^\[\]()]{{0,40}}[\])]"
    r"|(?:^|(?<=[.!?] ))(?:\[[^\[\]]{1,60}\]|\([A-Z][A-Z ,]+\))"
)
# `data` can't import `tokenizer`'s splitter. Speech needs less: where in doubt, this makes no cut.
_LAST_WORD = re.compile(
    r"(?!\W*(?i:[a-z]|(?:[a-z]\.)+[a-z]|mrs?|ms|dr|prof|sen|rep|gov|gen|st|lt|col|sgt|vs|jr)\.$)"
    r".*[.!?。][\"'”’)]*"
)
_PASSAGE_WORDS, _LONGEST_SENTENCE_WORDS, _PAUSE_SECONDS = 40, 150, 5


class _Word(NamedTuple):
    text: str
    line: int
    time: str | None
    speaker: str | None
    turn: int


def read_transcript(text: Text) -> Iterator[tuple[int, Row]]:
    """The sentences of a file whose turns start with `SPEAKER:`."""
    return _sentences([(number, None, line) for number, line in enumerate(text, 1)])


def read_captions(text: Text) -> Iterator[tuple[int, Row]]:
    """The sentences of a WebVTT or SRT file."""
    try:
        import webvtt
    except ImportError:
        remedy = 'in the claimbert folder, run pip install -e ".[captions]"'
        raise InputError(f"{text.name}: captions need the captions extra; {remedy}") from None
    lines = [line.rstrip("\r\n") for line in text]
    kind = "vtt" if text.head.lstrip().startswith("WEBVTT") else "srt"
    # In WebVTT a line of spaces belongs to its cue. An empty file has no cues.
    content = "\n".join(lines if kind == "vtt" else map(str.strip, lines)).strip()
    try:
        cues = webvtt.from_buffer(io.StringIO(content), format=kind).captions if content else []
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(f"{text.name} is not valid WebVTT or SRT ({error})") from None
    numbers = [number for number, line in enumerate(lines, 1) if "-->" in line]
    if lost := len(numbers) - len(cues):
        log.warning("%s: not read (%d): cues that are empty or have a bad time", text.name, lost)
    # Rolling captions start each cue with the end of the one before.
    words = [re.findall(r"\S+\s*", re.sub(r"</?c[^<>]*>|<\d[^<>]*>", "", c.raw_text)) for c in cues]
    repeats = [0, *(_overlap(before, after) for before, after in pairwise(words))]
    grows = any(0 < count < len(each) for count, each in zip(repeats, words, strict=False))
    rolling = grows and 2 * sum(map(bool, repeats)) >= len(cues) - 1
    spoken, end = [], 0
    for number, cue, each, count in zip(numbers, cues, words, repeats, strict=False):
        pause = ["\n"] * (cue.start_in_seconds - end >= _PAUSE_SECONDS)
        parts = re.split(r"\n| (?=>>)", html.unescape("".join(each[count * rolling :]).strip()))
        spoken += [(number, cue.start, part) for part in pause + parts]
        end = cue.end_in_seconds
    return _sentences(spoken)


def _overlap(before: list[str], after: list[str]) -> int:
    """How many words at the start of a cue repeat the last lines of the one before."""
    old, new = [word.strip() for word in before], [word.strip() for word in after]
    starts = [0, *(at for at, word in enumerate(before[:-1], 1) if "\n" in word)][-9:]
    return next((len(old) - at for at in starts if old[at:] == new[: len(old) - at]), 0)


def _in_capitals(name: str) -> bool:
    return sum(map(str.isupper, name)) > sum(map(str.islower, name))  # McBRIDE is


def _words(lines: list[tuple[int, str | None, str]]) -> Iterator[_Word]:
    labels = [SPEAKER.match(_STYLING.sub("", " ".join(line.split()))) for _, _, line in lines]
    # Where speakers are in capitals, "Remember:" at the start of a line is none.
    cases = [_in_capitals(label[2]) for label in labels if label]
    capitals, time, turn = sum(cases) > len(cases) / 2, None, 0
    speaker: str | None = None
    for (number, start, line), label in zip(lines, labels, strict=True):
        time, before = start or time, speaker
        if label and (_in_capitals(label[2]) or not capitals or " " in label[2]):
            line, speaker = label.string[label.end() :], label[2]
            time = start or label[1] or label[3]
        elif voice := _NEW_VOICE.match(line):
            line, time = line[voice.end() :], voice[2] or time
            unnamed = start and not voice[1] and not voice[2]
            speaker, turn = None if unnamed else voice[1] or speaker, turn + bool(unnamed)
        turn += speaker != before or line == "\n"
        for word in _NOT_SPEECH.sub("", line.strip()).split():
            yield _Word(word, number, time, speaker, turn)


def _sentences(lines: list[tuple[int, str | None, str]]) -> Iterator[tuple[int, Row]]:
    for _, turn in groupby(_words(lines), lambda word: word.turn):
        words = list(turn)
        cased = not words[0].text.islower()
        ends = (
            at
            for at, (word, following) in enumerate(pairwise(words), 1)
            if _LAST_WORD.fullmatch(word.text) and not (cased and following.text[0].islower())
        )
        for start, end in pairwise([0, *ends, len(words)]):
            punctuated = any(word.text[-1] in ",.!?" for word in words[start:end])
            whole = punctuated and end - start <= _LONGEST_SENTENCE_WORDS
            count = 1 if whole else -((start - end) // _PASSAGE_WORDS)
            for at, to in pairwise(start + (end - start) * n // count for n in range(count + 1)):
                first, text = words[at], " ".join(word.text for word in words[at:to])
                yield first.line, {"text": text, "speaker": first.speaker, "time": first.time}

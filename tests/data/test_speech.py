import random
import sys

import pytest

from data.errors import InputError
from tests.data.reading import CASES, case, texts
from tests.data.test_reader_fuzz import ROUNDS, SEED, damage_bytes, read_or_refuse


def vtt(*cues):
    blocks = (f"00:{at:02}.000 --> 00:{at + 1:02}.000\n{cue}" for at, cue in enumerate(cues))
    return "\n\n".join(["WEBVTT", *blocks])


def spoken(records, column="speaker"):
    return [(record.fields[column], record.text) for record in records]


def test_sentences_run_across_cues_and_keep_their_start():
    assert spoken(case("talk.srt"), "time") == [
        ("00:00:01.000", "The new tunnel cost nine million pounds."),
        ("00:00:03.000", "Nobody uses it."),
    ]


def test_spaces_at_the_ends_of_lines_and_an_empty_file(read):
    padded = (CASES / "talk.srt").read_text().replace("\n", " \r\n")
    assert texts(read(padded, "a.srt")) == texts(case("talk.srt"))
    assert read("", "a.vtt") == []


def test_rolling_captions_give_each_word_once(read):
    said = "good evening the council spent nine million on it"
    assert spoken(case("rolling.vtt"), "time") == [("00:00:00.200", said)]
    assert texts(read(vtt("tolls", "tolls rose", "tolls rose again"), "a.vtt")) == [
        "tolls rose again"
    ]


def test_words_that_were_said_twice_stay(read):
    assert texts(read(vtt("No.", "No."), "a.vtt")) == ["No.", "No."]
    assert texts(read(vtt("He said that", "that was all."), "a.vtt")) == [
        "He said that that was all."
    ]


def test_speech_without_punctuation_is_cut_into_passages(read):
    cues = [" ".join(f"w{cue}x{word}" for word in range(10)) for cue in range(12)]
    assert spoken(read(vtt(*cues), "a.vtt"), "time") == [
        (f"00:00:0{at}.000", " ".join(cues[at : at + 4])) for at in (0, 4, 8)
    ]
    paused = vtt("tolls rose") + "\n\n00:30.000 --> 00:31.000\nbuses stopped"
    assert texts(read(paused, "a.vtt")) == ["tolls rose", "buses stopped"]


def test_voices_markup_and_sounds(read):
    cues = ["<v Ann>Dr. Lee &amp; the <i>U.S.</i>", "<v Ann>Navy left.</v>", "[Music] ♪"]
    cues += ["Bo Birch: It cost (laughs) 3.5", "Bo Birch: million (NHS).", "&gt;&gt; Who? >> Me."]
    assert spoken(read(vtt(*cues), "a.txt")) == [
        ("Ann", "Dr. Lee & the U.S. Navy left."),
        ("Bo Birch", "It cost 3.5 million (NHS)."),
        (None, "Who?"),
        (None, "Me."),
    ]


def test_bad_captions_are_named(read, caplog, monkeypatch):
    assert texts(read(vtt("One.") + "\n\n00:0x.000 --> 00:03.000\nTwo.", "a.vtt")) == ["One."]
    assert "not read (1): cues" in caplog.text
    with pytest.raises(InputError, match=r"a\.srt is not valid WebVTT or SRT"):
        read("just words", "a.srt")
    monkeypatch.setitem(sys.modules, "webvtt", None)
    with pytest.raises(InputError, match="the captions extra"):
        case("talk.srt")


def test_every_sentence_of_a_transcript_has_its_speaker(caplog):
    assert spoken(case("debate.txt", transcript=True)) == [
        ("HOST", "Welcome."),
        ("HOST", "Ms. Alder, you begin."),
        ("COUNCILLOR ALDER (IND)", "Thank you."),
        ("COUNCILLOR ALDER (IND)", "Burglaries fell by a third under this council."),
        ("COUNCILLOR ALDER (IND)", "He voted against every patrol."),
        ("MAYOR BIRCH", "That is not so."),
        ("MAYOR BIRCH", "We hired forty officers last year."),
    ]
    case("debate.txt")
    assert "add --transcript" in caplog.text


def test_transcripts_with_times_and_colons_in_the_speech(read):
    content = "[00:10] Ann\xa0de  Wit: Tolls\nrose.\nThe fact is: so.\nSpeaker 2 (01:02:03):\nNo.\n"
    records = read(content, "a.txt", transcript=True)
    assert [(*record.fields.values(), record.line) for record in records] == [
        ("Tolls rose.", "Ann de Wit", "00:10", 1),
        ("The fact is: so.", "Ann de Wit", "00:10", 3),
        ("No.", "Speaker 2", "01:02:03", 5),
    ]
    records = read("ANN: Hi.\nRemember: vote.\nMcBRIDE: No.\n", "a.txt", transcript=True)
    mixed = read("ANN: hi. vote.\nBO: No.\nDr. Lee: Yes.\n", "a.txt", transcript=True)
    assert spoken(mixed) == [("ANN", "hi."), ("ANN", "vote."), ("BO", "No."), ("Dr. Lee", "Yes.")]
    assert spoken(records) == [("ANN", "Hi."), ("ANN", "Remember: vote."), ("McBRIDE", "No.")]


@pytest.mark.parametrize("name", ["talk.srt", "rolling.vtt"])
def test_damaged_captions_never_crash(read, name):
    generator = random.Random(SEED)
    for _ in range(ROUNDS):
        read_or_refuse(read, damage_bytes((CASES / name).read_bytes(), generator), name)

import html
import json
import random
import sys
from itertools import chain

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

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


FERRY = "The ferry budget doubled to nine million pounds."
SALES = "Ticket sales fell by a third in March."


def test_only_the_formats_own_tags_are_markup(read):
    assert texts(case("speech/less_than.vtt")) == ["Turnout was <5% in May but >40% in June."]
    srt = '1\n00:00:01,000 --> 00:00:02,000\n<font color="red">If a <b and c> d</font>, or <5%.\n'
    assert texts(read(srt, "a.srt")) == ["If a <b and c> d, or <5%."]


@pytest.mark.parametrize("name", ["whisper_segments.json", "whisper_segments.tsv"])
def test_whispers_segments_are_joined(name):
    denial = "The council says the ferry budget did not double to nine million pounds last year."
    assert spoken(case(f"speech/{name}"), "time") == [
        ("00:00:00.000", denial),
        ("00:00:06.000", SALES),
    ]


def test_whispers_words_and_highlights(read):
    assert texts(case("speech/whisper_words.json")) == [FERRY]
    assert spoken(case("speech/whisper_highlight.vtt"), "time") == [
        ("00:00:00.000", "Ferry fares rose 40% last year."),
        ("00:00:12.000", "The bridge opened in 1950."),
    ]
    twice = ["<u>Not</u> so.", "Not so.", "Not <u>so.</u>"] * 2
    assert texts(read(vtt(*twice), "a.vtt")) == ["Not so."] * 2
    words = [
        {"word": w, "start": n, "end": n + 1} for n, w in enumerate([" Up", " 40", "%", " now"])
    ]
    assert texts(read(json.dumps(words), "a.json")) == ["Up 40% now"]


def test_whisperx(read):
    expected = [("SPEAKER_00", FERRY), ("SPEAKER_01", SALES)]
    assert spoken(case("speech/whisperx_speakers.srt")) == expected
    segments = [{"start": 1.5, "end": 3, "text": t, "speaker": s, "words": []} for s, t in expected]
    assert (
        spoken(read(json.dumps({"segments": segments, "word_segments": []}), "a.json")) == expected
    )
    words = [{"word": "Up", "start": 1, "end": 2}, {"word": "40%"}, {"word": "now.", "start": 3}]
    assert texts(read(json.dumps({"word_segments": words}), "a.json")) == ["Up 40% now."]


def test_a_pause_does_not_cut_a_sentence_that_goes_on(read):
    table = "start,end,text\n0,2,It did not...\n9,11,...double.\n"
    assert texts(read(table)) == ["It did not... ...double."]


def test_times_that_a_spreadsheet_has_touched(read):
    table = "start;end;text\nn/a;3 000;It did not\n3 000;6E+03;double.\n6 000;9 000;No.\n"
    assert spoken(read(table), "time") == [(None, "It did not double."), ("00:00:06.000", "No.")]


def test_posts_with_spans_or_labels_are_not_speech(read, caplog):
    assert len(read("start,end,text,label\n0,2,It did not,1\n2,4,double.,0\n")) == 2
    assert "look like pieces of speech" in caplog.text
    assert len(read(f"start,end,text\n0,47,{FERRY[:-1]}\n48,56,and more\n")) == 2
    assert len(case("speech/whisper_segments.tsv", text="text")) == 3


def test_speakers_are_a_habit_of_the_whole_file():
    assert [name for name, _ in spoken(case("speech/zoom_names.vtt")) if name != "Ina Vell"] == [
        *("bo tarn", "Cal Orr | Harbour Board", "iPhone", "Dee Marn - Transit"),
        "Eli Sorn (she/her)",
    ]
    assert spoken(case("speech/lead_in.srt"))[0] == (None, "COVID-19: it killed 900 people here.")


def test_zooms_saved_captions():
    assert [tuple(r.fields.values()) for r in case("speech/zoom_saved_captions.txt")] == [
        ("Welcome to the hearing.", "Ina Vell", "10:01:02"),
        ("Fares rose 40% last year", "Bo Tarn", "10:01:07"),
        ("Thank you.", "Ina Vell", "10:01:12"),
    ]


def cue_file(cues):
    return vtt(*(html.escape(cue) for cue in cues))


def highlighted(pieces):
    return vtt(
        *(
            " ".join(f"<u>{w}</u>" if n == at else w for n, w in enumerate(map(html.escape, words)))
            for words in pieces
            for at in range(len(words))
        )
    )


def timed(texts, key="text"):
    return [{key: f" {text}", "start": at, "end": at + 0.9} for at, text in enumerate(texts)]


WRITERS = {
    "plain.vtt": lambda pieces: cue_file(map(" ".join, pieces)),
    "rolling.vtt": lambda pieces: cue_file(
        "\n".join(map(" ".join, pieces[max(0, at - 1) : at + 1])) for at in range(len(pieces))
    ),
    "highlighted.vtt": highlighted,
    "speakers.srt": lambda pieces: "".join(
        f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n[SPEAKER_0{n % 2}]: {' '.join(words)}\n\n"
        for n, words in enumerate(pieces, 1)
    ),
    "segments.json": lambda pieces: json.dumps({"segments": timed(map(" ".join, pieces))}),
    "words.json": lambda pieces: json.dumps(timed(chain(*pieces), "word")),
    "segments.tsv": lambda pieces: (
        "start\tend\ttext\n"
        + "".join(f"{n}000\t{n}900\t{' '.join(words)}\n" for n, words in enumerate(pieces, 1))
    ),
}
WORDS = ["not", "No.", "no", "The", "<5%", ">40%", "a&b", "Dr.", "3.5", "why?", "10:30", "so,", "é"]


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), min_size=1, max_size=9))
def test_no_word_is_lost_or_doubled(read, name, pieces):
    if name.endswith(".vtt"):  # a cue that starts with the whole of the last one is a rolling one
        pieces = [[f"w{number}", *words] for number, words in enumerate(pieces)]
    records = read(WRITERS[name](pieces), name)
    assert " ".join(texts(records)).split() == list(chain(*pieces))


def test_youtubes_pane():
    said = (
        "welcome to the budget briefing part 2 where we will show that the city spent nine million "
        "dollars on a bridge that was never opened to the public and crime has gone up by forty "
        "percent since last year"
    )
    records = case("speech/youtube_pane.txt", transcript=True)
    assert spoken(records, "time") == [("0:00", "Intro"), ("0:00", said)]


@pytest.mark.parametrize(
    "form", ["{0}\t{2}", "{0} {2}", "{0}\n{2}", "{0}\n\n{2}\n", "{0}{1}{2}", "{0}\n{1}\n{2}"]
)
def test_a_pane_however_it_was_copied(read, form):
    cues = [("0:58", "58 seconds", "Crime rose by 40"), ("1:01", "1 minute, 1 second", "percent.")]
    cues += [("1:00:00", "1 hour", "We met at 10:30.")]
    first, *others = (form.format(*cue) for cue in cues)
    content = "\n".join([first, "The figures", *others])
    assert spoken(read(content, "a.txt", transcript=True), "time") == [
        ("0:58", "Crime rose by 40 percent."),
        ("1:01", "The figures"),
        ("1:00:00", "We met at 10:30."),
    ]


def test_a_time_that_was_said_at_the_start_of_a_line_stays(read):
    content = "ANN: We met at\n10:30 in the hall and left at\n11:00 with the mayor.\nBO: No."
    said = "We met at 10:30 in the hall and left at 11:00 with the mayor."
    assert texts(read(content, "a.txt", transcript=True)) == [said, "No."]
